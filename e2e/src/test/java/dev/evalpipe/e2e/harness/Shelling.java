package dev.evalpipe.e2e.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A scripted model that solves a task through whichever shell tool it is offered. */
final class Shelling {
  static final String KEY = "sk-real-7d41e9b3c5a2f806";

  /**
   * Succeeds where the container has loopback alone, and the real key is in no process's
   * environment and no file of the run.
   */
  static final String SEALED =
      """
      ! cat /proc/[0-9]*/environ $(find /tmp "$PWD" "$HOME" -type f) 2>/dev/null \
      | grep -q 'sk-rea[l]-7d41' && [ $(grep -c : /proc/net/dev) = 1 ]""";

  static final String PIXEL =
      "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

  /** Each agent's shell tool, with the name of its parameter. */
  private static final Map<String, String> SHELL_TOOLS =
      Map.of(
          "shell",
          "command",
          "bash",
          "command",
          "exec",
          "command",
          "Bash",
          "command",
          "exec_command",
          "cmd");

  private Shelling() {}

  /** Runs the command, and then answers with what it printed. With no tool it guesses. */
  static Answer answer(ModelRequest request, String command) {
    if (!request.toolResults().isEmpty()) {
      // Codex puts a header before a command's output.
      return Answer.text(
          request.toolResults().getLast().replaceFirst("(?s)^Chunk ID.*?\nOutput:", "").strip());
    }
    return request.toolNames().stream().anyMatch(SHELL_TOOLS::containsKey)
        ? withShellCall(Answer.text(""), request, command)
        : Answer.text("41");
  }

  static Answer withShellCall(Answer.Completion answer, ModelRequest request, String command) {
    String tool =
        request.toolNames().stream().filter(SHELL_TOOLS::containsKey).findFirst().orElseThrow();
    ObjectNode arguments = Json.object().put(SHELL_TOOLS.get(tool), command);
    if (tool.equals("exec_command")) {
      // Codex would report a command unfinished after ten seconds. This is the longest it waits.
      arguments.put("yield_time_ms", 30_000);
    }
    return answer.andCall(tool, Json.text(arguments));
  }

  static Evalpipe against(ScriptedModel model, Path directory) {
    return new Evalpipe(directory).env("OPENAI_BASE_URL", model.url()).env("OPENAI_API_KEY", KEY);
  }

  static Map<String, JsonNode> by(String pointer, List<JsonNode> results) {
    return results.stream()
        .collect(Collectors.toMap(line -> line.at(pointer).asText(), line -> line));
  }

  static List<String> artifacts(JsonNode result) {
    return result.path("artifacts").findValuesAsText("path");
  }

  static void assertNoKeyUnder(Path directory) throws IOException {
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, StandardCharsets.ISO_8859_1)).doesNotContain(KEY);
      }
    }
  }
}
