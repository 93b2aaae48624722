package dev.evalpipe.exporter.suite;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.exporter.stats.Partners;
import dev.evalpipe.exporter.stats.Partners.PositionPair;
import dev.evalpipe.exporter.stats.RunScores;
import dev.evalpipe.exporter.stats.ScorePair;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.exporter.suite.CaseRuns.CaseRun;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.ValueRange;
import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.FigureName;
import dev.evalpipe.schemas.run.FigureName.Statistic;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.SuiteManifest.SuiteCase;
import dev.evalpipe.schemas.run.SuiteSummary;
import dev.evalpipe.schemas.run.SuiteSummary.SuiteRow;
import dev.evalpipe.schemas.run.UsageByRole;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Sets the runs in some run and suite directories into one table of cases by models. */
public final class SuiteTable {
  static final double CONFIDENCE = 0.95;

  final List<CaseLine> lines = new ArrayList<>();
  final List<String> columns;
  private final CaseRuns found;
  private final List<PlacedCell> placed = new ArrayList<>();
  private final List<ColumnPair> pairs = new ArrayList<>();

  /** One cell of a run, and its place. */
  private record PlacedCell(CaseRun run, int cell, String model, String variant) {
    List<String> position() {
      return List.of(run.caseId(), variant, model);
    }
  }

  /** A model that has a case in several runs, as on different nights, gets a column for each. */
  private SuiteTable(CaseRuns found, boolean alwaysApart) {
    this.found = found;
    found.sources.forEach(this::place);
    Set<List<String>> taken = new HashSet<>();
    Set<String> apart = new HashSet<>();
    placed.stream()
        .filter(cell -> !taken.add(cell.position()) || alwaysApart)
        .forEach(cell -> apart.add(cell.model));
    Function<PlacedCell, String> column =
        cell -> column(cell.model, apart.contains(cell.model) ? cell.run.source() : null);
    this.columns = placed.stream().map(column).distinct().toList();
    for (SuiteCase entry : found.cases.values()) {
      Map<String, CaseLine> variants = new LinkedHashMap<>();
      for (PlacedCell cell : placed) {
        if (cell.run.caseId().equals(entry.id())) {
          variants
              .computeIfAbsent(cell.variant, variant -> new CaseLine(entry, variant))
              .cells
              .put(column.apply(cell), new CaseLine.RunCell(cell.run.scores(), cell.cell));
        }
      }
      lines.addAll(variants.isEmpty() ? List.of(new CaseLine(entry, "")) : variants.values());
    }
    if (columns.isEmpty()) {
      throw new BadInputException(
          "no case of " + String.join(", ", found.sources) + " has a run directory",
          "run the suite, or fetch it");
    }
  }

  /** The table of those runs and suites, in which each later model is set against earlier ones. */
  public static SuiteTable of(List<Path> directories) {
    return of(new CaseRuns(directories, true));
  }

  /** The table of one suite whose cases' runs, given by case id, may lie anywhere. */
  public static SuiteTable of(String name, SuiteManifest suite, Map<String, RunDirectory> runs) {
    return of(new CaseRuns(name, suite, runs));
  }

  private static SuiteTable of(CaseRuns found) {
    SuiteTable table = new SuiteTable(found, false);
    List<String> columns = table.columns;
    int baselines = columns.size() <= Summarizer.MOST_CELLS_IN_ALL_PAIRS ? columns.size() : 1;
    for (int base = 0; base < baselines; base++) {
      for (int other = base + 1; other < columns.size(); other++) {
        table.pairs.add(new ColumnPair(columns.get(other), columns.get(base)));
      }
    }
    return table;
  }

  /** The table of two suites, in which each model of the first is set against its partner. */
  public static SuiteTable comparing(Path first, Path second) {
    SuiteTable table = new SuiteTable(new CaseRuns(List.of(first, second), false), true);
    String ourSource = table.found.sources.getFirst();
    String theirSource = table.found.sources.getLast();
    List<String> ours = table.modelsOf(ourSource);
    List<String> theirs = table.modelsOf(theirSource);
    List<PositionPair> matched = Partners.match(ours, theirs, model -> model, _ -> "");
    for (int i = 0; i < ours.size(); i++) {
      int position = i;
      List<String> partners =
          matched.stream()
              .filter(pair -> pair.first() == position)
              .map(pair -> column(theirs.get(pair.second()), theirSource))
              .toList();
      for (String partner : partners.isEmpty() ? List.of(theirSource) : partners) {
        table.pairs.add(new ColumnPair(column(ours.get(i), ourSource), partner));
      }
    }
    if (ours.isEmpty()) {
      table.pairs.add(new ColumnPair(ourSource, theirSource));
    }
    return table;
  }

  /** The run, where the directories hold one run or the shards of one, and no suite. */
  public Optional<RunScores> onlyRun() {
    return found.runs.size() == 1 && found.suiteId().isEmpty()
        ? Optional.of(found.runs.getFirst().scores())
        : Optional.empty();
  }

  /** For each row, the position in its run of each column's cell. */
  public List<Map<String, Integer>> cellPositions() {
    return lines.stream()
        .map(
            line ->
                line.cells.entrySet().stream()
                    .collect(Collectors.toMap(Map.Entry::getKey, at -> at.getValue().cell())))
        .toList();
  }

  /** With the outcomes of those gates. */
  public SuiteSummary summary(List<MinimumGate> minimums) {
    SuiteSummary summary = summary(CONFIDENCE);
    return summary.withGates(
        minimums.stream().flatMap(gate -> gate.apply(this, summary.overall()).stream()).toList());
  }

  /** With intervals of that confidence for the differences. */
  public SuiteSummary summary(double confidence) {
    List<SuiteRow> rows = lines.stream().map(line -> row(line, confidence)).toList();
    UsageByRole usage =
        found.runs.stream()
            .map(run -> run.scores().summary().usageByRole())
            .reduce(UsageByRole.NONE, UsageByRole::plus);
    return new SuiteSummary(
        found.suiteId(),
        found.sources,
        columns,
        rows,
        OverallFigure.of(rows, columns, pairs),
        confidence,
        usage.total(),
        usage,
        List.of(),
        notes(rows));
  }

  /** What a regression gate checks: each case's main scores and its headline, and the overall. */
  public List<ScorePair> scorePairs() {
    List<ScorePair> checked = new ArrayList<>();
    boolean hasOverall = lines.size() > 1 && summary(CONFIDENCE).overall().weight() > 0;
    for (ColumnPair pair : pairs) {
      for (CaseLine line : lines) {
        Set<FigureName> names = new LinkedHashSet<>(List.of(line.headline()));
        CaseLine.RunCell old = line.cells.get(pair.second());
        if (old != null && line.cells.containsKey(pair.first())) {
          old.run()
              .mainKeys(old.cell())
              .forEach(key -> names.add(new FigureName(key, Statistic.MEAN)));
        }
        names.forEach(
            name ->
                checked.add(
                    new ScorePair(
                        line.label(),
                        name.toString(),
                        line.range(name),
                        confidence -> line.gap(pair, name, confidence))));
      }
      if (hasOverall) {
        checked.add(
            new ScorePair(
                SuiteSummary.OVERALL,
                "",
                ValueRange.ZERO_TO_ONE,
                confidence ->
                    summary(confidence).overall().differences().get(pairs.indexOf(pair))));
      }
    }
    return checked;
  }

  private static String column(String model, @Nullable String source) {
    return source == null ? model : model + " (" + source + ")";
  }

  private void place(String source) {
    List<CaseRun> runs = found.runs.stream().filter(run -> run.source().equals(source)).toList();
    List<String> tested =
        runs.stream()
            .flatMap(run -> run.scores().plan().cells().stream())
            .map(CellPlace::of)
            .filter(CellPlace::underTest)
            .map(CellPlace::name)
            .distinct()
            .toList();
    for (CaseRun run : runs) {
      List<Cell> cells = run.scores().plan().cells();
      for (int cell = 0; cell < cells.size(); cell++) {
        CellPlace place = CellPlace.of(cells.get(cell));
        for (String model : place.columns(tested)) {
          placed.add(new PlacedCell(run, cell, model, place.variant()));
        }
      }
    }
  }

  private List<String> modelsOf(String source) {
    return placed.stream()
        .filter(cell -> cell.run.source().equals(source))
        .map(PlacedCell::model)
        .distinct()
        .toList();
  }

  private SuiteRow row(CaseLine line, double confidence) {
    FigureName name = line.headline();
    Map<String, BoundedFigure> scores = new LinkedHashMap<>();
    columns.forEach(column -> scores.put(column, line.figure(column, name)));
    long variants = lines.stream().filter(other -> other.entry.equals(line.entry)).count();
    return new SuiteRow(
        line.entry.id(),
        line.variant,
        name.toString(),
        line.entry.weight() / variants,
        line.range(name),
        scores,
        pairs.stream().map(pair -> line.gap(pair, name, confidence)).toList());
  }

  /** Warnings come first. A note that several cases have is given once, after their ids. */
  private List<String> notes(List<SuiteRow> rows) {
    Map<String, Set<String>> whose = new LinkedHashMap<>();
    BiConsumer<String, String> note =
        (name, text) -> whose.computeIfAbsent(text, _ -> new LinkedHashSet<>()).add(name);
    for (SuiteRow row : rows) {
      if (row.range() == null && row.weight() > 0 && rows.size() > 1) {
        note.accept(
            row.label(),
            "Warning: the score has no known range, so the overall figure leaves it out. Scale it to 0 to 1, or set 'weight: 0'.");
      }
      row.scores()
          .forEach(
              (column, figure) -> {
                if (figure.value() == null) {
                  note.accept(
                      row.label(),
                      figure.scored() > 0 && figure.scored() == figure.expected()
                          ? "Warning: there is no "
                              + row.score()
                              + ". A vote needs a scorer that reads an answer, and a macro mean at most 1,000 groups."
                          : "Warning: "
                              + column
                              + " has no figure, so its overall figure has only bounds.");
                }
              });
    }
    for (CaseRun run : found.runs) {
      String name =
          found.sources.size() == 1 ? run.caseId() : run.caseId() + " (" + run.source() + ")";
      run.scores().briefNotes().forEach(text -> note.accept(name, text));
      run.scores()
          .summary()
          .errorExamples()
          .forEach(
              (kind, message) ->
                  note.accept(name, "The first error of the kind " + kind + ": " + message));
    }
    lines.forEach(
        line ->
            pairs.forEach(
                pair -> line.notes(pair).forEach(text -> note.accept(line.label(), text))));
    return whose.keySet().stream()
        .sorted(Comparator.comparing(text -> !text.startsWith("Warning")))
        .map(text -> String.join(", ", requireNonNull(whose.get(text))) + ": " + text)
        .toList();
  }
}
