package dev.evalpipe.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
class WipedBrokerTest {
  @Test
  void aWorkerWithNoKeyIsNamedAndAWipedBrokerEndsCommandsAndServices(@TempDir Path directory)
      throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory);
        ScriptedModel model = ScriptedModel.start(_ -> Answer.error(401, "no API key was given"))) {
      Cluster cluster = new Cluster(evalpipe.env("OPENAI_BASE_URL", model.url()));
      Sums.write(evalpipe, 2);
      for (String service : Cluster.SERVICES) {
        cluster.start(service);
      }
      Evalpipe.Running agent =
          cluster.workers("agent").getFirst().running().awaitErr("It is worker ");
      String name = agent.err().replaceFirst("(?s).*It is (worker \\w+).*", "$1");
      assertThat(evalpipe.run("run", "sums", "--model", "openai/m").expect(1).err())
          .contains("the run stopped: on " + name, "pid " + agent.process().pid());

      agent.signal("KILL").finish();
      Evalpipe.Running watch = evalpipe.start("watch", "--json");
      Evalpipe.Running run =
          evalpipe.start("run", "sums", "--model", "openai/m").awaitErr("Waiting: no agent");
      Cluster.patiently().until(() -> !watch.out().isEmpty());
      List<Cluster.WorkerProcess> workers = cluster.workers();
      cluster.broker().signal("KILL").finish();
      PrivateFiles.remove(directory.resolve("state/brokers"));
      cluster.startBroker();

      String lost = "the Kafka broker has lost its topics";
      assertThat(run.finish().expect(1).err()).contains(lost, "--run-id sums-");
      assertThat(watch.finish().expect(1).err()).contains(lost);
      assertThat(workers).hasSize(4);
      for (Cluster.WorkerProcess worker : workers) {
        assertThat(worker.running().finish().expect(2).err()).contains(lost);
      }
    }
  }
}
