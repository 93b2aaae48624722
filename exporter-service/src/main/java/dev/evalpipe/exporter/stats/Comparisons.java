package dev.evalpipe.exporter.stats;

import dev.evalpipe.exporter.stats.Partners.PositionPair;
import dev.evalpipe.exporter.stats.TaskPairs.Side;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.FigureName.Statistic;
import dev.evalpipe.schemas.run.PairedGap;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunManifest.CellPlan;
import dev.evalpipe.schemas.run.RunState;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/** Compares two runs, score by score. */
public final class Comparisons {
  private final RunScores first;
  private final RunScores second;
  private final TaskPairs tasks;

  /** The same score in a cell of each run. */
  private record Sides(Side ours, Side theirs) {}

  /** Throws {@link BadInputException} where the runs' tasks cannot be paired. */
  public Comparisons(RunDirectory firstRun, RunDirectory secondRun) {
    RunManifest one = firstRun.manifest();
    RunManifest other = secondRun.manifest();
    if (!one.sameData(other)) {
      throw new BadInputException(
          "the runs are on different data, so their tasks cannot be paired: "
              + data(one)
              + ", and "
              + data(other),
          "compare runs of the same data set");
    }
    boolean byEpoch = RunScores.pairsByEpoch(one) && RunScores.pairsByEpoch(other);
    List<RunScores> both =
        Stream.of(firstRun, secondRun)
            .distinct()
            .gather(
                Gatherers.mapConcurrent(
                    2, run -> new RunScores(new JoinedRun(List.of(run)), byEpoch)))
            .toList();
    first = both.getFirst();
    second = both.getLast();
    first.adoptNames(second);
    second.adoptNames(first);
    tasks = new TaskPairs(first, second);
    if (tasks.matched == 0) {
      throw new BadInputException(
          "no task has a result in both runs", "finish the runs, with the same --limit and --task");
    }
  }

  /** The first run minus the second, for each variant and scorer that they share. */
  public static Comparison of(RunDirectory firstRun, RunDirectory secondRun) {
    return new Comparisons(firstRun, secondRun).comparison();
  }

  /** One cell minus another. The runs may be the same. */
  public static Comparison of(
      RunDirectory firstRun, int firstCell, RunDirectory secondRun, int secondCell) {
    return new Comparisons(firstRun, secondRun)
        .compare(List.of(new PositionPair(firstCell, secondCell)));
  }

  public Comparison comparison() {
    return compare(matchingCells());
  }

  /**
   * What a regression gate checks. It includes, as unpaired, each score and variant that only the
   * second run has, and each cell of the first that has no partner.
   */
  public List<ScorePair> scorePairs() {
    List<ScorePair> pairs = new ArrayList<>();
    List<PositionPair> cells = matchingCells();
    for (PositionPair pair : cells) {
      for (String key : second.mainKeys(pair.second())) {
        Sides sides = sides(pair, key);
        pairs.add(
            new ScorePair(
                first.manifest.caseId(),
                TaskPairs.scoreName(sides.ours, sides.theirs),
                second.range(pair.second(), key),
                confidence -> tasks.gap(sides.ours, sides.theirs, Statistic.MEAN, confidence)));
      }
    }
    for (int cell = 0; cell < first.manifest.cells().size(); cell++) {
      if (!cells.stream().map(PositionPair::first).toList().contains(cell)) {
        pairs.add(unpaired(first.label(cell), second.manifest.runId()));
      }
    }
    List<Map<String, String>> compared =
        cells.stream().map(pair -> second.manifest.cells().get(pair.second()).variant()).toList();
    for (int cell = 0; cell < second.manifest.cells().size(); cell++) {
      if (!compared.contains(second.manifest.cells().get(cell).variant())) {
        pairs.add(unpaired(first.manifest.runId(), second.label(cell)));
      }
    }
    return pairs;
  }

  private ScorePair unpaired(String ours, String theirs) {
    return new ScorePair(
        first.manifest.caseId(), "any score", null, _ -> PairedGap.unpaired(ours, theirs, null));
  }

  /** Where each cell has one score, they go together whatever their ids. */
  private Sides sides(PositionPair cells, String theirKey) {
    Set<String> ours = first.keys(cells.first());
    boolean onlyOne = ours.size() == 1 && second.keys(cells.second()).size() == 1;
    return new Sides(
        new Side(
            first.label(cells.first()), cells.first(), onlyOne ? ours.iterator().next() : theirKey),
        new Side(second.label(cells.second()), cells.second(), theirKey));
  }

  private Comparison compare(List<PositionPair> cells) {
    List<Sides> shared =
        cells.stream()
            .flatMap(pair -> second.keys(pair.second()).stream().map(key -> sides(pair, key)))
            .filter(sides -> first.keys(sides.ours.cell()).contains(sides.ours.key()))
            .toList();
    if (shared.isEmpty()) {
      throw new BadInputException(
          "the runs have no scorer id in common", "rescore one run with the other's case");
    }
    List<Comparison.Pairing> pairings =
        shared.stream().map(sides -> pairing(sides.ours, sides.theirs)).toList();
    return new Comparison(
        first.manifest.runId(),
        second.manifest.runId(),
        tasks.unmatched(),
        pairings,
        notes(shared, pairings));
  }

  private Comparison.Pairing pairing(Side one, Side other) {
    ClusteredScores ours = tasks.ours(one.cell(), one.key());
    ClusteredScores theirs = tasks.theirs(other.cell(), other.key());
    List<Comparison.Flip> gained = new ArrayList<>();
    List<Comparison.Flip> lost = new ArrayList<>();
    List<String> leftOut = new ArrayList<>();
    for (int i = 0; i < tasks.inFirst.length; i++) {
      String task = first.names[tasks.inFirst[i]];
      if (task == null || second.names[tasks.inSecond[i]] == null) {
        continue;
      }
      if (ours.count(i) == 0 || theirs.count(i) == 0) {
        if (ours.expected(i) > 0 || theirs.expected(i) > 0) {
          leftOut.add(task);
        }
      } else if (Differences.gap(ours, theirs, i) != 0) {
        (ours.mean(i) > theirs.mean(i) ? gained : lost)
            .add(
                new Comparison.Flip(
                    task,
                    ours.mean(i),
                    theirs.mean(i),
                    first.scores.firstIndex(tasks.inFirst[i], one.cell()),
                    second.scores.firstIndex(tasks.inSecond[i], other.cell())));
      }
    }
    return new Comparison.Pairing(
        Differences.of(one.name(), other.name(), TaskPairs.scoreName(one, other), ours, theirs),
        gained,
        lost,
        leftOut);
  }

  private List<String> notes(List<Sides> shared, List<Comparison.Pairing> pairings) {
    Set<String> notes = new LinkedHashSet<>();
    shared.forEach(sides -> tasks.scorerWarning(sides.ours, sides.theirs).ifPresent(notes::add));
    if (pairings.stream().anyMatch(pairing -> pairing.figures().missing() > 0)) {
      notes.add("Some items have no score. " + SummaryNotes.BOUNDS);
    }
    if (pairings.stream().anyMatch(pairing -> pairing.figures().undecided())) {
      notes.add(SummaryNotes.UNDECIDED);
    }
    notes.addAll(tasks.notes());
    for (RunManifest run : List.of(first.manifest, second.manifest)) {
      if (run.state() != RunState.DONE) {
        notes.add("Run " + run.runId() + " has not finished.");
      }
      notes.addAll(run.selection().notes());
    }
    return List.copyOf(notes);
  }

  /** A run's only cell goes with each cell of the other. */
  private List<PositionPair> matchingCells() {
    List<CellPlan> ours = first.manifest.cells();
    List<CellPlan> theirs = second.manifest.cells();
    List<PositionPair> pairs =
        Partners.match(
            ours, theirs, CellPlan::label, cell -> ours.size() == 1 ? "" : cell.variant());
    if (pairs.isEmpty()) {
      throw new BadInputException(
          "the runs have no variant in common", "pick one variant of each in 'evalpipe view'");
    }
    return pairs;
  }

  private static String data(RunManifest run) {
    return run.runId()
        + " is on "
        + Objects.requireNonNullElse(run.dataSource(), "the one task of case " + run.caseId())
        + " (hash "
        + run.dataHash().substring(0, Math.min(12, run.dataHash().length()))
        + ")";
  }
}
