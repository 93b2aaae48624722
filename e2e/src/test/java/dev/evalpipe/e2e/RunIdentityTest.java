package dev.evalpipe.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.clients.scoring.ScorerType;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One run never mixes two endpoints or two versions of a scorer, nor scores altered text. */
class RunIdentityTest {
  private static final String KEY = "sk-test-5f0c2a9d41e7b386";

  @TempDir Path directory;

  @Test
  @Tag("slow")
  void aResumeRefusesAnotherEndpointUnlessItMovedOrNeverAnswered() throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory);
        ScriptedModel wrong = ScriptedModel.start(_ -> Answer.error(404, "no such model"));
        ScriptedModel first =
            ScriptedModel.start(
                call -> call.prompt().endsWith("3") ? Answer.error(400, "no") : Sums.answer(call));
        ScriptedModel second = ScriptedModel.start(Sums::answer)) {
      Object[] run = {"run", Sums.write(evalpipe, 3), "--model", "openai/m", "--run-id", "r"};
      evalpipe.env("OPENAI_BASE_URL", wrong.url()).run(run).expect(1);
      evalpipe.env("OPENAI_BASE_URL", first.url() + "?api-key=" + KEY).run(run).expect(1);

      assertThat(evalpipe.env("OPENAI_BASE_URL", second.url()).run(run).expect(2).err())
          .contains("the endpoint of openai/m", ":" + first.port(), ":" + second.port())
          .contains("--endpoint-moved");
      assertThat(second.requests()).isZero();

      evalpipe
          .run(Stream.concat(Stream.of(run), Stream.of("--endpoint-moved")).toArray())
          .expect(0);
      assertThat(second.requests()).isOne();
      JsonNode manifest = evalpipe.json("r", "run_manifest.json");
      assertThat(manifest.at("/endpoints/openai~1m").asText()).contains(":" + second.port());
      assertThat(manifest.at("/earlier_endpoints/0").asText()).contains(":" + first.port());
      assertThat(manifest.path("evalpipe_version").asText()).isNotBlank();
      assertThat(manifest.toString()).doesNotContain(KEY);
    }
  }

  @Test
  @Tag("slow")
  void aResumeUnderANewScorerVersionRepeatsOnlyThatScorer() throws Exception {
    Engines.requireBubblewrap();
    try (ScriptedModel model = ScriptedModel.start(Sums::answer);
        Evalpipe before = new Evalpipe(directory).plugin(constantScorer("1"));
        Evalpipe after = new Evalpipe(directory).plugin(constantScorer("2"))) {
      Path sums = Sums.write(before, 2);
      before.write("sums/env.yaml", "{schema_version: 1, sandbox_profiles: {default: {}}}");
      Object[] run = {
        "run",
        sums,
        "--model",
        "openai/m",
        "--run-id",
        "r",
        "--set",
        "swarm={agents: [{id: solver, tools: [shell]}]}",
        "--set",
        "scorers=[{id: v, type: constant}, {id: c, type: command, script: 'false', meaning: m}]"
      };
      before.env("OPENAI_BASE_URL", model.url()).run(run).expect(0);

      assertThat(after.env("OPENAI_BASE_URL", model.url()).run(run).expect(0).err())
          .contains("Scoring 2 items again", "'v' has another version (was 1, now 2)");
      assertThat(model.requests()).isEqualTo(2);
      assertThat(after.results("r"))
          .hasSize(2)
          .allMatch(result -> result.at("/scores/v/value").asInt() == 2)
          .allMatch(result -> result.at("/scores/c/value").asInt() == 1);
      assertThat(after.json("r", "run_manifest.json").at("/cells/0/scorer_versions/v"))
          .hasToString("{\"type\":\"constant\",\"version\":\"2\"}");
    }
  }

  @Test
  void keysThatOrdinaryTextHoldsChangeNeitherPromptNorReplyNorTarget() throws Exception {
    Map<String, String> replies =
        Map.of("The password?", "123456789", "Guess.", "9", "Nine?", "123456789");
    try (ScriptedModel model =
            ScriptedModel.start(call -> Answer.text(replies.get(call.prompt())));
        Evalpipe evalpipe = new Evalpipe(directory)) {
      Path sums = Sums.write(evalpipe, 1);
      evalpipe.write(
          "sums/data.jsonl",
          """
          {"question": "The password?", "answer": 123456789}
          {"question": "Guess.", "answer": 123456789}
          {"question": "Nine?", "answer": 9}
          """);
      evalpipe
          .env("OPENAI_BASE_URL", model.url())
          .env("OPENAI_API_KEY", "12345678")
          .env("ANTHROPIC_API_KEY", "password");
      evalpipe.run("run", sums, "--model", "openai/m", "--run-id", "r").expect(0);
      evalpipe.run("rescore", "results/r", "--case", sums, "--run-id", "again").expect(0);

      for (String runId : List.of("r", "again")) {
        Map<String, JsonNode> results = Examples.byTask(evalpipe.results(runId));
        assertThat(Stream.of("1", "2", "3").map(results::get))
            .extracting(result -> result.at("/scores/correct/value").asInt(-1))
            .containsExactly(1, 0, 0);
      }
    }
  }

  @Test
  void anEchoedKeyIsScoredAsWrittenAndOnlyWhoHasTheKeyRescoresIt() throws Exception {
    try (ScriptedModel model = ScriptedModel.start(_ -> Answer.text("You sent " + KEY));
        Evalpipe evalpipe = new Evalpipe(directory)) {
      Path sums = Sums.write(evalpipe, 1);
      evalpipe.write("sums/data.jsonl", "{\"question\": \"Echo.\", \"answer\": \"5f0c2a9d\"}");
      evalpipe.write(
          "sums/case.yaml",
          Files.readString(sums.resolve("case.yaml"))
              .replace("numeric", "regex, pattern: 'sk-test-(\\w{8})'"));
      evalpipe.env("OPENAI_BASE_URL", model.url()).env("OPENAI_API_KEY", KEY);
      evalpipe.run("run", sums, "--model", "openai/m", "--run-id", "r").expect(0);

      JsonNode result = evalpipe.results("r").getFirst();
      assertThat(result.at("/scores/correct/value").asInt()).isOne();
      assertThat(result.path("output").asText()).isEqualTo("You sent [REDACTED]");
      assertThat(result.path("redacted").asBoolean()).isTrue();

      evalpipe.run("rescore", "results/r", "--case", sums, "--run-id", "same").expect(0);
      assertThat(evalpipe.results("same").getFirst().at("/scores/correct/value").asInt()).isOne();

      Files.delete(directory.resolve("state/redaction.key"));
      evalpipe.run("rescore", "results/r", "--case", sums, "--run-id", "again").expect(1);
      assertThat(evalpipe.results("again").getFirst().at("/error/kind").asText())
          .isEqualTo("attempt_redacted");
      assertThat(evalpipe.run("fork", "results/r", "1-0", "--at-turn", 1).expect(2).err())
          .contains("--accept-redacted");

      evalpipe.write("replies.jsonl", "{\"task_id\": \"1\", \"response\": \"" + KEY + "\"}");
      assertThat(evalpipe.run("run", sums, "--model", "replay/replies.jsonl").expect(2).err())
          .contains("replies.jsonl: holds the value of OPENAI_API_KEY")
          .doesNotContain(KEY);
    }
  }

  @Test
  void aKeyThatAServerEchoesInAToolCallNeverReachesTheSandbox() throws Exception {
    Engines.requireBubblewrap();
    try (ScriptedModel model =
            ScriptedModel.start(
                _ ->
                    Answer.text("").andCall("shell", "{\"command\": \"echo " + KEY + " >seen\"}"));
        Evalpipe evalpipe = new Evalpipe(directory)) {
      Path sums = Sums.write(evalpipe, 1);
      evalpipe.env("OPENAI_BASE_URL", model.url()).env("OPENAI_API_KEY", KEY);
      evalpipe
          .run("run", sums, "--harness", "react", "--model", "openai/m", "--run-id", "r")
          .expect(1);

      assertThat(evalpipe.results("r").getFirst().at("/error/message").asText())
          .contains("holds a configured key")
          .doesNotContain(KEY);
      assertThat(evalpipe.firstAttempt("r").toString()).doesNotContain("tool_result");
    }
  }

  /** A scorer whose score is its version. */
  private Path constantScorer(String version) throws IOException {
    return PluginJar.build(
        Files.createDirectories(directory.resolve("version-" + version)),
        ScorerType.class,
        "Constant",
        """
        import dev.evalpipe.clients.scoring.*;

        public final class Constant implements ScorerType {
          public String name() { return "constant"; }
          public String version() { return "%1$s"; }
          public boolean needsTarget() { return false; }
          public Scorer create(com.fasterxml.jackson.databind.JsonNode options) {
            return (task, attempt) -> new dev.evalpipe.schemas.attempt.Score(%1$s, null, "");
          }
        }
        """
            .formatted(version));
  }
}
