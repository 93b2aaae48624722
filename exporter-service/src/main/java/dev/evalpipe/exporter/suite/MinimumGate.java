package dev.evalpipe.exporter.suite;

import dev.evalpipe.exporter.report.Figures;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Spelling;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.FigureName;
import dev.evalpipe.schemas.run.GateResult;
import dev.evalpipe.schemas.run.GateResult.GateState;
import dev.evalpipe.schemas.run.Interval;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.SuiteSummary;
import dev.evalpipe.schemas.run.SuiteSummary.SuiteRow;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One {@code --min NAME=VALUE}. The name is {@code overall}, a case's id for its figure in the
 * table, a {@link FigureName} for every case that has that score, or {@code CASE/} and such a name.
 */
public record MinimumGate(String name, double minimum) {
  /** A mean that was summed in another order can miss an equal minimum by this much. */
  private static final double ROUNDING = 1e-12;

  /**
   * What a name means.
   *
   * @param caseId null for every case that has the score
   * @param figure null for the case's figure in the table
   */
  private record GateTarget(@Nullable String caseId, @Nullable FigureName figure) {}

  /** Throws {@link BadInputException} unless the option has that form. */
  public static MinimumGate parse(String option) {
    Matcher form =
        Pattern.compile("(.*\\S)\\s*=\\s*([-+]?(\\d{1,30}\\.?\\d*|\\.\\d+)([eE][-+]?\\d{1,2})?)")
            .matcher(option.strip());
    if (!form.matches()) {
      throw BadInputException.in(
          "--min",
          "'" + option + "' is not SCORE=NUMBER",
          "write it like correct=0.8, gsm8k/correct=0.8 or overall=0.6");
    }
    return new MinimumGate(form.group(1), Double.parseDouble(form.group(2)));
  }

  /** Those of the suite's latest start. */
  public static List<MinimumGate> of(SuiteManifest suite) {
    return suite.minimums().stream().map(MinimumGate::parse).toList();
  }

  /** As {@link #parse} reads it. */
  public String option() {
    return name + "=" + minimum;
  }

  /** Throws {@link BadInputException} where none of those cases, by id, could have the figure. */
  public void check(Map<String, Plan> cases) {
    Set<String> known = new LinkedHashSet<>();
    cases.values().forEach(plan -> known.addAll(FigureName.scoresOf(plan)));
    GateTarget target = target(cases.keySet(), known);
    FigureName figure = target.figure;
    if (figure == null) {
      return;
    }
    List<Plan> named =
        cases.entrySet().stream()
            .filter(
                entry ->
                    target.caseId == null
                        ? figure.isScoreOf(entry.getValue())
                        : entry.getKey().equals(target.caseId))
            .map(Map.Entry::getValue)
            .toList();
    if (named.isEmpty()) {
      known.add(SuiteSummary.OVERALL);
      known.addAll(cases.keySet());
      String unknown = name.contains("/") ? name.substring(0, name.indexOf('/')) : figure.score();
      throw BadInputException.in(
          "--min",
          "'" + unknown + "' is neither a case nor a score",
          Spelling.suggest(unknown, known));
    }
    for (Plan plan : named) {
      figure
          .problemIn(plan)
          .ifPresent(
              problem -> {
                throw BadInputException.in("--min", problem.message(), problem.fix());
              });
    }
  }

  /** The outcome for each model, and each case and variant that the name means. */
  List<GateResult> apply(SuiteTable table, SuiteRow overall) {
    GateTarget target =
        target(
            table.lines.stream().map(line -> line.entry.id()).collect(Collectors.toSet()),
            table.lines.stream()
                .flatMap(line -> line.cells.values().stream())
                .flatMap(at -> FigureName.scoresOf(at.run().plan()).stream())
                .collect(Collectors.toSet()));
    List<GateResult> results = new ArrayList<>();
    if (target.caseId == null && target.figure == null) {
      overall
          .scores()
          .forEach(
              (column, figure) -> results.add(decide(SuiteSummary.OVERALL, "", column, figure)));
      return results;
    }
    boolean isKnown = false;
    for (CaseLine line : table.lines) {
      FigureName figure = target.figure == null ? line.headline() : line.resolve(target.figure);
      if (target.caseId == null ? line.mayHave(figure) : line.entry.id().equals(target.caseId)) {
        isKnown |= line.cells.isEmpty() || line.keys().contains(figure.score());
        table.columns.forEach(
            column ->
                results.add(
                    decide(line.label(), figure.toString(), column, line.figure(column, figure))));
      }
    }
    if (!isKnown) {
      checkAgainstPlans(table);
    }
    return results;
  }

  private void checkAgainstPlans(SuiteTable table) {
    Map<String, Plan> plans = new LinkedHashMap<>();
    table.lines.forEach(
        line ->
            line.cells.values().forEach(at -> plans.putIfAbsent(line.entry.id(), at.run().plan())));
    check(plans);
  }

  /** With one case, a score comes before the case or the overall figure of the same name. */
  private GateTarget target(Set<String> caseIds, Set<String> scores) {
    FigureName whole = FigureName.parse(name);
    int slash = name.indexOf('/');
    if (slash > 0 && caseIds.contains(name.substring(0, slash))) {
      return new GateTarget(name.substring(0, slash), FigureName.parse(name.substring(slash + 1)));
    }
    if (caseIds.size() > 1 || !scores.contains(whole.score())) {
      if (name.equals(SuiteSummary.OVERALL)) {
        return new GateTarget(null, null);
      }
      if (caseIds.contains(whole.score())) {
        return new GateTarget(
            whole.score(),
            name.equals(whole.score()) ? null : new FigureName("", whole.statistic()));
      }
    }
    return new GateTarget(null, whole);
  }

  private GateResult decide(String caseId, String score, String model, BoundedFigure figure) {
    Double value = figure.value();
    Interval bounds = figure.bounds();
    GateState state;
    if (value != null && figure.complete()) {
      state = value >= minimum - ROUNDING ? GateState.PASSED : GateState.FAILED;
    } else {
      state =
          bounds != null && bounds.high() < minimum - ROUNDING
              ? GateState.FAILED
              : GateState.UNDECIDED;
    }
    String check = (score + " at least " + Figures.plain(minimum)).strip();
    return new GateResult(caseId, check, model, state, Figures.mean(figure, minimum));
  }
}
