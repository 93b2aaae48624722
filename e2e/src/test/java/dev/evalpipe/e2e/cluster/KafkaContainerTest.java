package dev.evalpipe.e2e.cluster;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.kafka.KafkaContainer;
import org.testcontainers.utility.DockerImageName;

/** On a Kafka broker that evalpipe did not start or tune. */
@Tag("slow")
class KafkaContainerTest {
  private static final int TASKS = 50;

  @TempDir Path directory;

  @Test
  void fiveServicesFinishARunOnAStockBroker() throws Exception {
    String enginePid = System.getenv("TEST_ENGINE_PID");
    if (!"true".equals(System.getenv("CI"))) {
      assumeTrue(
          enginePid != null || System.getenv("CONTAINER_HOST") == null,
          "the test engines cannot pull Kafka's image: run eval \"$(.ci/cluster)\"");
      assumeTrue(DockerClientFactory.instance().isDockerAvailable(), "no container engine");
    }
    // The test engine publishes ports in a network namespace of its own.
    List<String> beside =
        enginePid == null ? List.of() : List.of("nsenter", "--net", "--target", enginePid);
    String image = System.getenv().getOrDefault("TEST_KAFKA_IMAGE", "apache/kafka:4.4.0");

    try (KafkaContainer kafka =
            new KafkaContainer(
                    DockerImageName.parse(image).asCompatibleSubstituteFor("apache/kafka"))
                .withStartupTimeout(Duration.ofMinutes(3));
        Evalpipe evalpipe = new Evalpipe(directory)) {
      kafka.start();
      evalpipe.env("EVALPIPE_BOOTSTRAP", kafka.getBootstrapServers());
      evalpipe.write(
          "config/evalpipe/settings.yaml", "kafka: {topic_prefix: evals., partitions: 2}\n");
      Path replies =
          evalpipe.write(
              "replies.jsonl",
              IntStream.rangeClosed(1, TASKS)
                  .mapToObj(
                      n ->
                          "{\"task_id\": \"%d\", \"response\": \"%d\"}\n"
                              .formatted(n, n % 2 == 0 ? n + 1 : n))
                  .collect(Collectors.joining()));

      evalpipe
          .mainClass(WithServices.class)
          .startUnder(
              beside,
              "run",
              Sums.write(evalpipe, TASKS),
              "--model",
              "replay/" + replies,
              "--run-id",
              "r")
          .finish()
          .expect(0);

      Sums.assertEachScoredOnce(evalpipe, "r", TASKS);
    }
  }
}
