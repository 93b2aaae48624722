package dev.evalpipe.exporter.stats;

import dev.evalpipe.runtime.Excerpts;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.run.Difference;
import dev.evalpipe.schemas.run.Progress;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.Summary;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Computes a run's progress and summary in one pass over its results. It is thread-safe. */
public final class Summarizer {
  /** With more cells than this, each is compared with the first alone. */
  public static final int MOST_CELLS_IN_ALL_PAIRS = 4;

  /** Limits the size of a progress event in a run of very many cells. */
  private static final int MOST_RUNNING_MEANS = 64;

  private static final int LONGEST_EXAMPLE = 500;

  private final RunManifest manifest;
  private final ScoreTable scores;
  private final ItemCounts total;
  private final List<ItemCounts> cells;
  private final RealizedConditions realized;
  private final Map<String, Integer> errorsByKind = new TreeMap<>();
  private final Map<String, String> errorExamples = new TreeMap<>();
  private final Map<StopReason, Integer> stopReasons = new EnumMap<>(StopReason.class);
  private final Map<Score.Cause, Integer> zerosByCause = new EnumMap<>(Score.Cause.class);
  private final ReferenceFailures referenceFailures;

  private final TaskGroups groups;

  /** Whether any result has a simulated user's usage, and any a paraphraser's. */
  private boolean hasUser;

  private boolean hasParaphraser;

  public Summarizer(RunManifest manifest) {
    this(manifest, new ScoreTable(manifest, manifest.tasks() == 1));
  }

  Summarizer(RunManifest manifest, ScoreTable scores) {
    this.manifest = manifest;
    this.scores = scores;
    this.realized = new RealizedConditions(manifest.conditions().isolationMode());
    this.referenceFailures = new ReferenceFailures(manifest);
    this.groups = new TaskGroups(manifest.tasks(), manifest.selection().groupSizes());
    this.total = new ItemCounts(manifest.itemCount());
    this.cells =
        manifest.cells().stream()
            .map(_ -> new ItemCounts(manifest.tasks() * manifest.epochs()))
            .toList();
  }

  /** The summary of the results that the directory holds now, whether or not the run has ended. */
  public static Summary summarize(RunDirectory run) {
    RunManifest manifest = run.manifest();
    Summarizer summarizer = new Summarizer(manifest);
    run.forEachResult(manifest, (result, _) -> summarizer.add(result));
    return summarizer.summary(manifest);
  }

  /** Whether every item has a result. */
  public synchronized boolean complete() {
    return total.items().unfinished() == 0;
  }

  public synchronized Summary.Items items() {
    return total.items();
  }

  /** The keys of the scores that tables show, over all cells. */
  public synchronized Set<String> scoreKeys() {
    return IntStream.range(0, cells.size())
        .boxed()
        .flatMap(cell -> scores.cell(cell).keySet().stream())
        .collect(Collectors.toCollection(LinkedHashSet::new));
  }

  public synchronized Progress progress() {
    Summary.Items items = total.items();
    return new Progress(
        items.expected(),
        items.scored(),
        items.error(),
        new TreeMap<>(errorsByKind),
        scores.runningMeans().limit(MOST_RUNNING_MEANS).toList(),
        total.usage().total());
  }

  public synchronized RunManifest.Conditions conditions() {
    return realized.conditions();
  }

  /** Of the results so far, with the run's state and time from that manifest. */
  public synchronized Summary summary(RunManifest latest) {
    Map<String, Map<String, int[]>> members = groups.members();
    List<Summary.CellSummary> cellSummaries =
        IntStream.range(0, cells.size()).mapToObj(cell -> cell(cell, members)).toList();
    List<Difference> differences = differences();
    SummaryNotes notes = new SummaryNotes(latest, total.items(), cellSummaries);
    notes.unansweredReplies();
    for (int cell = 0; cell < cells.size(); cell++) {
      notes.scorersWithNoVerdict(cellSummaries.get(cell), cells.get(cell).scorersWithNoVerdict());
    }
    notes.referenceFailures(referenceFailures.list());
    notes.missingItems(differences);
    notes.leftOutTasks();
    notes.zerosAndLimits(zerosByCause, stopReasons);
    notes.conditions(conditions(), realized.fellBack());
    notes.hiddenGroups(groups.oversizedColumns());
    notes.hiddenValues(scores.scorersWithTooManyNames());
    return new Summary(
        Summary.VERSION,
        latest.runId(),
        latest.caseId(),
        latest.state(),
        total.items(),
        errorsByKind,
        errorExamples,
        stopReasons,
        zerosByCause,
        referenceFailures.list(),
        total.usage().agents(),
        total.usage().judges(),
        hasUser ? total.usage().simulatedUser() : null,
        hasParaphraser ? total.usage().paraphrasers() : null,
        latest.seconds(),
        cellSummaries,
        differences,
        notes.list());
  }

  /** Takes in an item's one result. */
  public synchronized void add(Result result) {
    scores.add(result);
    int cell = manifest.cellPosition(result.index());
    List<String> scorerIds = manifest.cells().get(cell).scorers();
    total.add(result, scorerIds);
    cells.get(cell).add(result, scorerIds);
    realized.add(result);
    referenceFailures.add(result);
    result.scores().values().stream()
        .map(Score::cause)
        .filter(cause -> cause != null && cause != Score.Cause.NO_ANSWER)
        .distinct()
        .forEach(cause -> zerosByCause.merge(cause, 1, Integer::sum));
    hasUser |= result.userUsage() != null;
    hasParaphraser |= result.paraphraseUsage() != null;
    ItemError error = result.error();
    if (error != null && result.status() == Result.Status.ERROR) {
      errorsByKind.merge(error.kind().name(), 1, Integer::sum);
      errorExamples.putIfAbsent(
          error.kind().name(), Excerpts.start(error.message(), LONGEST_EXAMPLE));
    }
    if (result.stopReason() != null) {
      stopReasons.merge(result.stopReason(), 1, Integer::sum);
    }
    groups.add(manifest.taskPosition(result.index()), result.groups());
  }

  private Summary.CellSummary cell(int cell, Map<String, Map<String, int[]>> members) {
    List<Summary.Group> byGroup = new ArrayList<>();
    members.forEach(
        (column, values) -> {
          int unidentified = groups.unidentified(values);
          values.forEach(
              (value, tasks) ->
                  byGroup.add(
                      new Summary.Group(
                          column,
                          value,
                          scores.estimates(
                              cell, all -> all.select(tasks, unidentified), _ -> MacroMean.NONE))));
        });
    RunManifest.CellPlan plan = manifest.cells().get(cell);
    ItemCounts counts = cells.get(cell);
    return new Summary.CellSummary(
        plan.label(),
        plan.variant(),
        plan.models(),
        counts.items(),
        counts.sandboxStates(),
        counts.usage().agents(),
        counts.usage(),
        counts.meanSeconds(),
        scores.estimates(cell, all -> all, all -> macro(all, members)),
        byGroup);
  }

  /** Over the groups of the first {@code group_by} column. */
  private MacroMean macro(ClusteredScores all, Map<String, Map<String, int[]>> members) {
    Map<String, int[]> values = members.get(groups.firstColumn());
    return values == null
        ? MacroMean.NONE
        : MacroMean.of(all, values.values(), groups.unidentified(values));
  }

  /** Each later cell minus each earlier one. */
  private List<Difference> differences() {
    List<Difference> differences = new ArrayList<>();
    int baselines = cells.size() <= MOST_CELLS_IN_ALL_PAIRS ? cells.size() : 1;
    for (int base = 0; base < baselines; base++) {
      for (int other = base + 1; other < cells.size(); other++) {
        for (Map.Entry<String, ClusteredScores> scorer : scores.cell(other).entrySet()) {
          ClusteredScores baseline = scores.cell(base).get(scorer.getKey());
          if (baseline != null) {
            differences.add(
                Differences.of(
                    manifest.cells().get(other).label(),
                    manifest.cells().get(base).label(),
                    scorer.getKey(),
                    scorer.getValue(),
                    baseline));
          }
        }
      }
    }
    return differences;
  }
}
