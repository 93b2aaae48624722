package dev.evalpipe.exporter.stats;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.schemas.attempt.ScoreNames;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.ValueRange;
import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.Estimate;
import dev.evalpipe.schemas.run.FigureName.Statistic;
import dev.evalpipe.schemas.run.Interval;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.Summary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A run's scores with the names of their tasks, so that they can be paired with another run's. */
public final class RunScores {
  final RunManifest manifest;
  final Plan plan;
  final ScoreTable scores;

  /** By cluster; null for one with no result. */
  final @Nullable String[] names;

  /** By cluster, the number of its value of the first {@code group_by} column. */
  final int[] groups;

  private final JoinedRun run;
  private final Summarizer summarizer;
  private @Nullable Summary summary;

  /** Reads the results. A run of one task is paired over its epochs. */
  public RunScores(JoinedRun run) {
    this(run, pairsByEpoch(run.manifest()));
  }

  RunScores(JoinedRun run, boolean byEpoch) {
    this.run = run;
    this.manifest = run.manifest();
    this.plan = run.shards().getFirst().plan();
    this.scores = new ScoreTable(manifest, byEpoch);
    this.summarizer = new Summarizer(manifest, scores);
    this.names = new String[scores.size()];
    this.groups = new int[scores.size()];
    Map<String, Integer> numbers = new HashMap<>();
    run.forEachResult(
        result -> {
          summarizer.add(result);
          int cluster = scores.cluster(result);
          names[cluster] =
              byEpoch ? result.taskId() + " epoch " + result.sampleIndex() : result.taskId();
          groups[cluster] =
              numbers.computeIfAbsent(
                  result.groups().values().stream().findFirst().orElse(""), _ -> numbers.size());
        });
  }

  static boolean pairsByEpoch(RunManifest manifest) {
    return manifest.tasks() == 1 && manifest.epochs() > 1;
  }

  public JoinedRun run() {
    return run;
  }

  public Plan plan() {
    return plan;
  }

  /** Lets a run whose agents all failed be shown with the values that the other run has. */
  public void adoptNames(RunScores other) {
    scores.adoptNames(other.scores);
  }

  public Summary summary() {
    if (summary == null) {
      summary = summarizer.summary(manifest);
      summary.notes().addAll(run.notes());
    }
    return summary;
  }

  /** The summary's notes for a table of many runs, which explains missing items once for all. */
  public List<String> briefNotes() {
    Summary.Items items = summary().items();
    SummaryNotes counts = new SummaryNotes(manifest, items, List.of());
    counts.missingCounts();
    List<String> notes = new ArrayList<>(summary().notes());
    if (notes.removeAll(counts.list())) {

      String missing =
          String.format(
              Locale.ROOT,
              "Of %,d items, %,d ended in error and %,d did not finish.",
              items.expected(),
              items.error(),
              items.missing() - items.error());
      notes.addAll(
          0,
          List.of(
              missing,
              "Items with no score are not wrong answers, so the means leave them out. "
                  + SummaryNotes.BOUNDS));
    }
    return notes;
  }

  /** The keys of the cell's scores: a scorer's id, or {@code ID.NAME}. */
  public Set<String> keys(int cell) {
    return scores.cell(cell).keySet();
  }

  /**
   * The keys in which a fall is a regression. Beside a scorer's own value its others are details,
   * such as the share of a judge's label "incorrect", where less may be better.
   */
  public List<String> mainKeys(int cell) {
    Set<String> keys = keys(cell);
    return keys.stream()
        .filter(
            key -> {
              String scorer = ScoreNames.scorerOf(key, manifest.cells().get(cell).scorers());
              return key.equals(scorer) || !keys.contains(scorer);
            })
        .toList();
  }

  /** Null where the cell has no such score, or the score has no range. */
  public @Nullable ValueRange range(int cell, String key) {
    ClusteredScores values = scores.cell(cell).get(key);
    return values == null ? null : values.limits().range();
  }

  /** The figure as the run's own summary has it. */
  public BoundedFigure figure(int cell, String key, Statistic statistic) {
    Estimate all = summary().cells().get(cell).scores().get(key);
    if (all == null) {
      return BoundedFigure.absent(null);
    }
    return switch (needed(statistic, cell, key)) {
      case MEAN -> figure(all, all.mean(), all.interval(), all.bounds());
      case MACRO_MEAN -> figure(all, all.macroMean(), all.macroInterval(), all.macroBounds());
      case MAJORITY ->
          all.atK().stream()
              .filter(at -> at.k() == manifest.epochs() && at.majAtK() != null)
              .map(at -> figure(all, at.majAtK(), at.majAtKInterval(), at.majAtKBounds()))
              .findFirst()
              .orElse(figure(all, null, null, new Interval(0, 1)));
    };
  }

  /** The mean stands for a vote of one epoch, and for one where no reply had an answer. */
  Statistic needed(Statistic asked, int cell, String key) {
    ClusteredScores values = requireNonNull(scores.cell(cell).get(key));
    boolean unanswered =
        !values.limits().voted() && values.totalCount() > 0 && values.totalSum() == 0;
    return asked == Statistic.MAJORITY && (manifest.epochs() == 1 || unanswered)
        ? Statistic.MEAN
        : asked;
  }

  private static BoundedFigure figure(
      Estimate all,
      @Nullable Double value,
      @Nullable Interval interval,
      @Nullable Interval bounds) {
    return new BoundedFigure(
        value,
        interval,
        bounds,
        all.scored(),
        all.expected(),
        value != null && all.scored() == all.expected());
  }

  IntStream present() {
    return IntStream.range(0, names.length).filter(cluster -> names[cluster] != null);
  }

  int absent() {
    return names.length - (int) present().count();
  }

  String label(int cell) {
    return (manifest.runId() + " " + manifest.shortLabels().get(cell)).strip();
  }
}
