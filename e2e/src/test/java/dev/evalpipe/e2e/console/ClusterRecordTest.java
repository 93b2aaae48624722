package dev.evalpipe.e2e.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.broker.Broker;
import dev.evalpipe.cli.launch.Consoles;
import dev.evalpipe.console.Console;
import dev.evalpipe.console.ConsoleAddress;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import dev.evalpipe.loader.PlanOptions;
import dev.evalpipe.loader.Planner;
import dev.evalpipe.loader.data.TaskFilter;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.Verdict;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.KeepSandboxes;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.avro.Scored;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.testkit.RawHttp;
import dev.evalpipe.wiring.Services;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The exporter and the console on a real broker, fed by hand, and with no disk in common. */
class ClusterRecordTest {
  private static final Duration PATIENCE = Duration.ofMinutes(2);
  private static final String SECRET = Tokens.secret();

  @TempDir static Path directory;
  private static Broker broker;
  private static Services services;
  private static SharedBlobStore blobs;
  private static Plan plan;
  private static Path out;
  private static Console console;

  @BeforeAll
  static void start() throws Exception {
    Broker.Address address = Broker.Address.loopback(Broker.freePort());
    broker = new Broker(address, SECRET, directory.resolve("kafka"));
    Settings settings =
        Settings.of(Map.of())
            .with("kafka", "bootstrap", address.bootstrap())
            .with("kafka", "secret", SECRET)
            .with("kafka", "partitions", 1);
    blobs = new DirectoryBlobStore(directory.resolve("blobs"));
    services = Services.embedded(settings, blobs, DiskSpace.UNWATCHED, null);
    plan =
        new Planner(blobs, new Secrets())
            .plan(
                Sums.write(new Evalpipe(directory), 3),
                new PlanOptions(
                    List.of("openai/m"),
                    List.of(),
                    null,
                    TaskFilter.ALL,
                    List.of(),
                    null,
                    PlanOptions.Purpose.RUN));
    out = directory.resolve("results");
    console =
        Consoles.start(
            services,
            directory.resolve("elsewhere"),
            new ConsoleAddress("127.0.0.1", 0),
            false,
            Settings.of(Map.of("EVALPIPE_STATE_DIR", directory.toString())));
  }

  @AfterAll
  static void stop() {
    Service.of(console, services, broker::close).close();
  }

  @Test
  void aRestartedExporterFinishesTheLaunchAndTheConsoleReadsItFromEventsThenBlobs()
      throws Exception {
    Launch launch;
    try (Service _ = services.startExporter(out)) {
      launch = request("r");
      score(launch, 0, "first");
      await()
          .atMost(PATIENCE)
          .untilAsserted(
              () ->
                  assertThat(json("api/runs/r").at("/card/progress/scored").asInt()).isEqualTo(1));
      assertThat(json("api/runs/r").at("/card/state").asText()).isEqualTo("running");
      assertThat(request("r").refused().getMessage()).contains("being written");
    }
    score(launch, 0, "second");
    score(launch, 1, "first");
    score(launch, 2, "first");
    try (Service _ = services.startExporter(out)) {
      assertThat(launch.await(Launch::over, PATIENCE)).isTrue();
    }

    assertThat(launch.ended().getState()).isEqualTo("done");
    assertThat(new Evalpipe(directory).results("r"))
        .extracting(result -> result.path("attempt_id").asText())
        .containsExactly("first", "first", "first");
    assertThat(json("api/runs/r").at("/summary/items/scored").asInt()).isEqualTo(3);
    assertThat(json("api/runs/r/items?min=1&max=1").path("rows").findValuesAsText("task_id"))
        .containsExactly("2");
    String blob = json("api/runs/r/items/1").at("/result/artifacts/0/sha256").asText();
    for (String as : List.of("", "text", "text/html", "image/svg%2Bxml")) {
      assertThat(get("api/runs/r/blobs/" + blob + "?as=" + as, "localhost", ""))
          .contains("<script>", "nosniff", "sandbox; default-src 'none'")
          .containsPattern("Content-Type: (text/plain|application/octet-stream)");
    }
  }

  @Test
  void aStoppedLaunchEndsCancelledWithItsReasonAndItsLateRecordsAreIgnored() throws Exception {
    try (Service _ = services.startExporter(out)) {
      Launch stopped = request("s");
      services
          .connection()
          .runs()
          .publish("s", stopped.id(), new RunStopping("bad_key", "the key was refused"));
      assertThat(stopped.await(Launch::over, PATIENCE)).isTrue();
      RunManifest manifest = RunDirectory.open(out.resolve("s")).manifest();
      assertThat(manifest.state()).isEqualTo(RunState.CANCELLED);
      assertThat(manifest.reason())
          .isEqualTo(new ItemError(new ErrorKind("bad_key"), "the key was refused"));

      Launch resumed = request("s");
      for (int index = 0; index < 3; index++) {
        score(stopped, index, "late");
        score(resumed, index, "resumed");
      }
      assertThat(resumed.await(Launch::over, PATIENCE)).isTrue();
    }

    assertThat(new Evalpipe(directory).results("s"))
        .extracting(result -> result.path("attempt_id").asText())
        .containsExactly("resumed", "resumed", "resumed");
  }

  private static Launch request(String runId) throws InterruptedException {
    Launch launch = services.connection().runs().launch(Tokens.id());
    services
        .connection()
        .runs()
        .publish(
            runId,
            launch.id(),
            new RunRequested(
                services.payloads().store(plan),
                1,
                false,
                null,
                true,
                Map.of(),
                false,
                null,
                null,
                null,
                null,
                KeepSandboxes.NONE));
    assertThat(launch.await(news -> news.opened() != null || news.over(), PATIENCE)).isTrue();
    return launch;
  }

  /** Publishes a result whose score is 1 at odd indexes, with a page as its artifact. */
  private static void score(Launch launch, int index, String attemptId) {
    String taskId = Integer.toString(index + 1);
    byte[] page = "<script>document.title='ran'</script>".getBytes(UTF_8);
    ObjectNode attempt =
        Json.MAPPER.valueToTree(
            Attempt.failed(attemptId, 1, new ItemError(new ErrorKind(""), ""), Sandboxing.NONE));
    attempt
        .putNull("error")
        .putArray("artifacts")
        .addPOJO(new Attempt.Artifact("page.html", blobs.put(page), page.length, 0644));
    Scored scored =
        new Scored(
            new Item(
                launch.runId(),
                launch.id(),
                launch.requested().getPlanHash(),
                index,
                taskId + "-0",
                taskId,
                0,
                0,
                1),
            services
                .payloads()
                .write(
                    new Task(
                        taskId, Json.object(), List.of(), List.of(), List.of(), Map.of(), null)),
            attemptId,
            services.payloads().write(attempt),
            services
                .payloads()
                .write(
                    new Verdict(
                        Map.of("correct", new Score(index % 2, null, "")), null, Usage.NONE)));
    services.connection().publisher().send(Outgoing.of(scored)).join();
  }

  private static JsonNode json(String path) throws IOException {
    String response = get(path, "127.0.0.1", "");
    assertThat(response).startsWith("HTTP/1.1 200");
    return Json.read(response.substring(response.indexOf("\r\n\r\n")), JsonNode.class);
  }

  private static String get(String path, String host, String headers) throws IOException {
    return RawHttp.get(URI.create(console.link()).resolve(path), host, headers);
  }
}
