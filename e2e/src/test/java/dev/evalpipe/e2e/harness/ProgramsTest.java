package dev.evalpipe.e2e.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The gateway, the guard and the fallback, with a small program of the tests' own as the agent. */
class ProgramsTest {
  private static final String GATEWAY_TOKEN = "gateway-token-51c8e0a7";
  private static final String CASE =
      """
      schema_version: 5
      id: %s
      dataset: {path: rows.jsonl, id: q, input: q, target: a}
      sampling: {temperature: 0.25}
      swarm:
        agents: [{id: solver, %s}]
        limits: {max_turns: 3}
      environment: env.yaml
      scorers: [{id: correct, type: numeric}]
      """;

  private static final String SIGNAL_RELAY =
      "kill -%s $(grep -l evalpipe-relay /proc/[0-9]*/comm | cut -d/ -f3)";

  private static final AtomicBoolean THROTTLED = new AtomicBoolean();
  private static final AtomicBoolean HELD_UP = new AtomicBoolean();
  private static final AtomicReference<String> EARLIER_TOKEN = new AtomicReference<>();

  @TempDir static Path directory;
  private static ScriptedModel model;
  private static ScriptedModel gateway;
  private static Evalpipe evalpipe;
  private static Evalpipe.Exited printed;

  @BeforeAll
  static void run() throws Exception {
    Engines.requireBubblewrap();
    model = ScriptedModel.start(ProgramsTest::modelAnswers);
    gateway = ScriptedModel.start(ProgramsTest::gatewayAnswers);
    evalpipe = Shelling.against(model, directory).env("CLAW_TOKEN", GATEWAY_TOKEN);
    // Under root, a local sandbox is made by the user nobody.
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
    for (String name : List.of("agent.py", "zeroclaw")) {
      Path program = Files.createDirectories(directory.resolve("tools/bin")).resolve(name);
      Files.copy(Evalpipe.ROOT.resolve("e2e/src/test/resources/harness/agent.py"), program);
      Files.setPosixFilePermissions(program, PosixFilePermissions.fromString("rwxr-xr-x"));
    }
    Path settings =
        evalpipe.write(
            "settings.yaml",
            """
            sandbox: {local_paths: ["%s"]}
            openclaw: {gateway_url: "http://127.0.0.1:%d", api_key_env: CLAW_TOKEN}
            models: {openai/m: {input_price: 1000, output_price: 2000}}
            """
                .formatted(directory.resolve("tools"), gateway.port()));
    evalpipe.env("EVALPIPE_SETTINGS", settings.toString());
    evalpipe.env("DOCKER_HOST", "unix://" + directory.resolve("no-engine.sock"));
    evalpipe.env("CONTAINER_HOST", "unix://" + directory.resolve("no-engine.sock"));

    String command = "harness: command, options: {command: [agent.py]}";
    write(
        "command",
        command,
        "{}",
        "",
        "solve",
        "endless",
        "overflow",
        "refusals",
        "crash",
        "wrong port",
        "killed",
        "tidy",
        "cut",
        "throttled",
        "exit",
        "segv",
        "walk away",
        "heartbeat",
        "recall",
        "token");
    write("tokens", command, "{}", "", "endless");
    limit("tokens", "max_tokens: 20");
    write("clock", command, "{}", "", "sleep", "elsewhere");
    write("optional", command.replace("]", "], model_optional: true"), "{}", "", "wrong port");
    write("queue", command, "{}", "", "held up");
    limit("queue", "wall_clock: 10s");
    limit("clock", "wall_clock: 5s");
    write("key", command, "{}", "", "bad key");
    write("taints", command, "{}", "", "tainted", "abandon", "stale");
    write("zeroclaw", "harness: zeroclaw", "{}", "", "solve");
    write(
        "shared", "harness: openclaw, sandbox: none", "{}", "", "solve", "tainted", "cut", "beat");
    String lenient = "strict_isolation: false\n";
    write("fallback", "harness: openclaw", "{image: any}", lenient, "solve");
    write("strict", "harness: openclaw", "{image: any}", "", "solve");
    write("never", "harness: zeroclaw", "{image: any}", lenient, "solve");
    String line =
        "run command optional taints tokens clock queue zeroclaw shared fallback strict never key --model openai/m --run-id r";
    printed = evalpipe.run((Object[]) line.split(" ")).expect(1);
  }

  @AfterAll
  static void stop() throws Exception {
    for (AutoCloseable started : new AutoCloseable[] {evalpipe, model, gateway}) {
      if (started != null) {
        started.close();
      }
    }
  }

  private static void write(String id, String agent, String profile, String more, String... prompts)
      throws IOException {
    evalpipe.write(id + "/case.yaml", CASE.formatted(id, agent) + more);
    evalpipe.write(
        id + "/env.yaml", "schema_version: 1\nsandbox_profiles: {default: " + profile + "}");
    evalpipe.write(
        id + "/rows.jsonl",
        Stream.of(prompts)
            .map(prompt -> Json.text(Map.of("q", prompt, "a", 42)))
            .collect(Collectors.joining("\n")));
  }

  private static void limit(String id, String limit) throws IOException {
    Path file = directory.resolve(id + "/case.yaml");
    Files.writeString(file, Files.readString(file).replace("max_turns: 3", limit));
  }

  private static Answer modelAnswers(ModelRequest request) {
    return switch (request.prompt()) {
      case "endless" -> Answer.text("So far 42").andCall("shell", "{\"command\": \"true\"}");
      case "overflow" -> Answer.error(400, "context_length_exceeded");
      case "heartbeat" -> Answer.text("HEARTBEAT_OK");

      case "exit", "segv", "walk away", "recall" -> Answer.text("42");
      case "never answered" -> withheld(request);
      case "sleep" -> Shelling.answer(request, "sleep 600");
      case "killed" ->
          Answer.text("So far 42").andCall("shell", "{\"command\": \"kill -9 $PPID\"}");
      case "tidy" ->
          Shelling.answer(
              request, SIGNAL_RELAY.formatted("TERM") + "; rm -rf /tmp/* 2>/dev/null; echo 42");
      case "cut" -> Shelling.answer(request, SIGNAL_RELAY.formatted("KILL"));
      case "held up" ->
          HELD_UP.getAndSet(true)
              ? Answer.text("42")
              : Answer.error(503, "restarting").withHeader("retry-after", "11");
      case "bad key" -> Answer.error(401, "Incorrect API key provided");
      case "throttled" -> THROTTLED.getAndSet(true) ? Answer.text("42") : Answer.error(429, "busy");
      case "token" -> {
        request.toolResults().forEach(EARLIER_TOKEN::set);
        yield Shelling.answer(request, "echo $OPENAI_API_KEY");
      }
      case "stale" ->
          Shelling.answer(request, "printf status | OPENAI_API_KEY=" + EARLIER_TOKEN + " agent.py");

      default -> Shelling.answer(request, "echo $((6 * 7))");
    };
  }

  /** Tells the program, through a directory that it sees, that its call has arrived. */
  private static Answer withheld(ModelRequest request) {
    try {
      evalpipe.write("tools/bin/" + request.body().at("/messages/2/content").asText(), "");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Answer.text("never").once(new CompletableFuture<>());
  }

  private static Answer gatewayAnswers(ModelRequest request) {
    return switch (request.prompt()) {
      case "tainted" -> Answer.text("As I said in evalpipe-session-0123456789abcdef, 42");
      case "cut" -> Answer.text("42").delivered(Answer.Delivery.CUT_SHORT);
      case "beat" -> Answer.text("**NO_REPLY**");
      default -> Answer.text("42");
    };
  }

  private static JsonNode result(String caseId, String task) {
    return Shelling.by("/task_id", evalpipe.results("r-" + caseId)).get(task);
  }

  private static void assertError(JsonNode result, String kind) {
    assertThat(result.at("/error/kind").asText()).as("%s", result).isEqualTo(kind);
    assertThat(result.path("scores")).isEmpty();
  }

  @Test
  void aProgramsCallsTokensAndCostAreRecordedAsABuiltInAgentsAre() throws IOException {
    JsonNode result = result("command", "solve");
    assertThat(result.at("/scores/correct/value").asInt()).as("%s", result).isEqualTo(1);
    assertThat(result.at("/usage/input_tokens").asInt()).isEqualTo(20);
    assertThat(result.at("/usage/cost_usd").asDouble()).isEqualTo(0.04);
    JsonNode steps =
        evalpipe.lines("r-command", "trajectories.jsonl").stream()
            .filter(trajectory -> trajectory.toString().contains("$((6 * 7))"))
            .findFirst()
            .orElseThrow()
            .path("steps");
    assertThat(steps.findValuesAsText("source"))
        .containsExactly("user", "system", "agent", "agent");
    assertThat(steps.at("/2/observation/results/0/content").asText()).isEqualTo("42");
    Shelling.assertNoKeyUnder(directory.resolve("results"));
  }

  @Test
  void aProgramReachesOnlyTheItemsModelWithTheCasesSampling() {
    assertError(result("command", "refusals"), "harness_failed");
    assertThat(result("command", "refusals").at("/error/message").asText())
        .contains("401 404 400 413", "POST /v1/embeddings (404)");
    assertThat(model.received())
        .allSatisfy(
            request -> {
              assertThat(request.model()).isEqualTo("m");
              assertThat(request.body().path("temperature").asDouble()).isEqualTo(0.25);
              assertThat(request.headers()).containsValue("Bearer " + Shelling.KEY);
            });
  }

  @Test
  void aTokenDiesWithItsAttempt() {
    assertThat(EARLIER_TOKEN.get()).isNotBlank().isNotEqualTo(Shelling.KEY);
    assertThat(result("taints", "stale").path("output").asText()).isEqualTo("401");
  }

  @Test
  void theOneRetryLayerHandlesA429AndABadKeyStopsTheRunWithOneMessage() {
    assertThat(result("command", "throttled").path("output").asText()).isEqualTo("42");
    assertThat(printed.err())
        .containsOnlyOnce("the run of r-key stopped: openai/m refused the key");
    assertThat(model.received()).filteredOn(call -> call.prompt().equals("bad key")).hasSize(1);
  }

  @Test
  void aLimitOrAnOverflowIsAStopReason() {
    JsonNode endless = result("command", "endless");
    assertThat(endless.path("stop_reason").asText()).as("%s", endless).isEqualTo("max_turns");
    assertThat(endless.path("output").asText()).isEqualTo("So far 42");
    assertThat(endless.at("/usage/input_tokens").asInt()).isEqualTo(30);
    assertThat(result("command", "overflow").path("stop_reason").asText())
        .isEqualTo("context_overflow");
    assertThat(result("tokens", "endless").path("stop_reason").asText()).isEqualTo("max_tokens");
    assertThat(result("clock", "sleep").path("stop_reason").asText()).isEqualTo("wall_clock");
    assertThat(result("clock", "sleep").path("status").asText()).isEqualTo("scored");
  }

  @Test
  void aProgramThatNeverReachesItsModelIsTriedAgainAndThenAnError() {
    JsonNode crash = result("command", "crash");
    assertError(crash, "harness_failed");
    assertThat(crash.at("/error/message").asText()).contains("status 1:\nout of luck");
    assertThat(crash.path("attempts").asInt()).isEqualTo(3);
    assertError(result("command", "wrong port"), "harness_failed");
    assertThat(result("optional", "wrong port").path("output").asText()).isEqualTo("no connection");
    assertError(result("clock", "elsewhere"), "harness_failed");
    assertThat(result("clock", "elsewhere").at("/error/message").asText())
        .contains("when the wall clock ran out", "POST /v1/messages (401)");
  }

  @ParameterizedTest
  @CsvSource({
    "command, exit, 1",
    "command, segv, 1",
    "command, walk away, 1",
    "command, recall, 1",
    "command, heartbeat, 0",
    "shared, beat, 0"
  })
  void aProgramThatEndsBadlyAfterItsModelRepliedIsScored(String caseId, String task, int score) {
    JsonNode result = result(caseId, task);
    assertThat(result.path("stop_reason").asText()).as("%s", result).isEqualTo("program_failed");
    assertThat(result.at("/scores/correct/value").asInt(-1)).isEqualTo(score);
    assertThat(result.path("attempts").asInt()).isOne();
  }

  @Test
  void anAgentThatKillsItsProgramIsScored() {
    JsonNode result = result("command", "killed");
    assertThat(result.path("stop_reason").asText()).as("%s", result).isEqualTo("program_killed");
    assertThat(result.at("/scores/correct/value").asInt()).isEqualTo(1);
  }

  @Test
  void anAgentThatTidiesUpKeepsItsAnswerAndOneThatKillsTheTunnelGetsNoSecondTry() {
    JsonNode tidy = result("command", "tidy");
    assertThat(tidy.path("output").asText()).as("%s", tidy).isEqualTo("42");
    JsonNode cut = result("command", "cut");
    assertThat(cut.path("stop_reason").asText()).as("%s", cut).isEqualTo("program_killed");
    assertThat(cut.path("attempts").asInt()).isOne();
  }

  @Test
  void aBackoffLongerThanTheWallClockCostsAProgramNothing() {
    JsonNode result = result("queue", "held up");
    assertThat(result.path("stop_reason").asText()).as("%s", result).isEqualTo("completed");
    assertThat(result.path("output").asText()).isEqualTo("42");
  }

  @Test
  void eachTaintGivesAnErrorAndNoScore() {
    assertError(result("taints", "tainted"), "session_tainted");
    assertError(result("taints", "abandon"), "stream_incomplete");

    assertError(result("shared", "tainted"), "session_tainted");
    assertError(result("shared", "cut"), "stream_incomplete");
  }

  @Test
  void aStandInForZeroClawAnswersAmongItsLogLinesAndLeavesItsRecords() {
    JsonNode result = result("zeroclaw", "solve");
    assertThat(result.toString()).doesNotContain("SOUL.md", "IDENTITY.md");
    assertThat(result.path("output").asText()).as("%s", result).isEqualTo("42");
    assertThat(result.at("/harnesses/zeroclaw").asText()).isEqualTo("0.7.5-stand-in");
    assertThat(Shelling.artifacts(result))
        .containsExactlyInAnyOrder(
            "config.toml",
            "state/costs.jsonl",
            "status.json",
            "runtime_trace.jsonl",
            "provider_exchange_summary.json");
  }

  @Test
  void everyItemGetsANewSessionOfASharedGateway() {
    assertThat(gateway.received())
        .hasSize(5)
        .allSatisfy(
            request ->
                assertThat(request.headers())
                    .containsEntry("authorization", "Bearer " + GATEWAY_TOKEN)
                    .containsEntry("x-openclaw-model", "openai/m"))
        .extracting(request -> request.body().path("user").asText())
        .doesNotHaveDuplicates();
  }

  @Test
  void onlyOpenClawFallsBackAndOnlyWithoutStrictIsolation() {
    JsonNode result = result("fallback", "solve");
    assertThat(result.at("/scores/correct/value").asInt()).as("%s", result).isEqualTo(1);
    assertThat(result.path("sandbox_state").asText()).isEqualTo("failed");
    assertThat(result.path("isolation_mode").asText()).isEqualTo("shared_gateway");
    assertThat(evalpipe.json("r-fallback", "run_manifest.json").path("isolation_mode").asText())
        .isEqualTo("shared_gateway");
    assertThat(printed.out()).containsOnlyOnce("\n1 item fell back to a shared gateway");
    assertError(result("never", "solve"), "sandbox_setup");
    assertThat(evalpipe.json("r-strict", "summary.json").at("/items/scored").asInt(-1)).isZero();
    assertThat(printed.err())
        .containsOnlyOnce("the run of r-strict stopped: a sandbox could not be set up");
  }
}
