package dev.evalpipe.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every command works on run directories that evalpipe 0.1.0 wrote. See the fixtures' README. */
class ReleasedRunsTest {
  private static final Path FIXTURES = Evalpipe.ROOT.resolve("e2e/src/test/resources/released");
  private static final Map<String, Integer> RESULTS =
      Map.of(
          "plain",
          6,
          "decimals",
          3,
          "quiz",
          3,
          "judged",
          6,
          "killed",
          2,
          "agent",
          2,
          "harbor",
          1,
          "rescored",
          6,
          "forked",
          1);

  @TempDir Path directory;

  private final ScriptedModel model = ScriptedModel.start(ReleasedRunsTest::answer);
  private Evalpipe evalpipe;

  @BeforeEach
  void copyFixtures() throws IOException {
    try (Stream<Path> files = Files.walk(FIXTURES)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        Path copy = directory.resolve(FIXTURES.relativize(file));
        Files.createDirectories(copy.getParent());
        Files.copy(file, copy);
      }
    }
    evalpipe = new Evalpipe(directory).env("OPENAI_BASE_URL", model.url());
  }

  @AfterEach
  void stop() {
    evalpipe.close();
    model.close();
  }

  @Test
  void reportAndCompareReadThem() throws Exception {
    JsonNode plain = printed("report", "results/plain", "--format", "json");
    assertThat(plain.at("/cells/0/scores/correct/mean").asDouble()).isEqualTo(4.0 / 6);
    JsonNode killed = printed("report", "results/killed", "--format", "json");
    assertThat(killed.at("/items/scored").asInt()).isEqualTo(2);
    assertThat(killed.at("/items/unfinished").asInt()).isEqualTo(4);
    assertThat(evalpipe.run("report", "results/harbor", "--format", "html").expect(0).out())
        .contains("reward");
    assertThat(evalpipe.run("compare", "results/plain", "results/judged").expect(0).out())
        .contains("0.1667");
  }

  @Test
  void theConsoleShowsEachRunWithItsTranscripts() throws Exception {
    Evalpipe.Running view = evalpipe.start("view").awaitErr("Open that link");
    String api = view.out().strip() + "api/runs";

    for (String run : RESULTS.keySet()) {
      assertThat(get(api)).contains('"' + run + '"');
      assertThat(get(api + "/" + run)).contains("openai/");
      assertThat(get(api + "/" + run + "/items")).contains("\"status\":\"scored\"");
      assertThat(get(api + "/" + run + "/items/0")).containsPattern("Add 1|Say|Pick|base.txt");
      assertThat(evalpipe.results(run)).hasSize(RESULTS.get(run));
    }
    assertThat(get(api + "/agent/items/0")).contains("tee sum.txt");
    assertThat(get(api + "/agent/items?q=tee+sum")).contains("\"hit\":\"tee sum\"");
  }

  @Test
  void aKilledRunScoresItsStoredAttemptsAndRunsOnlyTheRest() throws Exception {
    resume("killed", "judged", "--model", "judge=openai/judge");

    assertThat(prompts("small")).containsExactlyInAnyOrder("Add 1 to 5", "Add 1 to 6");
    Sums.assertEachScoredOnce(evalpipe, "killed", 6);
    assertThat(values("killed", "judged")).isEqualTo(values("judged", "judged"));
  }

  @Test
  void finishedRunsResumeThoughTheirTasksAreNowWrittenOrReadDifferently() throws Exception {
    resume("decimals", "decimals");
    assertThat(model.requests()).isZero();
    resume("quiz", "quiz");

    assertThat(values("decimals", "correct")).isEqualTo(Map.of("1", 1.0, "2", 1.0, "3", 1.0));
    assertThat(values("quiz", "correct")).isEqualTo(Map.of("1", 1.0, "2", 1.0, "3", 1.0));
    assertThat(prompts("small")).noneMatch(prompt -> prompt.startsWith("Pick Paris"));
  }

  @Test
  void aResumeScoresAgainWhatAnOutdatedScorerScored() throws Exception {
    assertThat(values("plain", "correct")).as("a cut-off reply").containsEntry("1", 1.0);

    Evalpipe.Exited resumed =
        evalpipe.run("run", "cases/sums", "--model", "openai/hasty", "--run-id", "plain").expect(0);

    assertThat(resumed.err()).contains("Scoring 6 items again");
    assertThat(model.requests()).isZero();
    Sums.assertEachScoredOnce(evalpipe, "plain", 6);
  }

  @Test
  void rescoreScoresTheStoredAttempts() throws Exception {
    evalpipe
        .run(
            "rescore",
            "results/judged",
            "--case",
            "cases/judged",
            "--model",
            "judge=openai/judge",
            "--run-id",
            "again")
        .expect(0);
    evalpipe
        .run("rescore", "results/plain", "--case", "cases/sums", "--run-id", "rescored")
        .expect(0);

    assertThat(prompts("small")).isEmpty();
    Sums.assertEachScoredOnce(evalpipe, "again", 6);
    assertThat(values("again", "judged")).isEqualTo(values("judged", "judged"));
    Sums.assertEachScoredOnce(evalpipe, "rescored", 6);
  }

  @Test
  void aSandboxedAgentIsForkedAndResumed() throws Exception {
    Engines.requireBubblewrap();
    evalpipe.run("fork", "results/agent", "2-0", "--at-turn", 1, "--run-id", "fork").expect(0);

    assertThat(model.received()).singleElement().matches(call -> call.toolResults().size() == 1);
    assertThat(evalpipe.runDirectory("fork").resolve("artifacts/2-0/keep/sum.txt"))
        .hasContent("102");

    resume("agent", "agent");

    assertThat(prompts("small")).noneMatch(prompt -> prompt.contains("plus 1")).hasSize(3);
    for (String scorer : List.of("correct", "written", "brief")) {
      assertThat(values("fork", scorer)).isEqualTo(Map.of("2", 1.0));
      assertThat(values("agent", scorer)).isEqualTo(Map.of("1", 1.0, "2", 1.0, "3", 1.0));
    }
  }

  @Test
  void aHarborTaskIsForkedAndResumed() throws Exception {
    evalpipe.env("DOCKER_HOST", Engines.requireDocker());
    resume("harbor", "harbor");

    assertThat(prompts("small")).allMatch(prompt -> prompt.contains("plus 2")).hasSize(2);
    assertThat(values("harbor", "reward")).isEqualTo(Map.of("sum-1", 1.0, "sum-2", 1.0));

    Path released = FIXTURES.resolve("results/harbor");
    String item = evalpipe.results("harbor").getFirst().path("item_id").asText();
    evalpipe.run("fork", released, item, "--at-turn", 0, "--run-id", "fork").expect(0);
    assertThat(values("fork", "reward")).isEqualTo(Map.of("sum-1", 1.0));
  }

  private void resume(String runId, String caseName, String... more) throws Exception {
    Stream<String> command =
        Stream.of("run", "cases/" + caseName, "--model", "openai/small", "--run-id", runId);
    evalpipe.run(Stream.concat(command, Stream.of(more)).toArray()).expect(0);
  }

  private JsonNode printed(Object... command) throws Exception {
    return Json.read(evalpipe.run(command).expect(0).out(), JsonNode.class);
  }

  private Map<String, Double> values(String runId, String scorer) {
    return evalpipe.results(runId).stream()
        .collect(
            Collectors.toMap(
                result -> result.path("task_id").asText(),
                result -> result.path("scores").path(scorer).path("value").asDouble(-1)));
  }

  private List<String> prompts(String modelName) {
    return model.received().stream()
        .filter(request -> request.model().equals(modelName))
        .map(ModelRequest::prompt)
        .toList();
  }

  private static String get(String url) throws IOException {
    try (InputStream in = URI.create(url).toURL().openStream()) {
      return Json.MAPPER.readTree(in).toString();
    }
  }

  /** Answers as the server did that the fixtures were made with. */
  private static Answer answer(ModelRequest request) {
    String prompt = request.prompt();
    if (request.model().equals("judge")) {
      boolean even = Integer.parseInt(found("Add 1 to (\\d)", prompt)) % 2 == 0;
      return Answer.text(
          "{\"reasoning\": \"Compared.\", \"verdict\": \"%s\"}"
              .formatted(even ? "correct" : "incorrect"));
    }
    if (prompt.startsWith("Add")) {
      return Sums.answer(request);
    }
    if (prompt.startsWith("Pick")) {
      return Answer.text("ANSWER: " + found("([A-D])\\) " + found("Pick (\\w+)", prompt), prompt));
    }
    if (!request.toolResults().isEmpty()) {
      return Answer.text("The sum is " + request.toolResults().getLast().strip());
    }
    String command =
        "echo $(($(cat base.txt) + " + found("plus (\\d)", prompt) + ")) | tee sum.txt";
    return Answer.text("").andCall("shell", Json.text(Map.of("command", command)));
  }

  private static String found(String pattern, String text) {
    Matcher matcher = Pattern.compile(pattern).matcher(text);
    assertThat(matcher.find()).as("%s in %s", pattern, text).isTrue();
    return matcher.group(1);
  }
}
