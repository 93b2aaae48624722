package dev.evalpipe.agent;

import dev.evalpipe.agent.attempt.AgentResources;
import dev.evalpipe.agent.attempt.AttemptContext;
import dev.evalpipe.agent.attempt.AttemptSandboxes;
import dev.evalpipe.agent.attempt.RunningAttempts;
import dev.evalpipe.agent.extension.LoadedExtension;
import dev.evalpipe.agent.external.ExternalAgentRunner;
import dev.evalpipe.agent.steps.Steps;
import dev.evalpipe.agent.steps.TaskStepRunner;
import dev.evalpipe.agent.swarm.PluginLoader;
import dev.evalpipe.agent.swarm.Swarm;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.clients.model.RunModels;
import dev.evalpipe.clients.sandbox.ScorerSandboxes;
import dev.evalpipe.clients.script.Control;
import dev.evalpipe.clients.script.TaskStepScorer;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.ItemFailure.Consequence;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stage.Stage;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Failure;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.KeepSandboxes;
import dev.evalpipe.schemas.avro.Lease;
import dev.evalpipe.schemas.avro.Readiness;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.live.ItemQuery;
import dev.evalpipe.schemas.live.ItemReport;
import dev.evalpipe.schemas.live.RunningItem;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.Step;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Vertx;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns each item on {@code sandbox-status} into an attempt, or queues it for another attempt. */
public final class AgentService {
  private static final Logger LOG = LoggerFactory.getLogger(AgentService.class);

  private final Runs runs;
  private final AgentResources resources;
  private final PluginLoader pluginLoader;
  private final Control control;
  private final TaskStepScorer stepScorer;
  private final AttemptReporter reporter;
  private final RunningAttempts running;

  /**
   * Starts nothing yet.
   *
   * @param allowCaseCode whether this worker may compile and run the Java files of a case
   */
  public AgentService(
      Settings settings,
      Secrets secrets,
      BlobStore blobs,
      Payloads payloads,
      Runs runs,
      Events events,
      MeterRegistry metrics,
      RunModels models,
      ScorerSandboxes freshSandboxes,
      TaskStepScorer stepScorer,
      Supplier<Vertx> vertx,
      boolean allowCaseCode) {
    this.runs = runs;
    this.stepScorer = stepScorer;
    this.resources =
        new AgentResources(
            settings,
            secrets,
            blobs,
            payloads,
            events,
            models,
            new ExternalAgentRunner(settings, blobs, vertx),
            settings.section("workers", WorkerSettings.class).checkpoints());
    this.pluginLoader = new PluginLoader(blobs, allowCaseCode);
    this.control = new Control(freshSandboxes::lease, runs.maskingVariables(blobs));
    this.reporter = new AttemptReporter(metrics);
    this.running = new RunningAttempts(new Redactor(secrets));
  }

  /**
   * Checks what only an agent worker can: harnesses, extensions, their configs and their tools. A
   * worker that meets such a problem stops the run.
   *
   * @throws BadInputException with what keeps the plan from running here
   */
  public static void check(Plan plan, BlobStore blobs, boolean allowCaseCode) {
    Plan.Origin origin = plan.origin();
    if (origin == null || origin.kind() != Plan.Derivation.RESCORE) {
      new PluginLoader(blobs, allowCaseCode).check(plan);
    }
  }

  /** The stage that runs up to {@code slots} items at once. */
  public Stage<SandboxStatus> stage(int slots) {
    return new Stage<>("agent", Topic.SANDBOX_STATUS, slots, this::run);
  }

  /** Tells a console about the attempts that this worker runs. */
  public ItemReport answer(ItemQuery query) {
    return running.answer(query);
  }

  private Optional<Outgoing> run(SandboxStatus status) {
    Launch launch = runs.launch(status.getItem().getLaunchId());
    if (launch.stopped() && status.getReadiness() == Readiness.SKIPPED) {
      // It never started, so it is left like the items that the loader never published.
      return Optional.empty();
    }
    AttemptContext attempt = new AttemptContext(status, resources);
    running.add(attempt);
    Optional<Outgoing> next = Optional.empty();
    try {
      next = run(status, launch, attempt);
      return next;
    } finally {
      boolean attempted = next.filter(record -> record.value() instanceof Attempted).isPresent();
      running.end(attempt, attempted ? RunningItem.State.ENDED : RunningItem.State.RETRIED);
    }
  }

  private Optional<Outgoing> run(SandboxStatus status, Launch launch, AttemptContext attempt) {
    // The scorer, which learns whether the item failed, keeps its sandboxes.
    boolean mayKeep = launch.requested().getKeepSandboxes() != KeepSandboxes.NONE;
    Lease forScorers = null;
    ItemFailure failure = null;
    try (AttemptSandboxes sandboxes = attempt.sandboxes()) {
      sandboxes.claim(status.getLease(), attempt.id());
      if (launch.stopped()) {
        throw cancelled();
      }
      attempt.fillVariables(launch);
      List<LoadedExtension<?, ?>> extensions = pluginLoader.extensionsOf(attempt);
      try (Service _ = launch.interruptOnStop()) {
        reporter.started(attempt);
        checkSetUp(status, attempt, extensions);
        runSteps(attempt, extensions);
      } catch (RuntimeException e) {
        if (mayKeep && !launch.stopped() && explain(e).consequence() == Consequence.END_ITEM) {
          forScorers = sandboxes.handOver();
        }
        throw e;
      }
      if (mayKeep
          || attempt.scenario().scorers().stream().anyMatch(scorer -> scorer.sandbox() != null)) {
        forScorers = sandboxes.handOver();
      }
    } catch (InterruptedException
        | RuntimeException
        | LinkageError
        | AssertionError
        | StackOverflowError e) {
      if (e instanceof SandboxFailure lost && lost.reason() == SandboxFailure.Reason.FENCED) {
        // The worker that fenced this attempt has queued the item for another attempt.
        return Optional.empty();
      }
      failure = explain(e);
      // An interrupt surfaces as whatever exception the interrupted call happens to throw.
      if (launch.stopped() && failure.consequence() != Consequence.STOP_RUN) {
        failure = cancelled();
      }
    }
    return Optional.of(conclude(status, attempt, failure, forScorers));
  }

  private static void checkSetUp(
      SandboxStatus status, AttemptContext attempt, List<LoadedExtension<?, ?>> extensions) {
    Failure failure = status.getFailure();
    if (failure == null) {
      return;
    }
    boolean again =
        failure.getRetryable() && Outgoing.retry(status.getItem(), status.getTask()).isPresent();
    if (again
        || attempt.plan().strictIsolation()
        || !onlyAgentsNeedSandboxes(attempt)
        || !new Swarm(attempt, extensions).canDoWithoutSandboxes()) {
      throw new ItemFailure(
          again ? Consequence.RETRY_ITEM : Consequence.END_ITEM,
          new ErrorKind(failure.getKind()),
          failure.getMessage());
    }
  }

  private static boolean onlyAgentsNeedSandboxes(AttemptContext attempt) {
    Scenario scenario = attempt.scenario();
    return attempt.task().setup() == null
        && scenario.canaries().isEmpty()
        && scenario.steps().stream().allMatch(step -> step instanceof Step.RunAgents)
        && scenario.scorers().stream()
            .noneMatch(scorer -> scorer.sandbox() != null || scorer.needs().sandboxRecords());
  }

  private void runSteps(AttemptContext attempt, List<LoadedExtension<?, ?>> extensions)
      throws InterruptedException {
    Steps steps = new Steps(attempt, control);
    for (Step step : attempt.scenario().steps()) {
      if (step instanceof Step.RunAgents) {
        new Swarm(attempt, extensions).run(new TaskStepRunner(attempt, control, stepScorer));
        steps.agentsRan();
      } else if (!steps.run(step)) {
        return;
      }
      if (attempt.stopReason() == StopReason.SANDBOX_BROKEN) {
        // A later step could only fail, and would turn the agent's own doing into an error.
        return;
      }
    }
  }

  private Outgoing conclude(
      SandboxStatus status,
      AttemptContext attempt,
      @Nullable ItemFailure failure,
      @Nullable Lease forScorers) {
    Item item = status.getItem();
    if (failure != null && failure.consequence() == Consequence.RETRY_ITEM) {
      Optional<Outgoing> again = Outgoing.retry(item, status.getTask());
      if (again.isPresent()) {
        reporter.retried(attempt, failure.error());
        return again.get();
      }
    }
    if (failure != null && failure.consequence() == Consequence.STOP_RUN) {
      runs.stop(item, failure.error());
    }
    Attempt made = attempt.finish(failure == null ? null : failure.error());
    reporter.attempted(attempt, made);
    return Outgoing.of(
        new Attempted(
            item,
            status.getTask(),
            made.id(),
            resources.payloads().write(made, attempt.storedTask().input()),
            forScorers));
  }

  private static ItemFailure explain(Throwable thrown) {
    LOG.debug("An attempt failed", thrown);
    return switch (thrown) {
      case ItemFailure known -> known;
      case BadInputException refusal ->
          new ItemFailure(
              Consequence.STOP_RUN, ErrorKind.CASE_REFUSED, String.valueOf(refusal.getMessage()));
      case UncheckedIOException _ ->
          new ItemFailure(Consequence.RETRY_ITEM, ErrorKind.IO_ERROR, thrown.toString());
      default ->
          new ItemFailure(Consequence.END_ITEM, ErrorKind.AGENT_ERROR, thrown + place(thrown));
    };
  }

  /** The line outside the JDK that threw, for the author of a harness or a tool. */
  private static String place(Throwable thrown) {
    return Arrays.stream(thrown.getStackTrace())
        .filter(frame -> frame.getModuleName() == null)
        .findFirst()
        .map(frame -> " (" + frame.getFileName() + ":" + frame.getLineNumber() + ")")
        .orElse("");
  }

  private static ItemFailure cancelled() {
    return new ItemFailure(Consequence.END_ITEM, ErrorKind.CANCELLED, "the run was stopped");
  }
}
