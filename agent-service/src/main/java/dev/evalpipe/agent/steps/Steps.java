package dev.evalpipe.agent.steps;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonTypeName;
import dev.evalpipe.agent.attempt.AttemptContext;
import dev.evalpipe.api.sandbox.ProgramOutput;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.clients.script.Control;
import dev.evalpipe.clients.script.StepOutput;
import dev.evalpipe.clients.script.StepRunner;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.live.RunningItem.Kind;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.schemas.plan.SandboxSpec;
import dev.evalpipe.schemas.plan.Step;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Runs an attempt's scripted steps, records each one, and decides whose fault a failure is. */
public final class Steps {
  private static final int LONGEST_OUTPUT = 16 << 10;

  private final AttemptContext attempt;
  private final Control control;
  private final StepRunner runner;

  private final List<Finished> finished = new ArrayList<>();

  /** The sandboxes whose state may depend on what the agents did. */
  private final Set<String> affected = new HashSet<>();

  /** The agents' sandboxes in which no script has run since the agents did. */
  private final Set<String> asAgentsLeft = new HashSet<>();

  private record Finished(Step step, String sandbox, StepOutput output, boolean dependsOnAgents) {}

  public Steps(AttemptContext attempt, Control control) {
    this.attempt = attempt;
    this.control = control;
    this.runner = new StepRunner(attempt.blobs(), attempt.task().row());
  }

  /** Extensions can reach every sandbox, and agents with a network those that have one too. */
  public void agentsRan() {

    for (SandboxSpec spec : attempt.scenario().sandboxesFor(attempt.task())) {

      if (attempt.scenario().hasAgentIn(spec.name())) {
        asAgentsLeft.add(spec.name());
      }
      if (attempt.scenario().hasAgentIn(spec.name())
          || attempt.scenario().tools().runIn(spec.name())
          || spec.profile().network() != SandboxProfile.Network.NONE
          || !attempt.scenario().extensions().isEmpty()) {
        affected.add(spec.name());
      }
    }
  }

  /**
   * Runs any step but {@code run_agents}. Returns false if it failed because of the agents.
   *
   * @throws ItemFailure if it failed for another reason
   */
  public boolean run(Step step) throws InterruptedException {
    String sandbox = requireNonNull(step.sandbox());
    long began = System.nanoTime();
    StepOutput output;
    boolean broken = false;
    try (Service _ = attempt.activities().begin(Kind.STEP, null, step.id())) {
      output = runner.run(step, attempt.sandboxes().use(sandbox));
      attempt.recordRefusals();
    } catch (SandboxFailure e) {
      if (e.reason() != SandboxFailure.Reason.BROKEN) {
        throw new SandboxFailure(e.reason(), name(step) + ": " + e.getMessage(), e);
      }
      output = StepOutput.failed(String.valueOf(e.getMessage()), List.of());
      broken = true;
    }
    Finished done = new Finished(step, sandbox, output, dependsOnAgents(step, sandbox));
    record(done, TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began));
    if (output.run().failure() == null) {
      finished.add(done);
      if (done.dependsOnAgents()) {
        affected.add(sandbox);
      }
      if (step instanceof Step.RunCode) {
        asAgentsLeft.remove(sandbox);
      }
      return true;
    }
    String failure = name(step) + " " + output.run().failure();
    if (!done.dependsOnAgents()) {
      throw stepFailed(failure);
    }
    Optional<String> fault =
        broken && asAgentsLeft.contains(sandbox) ? Optional.empty() : askControl(done);
    if (fault.isPresent()) {
      throw stepFailed("the case is at fault, as " + fault.get() + ": " + failure);
    }
    if (broken) {
      attempt.sandboxBroken();
    }
    attempt.stepFailed(failure);
    return false;
  }

  private boolean dependsOnAgents(Step step, String sandbox) {
    return affected.contains(sandbox)
        || finished.stream().anyMatch(earlier -> earlier.dependsOnAgents() && reads(step, earlier));
  }

  private static boolean reads(Step step, Finished earlier) {
    return step instanceof Step.LoadArtifact load
        ? earlier.step().id().equals(load.fromStep())
        : step instanceof Step.RunCode && earlier.output().result() != null;
  }

  private Optional<String> askControl(Finished failed) throws InterruptedException {
    List<Step> steps = attempt.scenario().steps();
    return control.caseFault(
        new Control.FailedCheck(
            attempt.item(),
            attempt.task(),
            attempt.cell(),
            name(failed.step()),
            attempt.scenario().sandboxFor(attempt.task(), failed.sandbox()),
            steps.subList(0, steps.indexOf(failed.step())),
            finished.stream()
                .filter(earlier -> !earlier.dependsOnAgents())
                .collect(Collectors.toMap(earlier -> earlier.step().id(), Finished::output)),
            failed.output().run()),
        (sandbox, repeated) -> repeated.run(failed.step(), sandbox.get()).run());
  }

  private void record(Finished done, long millis) {
    String id = done.step().id();
    String type = done.step().getClass().getAnnotation(JsonTypeName.class).value();
    StepOutput output = done.output();
    boolean failed = output.run().failure() != null;
    output.artifacts().forEach(attempt::artifact);
    if (output.result() != null) {
      attempt.scriptResult(id, output.result());
    }
    attempt.record(
        new Entry.StepRun(
            System.currentTimeMillis(),
            id,
            type,
            done.sandbox(),
            failed,
            millis,
            ProgramOutput.end(output.stdout(), LONGEST_OUTPUT),
            ProgramOutput.end(output.stderr(), LONGEST_OUTPUT)));
    attempt
        .events()
        .at(null, done.sandbox())
        .emit(
            EventType.STEP_FINISHED,
            Json.object()
                .put("step", id)
                .put("type", type)
                .put("failed", failed)
                .put("duration_millis", millis));
  }

  private static String name(Step step) {
    return "step '" + step.id() + "'";
  }

  static ItemFailure stepFailed(String message) {
    return new ItemFailure(ItemFailure.Consequence.END_ITEM, ErrorKind.STEP_FAILED, message);
  }
}
