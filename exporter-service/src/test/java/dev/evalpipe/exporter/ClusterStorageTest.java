package dev.evalpipe.exporter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.BlobCleaner;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.blob.Sha256;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.rundir.RunCopy;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stored.RunMirror;
import dev.evalpipe.runtime.stored.RunRetention;
import dev.evalpipe.runtime.stored.StoredRuns;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.avro.RunOpened;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.run.AttemptLine;
import dev.evalpipe.testkit.TestBroker;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ClusterStorageTest {
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private static TestBroker broker;
  private static BrokerConnection connection;

  private final String runId = "run-" + Tokens.id();
  private final AtomicLong requests = new AtomicLong();
  private final AtomicLong bytesPut = new AtomicLong();

  @TempDir Path directory;
  private SharedBlobStore store;
  private StoredRuns stored;
  private Path out;

  @BeforeAll
  static void start(@TempDir Path home) throws Exception {
    broker = new TestBroker(home);
    connection =
        BrokerConnection.open(broker.withFreshTopics(Settings.of(Map.of())), Deployment.CLUSTER);
  }

  @AfterAll
  static void stop() {
    connection.close();
    broker.close();
  }

  @BeforeEach
  void open() {
    store = new DirectoryBlobStore(directory.resolve("store"));
    stored = new StoredRuns(store);
    out = directory.resolve("out");
  }

  @Test
  void aMirrorFollowsAGrowingRunAtALinearCost() throws Exception {
    int commits = 400;
    Random random = new Random(18);
    RunMirror mirror = new RunMirror(store, directory.resolve("mirror"));
    RunDirectory mirrored = new RunDirectory(directory.resolve("mirror"));
    try (RunStorage storage = acquired(request(), () -> true)) {
      RunDirectory run = storage.directory();
      Files.writeString(run.manifestFile(), "{}");
      RunBackup backup = storage.begin();
      requests.set(0);
      for (int commit = 0; commit < commits; commit++) {
        for (Path file : List.of(run.trajectories().file(), run.results().file())) {
          append(file, (random.nextLong() + " ").repeat(1 + random.nextInt(4000)));
        }
        backup.commitLines();
        if (random.nextInt(20) == 0) {
          mirror.update(stored.find(runId).orElseThrow());
          mirror.fetch(mirrored.results().file());
          assertThat(Files.mismatch(mirrored.results().file(), run.results().file())).isNegative();
        }
      }
      assertThat(requests.get()).isLessThan(commits * 4 + 30);
      assertThat(bytesPut.get()).isLessThan(5 * Files.size(run.results().file()));
      assertThat(mirror.generation()).isOne();
      assertThat(mirrored.trajectories().file()).as("no one asked for it").doesNotExist();
      assertSameFiles(fetched(), run);

      Files.writeString(run.results().file(), "fewer lines\n");
      Files.delete(run.trajectories().file());
      mirror.fetchAll();
      storage.end();
    }
    mirror.update(stored.find(runId).orElseThrow());
    mirror.fetchAll();
    assertSameFiles(mirrored, new RunDirectory(out.resolve(runId)));
  }

  @Test
  void anExporterThatWakesChangesNothingEvenOnItsSuccessorsDisk() throws Exception {
    Launch launch = request();
    AtomicBoolean leads = new AtomicBoolean(true);
    RunStorage frozen = acquired(launch, leads::get);
    RunDirectory frozenRun = frozen.directory();
    Files.writeString(frozenRun.manifestFile(), "{}");
    RunBackup frozenBackup = frozen.begin();
    opened(launch, frozen);
    append(frozenRun.results().file(), "committed");
    frozenBackup.commitLines();
    append(frozenRun.results().file(), "only on its disk");
    leads.set(false);

    try (RunStorage successor = acquired(launch, () -> true)) {
      RunBackup backup = successor.begin();
      append(successor.directory().results().file(), "the successor's");
      backup.commitLines();

      append(frozenRun.results().file(), "a line that is written after waking, and is long");
      assertThatThrownBy(frozenBackup::commitLines).hasMessageContaining("taken the run over");
      assertThatThrownBy(frozen::end).hasMessageContaining("taken the run over");
      connection.runs().publish(runId, launch.id(), new RunStopping("x", ""), frozen.term());
      connection.runs().publish(runId, launch.id(), new RunEnded("done", "", null), frozen.term());
      frozen.close();
      try (RunStorage again = storage(launch, leads::get)) {
        assertThat(again.acquire()).isFalse();
      }

      request(); // The topic has one partition, so all before this has been read.
      assertThat(launch.stopped()).isFalse();
      assertThat(successor.superseded()).isFalse();
      assertThat(fetched().results().file()).hasContent("committed\nthe successor's");
      successor.end();
    }
    assertSameFiles(fetched(), new RunDirectory(out.resolve(runId)));
    assertThat(out.resolve(".work")).isEmptyDirectory();
  }

  @Test
  void aRunThatIsOnlyOnDiskGoesToTheStoreAndSurvivesCleaningUntilRunsAreRemoved() throws Exception {
    RunDirectory original =
        new TestRun(out.resolve(runId), TestRun.plan(3, 1)).scoreAll(1, 0).end();
    Map<Path, String> files = hashes(original);
    Launch launch = request();
    try (RunStorage storage = acquired(launch, () -> true)) {
      storage.begin();
      end(launch, storage);
    }
    assertThat(out.toFile().list())
        .containsOnlyOnce(runId)
        .noneMatch(name -> name.contains("earlier"));
    PrivateFiles.remove(out);
    String unused = store.put("an item's transcript".getBytes(UTF_8));

    assertThat(clean(Instant.MIN)).isEmpty();
    assertThat(store.list()).noneMatch(blob -> blob.name().equals(unused));
    Launch resumed = request();
    try (RunStorage storage = acquired(resumed, () -> true)) {
      assertThat(hashes(storage.directory())).isEqualTo(files);
      storage.begin();
      assertThat(clean(Instant.MAX)).as("a live run stays").isEmpty();
      end(resumed, storage);
    }
    assertThat(clean(Instant.MAX)).containsExactly(runId);
    assertThat(store.list()).isEmpty();
    assertThat(stored.ids()).isEmpty();
  }

  @Test
  void aRunOfWhichAnEarlierReleaseStoredOnlyTheEndIsKeptAndRestored() throws Exception {
    String files = store.put(Json.bytes(Map.of("results.jsonl", store.put(new byte[] {'7'}))));
    Launch released = request();
    connection.runs().publish(runId, released.id(), new RunEnded("done", "", files));
    readBack(released, Launch::over);
    clean(Instant.MIN);

    try (RunStorage storage = acquired(request(), () -> true)) {
      assertThat(storage.directory().results().file()).hasContent("7");
    }
  }

  @Test
  void aDirectoryWithFilesThatTheStoreLacksIsMovedAsideAndALiveRunIsNotDisturbed()
      throws Exception {
    Launch first = request();
    try (RunStorage storage = acquired(first, () -> true)) {
      Files.writeString(storage.directory().manifestFile(), "{}");
      storage.begin();
      assertThatThrownBy(() -> acquired(request(), () -> true))
          .hasMessageContaining("being written by another command");
      assertThat(storage.superseded()).isFalse();
      end(connection.runs().named(runId).getFirst(), storage);
      connection.runs().publish(runId, first.id(), new RunEnded("done", "", null));
    }
    Files.writeString(out.resolve(runId).resolve("notes.txt"), "mine");

    try (RunStorage storage = acquired(request(), () -> true)) {
      storage.begin();
    }
    assertThat(out).isDirectoryRecursivelyContaining("glob:**.earlier-*/notes.txt");
  }

  @Test
  void artifactsAreStoredRedactedAndTheirOriginalsNeedOnlyTheClustersSecret() throws Exception {
    String token = "ghp_" + "a1B2c3D4e5F6".repeat(3);
    Attempt attempt =
        TestRun.attempt("a", "done")
            .withStepOutputs(Map.of(), List.of(artifact("key", token), artifact("plain", "text")));
    try (RunStorage storage = acquired(request(), () -> true)) {
      RunDirectory run = storage.directory();
      Files.writeString(run.manifestFile(), "{}");
      RunBackup backup = storage.begin();
      RedactingStore redacting =
          new RedactingStore(
              run,
              store,
              new Redactor(new Secrets()),
              new OriginalAttempts(directory.resolve("one disk"), "secret"),
              backup);
      RedactingStore.RedactedItem item =
          redacting.storeItem(
              new Item(runId, "", "", 0, "item", "1", 0, 0, 1),
              Json.bytes(TestRun.task(1)),
              Json.bytes(attempt));
      redacting.writeArtifacts("item", item.attempt().artifacts());
      backup.commitLines();

      assertSameFiles(fetched(), run);
      assertThat(fetched().artifacts().resolve("item/key")).content().doesNotContain(token);
      AttemptLine line = Json.read(item.line(), AttemptLine.class);
      Path otherDisk = directory.resolve("another disk");
      assertThat(new OriginalAttempts(otherDisk, "secret").decrypt(line).alteredArtifacts())
          .containsExactly(token.getBytes(UTF_8));
      assertThat(new OriginalAttempts(otherDisk, "other").decrypt(line).alteredArtifacts())
          .isEmpty();
    }
  }

  private Attempt.Artifact artifact(String path, String content) {
    return new Attempt.Artifact(path, store.put(content.getBytes(UTF_8)), content.length(), 0644);
  }

  private List<String> clean(Instant runsBefore) {
    BlobCleaner cleaner = new BlobCleaner(store, Instant.now().plusSeconds(60));
    List<String> removed =
        new RunRetention(stored, cleaner, false)
            .apply(Map.of(runId, connection.runs().named(runId).getFirst()), runsBefore);
    cleaner.removeUnused(false);
    return removed;
  }

  private Launch request() throws InterruptedException {
    Launch launch = connection.runs().launch(Tokens.id());
    connection.runs().publish(runId, launch.id(), TestRun.request().setDeliver(true).build());
    return readBack(launch, Launch::hasRequest);
  }

  private void opened(Launch launch, RunStorage storage) throws InterruptedException {
    connection.runs().publish(runId, launch.id(), RunOpened.newBuilder().build(), storage.term());
    readBack(launch, Launch::answered);
  }

  private void end(Launch launch, RunStorage storage) throws Exception {
    RunEnded ended = new RunEnded("done", "", storage.end());
    connection.runs().publish(runId, launch.id(), ended, storage.term());
    readBack(launch, Launch::over);
  }

  private static Launch readBack(Launch launch, Predicate<Launch> condition)
      throws InterruptedException {
    assertThat(launch.await(condition, PATIENCE)).isTrue();
    return launch;
  }

  private RunStorage acquired(Launch launch, BooleanSupplier isLeader) {
    RunStorage storage = storage(launch, isLeader);
    await().atMost(PATIENCE).pollDelay(Duration.ZERO).until(storage::acquire);
    return storage;
  }

  private RunStorage storage(Launch launch, BooleanSupplier isLeader) {
    return new ClusterStorage(launch, out, counting(), connection.runs(), isLeader, _ -> {});
  }

  private SharedBlobStore counting() {
    return (SharedBlobStore)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {SharedBlobStore.class},
            (_, method, arguments) -> {
              requests.incrementAndGet();
              Object result = method.invoke(store, arguments);
              if (method.getName().equals("put")) {
                bytesPut.addAndGet(store.size((String) result));
              } else if (method.getName().equals("putDocument")) {
                bytesPut.addAndGet(((byte[]) arguments[1]).length);
              }
              return result;
            });
  }

  private RunDirectory fetched() throws IOException {
    Path copy = directory.resolve("fetched-" + Tokens.id());
    RunCopy.make(store, stored.find(runId).orElseThrow(), copy);
    return new RunDirectory(copy);
  }

  private static void append(Path file, String line) throws IOException {
    Files.createDirectories(file.getParent());
    Files.writeString(file, line + "\n", CREATE, APPEND);
  }

  private static void assertSameFiles(RunDirectory actual, RunDirectory expected)
      throws IOException {
    assertThat(hashes(actual)).isNotEmpty().isEqualTo(hashes(expected));
  }

  private static Map<Path, String> hashes(RunDirectory run) throws IOException {
    Map<Path, String> hashes = new HashMap<>();
    for (Path file : RunDirectories.files(run)) {
      hashes.put(run.path().relativize(file), Sha256.of(file));
    }
    return hashes;
  }
}
