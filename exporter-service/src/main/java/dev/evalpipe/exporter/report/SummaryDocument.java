package dev.evalpipe.exporter.report;

import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.run.Difference;
import dev.evalpipe.schemas.run.Estimate;
import dev.evalpipe.schemas.run.Interval;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.Summary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lays out a run's summary. */
final class SummaryDocument {
  private final RunManifest manifest;
  private final Summary summary;
  private final Map<String, String> labels = new HashMap<>();

  private record ScoreRow(String variant, String group, String scorer, Estimate estimate) {}

  /**
   * A scorer's figures over epochs. With an {@code end}, the row shows that end of their bounds.
   */
  private record EpochRow(ScoreRow scores, String bound, @Nullable ToDoubleFunction<Interval> end) {
    String show(@Nullable Double value, @Nullable Interval bounds) {
      return end == null || bounds == null
          ? Figures.score(value)
          : Figures.score(end.applyAsDouble(bounds));
    }

    /** Adds the number of tasks where some have too few scored epochs to count. */
    String atK(int k, Function<Estimate.AtK, String> figure) {
      for (Estimate.AtK at : scores.estimate.atK()) {
        if (at.k() == k) {
          boolean fewer = end == null && at.tasks() < scores.estimate.tasks();
          return figure.apply(at) + (fewer ? " (tasks: " + at.tasks() + ")" : "");
        }
      }
      return "";
    }
  }

  private SummaryDocument(RunManifest manifest, Summary summary) {
    this.manifest = manifest;
    this.summary = summary;
    List<String> shortLabels = manifest.shortLabels();
    for (int cell = 0; cell < shortLabels.size(); cell++) {
      labels.put(manifest.cells().get(cell).label(), shortLabels.get(cell));
    }
  }

  static Document of(RunManifest manifest, Summary summary) {
    return new SummaryDocument(manifest, summary).document();
  }

  private Document document() {
    ItemError reason = manifest.reason();
    return new Document(
        summary.caseId()
            + ": run "
            + summary.runId()
            + " ("
            + summary.state().text(reason == null ? null : reason.kind())
            + ")",
        lead(),
        List.of(
            estimates("Scores", cellRows()),
            epochs(),
            majorityVotes(),
            macroMeans(),
            estimates("Groups", groupRows()),
            differences(summary.differences(), this::label),
            usage(),
            errors()),
        summary.notes(),
        summary.referenceFailures().stream().map(this::log).toList());
  }

  private Document.Log log(Summary.ReferenceFailure failure) {
    String task = (failure.taskId() + " " + label(failure.cell())).strip();
    return new Document.Log(
        "The reference solution failed on task " + task + " (" + failure.outcome() + ")",
        failure.log());
  }

  static Document.Table differences(List<Difference> differences, UnaryOperator<String> label) {
    return new TableBuilder<>("Paired differences", differences)
        .label("this", pair -> label.apply(pair.first()))
        .label("minus", pair -> label.apply(pair.second()))
        .label("scorer", Difference::scorer)
        .label("tasks", pair -> pair.missing() > 0 ? Figures.pairedTasks(pair) : "")
        .label("verdict", pair -> pair.undecided() ? "undecided" : "")
        .figure("difference", pair -> Figures.signed(pair.difference()))
        .figure("bounds", pair -> pair.missing() > 0 ? Figures.bounds(pair.bounds()) : "")
        .figure("95% interval", pair -> Figures.interval(pair.interval()))
        .figure("std err", pair -> Figures.score(pair.standardError()))
        .figure("p", pair -> Figures.probability(pair.pValue()))
        .figure("pairs", pair -> Figures.count(pair.pairs()))
        .figure("gained", pair -> Figures.count(pair.gained()))
        .figure("lost", pair -> Figures.count(pair.lost()))
        .figure("left out", pair -> Figures.count(pair.leftOut()))
        .plotted(
            pair -> new Document.PlotPoint(pair.scorer(), pair.difference(), pair.interval()),
            true);
  }

  private List<String> lead() {
    Summary.Items items = summary.items();
    List<String> facts = new ArrayList<>();
    facts.add(Figures.share(items.scored(), items.expected()) + " items scored");
    facts.add(Figures.count(items.error()) + (items.error() == 1 ? " error" : " errors"));
    Usage usage = summary.totalUsage();
    CostLines costs = new CostLines(summary.usageByRole());
    facts.addAll(costs.total());
    if (summary.state() != RunState.RUNNING) {
      facts.add(Figures.seconds(summary.seconds()));
    }
    List<String> lead = new ArrayList<>(List.of(String.join(", ", facts)));
    lead.addAll(costs.byRole());
    if (!manifest.models().isEmpty()) {
      lead.add("Models: " + String.join(", ", manifest.models()));
    }
    Usage.CacheHits cache = usage.replyCache();
    if (cache != null) {
      lead.add(
          "Cached: %s model calls, %s items%s"
              .formatted(
                  Figures.share(cache.hits(), cache.hits() + cache.misses()),
                  Figures.share(items.cached(), items.expected()),
                  cache.savedUsd() > 0 ? ", " + Figures.cost(cache.savedUsd()) + " saved" : ""));
    }
    Sandboxing.Mode mode = manifest.conditions().isolationMode();
    if (mode != null && mode != Sandboxing.Mode.SHARED_GATEWAY) {
      lead.add("Isolation: " + Figures.word(mode));
    }
    return lead;
  }

  private List<ScoreRow> cellRows() {
    return summary.cells().stream().flatMap(cell -> rows(cell, "", cell.scores())).toList();
  }

  private List<ScoreRow> groupRows() {
    return summary.cells().stream()
        .flatMap(
            cell ->
                cell.groups().stream()
                    .flatMap(
                        group -> rows(cell, group.column() + "=" + group.value(), group.scores())))
        .toList();
  }

  private Stream<ScoreRow> rows(
      Summary.CellSummary cell, String group, Map<String, Estimate> scores) {
    return scores.entrySet().stream()
        .map(score -> new ScoreRow(label(cell.label()), group, score.getKey(), score.getValue()));
  }

  /** Where the run has items with no score, each mean comes with its items and its bounds. */
  private Document.Table estimates(String title, List<ScoreRow> rows) {
    boolean partial =
        summary.items().missing() > 0
            || rows.stream().anyMatch(row -> row.estimate.scored() < row.estimate.expected());
    return new TableBuilder<>(title, rows)
        .label("variant", ScoreRow::variant)
        .label("group", ScoreRow::group)
        .label("scorer", ScoreRow::scorer)
        .label(
            "items",
            row -> partial ? Figures.share(row.estimate.scored(), row.estimate.expected()) : "")
        .scores("mean", row -> row.estimate.mean(), row -> List.of(row.group, row.scorer))
        .figure("bounds", row -> partial ? Figures.bounds(row.estimate.bounds()) : "")
        .figure("95% interval", row -> Figures.interval(row.estimate.interval()))
        .figure("std err", row -> Figures.score(row.estimate.standardError()))
        .figure("sum", row -> passes(row.estimate))
        .figure("scored", row -> partial ? "" : Figures.count(row.estimate.scored()))
        .figure(
            "mean over expected",
            row -> partial ? Figures.score(row.estimate.meanOverExpected()) : "")
        .plotted(
            row -> new Document.PlotPoint(row.scorer, row.estimate.mean(), row.estimate.interval()),
            false);
  }

  private static String passes(Estimate estimate) {
    Double mean = estimate.mean();
    return mean != null && estimate.passFail()
        ? Figures.count(Math.round(mean * estimate.scored()))
        : "";
  }

  private Document.Table usage() {
    TableBuilder<Summary.CellSummary> table =
        new TableBuilder<>(
                "Tokens and time", summary.cells().size() > 1 ? summary.cells() : List.of())
            .label("variant", cell -> label(cell.label()))
            .figure("tokens in", cell -> Figures.count(cell.usageByRole().total().inputTokens()))
            .figure("tokens out", cell -> Figures.count(cell.usageByRole().total().outputTokens()))
            .figure("cost", cell -> Figures.cost(cell.usageByRole().total().costUsd()));
    Set<String> roles = CostLines.parts(summary.usageByRole()).keySet();
    for (String role : roles.equals(Set.of("Agents")) ? Set.<String>of() : roles) {
      table.figure(
          role.toLowerCase(Locale.ROOT),
          cell ->
              Figures.cost(
                  CostLines.parts(cell.usageByRole()).getOrDefault(role, Usage.NONE).costUsd()));
    }
    return table
        .figure("time per item", cell -> Figures.seconds(cell.meanSeconds()))
        .figure("errors", cell -> Figures.count(cell.items().error()))
        .figure("truncated", cell -> Figures.count(cell.items().truncated()))
        .figure("no answer", cell -> Figures.count(cell.items().noAnswer()))
        .build();
  }

  private Document.Table errors() {
    return new TableBuilder<>("Errors", List.copyOf(summary.errorsByKind().entrySet()))
        .label("kind", Map.Entry::getKey)
        .label("items", kind -> Figures.count(kind.getValue()))
        .label("first message", kind -> summary.errorExamples().getOrDefault(kind.getKey(), ""))
        .build();
  }

  /** Every pass@k, and pass^k for all epochs. The JSON has each k with its count of tasks. */
  private Document.Table epochs() {
    int epochs = manifest.epochs();
    List<EpochRow> rows = new ArrayList<>();
    Set<Integer> tries = new TreeSet<>();
    for (ScoreRow row : epochs > 1 ? cellRows() : List.<ScoreRow>of()) {
      row.estimate.atK().forEach(at -> tries.add(at.k()));
      rows.add(new EpochRow(row, "", null));
      if (row.estimate.scored() < row.estimate.expected() && row.estimate.bounds() != null) {
        rows.add(new EpochRow(row, "at least", Interval::low));
        rows.add(new EpochRow(row, "at most", Interval::high));
      }
    }
    TableBuilder<EpochRow> table =
        new TableBuilder<>("Over epochs", rows)
            .label("variant", row -> row.scores.variant)
            .label("scorer", row -> row.scores.scorer)
            .label("bounds", EpochRow::bound)
            .figure(
                "avg@" + epochs,
                row -> row.show(row.scores.estimate.avgAtK(), row.scores.estimate.bounds()));
    tries.forEach(
        k ->
            table.figure(
                "pass@" + k, row -> row.atK(k, at -> row.show(at.passAtK(), at.passAtKBounds()))));
    return table
        .figure(
            "pass^" + epochs,
            row -> row.atK(epochs, at -> row.show(at.passHatK(), at.passHatKBounds())))
        .build();
  }

  /** For each scorer, the vote of the most epochs. The JSON has each k. */
  private Document.Table majorityVotes() {
    record VoteRow(ScoreRow scores, Estimate.AtK at) {}
    List<VoteRow> rows = new ArrayList<>();
    for (ScoreRow row : cellRows()) {
      row.estimate.atK().reversed().stream()
          .filter(at -> at.majAtK() != null)
          .findFirst()
          .ifPresent(at -> rows.add(new VoteRow(row, at)));
    }
    boolean partial = summary.items().missing() > 0;
    return new TableBuilder<>("Majority vote", rows)
        .label("variant", row -> row.scores.variant)
        .label("scorer", row -> row.scores.scorer)
        .label("of", row -> "maj@" + row.at.k())
        .label("tasks", row -> partial ? Figures.share(row.at.tasks(), manifest.tasks()) : "")
        .scores("mean", row -> row.at.majAtK(), row -> row.scores.scorer)
        .figure("bounds", row -> partial ? Figures.bounds(row.at.majAtKBounds()) : "")
        .figure("95% interval", row -> Figures.interval(row.at.majAtKInterval()))
        .figure("std err", row -> Figures.score(row.at.majAtKStandardError()))
        .build();
  }

  private Document.Table macroMeans() {
    return new TableBuilder<>(
            "Mean of the groups' means",
            cellRows().stream().filter(row -> row.estimate.macroMean() != null).toList())
        .label("variant", ScoreRow::variant)
        .label("scorer", ScoreRow::scorer)
        .scores("macro mean", row -> row.estimate.macroMean(), ScoreRow::scorer)
        .figure(
            "bounds",
            row -> summary.items().missing() > 0 ? Figures.bounds(row.estimate.macroBounds()) : "")
        .figure("95% interval", row -> Figures.interval(row.estimate.macroInterval()))
        .figure("std err", row -> Figures.score(row.estimate.macroStandardError()))
        .build();
  }

  private String label(String whole) {
    return labels.getOrDefault(whole, whole);
  }
}
