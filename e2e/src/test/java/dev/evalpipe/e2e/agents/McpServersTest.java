package dev.evalpipe.e2e.agents;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.testkit.Engines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Servers made with the protocol's own SDK, on each transport, and the example that uses one. */
class McpServersTest {
  private static final String CASE =
      """
      schema_version: 5
      id: %s
      dataset: {path: rows.jsonl, input: id}
      mcp_servers: [{id: shop, %s}]
      swarm: {agents: [{id: a, tools: [shell, shop]}]}
      """;
  private static final String ADD = "add {'n': 2}";
  private static final ToolScripts SCRIPTS =
      new ToolScripts()
          .add(
              "calls",
              "a",
              ADD + " & add {'n': '3'}",
              "orders_find_all {}",
              shell("image"),
              shell("large"),
              shell("other"),
              "add {}",
              "shell {'command': 'ls -A'}")
          .add("crash", "a", ADD, shell("crash"), ADD)
          .add("hang", "a", shell("wait"), shell("block"));

  @TempDir static Path directory;
  private static Evalpipe evalpipe;

  private static String shell(String what) {
    return "shop__shell {'what': '" + what + "'}";
  }

  @BeforeAll
  static void runCases() throws Exception {
    Engines.requireBubblewrap();
    evalpipe = new Evalpipe(directory);
    Path settings =
        evalpipe.write(
            "settings.yaml", "sandbox: {local_paths: [" + Engines.requireMcpPython() + "]}");
    evalpipe.env("EVALPIPE_SETTINGS", settings.toString());
    evalpipe.write("model.yaml", SCRIPTS.yaml());
    String command = "command: [python3, server.py, %s]";
    write("stdio", command.formatted("stdio"), "calls", "crash");
    write(
        "events",
        command.formatted("streamable-http") + ", url: 'http://localhost:8000/mcp/'",
        "calls",
        "crash");
    write("json", command.formatted("json") + ", url: 'http://127.0.0.1:8000/mcp'", "calls");
    write("sse", command.formatted("sse") + ", url: 'http://localhost:8000/sse'", "calls");
    write("hang", command.formatted("stdio") + ", timeout_seconds: 1", "hang");
    write("broken", "command: [python3, -c, import no_such_module]", "calls");
    evalpipe.run(
        "run",
        "stdio",
        "events",
        "json",
        "sse",
        "hang",
        "broken",
        "--model",
        "scripted/model.yaml",
        "--run-id",
        "r");
  }

  private static void write(String id, String server, String... tasks) throws IOException {
    evalpipe.write(id + "/case.yaml", CASE.formatted(id, server));
    evalpipe.write(
        id + "/server.py",
        Files.readString(Evalpipe.ROOT.resolve("e2e/src/test/resources/tools/servers/server.py")));
    evalpipe.write(
        id + "/rows.jsonl",
        Stream.of(tasks)
            .map(task -> Json.text(Map.of("id", task)))
            .collect(Collectors.joining("\n")));
  }

  @AfterAll
  static void stop() {
    if (evalpipe != null) {
      evalpipe.close();
    }
  }

  private static Transcripts run(String id) {
    return new Transcripts(evalpipe, "r-" + id);
  }

  @ParameterizedTest
  @ValueSource(strings = {"stdio", "events", "json", "sse"})
  void theToolsOfEveryPageAreCalledUnderNamesThatProvidersAccept(String transport) {
    Transcripts run = run(transport);

    assertThat(run.stopReason("calls")).isEqualTo("completed");
    assertThat(run.toolResults("calls"))
        .satisfiesExactly(
            text -> assertThat(text).isEqualToIgnoringWhitespace("{\"total\": 2}"),
            text -> assertThat(text).isEqualToIgnoringWhitespace("{\"total\": 5}"),
            text -> assertThat(text).isEqualTo("{\"price\":0.1}"),
            text -> assertThat(text).isEqualTo("[image]"),
            text -> assertThat(text).isEqualTo("é".repeat(500_000)),
            text -> assertThat(text).isEqualTo("Error executing tool shell: no such order"),
            text -> assertThat(text).contains("Field required"),
            text -> assertThat(text).isEqualTo("[exit status 0]"));
    assertThat(run.entries("calls", Entry.ToolResult.class))
        .extracting(Entry.ToolResult::failed)
        .containsExactly(false, false, false, false, false, true, true, false);
    assertThat(run.entries("calls", Entry.Prompt.class).getLast().message().images()).hasSize(1);
    assertThat(run.entries("calls", Entry.StepRun.class).getLast().stderr())
        .contains("a line of the log");
  }

  @ParameterizedTest
  @ValueSource(strings = {"stdio", "events"})
  void aServerThatDiesUnderACallStartsAgain(String transport) {
    assertThat(run(transport).stopReason("crash")).isEqualTo("completed");
    assertThat(run(transport).toolResults("crash").subList(1, 3))
        .satisfiesExactly(
            text -> assertThat(text).contains("starts again"),
            text -> assertThat(text).isEqualToIgnoringWhitespace("{\"total\": 2}"));
  }

  @Test
  void aCallThatHangsEndsAtItsTimeout() {
    assertThat(run("hang").toolResults("hang"))
        .satisfiesExactly(
            text -> assertThat(text).contains("timed out after 1 s"),
            text -> assertThat(text).contains("timed out after 1 s", "starts again"));
  }

  @Test
  void aServerThatCannotStartIsAnErrorOfTheCase() {
    assertThat(run("broken").result("calls").path("error").toString())
        .contains(
            "tool_failed",
            "the MCP server 'shop' could not start",
            "No module named 'no_such_module'");
  }

  @Test
  void aHarborTaskGivesItsServersToTheAgent() throws Exception {
    Engines.requireDocker();
    String server =
        Files.readString(Evalpipe.ROOT.resolve("benchmarks/note_tool.py"))
            .replace("127.0.0.1", "0.0.0.0");
    String sideCar =
        "{name = 'far', transport = 'streamable-http', url = 'http://note_server:8000/mcp'}";
    String own = "{name = 'near', transport = 'stdio', command = 'python3', args = ['/server.py']}";
    // BusyBox has no language for the relay, which then runs in the side-car.
    for (String image : List.of(Engines.PYTHON, Engines.BUSYBOX)) {
      boolean both = image.equals(Engines.PYTHON);
      String task = both ? "harbor/both/" : "harbor/bare/";
      evalpipe.write(task + "instruction.md", "Take notes.");
      evalpipe.write(
          task + "task.toml",
          "[environment]\nnetwork_mode = 'no-network'\nmcp_servers = ["
              + sideCar
              + (both ? ", " + own : "")
              + "]");
      evalpipe.write(task + "tests/test.sh", "echo 1 >/logs/verifier/reward.txt");
      evalpipe.write(task + "environment/server.py", server);
      evalpipe.write(task + "environment/Dockerfile", "FROM " + image + "\nCOPY server.py /");
      evalpipe.write(
          task + "environment/docker-compose.yaml",
          "services: {note_server: "
              + Json.text(
                  Map.of(
                      "image", Engines.PYTHON, "command", List.of("python3", "-c", server, "8000")))
              + "}");
    }
    evalpipe.write(
        "notes.yaml",
        new ToolScripts()
            .add("both", "solver", "far__note {} & near__note {}")
            .add("bare", "solver", "note {}")
            .yaml());

    evalpipe
        .run("run", "harbor", "--model", "scripted/notes.yaml", "--run-id", "r-harbor")
        .expect(0);

    assertThat(run("harbor").toolResults("both")).containsExactly("noted", "noted");
    assertThat(run("harbor").toolResults("bare")).containsExactly("noted");
  }

  @Test
  @Tag("slow")
  void theCustomerServiceExampleRunsWithScriptsAndWithAServer() throws Exception {
    Path example = Evalpipe.ROOT.resolve("examples/customer_service");
    // This agent gives the refund that is too late.
    Path model =
        evalpipe.write(
            "lenient.yaml",
            Files.readString(example.resolve("scripted.yaml"))
                .replace(
                    "text: I am afraid that I cannot.",
                    "tool_calls: [{name: refund_order, arguments: {order_id: 4}}]"));
    evalpipe
        .run(
            "run",
            example,
            example.resolve("mcp.yaml"),
            "--model",
            "scripted/" + model,
            "--model",
            "user=scripted/" + model,
            "--run-id",
            "e")
        .expect(0);

    for (String id : List.of("e-customer_service", "e-customer_service_mcp")) {
      Transcripts run = new Transcripts(evalpipe, id);
      assertThat(
              Stream.of("cancel", "refund", "too_late")
                  .map(task -> Transcripts.scores(run.result(task)).get("database")))
          .containsExactly(1, 1, 0);
    }
  }
}
