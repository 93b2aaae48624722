package dev.evalpipe.e2e.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Whole runs with sandboxes, through the command line. */
@Timeout(1800)
class SandboxRunTest {
  private static final Duration TIMEOUT = Duration.ofMinutes(2);
  private static final String LOOK_AND_LEAVE =
      "ls -A . /tmp | grep mine; cat /proc/[0-9]*/cmdline | tr '\\0' ' ' | grep -o 'sleep 9[0]';"
          + " touch mine /tmp/mine; sleep $((45 * 2)) & echo clean";

  @TempDir Path directory;
  private final Queue<String> found = new ConcurrentLinkedQueue<>();
  private Evalpipe evalpipe;
  private Path work;

  @BeforeEach
  void open() throws IOException {
    evalpipe = new Evalpipe(directory);
    // The sandboxes' user must be able to reach it, which a test's own directory may not allow.
    work = Files.createTempDirectory(Path.of("/var/tmp"), "evalpipe-test");
    Files.setPosixFilePermissions(work, PosixFilePermissions.fromString("rwxrwxrwx"));
  }

  @AfterEach
  void close() throws IOException {
    evalpipe.close();
    await().atMost(TIMEOUT).until(() -> work.toFile().delete());
  }

  @Test
  void aMixedCaseMakesOneCleanContainerAnItemAndNeverMoreThanTheCapacity() throws Exception {
    Engines.requireDocker();
    int items = Engines.size(4, 200);
    AtomicReference<String> worker = new AtomicReference<>();
    Path log = directory.resolve("engine-events");
    Process events =
        new ProcessBuilder(
                "docker",
                "events",
                "--since=" + Instant.now().getEpochSecond(),
                "--filter=event=create",
                "--filter=event=destroy",
                "--format={{.Action}} {{index .Actor.Attributes \"dev.evalpipe.worker\"}}")
            .redirectOutput(log.toFile())
            .start();
    try (ScriptedModel _ =
        model(
            request -> {
              worker.set(names(directory.resolve("state/sandboxes")).getFirst().split("\\.")[0]);
              return lookAndLeave(request);
            })) {
      writeCase(
          "default: {image: '" + Engines.BUSYBOX + "'}",
          "[{id: host, sandbox: none}, {id: dev, tools: [shell]}]",
          "[{id: any, type: regex, pattern: x}]");

      finish(start("capacity: 2", items));

      assertEveryItemWasAlone(items, "docker");
      String created = "create " + worker.get();
      String destroyed = "destroy " + worker.get();
      await()
          .atMost(TIMEOUT)
          .until(() -> Files.readAllLines(log).stream().filter(destroyed::equals).count() >= items);
      assertThat(Files.readAllLines(log)).filteredOn(created::equals).hasSize(items);
      int alive = 0;
      for (String event : Files.readAllLines(log)) {
        alive += event.equals(created) ? 1 : event.equals(destroyed) ? -1 : 0;
        assertThat(alive).isBetween(0, 2);
      }
    } finally {
      events.destroyForcibly();
    }
  }

  @Test
  void oneAtATimeTheNextItemsLocalSandboxIsReadyAheadAndNoSecondAgentWorks() throws Exception {
    Engines.requireBubblewrap();
    try (ScriptedModel model =
        model(
            request -> {
              if (found.isEmpty()) {
                await().atMost(TIMEOUT).until(() -> names(work).size() == 2);
              }
              return lookAndLeave(request);
            })) {
      writeCase(
          "default: {}", "[{id: dev, tools: [shell]}]", "[{id: any, type: regex, pattern: x}]");
      finish(start("capacity: 8", 5, 1));

      assertEveryItemWasAlone(5, "local");
      assertThat(model.received())
          .extracting(ModelRequest::turn)
          .containsExactly(0, 1, 0, 1, 0, 1, 0, 1, 0, 1);
    }
  }

  @Test
  void atCapacityOneACaseWithBothKindsOfScorerFinishes() throws Exception {
    Engines.requireBubblewrap();
    int items = Engines.size(10, 1000);
    Queue<Integer> held = new ConcurrentLinkedQueue<>();
    try (ScriptedModel _ =
        model(
            request -> {
              held.add(names(work).size());
              return lookAndLeave(request);
            })) {
      evalpipe.write("case/grade.sh", "[ -e /workspace/mine ] && echo 0 || echo 1\n");
      writeCase(
          "default: {}",
          "[{id: dev, tools: [shell]}]",
          """
          [{id: wrote, type: command, script: test -e mine, triggered: zero_exit},
           {id: fresh, type: script, script: grade.sh, interpreter: [sh]}]""");

      finish(start("capacity: 1, scorer_capacity: 1", items));

      assertEveryItemWasAlone(items, "local");
      assertThat(held).as("one for the item, and at most one for a scorer").isSubsetOf(1, 2);
      assertThat(evalpipe.results("r"))
          .allSatisfy(
              result -> {
                assertThat(result.at("/scores/wrote/value").asInt()).isOne();
                assertThat(result.at("/scores/fresh/value").asInt()).isOne();
              });
    }
  }

  @Test
  void neitherAnAgentNorAScorerFindsTheCaseOrTheResultsInAMountedDirectory() throws Exception {
    Engines.requireBubblewrap();
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
    String search =
        "find "
            + directory
            + " -name case.yaml -o -name plan.json -o -name shown -o -name settings.yaml -size +0";
    try (ScriptedModel _ =
        model(request -> request.turn() == 0 ? shell(search) : Answer.text(request.lastText()))) {
      evalpipe.write("shown", "");
      evalpipe.write("case/grade.sh", "[ $(" + search + " | wc -l) = 1 ] && echo 1 || echo 0");
      writeCase(
          "default: {}",
          "[{id: dev, tools: [shell]}]",
          "[{id: blind, type: script, script: grade.sh, interpreter: [sh]}]");

      finish(start("local_paths: [" + directory + "]", 1));

      JsonNode result = evalpipe.results("r").getFirst();
      assertThat(result.path("output").asText().strip()).isEqualTo(directory + "/shown");
      assertThat(result.at("/scores/blind/value").asInt()).isOne();
    }
  }

  @Test
  void aWorkerThatIsSuspendedForLongerThanACommandsTimeoutDoesNotTimeItOut() throws Exception {
    Engines.requireBubblewrap();
    try (ScriptedModel model = model(_ -> Answer.text("Done."))) {
      writeCase(
          "default: {}",
          "[{id: dev, tools: [shell]}]",
          """
          [{id: waits, type: command, triggered: zero_exit, timeout_seconds: 10,
            script: 'touch begun; until [ -e go ]; do sleep 0.1; done; sleep 1'}]""");
      Evalpipe.Running run = start("capacity: 1", 1);
      await().atMost(TIMEOUT).until(() -> !names(work).isEmpty());
      Path workspace = work.resolve(names(work).getFirst()).resolve("root/workspace");
      await().atMost(TIMEOUT).until(() -> Files.exists(workspace.resolve("begun")));

      run.signal("STOP");
      Thread.sleep(Duration.ofSeconds(11));
      Files.createFile(workspace.resolve("go"));
      finish(run.signal("CONT"));

      assertThat(evalpipe.results("r").getFirst().at("/scores/waits/value").asInt()).isOne();
      assertThat(model.requests()).as("the item had one attempt").isOne();
    }
  }

  /** TERM stands for Ctrl-C, whose own signal a process in the background ignores. */
  @ParameterizedTest
  @CsvSource({"TERM, 600", "KILL, 8"})
  void aRunThatIsStoppedLeavesNoContainerProcessOrDirectory(String signal, int autoClearSeconds)
      throws Exception {
    Engines.requireDocker();
    Engines.requireBubblewrap();
    String seconds = "200." + ThreadLocalRandom.current().nextInt(1_000_000_000);
    try (ScriptedModel _ =
        model(
            request -> {
              if (request.turn() == 0) {
                return shell("sleep " + seconds + " & echo $INSTANCE_ID");
              }
              found.add(request.lastText().strip());
              return Answer.text("never").once(new CompletableFuture<>());
            })) {
      writeCase(
          "default: {}, boxed: {image: '%s', auto_clear_seconds: %d}"
              .formatted(Engines.BUSYBOX, autoClearSeconds),
          "[{id: one, tools: [shell], sandbox_profile: boxed}, {id: two, tools: [shell]}]",
          "[{id: any, type: regex, pattern: x}]");

      Evalpipe.Running run = start("capacity: 2", 1);
      await().atMost(TIMEOUT).until(() -> !found.isEmpty() || !run.process().isAlive());
      assertThat(found).as(run.err()).hasSize(1);
      String token = found.element();
      assertThat(containers()).contains(token);
      assertThat(work).isNotEmptyDirectory();
      await().atMost(TIMEOUT).until(() -> running(seconds));
      run.signal(signal).finish();

      await()
          .atMost(TIMEOUT)
          .pollInterval(Duration.ofMillis(500))
          .untilAsserted(
              () -> {
                assertThat(containers()).doesNotContain(token);
                assertThat(work).isEmptyDirectory();
                assertThat(running(seconds)).isFalse();
              });
    }
  }

  @Test
  void theDoctorSaysWhatIsMissingAndCallsOnlyTheModelThatItIsAskedTo() throws Exception {
    try (ScriptedModel model = ScriptedModel.start(_ -> Answer.text("ready"))) {
      evalpipe
          .env("OPENAI_BASE_URL", model.url())
          .env("DOCKER_HOST", "unix://" + directory + "/none.sock");

      assertThat(evalpipe.run("doctor", "--model", "openai/m").expect(0).out())
          .containsPattern("missing +engine .*none.sock.*Start Docker or Podman")
          .containsPattern("missing +anthropic .*ANTHROPIC_API_KEY")
          .containsPattern("ok +model +openai/m answered")
          .contains("java", "bubblewrap", "broker");
      assertThat(model.requests()).isOne();
    }
  }

  private ScriptedModel model(Function<ModelRequest, Answer> script) {
    ScriptedModel model = ScriptedModel.start(script);
    model.environment().forEach(evalpipe::env);
    return model;
  }

  private Answer lookAndLeave(ModelRequest request) {
    if (request.turn() > 0) {
      found.add(request.lastText());
    } else if (request.toolNames().contains("shell")) {
      return shell(LOOK_AND_LEAVE);
    }
    return Answer.text("Done.");
  }

  private static Answer shell(String command) {
    return Answer.call("shell", Json.text(Map.of("command", command)));
  }

  private void assertEveryItemWasAlone(int items, String isolation) {
    assertThat(found).hasSize(items).containsOnly("clean\n");
    assertThat(evalpipe.results("r"))
        .hasSize(items)
        .allSatisfy(
            result -> {
              assertThat(result.path("isolation").asText()).isEqualTo(isolation);
              assertThat(result.path("isolation_mode").asText()).isEqualTo("explicit_sandbox");
            });
  }

  private void writeCase(String profiles, String agents, String scorers) throws IOException {
    evalpipe.write("case/task.md", "Look around.");
    evalpipe.write("case/env.yaml", "{schema_version: 1, sandbox_profiles: {" + profiles + "}}");
    evalpipe.write(
        "case/case.yaml",
        "{schema_version: 5, id: boxes, task: {input: task.md}, swarm: {agents: %s}, scorers: %s}"
            .formatted(agents, scorers));
  }

  private Evalpipe.Running start(String settings, int items) throws IOException {
    return start(settings, items, 8);
  }

  private Evalpipe.Running start(String settings, int items, int concurrency) throws IOException {
    Path file =
        evalpipe.write(
            "settings.yaml", "sandbox: {work_directory: " + work + ", " + settings + "}");
    return evalpipe.start(
        "run",
        "case",
        "--model=openai/m",
        "--run-id=r",
        "--concurrency=" + concurrency,
        "--epochs=" + items,
        "--settings=" + file);
  }

  /** At its full size a run takes longer than a command is otherwise given. */
  private static void finish(Evalpipe.Running run) throws InterruptedException {
    run.process().waitFor(Duration.ofMinutes(Engines.size(0, 20)));
    run.finish().expect(0);
  }

  private static List<String> names(Path directory) {
    return List.of(directory.toFile().list());
  }

  private static boolean running(String argument) {
    return ProcessHandle.allProcesses()
        .anyMatch(process -> process.info().commandLine().orElse("").endsWith(" " + argument));
  }

  /** Each container's command line, which holds its token. */
  private static String containers() throws IOException {
    Process docker =
        new ProcessBuilder("docker", "ps", "--all", "--no-trunc", "--format", "{{.Command}}")
            .start();
    return new String(docker.getInputStream().readAllBytes(), UTF_8);
  }
}
