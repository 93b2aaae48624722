package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Presence;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.live.ItemReport;
import dev.evalpipe.schemas.live.RunningItem;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The list of items in progress on a cluster, where each worker has a connection of its own. */
class RunningListTest {
  @Test
  void workersItemsAreMergedAndADeadWorkersAreDropped(@TempDir Path empty) throws Exception {
    TestConsole shared = TestConsole.shared();
    Settings settings = shared.freshTopics();
    LiveSources like = shared.sources();
    try (BrokerConnection own = BrokerConnection.open(settings, Deployment.CLUSTER);
        BrokerConnection first = BrokerConnection.open(settings, Deployment.CLUSTER);
        BrokerConnection second = BrokerConnection.open(settings, Deployment.CLUSTER);
        Console console =
            Console.start(
                new LiveSources(
                    own, Deployment.CLUSTER, like.blobs(), like.payloads(), like.redactor()),
                empty,
                TestConsole.STATISTICS,
                new ConsoleAddress("127.0.0.1", 0),
                TestConsole.shared().reopening())) {
      own.runs()
          .publish(
              "r", "launch", RunRequested.newBuilder().setPlanHash("").setConcurrency(2).build());
      work(first, "young", 9000);
      Service dying = work(second, "old", 1000);
      awaitList(console, 0, "old", "young");

      dying.close();
      awaitList(console, 1, "young");
    }
  }

  /** Closing the result ends the worker's answers, but not its heartbeats. */
  private static Service work(BrokerConnection worker, String task, long startedMillis) {
    worker.peers().announce(Presence.SUBJECT, () -> new Presence("agent"));
    RunningItem item =
        new RunningItem(
            0,
            task,
            0,
            0,
            1,
            RunningItem.State.RUNNING,
            startedMillis,
            0,
            0,
            Usage.NONE,
            List.of());
    return worker.itemQueries().answerWith(_ -> new ItemReport(1, List.of(item), null));
  }

  private static void awaitList(Console console, int silent, String... tasks) {
    await()
        .atMost(TestConsole.PATIENCE)
        .untilAsserted(
            () -> {
              JsonNode list = TestConsole.get(console, "api/runs/r/running?limit=10");
              assertThat(list.findValuesAsText("task_id")).containsExactly(tasks);
              assertThat(list.path("running").asInt()).isEqualTo(tasks.length);
              assertThat(list.path("silent").asInt()).isEqualTo(silent);
            });
  }
}
