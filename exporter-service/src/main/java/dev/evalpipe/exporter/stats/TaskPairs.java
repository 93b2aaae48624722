package dev.evalpipe.exporter.stats;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.plan.ValueRange;
import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.Difference;
import dev.evalpipe.schemas.run.FigureName.Statistic;
import dev.evalpipe.schemas.run.Interval;
import dev.evalpipe.schemas.run.PairedGap;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The tasks that two runs share, and the differences over them. The runs may be the same. */
public final class TaskPairs {
  private final RunScores first;
  private final RunScores second;

  /** The clusters that both runs are known to have, by their position in each. */
  final int[] inFirst;

  final int[] inSecond;

  /** How many clusters have a result in both runs. */
  final int matched;

  /** The most clusters that the runs can share besides, among those with no result yet. */
  private final int unidentified;

  /** Runs on different data share no task, whatever the ids. */
  public TaskPairs(RunScores first, RunScores second) {
    this.first = first;
    this.second = second;
    boolean sameData = first.manifest.sameData(second.manifest);
    Map<String, Integer> positions = new HashMap<>();
    second.present().forEach(cluster -> positions.put(second.names[cluster], cluster));
    int[] shared =
        first
            .present()
            .filter(cluster -> sameData && positions.containsKey(first.names[cluster]))
            .toArray();
    matched = shared.length;
    if (sameData
        && first.manifest.tasksHash().equals(second.manifest.tasksHash())
        && first.names.length == second.names.length) {
      // The same selection in the same order, so tasks with no result pair up too.
      inFirst = IntStream.range(0, first.names.length).toArray();
      inSecond = inFirst;
      unidentified = 0;
    } else {
      inFirst = shared;
      inSecond =
          Arrays.stream(shared)
              .map(cluster -> requireNonNull(positions.get(first.names[cluster])))
              .toArray();
      unidentified =
          Math.min(
              first.absent() + second.absent(),
              Math.min(first.names.length, second.names.length) - matched);
    }
  }

  /** One score of one cell, under the name that a report gives that cell. */
  public record Side(String name, int cell, String key) {}

  /** The first run's figure minus the second's. */
  public PairedGap gap(Side ours, Side theirs, Statistic statistic, double confidence) {
    BoundedFigure ourFigure = first.figure(ours.cell, ours.key, statistic);
    BoundedFigure theirFigure = second.figure(theirs.cell, theirs.key, statistic);
    Interval apart = Interval.difference(ourFigure.bounds(), theirFigure.bounds());
    if (!sameScale(ours, theirs)) {
      return PairedGap.unpaired(ours.name, theirs.name, null);
    }
    if (matched == 0 || ourFigure.value() == null || theirFigure.value() == null) {
      return PairedGap.unpaired(ours.name, theirs.name, apart);
    }
    ClusteredScores one =
        byTask(ours(ours.cell, ours.key), first.needed(statistic, ours.cell, ours.key));
    ClusteredScores other =
        byTask(theirs(theirs.cell, theirs.key), second.needed(statistic, theirs.cell, theirs.key));
    Difference found = Differences.of(ours.name, theirs.name, ours.key, one, other, confidence);
    boolean complete = found.pairs() > 0 && found.missing() == 0;
    BoundedFigure difference =
        new BoundedFigure(
            found.difference(),
            found.interval(),
            // A missing task may be of a group that has no weight yet.
            statistic == Statistic.MACRO_MEAN && !complete ? apart : found.bounds(),
            found.pairs(),
            found.pairs() + found.leftOut(),
            complete);
    return new PairedGap(
        ours.name,
        theirs.name,
        difference,
        found.gained(),
        found.lost(),
        difference.direction(found.pValue(), confidence));
  }

  /** An 8 out of 10 is no rise from a 5 out of 5. */
  private boolean sameScale(Side ours, Side theirs) {
    ValueRange one = first.range(ours.cell, ours.key);
    ValueRange other = second.range(theirs.cell, theirs.key);
    return one == null || other == null || one.equals(other);
  }

  /** What else than the models may explain a difference of those scores. */
  public List<String> notes(Side ours, Side theirs) {
    if (!first.manifest.sameData(second.manifest)) {
      return List.of("Warning: the runs are on different data, so their tasks cannot be paired.");
    }
    return Stream.concat(scorerWarning(ours, theirs).stream(), notes().stream()).toList();
  }

  List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (unmatched() > 0) {
      notes.add(
          "Tasks with a result in only one of the runs are not compared: " + unmatched() + ".");
    }
    if (!first.manifest.caseHash().equals(second.manifest.caseHash())) {
      notes.add("The runs' cases differ, so the difference is not the models' alone.");
    }
    return notes;
  }

  Optional<String> scorerWarning(Side ours, Side theirs) {
    List<String> changes =
        ScorerChanges.between(
            ScorerChanges.settings(first.plan, ours.cell, ours.key),
            ScorerChanges.settings(second.plan, theirs.cell, theirs.key));
    return changes.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "Warning: the scorers differ for '"
                + scoreName(ours, theirs)
                + "': "
                + String.join("; ", changes)
                + ". Part of the difference may be the scorers'. Rescore one run with the other's case.");
  }

  static String scoreName(Side ours, Side theirs) {
    return ours.key.equals(theirs.key) ? ours.key : ours.key + " / " + theirs.key;
  }

  /** How many tasks have a result in only one of the runs. */
  int unmatched() {
    return (int) (first.present().count() + second.present().count() - 2L * matched);
  }

  ClusteredScores ours(int cell, String key) {
    return requireNonNull(first.scores.cell(cell).get(key)).select(inFirst, unidentified);
  }

  ClusteredScores theirs(int cell, String key) {
    return requireNonNull(second.scores.cell(cell).get(key)).select(inSecond, unidentified);
  }

  /** Values whose mean over tasks is that statistic. */
  private ClusteredScores byTask(ClusteredScores values, Statistic statistic) {
    return switch (statistic) {
      case MEAN -> values;
      case MAJORITY ->
          MajorityVote.ofAllEpochs(
              RunScores.pairsByEpoch(first.manifest) ? values.merged() : values);
      case MACRO_MEAN -> withEqualGroups(values);
    };
  }

  /** Weighs each task so that every group weighs 1. A task with a missing epoch has no value. */
  private ClusteredScores withEqualGroups(ClusteredScores values) {
    int[] whole = values.scored().filter(i -> values.count(i) == values.expected(i)).toArray();
    Map<Integer, Double> weights = new HashMap<>();
    Arrays.stream(whole)
        .forEach(i -> weights.merge(first.groups[inFirst[i]], values.weight(i), Double::sum));
    ClusteredScores weighted =
        new ClusteredScores(values.size(), 1, new ValueLimits(values.limits().range()));
    for (int i : whole) {
      double share = values.weight(i) / requireNonNull(weights.get(first.groups[inFirst[i]]));
      weighted.add(i, new Score(values.mean(i), null, "").withWeight(share));
    }
    IntStream.range(0, values.size())
        .filter(i -> values.expected(i) == 0)
        .forEach(i -> weighted.addAbsent(i, 1));
    return weighted.select(IntStream.range(0, values.size()).toArray(), unidentified);
  }
}
