package dev.evalpipe.e2e.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.api.sandbox.HostProcess;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Runs whose sandboxes have a side-car with a database, through the command line. */
@Timeout(1800)
class SideCarRunTest {
  private static final Duration TIMEOUT = Duration.ofMinutes(3);

  @TempDir Path directory;
  private final Queue<String> seen = new ConcurrentLinkedQueue<>();
  private Evalpipe evalpipe;
  private volatile String worker = "";

  @BeforeEach
  void writeCase() throws IOException {
    Engines.requireDocker();
    evalpipe = new Evalpipe(directory);
    evalpipe.write(
        "case/db/serve.py",
        """
        import socket, sqlite3
        db = sqlite3.connect("/data/db", isolation_level=None)
        db.execute("create table if not exists visits (at)")
        server = socket.create_server(("", 5000))
        open("/data/up", "w")
        while True:
            with server.accept()[0] as client:
                client.send(b"visit %d" % db.execute("insert into visits values (0)").lastrowid)
        """);
    evalpipe.write(
        "case/compose.yaml",
        """
        services:
          db:
            image: %s
            command: python3 /app/serve.py
            volumes: [./db:/app:ro, data:/data]
            healthcheck: { test: test -e /data/up, retries: 9 }
        volumes: { data: }
        """
            .formatted(Engines.PYTHON));
    evalpipe.write(
        "case/env.yaml",
        """
        schema_version: 1
        sandbox_profiles: { default: { image: "%s", compose: compose.yaml }, plain: {} }
        """
            .formatted(Engines.BUSYBOX));
    evalpipe.write(
        "case/case.yaml",
        """
        schema_version: 5
        id: visits
        dataset: { path: rows.csv }
        swarm: { agents: [{ id: dev, tools: [shell] }, { id: aide, tools: [shell], sandbox_profile: plain }] }
        scorers: [{ id: right, type: includes }]
        """);
    evalpipe.write("case/rows.csv", "id,input,target\nwins,Go,done\nloses,Go,other\n");
  }

  @AfterEach
  void close() {
    evalpipe.close();
  }

  @Test
  void eachItemHasItsOwnDatabaseAndOnlyTheFailedOnesSandboxesAreKept() throws Exception {
    Engines.requireBubblewrap();
    evalpipe.write("settings.yaml", "sandbox: { capacity: 3 }");
    String printed;
    try (ScriptedModel _ = visitsThen(Answer.text("done"))) {
      printed =
          evalpipe
              .run(
                  "run",
                  "case",
                  "--model=openai/m",
                  "--run-id=r",
                  "--settings=settings.yaml",
                  "--keep-sandboxes=failed")
              .expect(0)
              .err();
    }

    List<String> shells =
        printed.lines().filter(line -> line.matches("  (docker|nsenter) .*")).toList();
    try {
      assertThat(seen)
          .filteredOn(text -> text.contains("visit"))
          .containsExactly("visit 1", "visit 1");
      assertThat(evalpipe.results("r"))
          .filteredOn(result -> result.has("kept_sandboxes"))
          .extracting(result -> result.path("task_id").asText())
          .containsExactly("loses");
      assertThat(shells).hasSize(2);
      assertThat(sh("echo 'cat mine; nc db 5000' | " + shells.getFirst().replace(" -it ", " -i ")))
          .isEqualTo("visit 1visit 2");
      assertThat(sh("echo 'ls' | " + shells.getLast())).isEqualTo("mine");
      assertThat(parts().lines()).as("two containers, a network and two volumes").hasSize(5);
      assertThat(
              evalpipe
                  .run(
                      "fork",
                      "results/r",
                      evalpipe.results("r").getFirst().path("item_id").asText(),
                      "--at-turn=1")
                  .expect(2)
                  .err())
          .contains("side-cars cannot be forked");
    } finally {
      shells.forEach(SideCarRunTest::endTimeToLive);
    }
    await().atMost(TIMEOUT).pollInterval(Duration.ofSeconds(1)).until(() -> parts().isEmpty());
  }

  @Test
  @Tag("slow")
  void aRunThatIsKilledLeavesNoContainerNetworkOrVolume() throws Exception {
    Engines.requireBubblewrap();
    try (ScriptedModel _ = visitsThen(Answer.text("never").once(new CompletableFuture<>()))) {
      Evalpipe.Running run = evalpipe.start("run", "case", "--model=openai/m", "--limit=1");
      await().atMost(TIMEOUT).until(() -> !seen.isEmpty() || !run.process().isAlive());
      assertThat(parts().lines()).as(run.err()).hasSize(5);
      run.signal("KILL").finish();
    }
    await().atMost(TIMEOUT).pollInterval(Duration.ofSeconds(1)).until(() -> parts().isEmpty());
  }

  private ScriptedModel visitsThen(Answer last) {
    ScriptedModel model =
        ScriptedModel.start(
            request -> {
              if (request.turn() == 0) {
                worker = directory.resolve("state/sandboxes").toFile().list()[0].split("\\.")[0];
                return Answer.call(
                    "shell",
                    Json.text(Map.of("command", "{ [ -e /usr ] || nc db 5000; } | tee mine")));
              }
              seen.add(request.lastText().strip());
              return last;
            });
    model.environment().forEach(evalpipe::env);
    return model;
  }

  /** Ends the container, or the sleep of the local sandbox's supervisor, as time would. */
  private static void endTimeToLive(String shell) {
    Matcher local = Pattern.compile("--target=(\\d+)").matcher(shell);
    if (local.find()) {
      ProcessHandle.of(Long.parseLong(local.group(1)))
          .flatMap(ProcessHandle::parent)
          .flatMap(ProcessHandle::parent)
          .ifPresent(supervisor -> supervisor.children().forEach(ProcessHandle::destroy));
    } else {
      sh("docker kill " + shell.replaceFirst(".* (evalpipe-kept-\\S+).*", "$1"));
    }
  }

  /** The run's containers, networks and volumes. */
  private String parts() {
    return sh(
        "for list in 'ps -a' 'network ls' 'volume ls'; do docker $list -qf label=dev.evalpipe.worker="
            + worker
            + "; done");
  }

  private static String sh(String script) {
    return HostProcess.run(new ProcessBuilder("sh", "-c", script), InputStream.nullInputStream());
  }
}
