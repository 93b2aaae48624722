package dev.evalpipe.e2e.cluster;

import static dev.evalpipe.e2e.cluster.Cluster.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Five services as processes on {@code serve broker}, with a second loader, agent and exporter. The
 * tests share them, since starting them costs more than all else.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterTest {
  private static final int TASKS = 120;

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  static Path directory;

  private static Evalpipe evalpipe;
  private static ScriptedModel model;
  private static Cluster cluster;
  private static Path sums;
  private static volatile Function<ModelRequest, Answer> script;

  @BeforeAll
  static void start() throws Exception {
    model = ScriptedModel.start(request -> script.apply(request));
    evalpipe = new Evalpipe(directory).env("OPENAI_BASE_URL", model.url());
    evalpipe.write(
        "config/evalpipe/settings.yaml",
        """
        workers: {drain_seconds: 300}
        models:
          openai/requests: {requests_per_minute: 1800}
          openai/tokens: {tokens_per_minute: 27000}
        """);
    sums = Sums.write(evalpipe, TASKS);
    cluster = new Cluster(evalpipe);
    for (String service :
        Stream.concat(Cluster.SERVICES.stream(), Stream.of("loader", "agent", "exporter"))
            .toList()) {
      cluster.start(service);
    }
    cluster.workers().forEach(Cluster.WorkerProcess::awaitServing);
  }

  @AfterAll
  static void stop() {
    evalpipe.close();
    model.close();
  }

  @Test
  @Order(1)
  void theResultsAreThoseOfTheEmbeddedRunAndEveryWorkerAccountsForThem() throws Exception {
    script =
        request ->
            request.prompt().equals("Add 1 to 7")
                ? Answer.error(400, "not this one")
                : Sums.answer(request);
    evalpipe.run("run", sums, "--model", "openai/m", "--run-id", "same").expect(1);
    assertThat(model.requests()).as("a standby loader publishes nothing").isEqualTo(TASKS);

    try (Evalpipe embedded = new Evalpipe(Files.createDirectory(directory.resolve("alone")))) {
      embedded
          .env("OPENAI_BASE_URL", model.url())
          .run("run", sums, "--model", "openai/m", "--run-id", "same")
          .expect(1);
      assertThat(timeless(evalpipe.results("same")))
          .hasSize(TASKS)
          .isEqualTo(timeless(embedded.results("same")));
      assertThat(evalpipe.json("same", "summary.json").get("items"))
          .isEqualTo(embedded.json("same", "summary.json").get("items"));
    }

    for (Cluster.WorkerProcess worker : cluster.workers()) {
      patiently().until(() -> worker.get("/health").statusCode() == 200);
      assertThat(worker.get("/live").statusCode()).isEqualTo(200);
    }
    assertThat(cluster.workers("loader")).filteredOn(Cluster.WorkerProcess::elected).hasSize(1);
    assertThat(cluster.workers("exporter")).filteredOn(Cluster.WorkerProcess::elected).hasSize(1);
    assertThat(total("evalpipe_stage_latency_seconds_count{stage=\"scorer\"")).isEqualTo(TASKS);
    assertThat(total("evalpipe_agent_tokens_total{direction=\"output\""))
        .isEqualTo(5 * (TASKS - 1));
    assertThat(total("evalpipe_agent_errors_total{kind=")).isEqualTo(1);
    assertThat(total("evalpipe_results_total{error=\"none\"")).isEqualTo(TASKS - 1);
    assertThat(cluster.workers("sandbox").getFirst().get("/metrics").body())
        .contains(
            "evalpipe_stage_lag{stage=\"sandbox\"", "evalpipe_stage_unfinished{stage=\"sandbox\"");
  }

  @Test
  @Order(2)
  @Tag("slow")
  void aDetachedRunCanBeWatchedSparedByCleanCancelledAndResumed() throws Exception {
    long before = model.requests();
    script =
        request ->
            request.number() <= before + 20
                ? Sums.answer(request)
                : Sums.answer(request).once(new CompletableFuture<>());
    assertThat(
            evalpipe
                .run(
                    "run",
                    sums,
                    "--model",
                    "openai/m",
                    "--run-id",
                    "later",
                    "--concurrency",
                    10,
                    "--detach")
                .expect(0)
                .out())
        .isEqualTo("later\n");
    Evalpipe.Running watch = evalpipe.start("watch", "later");
    patiently()
        .until(
            () ->
                model.requests() == before + 30
                    && total("evalpipe_stage_in_flight{stage=\"agent\"") == 10);

    patiently()
        .untilAsserted(
            () -> {
              Evalpipe.Exited status = evalpipe.run("status").expect(0);
              assertThat(status.out()).contains("later  running  20/");
              assertThat(status.err())
                  .contains("2 agent, 2 exporter, 2 loader, 1 sandbox, 1 scorer");
            });
    patiently().until(() -> total("evalpipe_window_items{with=\"agents\"") == 10);
    assertThat(evalpipe.run("fetch", "later").expect(1).err()).contains("has not ended");
    assertThat(evalpipe.results("later")).hasSize(20);

    try (Stream<Path> blobs = Files.walk(directory.resolve("state/blobs"))) {
      blobs.forEach(blob -> assertThat(blob.toFile().setLastModified(0)).isTrue());
    }
    assertThat(evalpipe.run("clean").expect(0).out()).containsPattern("Removed [1-9]");
    evalpipe.run("fetch", "same", "--out", "after-clean").expect(0);
    assertThat(directory.resolve("after-clean/same/results.jsonl"))
        .hasSameBinaryContentAs(directory.resolve("results/same/results.jsonl"));

    assertThat(evalpipe.run("cancel", "later").expect(0).out()).contains("is cancelled");
    patiently().until(() -> total("evalpipe_stage_in_flight{stage=\"agent\"") == 0);
    assertThat(watch.finish().expect(0).out())
        .contains("item_finished", "run_stopping", "run_ended");
    assertThat(evalpipe.run("fetch", "later").expect(0).err()).doesNotContain("earlier copy");
    assertThat(evalpipe.json("later", "summary.json").at("/items/scored").asInt()).isEqualTo(20);
    assertThat(model.requests()).isEqualTo(before + 30);

    PrivateFiles.remove(directory.resolve(Cluster.EXPORTED));
    script = Sums::answer;
    evalpipe.run("run", sums, "--model", "openai/m", "--run-id", "later").expect(0);
    Sums.assertEachScoredOnce(evalpipe, "later", TASKS);
    assertThat(model.requests()).isEqualTo(before + TASKS + 10);
  }

  @ParameterizedTest
  @ValueSource(strings = {"openai/requests", "openai/tokens"})
  @Order(3)
  void aModelsRateLimitHoldsForTwoAgentWorkersTogether(String limited) throws Exception {
    List<Long> arrivals = new CopyOnWriteArrayList<>();
    script =
        request -> {
          arrivals.add(System.nanoTime());
          return Sums.answer(request);
        };
    evalpipe.run("run", sums, "--model", limited, "--concurrency", TASKS).expect(0);

    // At 30 a second, less one second's worth saved up. A worker alone with the limit takes half.
    assertThat(Duration.ofNanos(arrivals.getLast() - arrivals.getFirst()))
        .isGreaterThan(Duration.ofMillis(2800));
  }

  @Test
  @Order(4)
  void onSigtermWorkersFinishTheirItemsWhileOthersTakeOverTheRest() throws Exception {
    long before = model.requests();
    CompletableFuture<Void> release = new CompletableFuture<>();
    CompletableFuture<Void> rest = new CompletableFuture<>();
    script = request -> Sums.answer(request).once(request.number() <= before + 30 ? release : rest);
    Evalpipe.Running run =
        evalpipe.start(
            "run", sums, "--model", "openai/m", "--run-id", "drained", "--concurrency", 40);
    patiently().until(() -> model.requests() == before + 40);

    Cluster.WorkerProcess agent = cluster.workers("agent").getFirst();
    assertThat(agent.metric("evalpipe_stage_in_flight")).isPositive();
    agent.running().signal("TERM").awaitErr("finishing its work");
    stopActive("loader");
    rest.complete(null);
    patiently().until(() -> model.requests() == before + TASKS);
    stopActive("exporter");
    release.complete(null);

    agent.running().finish().expect(0);
    run.finish().expect(0);
    Sums.assertEachScoredOnce(evalpipe, "drained", TASKS);
    assertThat(model.requests()).as("no item was started twice").isEqualTo(before + TASKS);
  }

  @Test
  @Order(5)
  @Tag("slow")
  void aRunCancelledWhileNoExporterRunsKeepsWhatWasFinished() throws Exception {
    long before = model.requests();
    CompletableFuture<Void> release = new CompletableFuture<>();
    script =
        request ->
            Sums.answer(request)
                .once(request.number() <= before + 100 ? release : new CompletableFuture<>());
    evalpipe
        .run(
            "run",
            sums,
            "--model",
            "openai/m",
            "--run-id",
            "kept",
            "--concurrency",
            TASKS,
            "--detach")
        .expect(0);
    patiently().until(() -> model.requests() == before + TASKS);
    stopActive("exporter");
    String scored = "evalpipe_stage_latency_seconds_count{stage=\"scorer\"";
    double scoredBefore = total(scored);
    release.complete(null);
    patiently().until(() -> total(scored) == scoredBefore + 100);
    Evalpipe.Running cancel = evalpipe.start("cancel", "kept");
    patiently().until(() -> total("evalpipe_stage_in_flight{stage=\"agent\"") == 0);

    cluster.start("exporter").awaitServing();
    cancel.finish().expect(0);
    evalpipe.run("watch", "kept").expect(0);
    evalpipe.run("fetch", "kept").expect(0);
    assertThat(evalpipe.json("kept", "summary.json").at("/items/scored").asInt()).isEqualTo(100);
  }

  @Test
  @Order(6)
  void cancellingEndsTheModelCallsAndFreesTheSandboxes() throws Exception {
    Engines.requireBubblewrap();
    script = request -> Sums.answer(request).once(new CompletableFuture<>());
    evalpipe.write(
        "boxed/env.yaml", "schema_version: 1\nsandbox_profiles: {default: {backend: local}}\n");
    evalpipe.write(
        "boxed/case.yaml",
        """
        schema_version: 5
        id: boxed
        epochs: 20
        environment: env.yaml
        task: {input: task.md}
        swarm: {agents: [{id: solver, tools: [shell]}]}
        """);
    evalpipe.write("boxed/task.md", "Add 1 to 7");
    evalpipe
        .run(
            "run",
            "boxed",
            "--model",
            "openai/m",
            "--run-id",
            "boxed",
            "--concurrency",
            3,
            "--detach")
        .expect(0);
    patiently()
        .until(() -> model.statistics().inFlight() == 3 && total("evalpipe_sandboxes{") == 3);
    long asked = model.requests();

    evalpipe.run("cancel", "boxed").expect(0);
    patiently()
        .until(() -> model.statistics().inFlight() == 0 && total("evalpipe_sandboxes{") == 0);
    assertThat(model.requests()).isEqualTo(asked);
  }

  @Test
  @Order(7)
  @Tag("slow")
  void aResumeHoldsNewWorkersToTheEndpointOfTheRunsResults() throws Exception {
    script =
        call ->
            call.prompt().endsWith(" 2") ? Answer.error(400, "not this one") : Sums.answer(call);
    List<Object> run =
        List.of("run", sums, "--model", "openai/m", "--run-id", "moved", "--limit", 2);
    evalpipe.run(run.toArray()).expect(1);
    assertThat(evalpipe.json("moved", "run_manifest.json").at("/endpoints/openai~1m").asText())
        .contains(":" + model.port());
    for (Cluster.WorkerProcess agent : cluster.workers("agent")) {
      agent.running().signal("TERM").finish().expect(0);
    }

    try (ScriptedModel other = ScriptedModel.start(Sums::answer)) {
      evalpipe.env("OPENAI_BASE_URL", other.url());
      cluster.start("agent").awaitServing();
      evalpipe.env("OPENAI_BASE_URL", model.url());
      assertThat(evalpipe.run(run.toArray()).expect(1).err())
          .contains("the worker", ":" + other.port(), ":" + model.port(), "--endpoint-moved");
      assertThat(other.requests()).isZero();

      evalpipe.run(Stream.concat(run.stream(), Stream.of("--endpoint-moved")).toArray()).expect(0);
      assertThat(other.requests()).isOne();
    }
  }

  private static void stopActive(String service) throws Exception {
    Cluster.WorkerProcess active =
        cluster.workers(service).stream()
            .filter(Cluster.WorkerProcess::elected)
            .findFirst()
            .orElseThrow();
    active.running().signal("TERM").finish().expect(0);
  }

  private static double total(String metric) throws IOException, InterruptedException {
    double total = 0;
    for (Cluster.WorkerProcess worker : cluster.workers()) {
      total += worker.metric(metric);
    }
    return total;
  }

  private static List<ObjectNode> timeless(List<JsonNode> results) {
    return results.stream()
        .map(result -> ((ObjectNode) result).remove(List.of("duration_millis", "attempt_id")))
        .sorted(Comparator.comparingInt(result -> result.path("index").asInt()))
        .toList();
  }
}
