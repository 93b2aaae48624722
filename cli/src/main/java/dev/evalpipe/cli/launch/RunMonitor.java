package dev.evalpipe.cli.launch;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.cli.Shutdown;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.StatusUpdates.StatusUpdate;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Problem;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.avro.KeepSandboxes;
import dev.evalpipe.schemas.avro.RunGroup;
import dev.evalpipe.schemas.avro.RunRefused;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.run.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Submits a command's runs, shows their progress, and cancels them on Ctrl-C. */
final class RunMonitor implements Service {
  private static final Duration TICK = Duration.ofMillis(200);
  private static final Duration ANSWER_TIMEOUT = Duration.ofSeconds(5);
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(15);

  private final BrokerConnection connection;
  private final Map<String, Launch> byRunId = new LinkedHashMap<>();
  private final Map<String, String> runIdByLaunch = new HashMap<>();
  private final Map<String, Progress> progress = new HashMap<>();
  private final ProgressDisplay display = ProgressDisplay.onStandardError();
  private final Service updates;

  /**
   * Where the same runs are live on the cluster already, follows those launches.
   *
   * @param requests by run id
   * @param group what the requests share, or null for a run on its own. Its id is set here
   */
  RunMonitor(
      BrokerConnection connection,
      Map<String, RunRequested> requests,
      RunGroup.@Nullable Builder group) {
    this.connection = connection;
    List<Launch> live = connection.runs().findLive(requests);
    requests.forEach(
        (runId, request) -> {
          Optional<Launch> running =
              live.stream().filter(launch -> launch.runId().equals(runId)).findFirst();
          running.ifPresent(launch -> requireSameTerms(launch, request));
          Launch launch = running.orElseGet(() -> connection.runs().launch(Tokens.id()));
          byRunId.put(runId, launch);
          runIdByLaunch.put(launch.id(), runId);
        });
    this.updates = connection.status().listen(this::show);
    String groupId = live.isEmpty() ? launches().getFirst().id() : live.getFirst().groupId();
    requests.forEach(
        (runId, request) -> {
          if (!live.contains(launch(runId))) {
            RunGroup shared = group == null ? null : group.setId(groupId).build();
            connection
                .runs()
                .publish(
                    runId,
                    launch(runId).id(),
                    RunRequested.newBuilder(request).setGroup(shared).build());
          }
        });
  }

  List<Launch> launches() {
    return List.copyOf(byRunId.values());
  }

  /** Waits a little for the exporter to accept or refuse the runs. */
  void awaitAnswer() throws InterruptedException {
    if (!awaitAll(Launch::answered, ANSWER_TIMEOUT)) {
      display.notice("No exporter has taken the run yet. It starts when one does.");
    }
    checkNotRefused();
  }

  /** Returns once every launch is over, or was cancelled from here and did not end in time. */
  void awaitEnd() throws InterruptedException {
    long began = System.nanoTime();
    while (!Shutdown.signalled() && !awaitAll(Launch::over, TICK)) {
      display.draw();
      if (System.nanoTime() - began > ANSWER_TIMEOUT.toNanos()) {
        reportMissingServices();
      }
    }
    // The last goes first, so that no case begins in the room that a cancelled one leaves.
    for (String runId : List.copyOf(byRunId.keySet()).reversed()) {
      if (!launch(runId).over()) {
        display.notice("Stopping the run.");
        connection
            .runs()
            .publish(
                runId,
                launch(runId).id(),
                new RunStopping(ErrorKind.CANCELLED.name(), "interrupted by the user"));
      }
    }
    awaitAll(Launch::over, STOP_TIMEOUT);
    checkNotRefused();
  }

  @Override
  public void close() {
    updates.close();
    display.close();
  }

  private Launch launch(String runId) {
    return requireNonNull(byRunId.get(runId));
  }

  private boolean awaitAll(Predicate<Launch> condition, Duration timeout)
      throws InterruptedException {
    return Launch.awaitAll(launches(), condition, timeout);
  }

  private static void requireSameTerms(Launch launch, RunRequested wanted) {
    RunRequested running = launch.requested();
    String runId = running.getGroup() == null ? launch.runId() : running.getGroup().getRunId();
    if ((wanted.getMaxCost() != null && !wanted.getMaxCost().equals(running.getMaxCost()))
        || (wanted.getKeepSandboxes() != KeepSandboxes.NONE
            && wanted.getKeepSandboxes() != running.getKeepSandboxes())
        || (wanted.getCache() != null && running.getCache() == null)) {
      throw new BadInputException(
          "the run " + runId + " is going on with another --max-cost, --cache or --keep-sandboxes",
          "stop it with 'evalpipe cancel " + runId + "', and then repeat this command");
    }
  }

  private void reportMissingServices() {
    if (BrokerConnection.SERVICES.stream()
        .allMatch(service -> connection.workerCount(service) == 0)) {
      display.notice(
          "Waiting: no service can be heard. Either the broker is down, or none was started with"
              + " 'evalpipe serve'.");
    } else {
      connection.missingServices().forEach(display::notice);
    }
  }

  private void checkNotRefused() {
    List<Problem> problems = new ArrayList<>();
    for (Launch launch : launches()) {
      RunRefused refused = launch.refused();
      if (refused != null) {
        String[] parts = refused.getMessage().split("\n  fix: ", 2);
        problems.add(Problem.of(parts[0], parts.length > 1 ? parts[1] : "use another --run-id"));
      }
    }
    if (!problems.isEmpty()) {
      throw new BadInputException(problems);
    }
  }

  private void show(StatusUpdate update) {
    String runId = runIdByLaunch.get(update.launchId());
    if (update.launchId() != null && runId == null) {
      return;
    }
    if (update.type() == EventType.RUN_PROGRESS) {
      progress.put(runId, Json.read(update.data(), Progress.class));
      // A resumed run that reported late would add its earlier items to the rate.
      if (launches().stream().allMatch(it -> it.over() || progress.containsKey(it.runId()))) {
        display.update(
            byRunId.size() == 1
                ? requireNonNull(progress.get(runId))
                : Progress.total(progress.values()));
      }
    } else {
      String message = Json.read(update.data(), JsonNode.class).path("message").asText();
      display.notice(runId == null || byRunId.size() == 1 ? message : runId + ": " + message);
    }
  }
}
