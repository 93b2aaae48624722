package dev.evalpipe.e2e.cluster;

import static dev.evalpipe.e2e.cluster.Cluster.patiently;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicContainer.dynamicContainer;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Each seed does every {@link Faults.Fault} to a cluster of real processes in the middle of two
 * runs, one with sandboxes, and then checks the guarantees. FAULT_FIRST_SEED, FAULT_SEEDS and
 * FAULT_ITEMS size it; without FAULT_SEEDS it is the short form. A seed fixes the faults and their
 * order, but not the machine's timing.
 */
@Tag("slow")
class FaultSuiteTest {
  static final int DRAIN_SECONDS = 5;

  /** JUnit would remove it after a dynamic test's failure too, with the logs that explain that. */
  @TempDir(cleanup = CleanupMode.NEVER)
  static Path directory;

  private static Evalpipe evalpipe;
  private static ScriptedModel model;
  private static ServerSocketChannel engine;
  private static SmallDisk disk;
  private static Cluster cluster;
  private static BrokerConnection connection;
  private static volatile Traffic traffic;

  @BeforeAll
  static void start() throws Exception {
    Engines.requireBubblewrap();
    model = ScriptedModel.start(request -> traffic.answer(request));
    engine =
        ServerSocketChannel.open(StandardProtocolFamily.UNIX)
            .bind(UnixDomainSocketAddress.of(directory.resolve("engine.sock")));
    engine.configureBlocking(false);
    disk = new SmallDisk(directory.resolve(Cluster.EXPORTED), 64 + Seed.ITEMS / 12);
    evalpipe =
        new Evalpipe(directory)
            .javaOption("-Xmx256m")
            .env("OPENAI_BASE_URL", model.url())
            .env("OPENAI_API_KEY", Seed.KEY)
            .env("DOCKER_HOST", "unix://" + directory.resolve("engine.sock"));
    writeInputs();
    cluster = new Cluster(evalpipe);
    for (String service : Cluster.SERVICES) {
      cluster.start(service, service.equals("exporter") ? disk.wrapper() : List.of());
    }
    cluster.workers().forEach(Cluster.WorkerProcess::awaitServing);
    connection =
        BrokerConnection.open(
            Settings.of(Map.of())
                .with("kafka", "bootstrap", cluster.kafka().bootstrap())
                .with("kafka", "secret", cluster.kafka().secret()),
            Deployment.CLUSTER);
  }

  @AfterAll
  static void stop() throws Exception {
    for (AutoCloseable part : new AutoCloseable[] {connection, evalpipe, disk, engine, model}) {
      if (part != null) {
        part.close();
      }
    }
    if (Seed.anyFailed()) {
      System.out.println("The logs are in " + directory);
    } else {
      PrivateFiles.remove(directory);
    }
  }

  @TestFactory
  @Timeout(value = 4, unit = TimeUnit.HOURS)
  Stream<DynamicNode> theGuaranteesHoldThroughEveryFault() {
    return LongStream.iterate(number("FAULT_FIRST_SEED", 1), seed -> seed + 1)
        .limit(number("FAULT_SEEDS", 1))
        .mapToObj(seed -> new Seed(seed, evalpipe, cluster, disk, connection))
        .map(
            seed ->
                dynamicContainer(
                    seed.toString(),
                    List.of(
                        dynamicTest("both runs end", () -> run(seed)),
                        seed.check(
                            "1: every item has one result, from one attempt",
                            seed::oneResultFromOneAttempt),
                        seed.check(
                            "2: an error is never a score, and a resume redoes only errors",
                            seed::errorsAreNotScores),
                        seed.check(
                            "3: no item sees another's files",
                            () -> assertThat(traffic.foreignFiles()).isEmpty()),
                        seed.check(
                            "4: no container engine is contacted",
                            () -> assertThat(engine.accept()).isNull()),
                        seed.check(
                            "5: a crash repeats only what was unfinished",
                            seed::onlyUnfinishedWorkIsRepeated),
                        seed.check(
                            "6: the key is in no topic, blob, log or result",
                            () -> theKeyIsNowhere(seed)),
                        seed.check("7: events hold no token", seed::eventsHoldNoToken),
                        seed.check(
                            "the exporters leave one whole copy of each run",
                            seed::theExportersLeaveOneWholeCopy),
                        seed.check("no sandbox is left", FaultSuiteTest::noSandboxIsLeft),
                        seed.check(
                            "8: every worker lives on in its small heap, and drains", seed::end))));
  }

  private static void run(Seed seed) throws Exception {
    traffic = seed.traffic();
    seed.run();
  }

  private static void writeInputs() throws IOException {
    String blobs =
        System.getenv("TEST_S3_ENDPOINT") == null
            ? ""
            : """
        blobs:
          s3:
            endpoint: ${env.TEST_S3_ENDPOINT}
            access_key: ${env.TEST_S3_ACCESS_KEY}
            secret_key: ${env.TEST_S3_SECRET_KEY}
            bucket: faults
            prefix: %s/
        """
                .formatted(Tokens.id());
    evalpipe.write(
        "config/evalpipe/settings.yaml",
        blobs
            + """
        workers: {drain_seconds: %d}
        sandbox: {capacity: 64, work_directory: %s}
        """
                .formatted(DRAIN_SECONDS, Files.createDirectory(directory.resolve("boxes"))));
    // Under root, sandboxes are made by the user nobody.
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwx--x--x"));
    Files.setPosixFilePermissions(
        directory.resolve("boxes"), PosixFilePermissions.fromString("rwxrwxrwx"));
    Path data = Sums.write(evalpipe, Seed.PLAIN).resolve("data.jsonl");
    evalpipe.write(
        "boxed/data.jsonl", String.join("\n", Files.readAllLines(data).subList(0, Seed.BOXED)));
    evalpipe.write(
        "boxed/env.yaml", "schema_version: 1\nsandbox_profiles: {default: {backend: local}}\n");
    evalpipe.write(
        "boxed/case.yaml",
        """
        schema_version: 5
        id: boxed
        dataset: {path: data.jsonl, input: question, target: answer}
        environment: env.yaml
        swarm: {agents: [{id: solver, tools: [shell]}]}
        scorers:
          - {id: correct, type: numeric}
          - {id: marked, type: command, sandbox: solver, script: test -e mark, triggered: zero_exit, meaning: it left its mark}
        """);
  }

  private static void theKeyIsNowhere(Seed seed) throws Exception {
    Process grep =
        new ProcessBuilder("grep", "-rlsF", "-D", "skip", Seed.KEY, "state", "logs", "results")
            .directory(directory.toFile())
            .start();
    assertThat(grep.inputReader().lines()).isEmpty();
    if (System.getenv("TEST_S3_ENDPOINT") != null) {
      SharedBlobStore s3 =
          BlobSettings.open(
              Settings.load(directory.resolve("config/evalpipe/settings.yaml"), System.getenv()));
      assertThat(s3.list())
          .filteredOn(blob -> blob.written().isAfter(seed.began()))
          .isNotEmpty()
          .noneMatch(blob -> new String(s3.read(blob.name()), UTF_8).contains(Seed.KEY));
    }
  }

  private static void noSandboxIsLeft() {
    patiently()
        .untilAsserted(
            () -> {
              assertThat(directory.resolve("boxes")).isEmptyDirectory();
              assertThat(
                      ProcessHandle.allProcesses()
                          .flatMap(process -> process.info().commandLine().stream()))
                  .filteredOn(command -> command.contains(directory.resolve("boxes").toString()))
                  .isEmpty();
            });
  }

  static int number(String variable, int otherwise) {
    return Integer.parseInt(System.getenv().getOrDefault(variable, Integer.toString(otherwise)));
  }
}
