package dev.evalpipe.e2e.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.cli.Main;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Embedded runs that meet the limits of their heap, their disk and their open files. */
class LimitsTest {
  private static final String HELD_BACK = "note: fewer items are in flight";

  @TempDir Path directory;
  private Evalpipe evalpipe;
  private final CompletableFuture<Void> release = new CompletableFuture<>();

  @BeforeEach
  void prepare() {
    evalpipe = new Evalpipe(directory);
  }

  @AfterEach
  void end() {
    evalpipe.close();
  }

  @Test
  @Tag("slow")
  void largeImagesAndPromptsThatWouldNotFitTheHeapTogetherTakeTurns() throws Exception {
    Path sums = Sums.write(evalpipe, 1);
    byte[] image = new byte[1 << 20];
    System.arraycopy("GIF89a".getBytes(StandardCharsets.US_ASCII), 0, image, 0, 6);
    Files.write(sums.resolve("image.gif"), image);
    String row = "{\"question\": \"%s\", \"answer\": 2, \"image\": \"image.gif\"}\n";
    Files.writeString(
        sums.resolve("data.jsonl"), row.formatted("word ".repeat(80_000)).repeat(100));
    evalpipe.javaOption("-Xmx192m");

    try (ScriptedModel model = ScriptedModel.start(_ -> Answer.text("2").once(release))) {
      Evalpipe.Running run = start(List.of(), model, 100, "--set", "dataset.images=image");
      run.awaitErr(HELD_BACK);
      release.complete(null);
      run.finish().expect(0);
      assertThat(model.requests()).isEqualTo(100);
      assertThat(model.statistics().peakConcurrency()).isLessThan(20);
    }
  }

  @Test
  @Tag("slow")
  void aThousandRepliesOfTwoThousandTokensAreNotHeldBack() throws Exception {
    Sums.write(evalpipe, 1200);
    evalpipe.javaOption("-Xmx512m");
    try (ScriptedModel model = longReplies(6_700)) {
      Evalpipe.Running run = start(List.of(), model, 1000);
      Cluster.patiently().until(() -> model.requests() == 1000);
      release.complete(null);
      assertThat(run.finish().expect(0).err()).doesNotContain("note:");
    }
  }

  @Test
  @Tag("slow")
  void aRunLargerThanItsStateDirectoryWaitsWhileThatIsFullAndRepeatsNoCall() throws Exception {
    Sums.write(evalpipe, 600);
    // Short replies fill the broker's logs and long ones the blob store, each several times over.
    try (SmallDisk disk = new SmallDisk(directory.resolve("state"), 12);
        ScriptedModel model =
            ScriptedModel.start(
                request -> padded(request, request.number() % 4 == 0 ? 140_000 : 30_000))) {
      Evalpipe.Running run = start(disk.wrapper(), model, 64);
      Cluster.patiently().until(() -> model.requests() == 64);
      disk.fillLeaving(1 << 20);
      release.complete(null);
      run.awaitErr(directory.resolve("state") + " is full");
      disk.free();

      run.finish().expect(0);
      assertThat(model.requests()).isEqualTo(600);
      Sums.assertEachScoredOnce(evalpipe, "r", 600);
    }
  }

  @Test
  void aLowLimitOfOpenFilesLowersTheConcurrencyOrIsRefusedByName() throws Exception {
    Sums.write(evalpipe, 1000);
    try (ScriptedModel model = longReplies(0)) {
      Evalpipe.Running run = start(withOpenFiles(1024), model, 1000).awaitErr("Run r:");
      assertThat(run.err()).contains("the limit of 1024 open files", "ulimit -n");
      int concurrency =
          Integer.parseInt(run.err().replaceFirst("(?s).*items, concurrency (\\d+).*", "$1"));
      Cluster.patiently().until(() -> model.requests() == concurrency);
      release.complete(null);
      run.finish().expect(0);
      Sums.assertEachScoredOnce(evalpipe, "r", 1000);

      assertThat(
              start(withOpenFiles(1024 - concurrency - 100), model, 1000).finish().expect(2).err())
          .contains("open files is too low", "ulimit -n");
    }
  }

  @Test
  void aBrokerThatHaltsGivesItsCauseAndTheWayToResume() throws Exception {
    Sums.write(evalpipe, 2);
    try (ScriptedModel model = longReplies(0)) {
      Evalpipe.Running run = start(List.of(), model, 2);
      Cluster.patiently().until(() -> model.requests() == 2);
      Files.move(directory.resolve("state"), directory.resolve("gone"));
      assertThat(run.finish().expect(1).err())
          .contains("broker in this process failed", "/state/brokers/", "--run-id r");

      release.complete(null);
      start(List.of(), model, 2).finish().expect(0);
    }
  }

  @Test
  void aServiceThreadThatDiesGivesItsCauseAndTheWayToResume() throws Exception {
    Sums.write(evalpipe, 2);
    evalpipe.mainClass(WithDyingThreads.class);
    try (ScriptedModel model = longReplies(0)) {
      Evalpipe.Running run = start(List.of(), model, 2);
      Cluster.patiently().until(() -> model.requests() == 2);
      evalpipe.write("die", "");
      assertThat(run.finish().expect(1).err())
          .containsSubsequence(
              "A background task failed",
              "the thread agent-loop failed: too many files are open",
              "ulimit -n",
              "--run-id r");
    }
  }

  @Test
  void runningOutOfMemoryGivesItsCauseAndTheWayToResume() throws Exception {
    Sums.write(evalpipe, 1);
    Answer huge = Answer.text("x".repeat(60 << 20)).delivered(Answer.Delivery.WHOLE);
    try (ScriptedModel model = ScriptedModel.start(_ -> huge)) {
      model.environment().forEach(evalpipe::env);
      evalpipe.javaOption("-Xmx96m").env("JAVA_HOME", System.getProperty("java.home"));
      Evalpipe.Exited exited = evalpipe.launcherScript().run("run", "sums", "--model", "openai/m");
      assertThat(exited.expect(3).err())
          .containsSubsequence("error: out of memory", "-Xmx", "To go on", "--run-id sums-");
      assertThat(exited.out()).isEmpty();
    }
  }

  /** Once the file {@code die} exists, one request's thread fails, and then a service's. */
  public static final class WithDyingThreads {
    private WithDyingThreads() {}

    public static void main(String[] args) {
      Runnable fail =
          () -> {
            throw new UncheckedIOException(new IOException("Too many open files"));
          };
      Thread.ofPlatform()
          .daemon()
          .name("agent-loop")
          .start(
              () -> {
                while (!Files.exists(Path.of("die"))) {
                  LockSupport.parkNanos(Duration.ofMillis(50).toNanos());
                }
                Threads.join(Thread.startVirtualThread(fail));
                fail.run();
              });
      Main.main(args);
    }
  }

  private ScriptedModel longReplies(int characters) {
    return ScriptedModel.start(request -> padded(request, characters));
  }

  private Answer padded(ModelRequest request, int characters) {
    String thought = "Let me think about it some more.\n".repeat(characters / 33);
    return Answer.text(thought + Sums.answer(request).text())
        .delivered(Answer.Delivery.WHOLE)
        .once(release);
  }

  private static List<String> withOpenFiles(int limit) {
    return List.of("sh", "-c", "ulimit -n " + limit + " && exec \"$@\"", "sh");
  }

  private Evalpipe.Running start(
      List<String> wrapper, ScriptedModel model, int concurrency, String... more)
      throws IOException {
    model.environment().forEach(evalpipe::env);
    Stream<Object> usual =
        Stream.of(
            "run", "sums", "--model", "openai/m", "--run-id", "r", "--concurrency", concurrency);
    return evalpipe.startUnder(wrapper, Stream.concat(usual, Stream.of(more)).toArray());
  }
}
