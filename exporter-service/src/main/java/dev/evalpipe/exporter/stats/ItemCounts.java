package dev.evalpipe.exporter.stats;

import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.ScoreNames;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.Summary;
import dev.evalpipe.schemas.run.UsageByRole;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Counts the results of a run, or of one of its cells. */
final class ItemCounts {
  private static final Set<Sandboxing.Mode> REUSING =
      EnumSet.of(
          Sandboxing.Mode.AUTO_SINGLE_SANDBOX,
          Sandboxing.Mode.PREDEPLOYED_POOL,
          Sandboxing.Mode.PARTIAL_PREDEPLOY);

  private final int expected;
  private int results;
  private int scored;
  private int cancelled;
  private int truncated;
  private int noAnswer;
  private int reasoningOnly;
  private int retried;
  private int redacted;
  private int reused;
  private int cached;
  private long millis;
  private UsageByRole usage = UsageByRole.NONE;
  private final Map<Sandboxing.State, Integer> sandboxStates =
      new EnumMap<>(Sandboxing.State.class);
  private final Set<String> scorersThatGraded = new HashSet<>();
  private final Map<String, String> firstFailedCheck = new TreeMap<>();

  ItemCounts(int expected) {
    this.expected = expected;
  }

  void add(Result result, List<String> scorerIds) {
    results++;
    scored += result.status() == Result.Status.SCORED ? 1 : 0;
    cancelled += result.status() == Result.Status.CANCELLED ? 1 : 0;
    truncated += result.truncated() ? 1 : 0;
    noAnswer +=
        result.scores().values().stream().anyMatch(score -> score.cause() == Score.Cause.NO_ANSWER)
            ? 1
            : 0;
    reasoningOnly += result.reasoningOnly() ? 1 : 0;
    retried += result.attempts() > 1 ? 1 : 0;
    redacted += result.redacted() ? 1 : 0;
    reused += REUSING.contains(result.isolationMode()) ? 1 : 0;
    cached += result.cached() ? 1 : 0;
    sandboxStates.merge(result.sandboxState(), 1, Integer::sum);
    millis += result.durationMillis();
    usage = usage.plus(UsageByRole.of(result));
    result.scores().forEach((key, score) -> add(ScoreNames.scorerOf(key, scorerIds), score));
  }

  private void add(String scorer, Score score) {
    if (score.cause() == Score.Cause.NO_VERDICT || score.cause() == Score.Cause.STEP_FAILED) {
      firstFailedCheck.putIfAbsent(scorer, score.explanation());
    } else {
      scorersThatGraded.add(scorer);
    }
  }

  /** The scorers that gave no verdict on any item, each with its first explanation. */
  Map<String, String> scorersWithNoVerdict() {
    Map<String, String> scorers = new TreeMap<>(firstFailedCheck);
    scorers.keySet().removeAll(scorersThatGraded);
    return scorers;
  }

  Summary.Items items() {
    return new Summary.Items(
        expected,
        scored,
        results - scored - cancelled,
        cancelled,
        expected - results,
        truncated,
        noAnswer,
        reasoningOnly,
        retried,
        redacted,
        reused,
        cached);
  }

  Map<Sandboxing.State, Integer> sandboxStates() {
    return new EnumMap<>(sandboxStates);
  }

  UsageByRole usage() {
    return usage;
  }

  @Nullable Double meanSeconds() {
    return results == 0 ? null : millis / 1000.0 / results;
  }
}
