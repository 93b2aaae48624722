package dev.evalpipe.schemas.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.chat.Usage;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * {@code summary.json}: the statistics of a run, computed from its results file.
 *
 * @param version of the statistics; 0 in a summary that has no bounds
 * @param errorExamples the first message of each kind of error
 * @param zerosByCause the items that scored 0 because their agents broke the check, by how
 * @param referenceFailures the tasks on which the reference solution ran and did not pass
 * @param differences between the run's cells, paired by task
 * @param notes what a reader must know before trusting the figures, the most important first
 */
public record Summary(
    int version,
    String runId,
    String caseId,
    RunState state,
    Items items,
    Map<String, Integer> errorsByKind,
    Map<String, String> errorExamples,
    Map<StopReason, Integer> stopReasons,
    @JsonSetter(nulls = Nulls.AS_EMPTY) Map<Score.Cause, Integer> zerosByCause,
    @JsonSetter(nulls = Nulls.AS_EMPTY) List<ReferenceFailure> referenceFailures,
    Usage usage,
    Usage judgeUsage,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Usage userUsage,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable Usage paraphraseUsage,
    double seconds,
    List<CellSummary> cells,
    List<Difference> differences,
    List<String> notes) {

  /** Rises when a figure is added or changed. Readers compute an older summary again. */
  public static final int VERSION = 3;

  /** What all of the run's models consumed. */
  public Usage totalUsage() {
    return usageByRole().total();
  }

  public UsageByRole usageByRole() {
    return new UsageByRole(
        usage, judgeUsage, Usage.NONE.plus(userUsage), Usage.NONE.plus(paraphraseUsage));
  }

  public boolean current() {
    return version >= VERSION;
  }

  /**
   * Scored, error, cancelled and unfinished add up to expected. The others overlap them.
   *
   * @param noAnswer the items in whose reply a scorer found no answer
   * @param reasoningOnly the items whose last reply ended normally with reasoning and no text
   * @param cached the items whose every model call came from {@code --cache}
   */
  public record Items(
      int expected,
      int scored,
      int error,
      int cancelled,
      int unfinished,
      int truncated,
      int noAnswer,
      int reasoningOnly,
      int retried,
      int redacted,
      int reusedSandbox,
      int cached) {

    /** The items with no score. */
    public int missing() {
      return expected - scored;
    }
  }

  /**
   * One variant with one choice of models.
   *
   * @param sandboxStates how many results had sandboxes, needed none, or could not get them
   * @param usage of the agents
   * @param meanSeconds how long an attempt took, or null with no result
   * @param scores by scorer id, or by {@code ID.NAME} for each of a scorer's several values
   */
  public record CellSummary(
      String label,
      Map<String, String> variant,
      Map<String, String> models,
      Items items,
      Map<Sandboxing.State, Integer> sandboxStates,
      Usage usage,
      UsageByRole usageByRole,
      @Nullable Double meanSeconds,
      Map<String, Estimate> scores,
      List<Group> groups) {}

  /**
   * A task whose reference solution got less than full reward, or ended in error.
   *
   * @param index of the task's first item that failed in this cell
   * @param outcome the score, or the kind of error
   * @param log the end of the score's explanation, or of the error's message
   */
  public record ReferenceFailure(
      String taskId, String cell, int index, String outcome, String log) {}

  /** The tasks that share a value of a {@code group_by} column, with scores by scorer id. */
  public record Group(String column, String value, Map<String, Estimate> scores) {}
}
