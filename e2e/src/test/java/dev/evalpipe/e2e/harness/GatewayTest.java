package dev.evalpipe.e2e.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.testkit.model.ModelRequest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A program of each dialect, in front of a provider of each dialect and of a file of replies. */
class GatewayTest extends GatewayFixture {
  @Test
  void everyProgramSolvesItsTaskOnEveryProviderWithEachCallOnRecord() throws IOException {
    for (String mode : List.of(" stream solve", " whole solve")) {
      forEachPair(
          (program, provider) -> {
            JsonNode result = result("r-all", program + mode, MODELS.get(provider));
            assertThat(seen(result).path("answer").asText()).isEqualTo("42");
            assertThat(result.at("/usage/input_tokens").asInt()).isEqualTo(20);
            assertThat(result.at("/usage/cost_usd").asDouble()).isEqualTo(0.04);
            JsonNode steps = steps("r-all", result);
            assertThat(steps.findValuesAsText("source")).startsWith("user", "agent", "agent");
            assertThat(steps.at("/1/observation/results").findValuesAsText("content"))
                .containsExactly("42", "no");
          });
      for (String program : DIALECTS) {
        assertThat(seen(result("r-all", program + mode, SCRIPTED)).path("answer").asText())
            .isEqualTo("42");
      }
    }
    assertThat(received)
        .allSatisfy(
            request -> {
              assertThat(request.model()).isEqualTo("m");
              assertThat(request.body().path("temperature").asDouble()).isEqualTo(0.25);
            });
    Shelling.assertNoKeyUnder(directory.resolve("results"));
  }

  @Test
  void everyProviderGetsItsOwnReasoningBack() {
    Map<String, String> state =
        Map.of(
            "chat",
            "Six sevens.",
            "messages",
            "scripted-signature",
            "responses",
            "encrypted_content\":");
    forEachPair(
        (program, provider) ->
            assertThat(requests(program + " stream solve", provider).getLast().body().toString())
                .contains(state.get(provider)));
  }

  @Test
  void withinOneDialectNothingIsLostButWhatLeadsOutOfTheSandbox() {
    ModelRequest messages = requests("messages stream extras", "messages").getFirst();
    assertThat(messages.uri()).endsWith("/v1/messages?beta=true");
    assertThat(messages.headers())
        .containsEntry("anthropic-beta", "a-1,b-2")
        .containsEntry("x-api-key", Shelling.KEY)
        .containsKey("x-claude-code-session-id");
    assertThat(messages.body().at("/system/0/cache_control/type").asText()).isEqualTo("ephemeral");
    assertThat(messages.body().path("max_tokens").asInt()).isEqualTo(9000);
    assertThat(messages.body().fieldNames())
        .toIterable()
        .containsExactlyInAnyOrder(
            "model",
            "temperature",
            "stream",
            "max_tokens",
            "messages",
            "tools",
            "system",
            "thinking",
            "output_config",
            "context_management",
            "tool_choice");
    assertThat(notes("r-all", "messages stream extras", "messages"))
        .isEqualTo("Withheld from the provider: mcp_servers, the hosted tool web_search");

    ModelRequest responses = requests("responses stream extras", "responses").getFirst();
    assertThat(responses.headers()).doesNotContainKey("openai-project").containsKey("session-id");
    assertThat(responses.body().path("include").valueStream().map(JsonNode::asText))
        .containsExactly("file_search_call.results", "reasoning.encrypted_content");
    assertThat(responses.body().fieldNames())
        .toIterable()
        .containsExactlyInAnyOrder(
            "model",
            "temperature",
            "stream",
            "input",
            "tools",
            "include",
            "prompt_cache_key",
            "text",
            "tool_choice",
            "store");

    assertThat(requests("chat stream extras", "chat").getFirst().body().path("top_k").asInt())
        .isEqualTo(7);
    forEachPair(
        (program, provider) -> {
          ModelRequest sent = requests(program + " stream extras", provider).getFirst();
          assertThat(sent.body().toString())
              .doesNotContain("web_search", "mcp_servers", "priority", "\"store\":true");
          assertThat(sent.body().path("tool_choice").toString()).containsAnyOf("required", "any");
        });
  }

  @Test
  void aProgramOfTheProvidersDialectGetsTheServersOwnReply() {
    // The server sends 42 as two tokens, and the gateway's own streams send a text in one piece.
    forEachPair(
        (program, provider) -> {
          JsonNode seen = seen(result("r-all", program + " stream solve", MODELS.get(provider)));
          assertThat(seen.path("reply").asText().contains(":\"4\""))
              .isEqualTo(program.equals(provider));
        });
  }

  @Test
  void whatAnotherDialectCannotCarryIsOnRecord() {
    String heading = "Not sent, since the provider speaks another API: ";
    assertThat(notes("r-all", "messages stream extras", "chat"))
        .endsWith(heading + "context_management, max_tokens");
    assertThat(notes("r-all", "responses stream extras", "messages"))
        .endsWith(heading + "text.verbosity");
    assertThat(notes("r-all", "chat stream extras", "responses")).endsWith(heading + "top_k");
    assertThat(notes("r-all", "chat stream solve", "messages")).isEmpty();
    assertThat(printed.err()).contains(heading + "top_k").doesNotContain("context_management");
  }

  @Test
  void aProgramsSettingIsSentUnlessTheServerRefusesIt() {
    forEachPair(
        (program, provider) -> {
          List<ModelRequest> sent = requests(program + " whole tuning", provider);
          assertThat(sent)
              .map(it -> it.body().toString().contains("high"))
              .containsExactly(true, false, false);
          assertThat(sent).allMatch(it -> it.body().path("top_p").asDouble() == 0.5);
          assertThat(notes("r-all", program + " whole tuning", provider))
              .containsPattern("refused it: \\S*effort high");
        });
  }

  @Test
  void editedHistoryAndSideCallsAreRecordedOnce() {
    forEachPair(
        (program, provider) -> {
          JsonNode steps =
              steps("r-all", result("r-all", program + " stream edits", MODELS.get(provider)));
          assertThat(
                  steps
                      .valueStream()
                      .map(step -> step.path("message").asText())
                      .filter(text -> !text.startsWith("Step ")))
              .containsExactly(
                  program + " stream edits",
                  "",
                  "Go on.",
                  "Name this session.",
                  "A sum",
                  "",
                  "Go on.",
                  "Name this session.",
                  "A sum",
                  "42");
          assertThat(steps.findValuesAsText("source_call_id")).hasSize(4).doesNotHaveDuplicates();
        });
  }

  @Test
  void aProgramSeesAnOverflowAsItsOwnVendorReportsOne() {
    Map<String, String> shapes =
        Map.of(
            "chat", "^400.*\"code\":\"context_length_exceeded\"",
            "messages",
                "^400.\"type\":\"error\".*\"invalid_request_error\",\"message\":\"prompt is too long",
            "responses", "(?s)^200.*event: response.failed.*\"code\":\"context_length_exceeded\"");
    forEachPair(
        (program, provider) -> {
          JsonNode seen = seen(result("r-all", program + " stream overflow", MODELS.get(provider)));
          assertThat(seen.at("/error/0").asText() + seen.at("/error/1").asText())
              .containsPattern(shapes.get(program));
          assertThat(seen.path("answer").asText()).isEqualTo("42");
        });
  }

  @Test
  void aRejectedRequestIsTheItemsErrorUnlessTheProgramMendsIt() {
    JsonNode mended = seen(result("r-all", "chat whole mend", "openai/m"));
    assertThat(mended.at("/error/1").asText())
        .contains("not to our taste")
        .doesNotContain("127.0.0.1");
    JsonNode rejected = result("r-all", "messages whole rejected", "anthropic/m");
    assertThat(rejected.at("/error/kind").asText()).isEqualTo("model_request");
    assertThat(rejected.at("/error/message").asText()).contains("not to our taste");
  }

  @Test
  void aHiddenToolIsNeitherOfferedNorRunAndAMisspeltNameIsReported() {
    forEachPair(
        (program, provider) -> {
          String prompt = program + " stream hidden";
          assertThat(requests(prompt, provider))
              .hasSize(2)
              .allMatch(it -> it.toolNames().equals(List.of("shell")));
          assertThat(seen(result("r-hiding", prompt, MODELS.get(provider))).path("ran").toString())
              .isEqualTo("[\"shell\"]");
          assertThat(notes("r-hiding", prompt, provider))
              .startsWith("Hidden by options.hide_tools: secret")
              .contains("not run: secret")
              .endsWith("by the program: sercet");
        });
    assertThat(printed.err()).contains("never offered by the program: sercet");
  }

  @Test
  void aSideCallThatIsCutOffIsNotTheAgentsStopReason() {
    JsonNode result = result("r-all", "chat whole titled", "openai/m");
    assertThat(seen(result).path("answer").asText()).isEqualTo("42");
    assertThat(requests("chat whole title", "chat")).hasSize(1);
  }

  @Test
  void aSummaryIsNotScoredAtALimit() {
    forEachPair(
        (program, provider) -> {
          JsonNode result =
              result("r-limited", program + " stream summarized", MODELS.get(provider));
          assertThat(result.path("stop_reason").asText()).isEqualTo("max_turns");
          assertThat(result.path("output").asText()).isEmpty();
          assertThat(steps("r-limited", result).toString()).contains("The summary is 42.");
        });
  }

  @Test
  void aFeatureThatTheGatewayLacksIsAnErrorAndNotAScore() {
    assertThat(
            result("r-all", "responses whole stateful", "strict/m").at("/error/message").asText())
        .contains("previous_response_id is not supported");
  }

  @Test
  void reasoningThatAServerLeavesInTheTextIsNoPartOfAProgramsAnswer() {
    assertThat(seen(result("r-all", "chat whole tagged", "openai/m")).path("answer").asText())
        .isEqualTo("41");
  }

  @Test
  void aModelsMalformedArgumentsAreNotSentBack() {
    assertThat(
            requests("responses whole garbled", "responses")
                .getLast()
                .body()
                .findValuesAsText("arguments"))
        .containsExactly("{}");
  }

  @Test
  void repliesAreReplayedInEachDialect() throws Exception {
    evalpipe.run("run", "replayed", "--model", REPLAY, "--run-id", "replayed").expect(0);
    assertThat(evalpipe.results("replayed"))
        .map(result -> seen(result).path("answer").asText())
        .hasSize(3)
        .containsOnly("It is 42.");
  }

  @Test
  void modelsAreListedTokensCountedAndOtherPathsRefused() {
    JsonNode result = result("r-all", "messages whole paths", "openai/m");
    JsonNode seen = seen(result);
    assertThat(seen.at("/models/data/0/id").asText()).isEqualTo("m");
    assertThat(seen.at("/count/input_tokens").asInt()).isBetween(3, 10);
    assertThat(seen.path("unknown").toString()).startsWith("[404").contains("not_found_error");
    assertThat(requests("messages whole paths", "chat")).hasSize(2);
  }

  @Test
  @Tag("slow")
  void logprobsTheCostLimitAndTheCacheApplyToProgramsCalls() throws Exception {
    write("logged", ", logprobs: 2", "", "", "stream solve");
    write("capped", "", "", "max_cost: 0.01", "stream solve");
    String line = "run logged capped --model openai/m --model strict/m --cache cache --run-id ";
    evalpipe.run((Object[]) (line + "first").split(" ")).expect(0);
    long calls = server.requests();
    evalpipe.run((Object[]) (line + "again").split(" ")).expect(0);

    assertThat(server.requests()).isEqualTo(calls);
    for (String runId : List.of("first", "again")) {
      assertThat(evalpipe.results(runId + "-logged"))
          .hasSize(6)
          .allSatisfy(
              result -> {
                assertThat(seen(result).path("answer").asText()).isEqualTo("42");
                assertThat(result.path("logprobs")).isNotEmpty();
                assertThat(result.path("cached").asBoolean()).isEqualTo(runId.equals("again"));
              });
      assertThat(evalpipe.results(runId + "-capped"))
          .map(it -> it.path("stop_reason").asText())
          .hasSize(6)
          .containsOnly("max_cost");
    }
  }
}
