package dev.evalpipe.cli.commands;

import dev.evalpipe.cli.TerminalText;
import dev.evalpipe.cli.launch.BrokerTarget;
import dev.evalpipe.cli.launch.DeploymentOptions;
import dev.evalpipe.cli.launch.ProgressDisplay;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Presence;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.avro.Event;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.run.Progress;
import dev.evalpipe.schemas.run.RunState;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** {@code evalpipe status}. */
@Command(description = "Show the runs of a cluster, or those going on on this machine.")
public final class StatusCommand implements Callable<Integer> {
  private static final int MAX_RUNS = 50;
  private static final Duration PROGRESS_LOOK_BACK = Duration.ofSeconds(10);

  @Parameters(paramLabel = "RUN_ID", arity = "0..1")
  private @Nullable String runId;

  @Mixin private final DeploymentOptions options = new DeploymentOptions();

  @Override
  public Integer call() throws InterruptedException {
    int shown = 0;
    for (BrokerTarget target : BrokerTarget.find(options.settings())) {
      try (BrokerConnection connection = target.connect()) {
        List<Launch> launches =
            connection.runs().latest().values().stream()
                .filter(launch -> runId == null || launch.belongsTo(runId))
                .toList();
        Map<String, Progress> progress = recentProgress(connection.reader());
        for (Launch launch :
            launches.subList(
                runId == null ? Math.max(0, launches.size() - MAX_RUNS) : 0, launches.size())) {
          System.out.printf(
              "%s  %s%s%n",
              TerminalText.plain(launch.runId()),
              state(launch),
              detail(launch, progress.get(launch.id())));
          shown++;
        }
        if (runId == null && target instanceof BrokerTarget.ClusterBroker) {
          System.err.println("Workers: " + Presence.awaitSummary(connection.peers()));
        }
      }
    }
    if (shown == 0 && runId != null) {
      throw BrokerTarget.unknownRun(runId);
    }
    if (shown == 0) {
      System.err.println("No runs.");
    }
    return 0;
  }

  private static String state(Launch launch) {
    RunEnded ended = launch.ended();
    if (ended != null) {
      RunStopping stopping = launch.stopping();
      return RunState.of(ended).text(stopping == null ? null : new ErrorKind(stopping.getKind()));
    }
    if (launch.stopping() != null) {
      return "stopping";
    }
    return launch.opened() == null ? "waiting for an exporter" : "running";
  }

  private static String detail(Launch launch, @Nullable Progress recent) {
    RunEnded ended = launch.ended();
    RunStopping stopping = launch.stopping();
    String counts = "";
    if (ended != null) {
      counts = "  " + TerminalText.plain(ended.getDirectory());
    } else if (recent != null) {
      counts = "  " + ProgressDisplay.describe(recent);
    }
    return counts
        + (stopping == null ? "" : "  (" + TerminalText.plain(stopping.getMessage()) + ")");
  }

  /** The exporter repeats a live run's progress every few seconds. */
  private static Map<String, Progress> recentProgress(TopicReader reader) {
    Map<String, Progress> latest = new HashMap<>();
    reader.readRecent(
        Topic.EVENTS,
        PROGRESS_LOOK_BACK,
        record -> {
          if (EventType.RUN_PROGRESS.wireName().equals(record.key())) {
            Event event = reader.decode(Topic.EVENTS, record);
            latest.put(event.getLaunchId(), Json.read(event.getData(), Progress.class));
          }
        });
    return latest;
  }
}
