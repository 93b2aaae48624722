package dev.evalpipe.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.broker.Broker;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.cluster.BrokerDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.PublicData;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One command, from a data set and a model to a score. */
class MainJobTest {
  private static final String KEY = "sk-test-" + Tokens.secret();

  @TempDir Path directory;
  private Evalpipe evalpipe;

  @BeforeEach
  void open() {
    evalpipe =
        new Evalpipe(directory).env("DOCKER_HOST", "unix://" + directory.resolve("no-engine.sock"));
  }

  @AfterEach
  void close() {
    evalpipe.close();
  }

  @Test
  void gsm8kAgreesWithEveryLabelThroughReplayAndThroughAServerThatFailsOneRequestInTen()
      throws Exception {
    Path data = PublicData.file("gsm8k");
    Path gsm8k =
        evalpipe.write(
            "gsm8k/case.yaml",
            """
        schema_version: 5
        id: gsm8k
        dataset: {path: test.jsonl, input: question, target: answer, target_pattern: '#### (.+)'}
        scorers: [{id: correct, type: numeric}]
        """);
    List<JsonNode> questions = jsonLines(data.resolve("test.jsonl"));
    List<JsonNode> small = jsonLines(data.resolve("replies_6b_finetuning.jsonl"));
    Map<String, String> replies =
        IntStream.range(0, small.size())
            .boxed()
            .collect(
                Collectors.toMap(
                    i -> questions.get(i).path("question").asText(),
                    i -> small.get(i).path("response").asText()));
    Path large = data.resolve("replies_175b_verification.jsonl");

    evalpipe
        .run(
            "run",
            gsm8k,
            "--dataset",
            data.resolve("test.jsonl"),
            "--model",
            "replay/" + large,
            "--run-id",
            "large")
        .expect(0);
    try (ScriptedModel model =
        ScriptedModel.start(
            request ->
                request.number() % 10 == 0
                    ? Answer.error(request.number() % 20 == 0 ? 429 : 500, "busy")
                    : Answer.text(replies.get(request.prompt())))) {
      evalpipe
          .env("OPENAI_BASE_URL", model.url())
          .run(
              "run",
              gsm8k,
              "--dataset",
              data.resolve("test.jsonl"),
              "--model",
              "openai/org/small",
              "--run-id",
              "small",
              "--concurrency",
              128)
          .expect(0);
    }

    assertThat(correctTasks("large")).hasSize(742).isEqualTo(labelledCorrect(jsonLines(large)));
    assertThat(correctTasks("small")).hasSize(286).isEqualTo(labelledCorrect(small));
    assertThat(evalpipe.json("large", "run_manifest.json").path("state").asText())
        .isEqualTo("done");
    assertThat(
            evalpipe
                .run("compare", "results/large", "results/small", "--format", "json")
                .expect(0)
                .out())
        .contains("0.34571", "0.01486", "499", "43");
  }

  @Test
  @Tag("slow")
  void longTasksThatWaitForASlotFitASmallHeap() throws Exception {
    int tasks = 1600;
    Path sums = Sums.write(evalpipe, tasks);
    Path data = sums.resolve("data.jsonl");
    String notes = "{\"notes\": \"" + "word ".repeat(9000) + "\", ";
    Files.writeString(data, Files.readString(data).replace("{", notes));
    try (ScriptedModel model = ScriptedModel.start(Sums::answer)) {
      evalpipe
          .env("OPENAI_BASE_URL", model.url())
          .javaOption("-Xmx160m")
          .run("run", sums, "--model", "openai/m", "--run-id", "r", "--concurrency", 8)
          .expect(0);
    }
    Sums.assertEachScoredOnce(evalpipe, "r", tasks);
  }

  @Test
  void afterKillNineTheSameCommandRepeatsOnlyWhatWasUnfinished() throws Exception {
    Path sums = Sums.write(evalpipe, 400);
    CompletableFuture<Void> never = new CompletableFuture<>();
    AtomicBoolean crashed = new AtomicBoolean();
    try (ScriptedModel model =
        ScriptedModel.start(
            request ->
                crashed.get() || request.number() <= 200
                    ? Sums.answer(request)
                    : Sums.answer(request).once(never))) {
      Object[] command = {"run", sums, "--model", "openai/m", "--run-id", "r", "--concurrency", 50};
      Evalpipe.Running first = evalpipe.env("OPENAI_BASE_URL", model.url()).start(command);
      await()
          .atMost(Duration.ofMinutes(2))
          .until(
              () ->
                  model.requests() == 250
                      && Files.readAllLines(evalpipe.runDirectory("r").resolve("attempts.jsonl"))
                              .size()
                          >= 200);

      assertThat(evalpipe.run(command).expect(2).err()).contains("another");
      first.signal("KILL").finish();
      crashed.set(true);
      evalpipe.run(command).expect(0);

      assertThat(model.requests()).isEqualTo(450);
      assertThat(model.statistics().peakConcurrency()).isLessThanOrEqualTo(50);
    }
    Sums.assertEachScoredOnce(evalpipe, "r", 400);
    assertThat(directory.resolve("state/brokers")).isEmptyDirectory();
    assertThat(
            evalpipe.run("run", sums, "--model", "openai/other", "--run-id", "r").expect(2).err())
        .contains("openai/other");
  }

  @Test
  void ctrlCPrintsTheCommandThatFinishesTheRunAndWatchSeesEveryService() throws Exception {
    Path sums = Sums.write(evalpipe, 20);
    CompletableFuture<Void> release = new CompletableFuture<>();
    try (ScriptedModel model =
        ScriptedModel.start(
            request ->
                request.number() <= 10
                    ? Sums.answer(request)
                    : Sums.answer(request).once(release))) {
      Evalpipe.Running run =
          evalpipe.env("OPENAI_BASE_URL", model.url()).start("run", sums, "--model", "openai/m");
      Evalpipe.Running watch = evalpipe.start("watch", "--json");
      await()
          .atMost(Duration.ofMinutes(2))
          .until(
              () -> model.requests() == 20 && watch.out().split("\"item_finished\"").length == 11);
      Settings state = Settings.of(Map.of("EVALPIPE_STATE_DIR", directory + "/state"));
      String broker = BrokerDirectory.live(state).getFirst().access().orElseThrow().bootstrap();
      assertThat(evalpipe.run("serve", "agent", "--bootstrap", broker).expect(2).err())
          .contains("takes no other workers");

      // A process started in the background ignores SIGINT, and SIGTERM takes the same path.
      String advice = run.signal("TERM").finish().expect(1).err().lines().toList().getLast();
      Set<String> services =
          watch
              .finish()
              .expect(0)
              .out()
              .lines()
              .map(line -> Json.read(line, JsonNode.class))
              .filter(event -> event.hasNonNull("item_id"))
              .map(event -> event.path("service").asText())
              .collect(Collectors.toSet());
      assertThat(services)
          .containsExactlyInAnyOrder("loader", "sandbox", "agent", "scorer", "exporter");

      release.complete(null);
      String[] words =
          advice.substring(advice.indexOf("evalpipe ") + "evalpipe ".length()).split(" ");
      evalpipe.run((Object[]) words).expect(0);
      assertThat(model.requests()).isEqualTo(30);
      Sums.assertEachScoredOnce(evalpipe, words[words.length - 1], 20);
    }
  }

  @Test
  void anEndpointThatIsDownStopsTheRunAndCountsNoItemAsWrong() throws Exception {
    Evalpipe.Exited outcome =
        evalpipe
            .env("OPENAI_BASE_URL", "http://127.0.0.1:" + Broker.freePort() + "/v1")
            .run("run", Sums.write(evalpipe, 500), "--model", "openai/m", "--run-id", "r")
            .expect(1);
    assertThat(outcome.err()).containsOnlyOnce("error: the run stopped").contains("127.0.0.1");
    assertThat(evalpipe.json("r", "summary.json").path("items").path("scored").asInt(-1)).isZero();
    assertThat(evalpipe.results("r"))
        .allSatisfy(result -> assertThat(result.path("scores")).isEmpty());
  }

  @Test
  void aFiveMegabyteReplyGoesThroughAndAnEchoedKeyReachesNoTopicBlobOrResult() throws Exception {
    String filler = "Let me think about " + KEY + ". " + "thinking ".repeat(600_000);
    CompletableFuture<Void> release = new CompletableFuture<>();
    try (ScriptedModel model =
        ScriptedModel.start(
            request ->
                switch ((int) request.number()) {
                  case 1 -> Answer.text(filler + Sums.answer(request).text());
                  case 2 -> Answer.text("With " + KEY + ": " + Sums.answer(request).text());
                  default -> Sums.answer(request).once(release);
                })) {
      Evalpipe.Running run =
          evalpipe
              .env("OPENAI_BASE_URL", model.url())
              .env("OPENAI_API_KEY", KEY)
              .start("run", Sums.write(evalpipe, 3), "--model", "openai/m", "--run-id", "r");
      await()
          .atMost(Duration.ofMinutes(2))
          .ignoreExceptions()
          .until(() -> evalpipe.results("r").size() == 2);
      assertNoFileHoldsTheKey();
      release.complete(null);
      run.finish().expect(0);
    }
    Sums.assertEachScoredOnce(evalpipe, "r", 3);
    assertThat(evalpipe.results("r"))
        .anySatisfy(
            result -> assertThat(result.path("output").asText()).hasSizeGreaterThan(5_000_000));
    assertNoFileHoldsTheKey();
  }

  /** While a run goes on, its topics and blobs are files under the state directory. */
  private void assertNoFileHoldsTheKey() {
    // A live broker renames files under the walk.
    List<Path> found =
        await()
            .atMost(Duration.ofMinutes(1))
            .ignoreExceptionsMatching(
                e -> ExceptionUtils.getRootCause(e) instanceof NoSuchFileException)
            .until(this::filesWithTheKey, _ -> true);
    assertThat(found).isEmpty();
  }

  private List<Path> filesWithTheKey() throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      List<Path> found = new ArrayList<>();
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        if (new String(Files.readAllBytes(file), UTF_8).contains(KEY)) {
          found.add(file);
        }
      }
      return found;
    }
  }

  private Set<String> correctTasks(String runId) {
    return evalpipe.results(runId).stream()
        .filter(result -> result.at("/scores/correct/value").asDouble() == 1)
        .map(result -> result.path("task_id").asText())
        .collect(Collectors.toSet());
  }

  private static Set<String> labelledCorrect(List<JsonNode> replies) {
    return replies.stream()
        .filter(reply -> reply.path("label").asBoolean())
        .map(reply -> reply.path("task_id").asText())
        .collect(Collectors.toSet());
  }

  private static List<JsonNode> jsonLines(Path file) throws IOException {
    return Files.readAllLines(file).stream().map(line -> Json.read(line, JsonNode.class)).toList();
  }
}
