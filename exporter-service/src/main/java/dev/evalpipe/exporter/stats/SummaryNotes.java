package dev.evalpipe.exporter.stats;

import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.ScoreNames;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.plan.DataSelection;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.Difference;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.Summary;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Says what a reader must know before trusting a run's figures, in the order of the calls. */
final class SummaryNotes {
  static final String BOUNDS =
      "Bounds show what they could do, if each scored anywhere in its scorer's range. A scorer that states none, and gave a value outside 0 to 1, has no bounds.";
  static final String UNDECIDED =
      "A difference is undecided where those items could erase or reverse it.";

  /** Where more than one scored item in this many has no answer, a warning leads the notes. */
  private static final int NO_ANSWER_ONE_IN = 10;

  private final List<String> notes = new ArrayList<>();

  private final RunManifest manifest;
  private final Summary.Items items;
  private final List<Summary.CellSummary> cells;

  SummaryNotes(RunManifest manifest, Summary.Items items, List<Summary.CellSummary> cells) {
    this.manifest = manifest;
    this.items = items;
    this.cells = cells;
  }

  List<String> list() {
    return notes;
  }

  void unansweredReplies() {
    int reasoningOnly = items.reasoningOnly();
    if (manifest.cells().stream().allMatch(RunManifest.CellPlan::scoresReasoning)) {
      count(reasoningOnly, "had reasoning and no answer, so the reasoning was scored.");
    } else if (reasoningOnly > 0) {
      add(
          "Warning: %,d %s ended normally with reasoning and no answer, which usually means that the server's reasoning parser does not fit the model. To score that text, set score_reasoning: true in the case, or rescore with --set score_reasoning=true.",
          reasoningOnly, reasoningOnly == 1 ? "item" : "items");
    }
    // One model of several can pass the threshold while the run as a whole does not.
    if (hasManyUnanswered(items)) {
      warnOfUnanswered(items, "");
    } else {
      cells.stream()
          .filter(cell -> hasManyUnanswered(cell.items()))
          .forEach(cell -> warnOfUnanswered(cell.items(), " of " + cell.label()));
    }
  }

  private static boolean hasManyUnanswered(Summary.Items items) {
    return (long) items.noAnswer() * NO_ANSWER_ONE_IN > items.scored();
  }

  private void warnOfUnanswered(Summary.Items items, String whose) {
    add(
        "Warning: no answer was found in %,d of %,d scored replies%s, and they score 0. Read a few. If they do answer, set 'when_unread: judge' on the scorer and rescore.",
        items.noAnswer(), items.scored(), whose);
  }

  /** With no reference solution, a broken check cannot be told from work that is missing. */
  void scorersWithNoVerdict(Summary.CellSummary cell, Map<String, String> firstExplanations) {
    firstExplanations.forEach(
        (scorer, explanation) ->
            add(
                "Warning: the scorer '%s' gave no verdict on any item%s, so its mean of 0 may show a broken check and not the agent. The first ends: %.300s",
                scorer,
                cells.size() > 1 ? " of " + cell.label() : "",
                explanation.strip().lines().reduce("", (_, later) -> later)));
  }

  void referenceFailures(List<Summary.ReferenceFailure> failures) {
    long tasks = failures.stream().map(Summary.ReferenceFailure::taskId).distinct().count();
    if (tasks > 0) {
      add(
          "Warning: the reference solution failed on %,d %s. An agent's score there may show the task's fault, not the agent's.",
          tasks, tasks == 1 ? "task" : "tasks");
    }
  }

  void missingItems(List<Difference> differences) {
    ItemError reason = manifest.reason();
    if (reason != null && !reason.kind().equals(ErrorKind.CANCELLED)) {
      add("The run stopped early: %s", reason.message());
    }
    missingCounts();
    if (differences.stream().anyMatch(Difference::undecided)) {
      notes.add(UNDECIDED);
    }
  }

  void missingCounts() {
    if (items.missing() > 0) {
      add(
          "The means rest on %,d of %,d items; the others have no score. %s",
          items.scored(), items.expected(), BOUNDS);
    }
    count(
        items.unfinished() + items.cancelled(),
        "did not finish yet. If the run has stopped, the same command and --run-id goes on with it.");
    count(
        items.error(),
        "ended in error. An error is not a wrong answer, so the mean leaves it out.");
  }

  void leftOutTasks() {
    notes.addAll(manifest.selection().notes());
  }

  void zerosAndLimits(
      Map<Score.Cause, Integer> zerosByCause, Map<StopReason, Integer> stopReasons) {
    if (cells.stream().map(Summary.CellSummary::items).noneMatch(SummaryNotes::hasManyUnanswered)) {
      count(items.noAnswer(), "scored 0 because " + describe(Score.Cause.NO_ANSWER));
    }
    zerosByCause.forEach((cause, zeros) -> count(zeros, "scored 0 because " + describe(cause)));
    count(
        items.truncated(),
        "had a reply cut off at the token cap. Raise sampling.max_output_tokens.");
    stopReasons.forEach((reason, stopped) -> count(stopped, describe(reason)));
  }

  void conditions(RunManifest.Conditions conditions, int fellBack) {
    count(items.retried(), "ran again after an infrastructure failure.");
    count(items.reusedSandbox(), "ran in reused sandboxes, where one item can affect another.");
    count(fellBack, "fell back to a shared gateway when no sandbox could be set up.");
    Plan.Origin origin = manifest.origin();
    boolean rescore = origin != null && origin.kind() == Plan.Derivation.RESCORE;
    count(
        items.redacted(),
        rescore && manifest.provenance().evalpipeVersion() == null
            ? "had been altered by redaction before this scoring, which can change a score."
            : "had credentials removed from the stored copy.");
    if (!conditions.unenforced().isEmpty()) {
      add("Sandbox limits not enforced: %s.", String.join(", ", conditions.unenforced()));
    }
    if (origin != null) {
      notes.add(
          rescore
              ? "The attempts, with their tokens and cost, are those of run " + origin.runId() + "."
              : "This is a fork of run " + origin.runId() + ".");
    }
    if (manifest.tasks() == 1 && manifest.epochs() > 1) {
      notes.add("There is one task, so intervals and pairs are over its epochs.");
    }
  }

  void hiddenGroups(List<String> columns) {
    columns.forEach(
        column ->
            add(
                "group_by '%s' has over %d values, so it is not shown.",
                column, DataSelection.MOST_GROUPS));
  }

  void hiddenValues(List<String> scorers) {
    scorers.forEach(
        scorer ->
            add(
                "The scorer '%s' gave values of over %d names, so only each item's result shows them.",
                scorer, ScoreNames.MOST_FOR_A_SCORER));
  }

  private static String describe(Score.Cause cause) {
    return switch (cause) {
      case NO_ANSWER -> "no answer was found in the reply.";
      case CHECK_TIMED_OUT -> "the check timed out on the agent's work.";
      case NO_VERDICT -> "the check gave no verdict on the agent's work.";
      case STEP_FAILED -> "a step failed on what the agent left.";
      case SANDBOX_BROKEN -> "the agent broke the sandbox in which the check runs.";
      case VERDICT_FORGED -> "something that the agent started wrote the verdict.";
    };
  }

  /** Null for a normal end, and for the token cap, whose note covers every reply of an item. */
  private static @Nullable String describe(StopReason reason) {
    return switch (reason) {
      case COMPLETED, MAX_OUTPUT_TOKENS -> null;
      case MAX_TURNS -> "stopped at swarm.limits.max_turns.";
      case MAX_TOKENS -> "stopped at swarm.limits.max_tokens.";
      case MAX_COST -> "stopped at swarm.limits.max_cost.";
      case WALL_CLOCK -> "stopped at swarm.limits.wall_clock.";
      case CONTEXT_OVERFLOW -> "overflowed the model's context.";
      case REFUSAL -> "ended in a refusal.";
      case SANDBOX_BROKEN -> "ended with the agent breaking its sandbox.";
      case PROGRAM_KILLED ->
          "ended with the agent's program killed, by the agent or for want of memory.";
      case PROGRAM_FAILED ->
          "ended with the agent's program failing after its model had replied. That is scored.";
    };
  }

  private void count(int items, @Nullable String what) {
    if (items > 0 && what != null) {
      add("%,d %s %s", items, items == 1 ? "item" : "items", what);
    }
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private void add(String format, Object... values) {
    notes.add(String.format(Locale.ROOT, format, values));
  }
}
