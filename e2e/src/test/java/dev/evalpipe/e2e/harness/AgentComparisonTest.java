package dev.evalpipe.e2e.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Examples;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedApi;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The shipped comparison of real agents on a Harbor task, on a provider of each dialect. */
@Tag("slow")
class AgentComparisonTest {
  private static final Map<String, String> SHELL_TOOLS =
      Map.of("react", "shell", "claude_code", "Bash", "codex", "exec_command", "opencode", "bash");

  /** The relative paths hold only in the task's own image and working directory. */
  private static final String SOLVE =
      Shelling.SEALED + " && grep -q Rain story.txt && echo rain | tee answer.txt";

  @TempDir static Path directory;
  private static ScriptedModel model;
  private static Evalpipe evalpipe;
  private static String table;

  @BeforeAll
  static void run() throws Exception {
    List.of("claude_code", "codex", "opencode").forEach(Engines::requireAgentImage);
    model = ScriptedModel.start(request -> Shelling.answer(request, SOLVE));
    evalpipe = Shelling.against(model, directory);
    Path settings =
        evalpipe.write(
            "settings.yaml",
            """
            endpoints:
              chat: {base_url: "%1$s", api_key_env: OPENAI_API_KEY}
              responses: {base_url: "%1$s", api_key_env: OPENAI_API_KEY, api: responses}
              messages: {base_url: "%1$s", api_key_env: OPENAI_API_KEY, api: anthropic}
            models:
              chat/m: {input_price: 1000, output_price: 2000}
              responses/m: {input_price: 1000, output_price: 2000}
              messages/m: {input_price: 1000, output_price: 2000}
            """
                .formatted(model.url()));
    evalpipe.env("EVALPIPE_SETTINGS", settings.toString());
    Examples.copy(
        Evalpipe.ROOT.resolve("examples/harbor"),
        directory.resolve("harbor"),
        Examples::withTestImage);
    String line =
        "run harbor/agents.yaml --task top-word --run-id r --model chat/m --model responses/m --model messages/m";
    table = evalpipe.run((Object[]) line.split(" ")).expect(0).out();
  }

  @AfterAll
  static void stop() {
    if (evalpipe != null) {
      evalpipe.close();
      model.close();
    }
  }

  @Test
  void everyAgentSolvesTheTaskOnEveryProviderWithNoKeyAndNoNetwork() throws IOException {
    assertThat(evalpipe.results("r"))
        .hasSize(12)
        .allSatisfy(
            result -> {
              assertThat(result.at("/scores/reward/value").asInt()).as("%s", result).isOne();
              assertThat(result.path("stop_reason").asText()).isEqualTo("completed");
              assertThat(result.path("output").asText()).isEqualTo("rain");
              assertThat(result.path("attempts").asInt()).isOne();
            });
    Shelling.assertNoKeyUnder(directory.resolve("results"));
  }

  @Test
  void callsTokensAndCostAreInEachTrajectory() {
    assertThat(evalpipe.lines("r", "trajectories.jsonl"))
        .hasSize(12)
        .allSatisfy(
            trajectory -> {
              assertThat(trajectory.findValuesAsText("function_name"))
                  .containsExactly(SHELL_TOOLS.get(trajectory.at("/agent/name").asText()));
              assertThat(trajectory.findValue("observation").toString()).contains("rain");
              assertThat(trajectory.at("/final_metrics/total_prompt_tokens").asInt()).isEqualTo(20);
              assertThat(trajectory.at("/final_metrics/total_cost_usd").asDouble()).isEqualTo(0.04);
            });
  }

  @Test
  void theRunEndsWithThePairedTable() {
    for (String agent : List.of("claude_code", "codex", "opencode")) {
      assertThat(table)
          .containsPattern(
              "harness=%s model=chat/m +harness=react model=chat/m +reward +\\+0.0000"
                  .formatted(agent));
    }
  }

  @Test
  void aProviderOfAProgramsOwnDialectGetsItsOwnFields() {
    assertThat(model.received())
        .anyMatch(request -> request.isAnthropic() && request.body().has("context_management"))
        .anyMatch(
            request ->
                request.api() == ScriptedApi.RESPONSES && request.body().has("client_metadata"))
        .flatExtracting(ModelRequest::toolNames)
        .doesNotContain("WebSearch", "web_search");
  }

  @Test
  void theTokenCapInOpencodesConfigurationDoesNotReachTheModel() {
    assertThat(model.received())
        .filteredOn(
            request -> request.api() == ScriptedApi.CHAT && request.toolNames().contains("bash"))
        .isNotEmpty()
        .noneMatch(
            request ->
                request.body().has("max_tokens") || request.body().has("max_completion_tokens"));
  }

  @Test
  void thePinnedVersionRunsAndLeavesItsRecords() throws IOException {
    for (JsonNode result : evalpipe.results("r")) {
      String agent = result.at("/variant/harness").asText();
      if (!agent.equals("react")) {
        assertThat(Files.readString(Evalpipe.ROOT.resolve("images/" + agent + "/Dockerfile")))
            .contains("@" + result.path("harnesses").path(agent).asText() + "\n");
        assertThat(Shelling.artifacts(result))
            .contains(agent + "_session.jsonl", agent + "_workspace_listing.txt");
        assertThat(Shelling.artifacts(result))
            .anyMatch(
                path ->
                    path.matches(
                        "projects/.+jsonl|sessions/.+jsonl|memory/opencode.db.summary.json"));
      }
    }
  }
}
