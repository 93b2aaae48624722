package dev.evalpipe.agent.steps;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.agent.attempt.AttemptContext;
import dev.evalpipe.agent.fork.ForkPoint;
import dev.evalpipe.api.sandbox.CheckRun;
import dev.evalpipe.clients.script.Control;
import dev.evalpipe.clients.script.StepOutput;
import dev.evalpipe.clients.script.TaskStepScorer;
import dev.evalpipe.clients.script.TaskStepSetup;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.live.RunningItem.Kind;
import dev.evalpipe.schemas.plan.ScorerSpec;
import dev.evalpipe.schemas.plan.TaskSteps;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Leads an attempt through the steps of a task that has several: it prepares each, and has each
 * scored. For any other task it does nothing.
 */
public final class TaskStepRunner {
  private final AttemptContext attempt;

  private final Control control;
  private final TaskStepScorer scorer;
  private final List<TaskSteps.TaskStep> steps;
  private int position;
  private boolean scored;

  public TaskStepRunner(AttemptContext attempt, Control control, TaskStepScorer scorer) {
    this.attempt = attempt;

    this.control = control;
    this.scorer = scorer;
    this.steps = attempt.task().steps().map(TaskSteps::all).orElse(List.of());
  }

  /** Starts the first step. A fork then goes on at the step that its source had reached. */
  public void start() throws InterruptedException {
    if (steps.isEmpty()) {
      return;
    }
    String failure = enter(0).failure();
    if (failure != null) {
      throw Steps.stepFailed(name() + " failed: " + failure);
    }
    ForkPoint fork = attempt.fork();
    if (fork != null) {
      position = (int) fork.transcript().stream().filter(Entry::startsTaskStep).count() - 1;
      attempt.goToStep(position);
    }
  }

  /** Once the agents have stopped, says whether another step is ready for them. */
  public boolean next() throws InterruptedException {
    if (position + 1 >= steps.size()) {
      return false;
    }
    attempt.sandboxes().awaitSnapshots();
    attempt.budget().stopClock();
    TaskSteps.TaskStep done = steps.get(position);
    if (!score().values().stream().allMatch(score -> passes(done, score))) {
      return false;
    }
    CheckRun setUp = enter(position + 1);
    if (setUp.failure() != null) {
      blameAgents(setUp);
    }
    return setUp.failure() == null;
  }

  /** Scores the step that the agents stopped in. */
  public void finish() throws InterruptedException {
    if (!steps.isEmpty() && !scored) {
      score();
    }
  }

  /** Work that could not be graded ends the task too, and may have left the tests in view. */
  private static boolean passes(TaskSteps.TaskStep step, Score score) {
    Map<String, Score> values = score.byName();
    return score.cause() == null
        && step.minValues().entrySet().stream()
            .allMatch(
                least -> {
                  Score value = values.get(least.getKey());
                  return value != null && value.value() >= least.getValue();
                });
  }

  private CheckRun enter(int next) throws InterruptedException {
    position = next;
    scored = false;
    attempt.goToStep(next);
    long began = System.nanoTime();
    CheckRun run = CheckRun.SUCCEEDED;
    for (String sandbox : scorers().map(ScorerSpec::sandbox).distinct().toList()) {
      if (run.failure() == null) {
        try (Service _ = begin("setup")) {
          run =
              TaskStepSetup.run(steps.get(next), attempt.sandboxes().use(sandbox), attempt.blobs());
        }
      }
    }
    record(TaskSteps.STARTED, began, "", run.failure());
    return run;
  }

  /** A step that cannot start on the agents' work scores 0, unless the case is at fault. */
  private void blameAgents(CheckRun setUp) throws InterruptedException {

    String sandbox = requireNonNull(scorers().findFirst().orElseThrow().sandbox());
    TaskSteps.TaskStep step = steps.get(position);
    String failure = name() + " failed: " + setUp.failure();
    Optional<String> fault =
        control.caseFault(
            new Control.FailedCheck(
                attempt.item(),
                attempt.task().atStep(position - 1),
                attempt.cell(),
                name(),
                attempt.scenario().sandboxFor(attempt.task(), sandbox),
                attempt.scenario().stepsThroughAgents(),
                StepOutput.beforeAgents(attempt.scenario(), attempt.finish(null)),
                setUp),
            (fresh, _) -> TaskStepSetup.run(step, fresh.get(), attempt.blobs()));
    if (fault.isPresent()) {
      throw Steps.stepFailed("the case is at fault, as " + fault.get() + ": " + failure);
    }
    Score zero = Score.zero(Score.Cause.STEP_FAILED, failure);
    recordScores(scorers().collect(Collectors.toMap(ScorerSpec::id, _ -> zero)), System.nanoTime());
  }

  private Map<String, Score> score() throws InterruptedException {
    long began = System.nanoTime();
    Attempt before = attempt.finish(null);
    TaskStepScorer.ScoredStep result;
    try (Service _ = begin("scoring")) {
      result = scorer.score(attempt.item(), attempt.task(), before, attempt.sandboxes().lease());
    }
    result.attempt().transcript().stream()
        .skip(before.transcript().size())
        .forEach(attempt::record);
    Set<Attempt.Artifact> known = new HashSet<>(before.artifacts());
    result.attempt().artifacts().stream()
        .filter(file -> !known.contains(file))
        .forEach(attempt::stepArtifact);
    recordScores(result.scores(), began);
    return result.scores();
  }

  private Service begin(String part) {
    return attempt.activities().begin(Kind.STEP, null, steps.get(position).name() + " " + part);
  }

  private void recordScores(Map<String, Score> scores, long began) {
    record(TaskSteps.SCORED, began, Json.text(scores), null);
    scored = true;
  }

  private void record(String type, long began, String output, @Nullable String failure) {
    attempt.record(
        new Entry.StepRun(
            System.currentTimeMillis(),
            steps.get(position).name(),
            type,
            null,
            failure != null,
            TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began),
            output,
            Objects.requireNonNullElse(failure, "")));
  }

  private Stream<ScorerSpec> scorers() {
    return attempt.scenario().scorers().stream().filter(attempt.task()::scoresSteps);
  }

  private String name() {
    return "the setup of the task's step '" + steps.get(position).name() + "'";
  }
}
