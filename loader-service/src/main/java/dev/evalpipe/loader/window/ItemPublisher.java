package dev.evalpipe.loader.window;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.ItemBlobs;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.StoredAttempt;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.avro.RunOpened;
import dev.evalpipe.schemas.avro.WorkItem;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.schemas.plan.SandboxSpec;
import dev.evalpipe.schemas.plan.Task;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Publishes a launch's items, in order, as its window has room. */
public final class ItemPublisher {
  /** Bounds the tasks that are read ahead, on the assumption that they are of similar size. */
  private static final int READ_AHEAD_BYTES = 1 << 20;

  private final BlobStore blobs;
  private final Payloads payloads;
  private final Publisher publisher;
  private final Events events;
  private final WorkerSettings workers;
  private final Deployment deployment;

  public ItemPublisher(
      BlobStore blobs,
      Payloads payloads,
      Publisher publisher,
      Events events,
      WorkerSettings workers,
      Deployment deployment) {
    this.blobs = blobs;
    this.payloads = payloads;
    this.publisher = publisher;
    this.events = events;
    this.workers = workers;
    this.deployment = deployment;
  }

  public WindowGroup newWindowGroup(Launch launch) {
    return new WindowGroup(launch.requested().getConcurrency(), workers.unscoredBacklog());
  }

  /**
   * Publishes the items of an opened launch that are neither finished nor in the window yet.
   *
   * @param isLeader publishing pauses while it is false
   * @param onRejected is told, on the producer's thread, of a record that the broker did not take
   */
  public void publishAll(
      Launch launch, Window window, BooleanSupplier isLeader, Consumer<Throwable> onRejected)
      throws IOException, InterruptedException {
    LaunchItems items = LaunchItems.of(launch, payloads);
    List<SandboxSpec> sandboxes =
        items.plan().cells().stream()
            .flatMap(cell -> cell.scenario().sandboxes().stream())
            .toList();
    boolean sandboxed = !sandboxes.isEmpty();
    int ahead = readAheadItems(launch.requested().getConcurrency(), sandboxes);
    RunOpened opened = requireNonNull(launch.opened());
    BitSet finished =
        opened.getFinished() == null
            ? new BitSet()
            : BitSet.valueOf(blobs.read(opened.getFinished()));
    // A rescore brings an attempt for every item, so that no agent runs, on a resume either.
    String rescored = launch.requested().getStoredAttempts();
    String storedBlob = rescored == null ? opened.getStoredAttempts() : rescored;
    try (BufferedReader tasks = items.openTasks(blobs);
        BufferedReader stored =
            LaunchItems.undecodedLines(
                storedBlob == null ? InputStream.nullInputStream() : blobs.open(storedBlob))) {
      StoredAttempt nextStored = next(stored);
      int index = 0;
      for (String line = tasks.readLine();
          line != null && window.admits();
          line = tasks.readLine()) {
        int end = index + items.plan().itemsPerTask();
        index = Math.min(finished.nextClearBit(index), end);
        if (index == end) {
          continue;
        }
        byte[] json = LaunchItems.bytesOf(line);
        boolean bringsSandbox =
            sandboxed && ahead > 0 && Json.read(json, Task.class).setup() != null;
        window.readAhead(bringsSandbox ? 0 : Math.min(ahead, READ_AHEAD_BYTES / json.length));
        String taskId = LaunchItems.taskId(json);
        Payload task = store(launch, json, index, end, finished);
        for (; index < end; index++) {
          while (nextStored != null && nextStored.index() < index) {
            nextStored = next(stored);
          }
          StoredAttempt attempt =
              nextStored != null && nextStored.index() == index ? nextStored : null;
          Window.Point start = attempt == null ? Window.Point.PUBLISHED : Window.Point.ATTEMPTED;
          if (!finished.get(index)
              && window.enter(index, start)
              && awaitLeadership(window, isLeader)) {
            publish(
                items.item(index, taskId, attempt == null ? 1 : attempt.number()),
                task,
                attempt,
                onRejected);
          }
        }
      }
    }
  }

  /** Stores a task for its items from {@code from} and below {@code to} that are not finished. */
  private Payload store(Launch launch, byte[] task, int from, int to, BitSet finished) {
    ItemBlobs itemBlobs = ItemBlobs.of(blobs);
    for (int index = finished.nextClearBit(from);
        index < to;
        index = finished.nextClearBit(index + 1)) {
      itemBlobs.begin(launch.id(), index);
    }
    return itemBlobs.storingFor(launch.id(), from, to, () -> payloads.wrap(task));
  }

  private static @Nullable StoredAttempt next(BufferedReader stored) throws IOException {
    String line = stored.readLine();
    return line == null ? null : StoredAttempt.read(LaunchItems.bytesOf(line));
  }

  /**
   * An item holds its sandboxes while it waits. That is worth it only for one item, where those are
   * local and so cost nothing while idle, and no other item would run while they start.
   */
  private int readAheadItems(int concurrency, List<SandboxSpec> sandboxes) {
    int most = deployment.readAheadItems(workers, concurrency);
    if (sandboxes.isEmpty()) {
      return most;
    }
    boolean local =
        sandboxes.stream()
            .allMatch(spec -> spec.profile().backend().equals(SandboxProfile.DEFAULT_BACKEND));
    return local && concurrency == 1 ? Math.min(1, most) : 0;
  }

  /** Returns false if the window closes first. */
  private static boolean awaitLeadership(Window window, BooleanSupplier isLeader)
      throws InterruptedException {
    while (!isLeader.getAsBoolean()) {
      if (window.closed()) {
        return false;
      }
      Thread.sleep(Duration.ofMillis(50));
    }
    return true;
  }

  /** An item with a stored attempt goes straight to the scorers. */
  private void publish(
      Item item, Payload task, @Nullable StoredAttempt stored, Consumer<Throwable> onRejected) {
    events.about(item).emit(EventType.ITEM_QUEUED);
    Outgoing record =
        stored == null
            ? Outgoing.of(new WorkItem(item, task))
            : Outgoing.of(
                new Attempted(item, task, stored.id(), payloads.wrapAttempt(stored.json()), null));
    CompletableFuture<Void> _ =
        publisher
            .send(record)
            .exceptionally(
                failure -> {
                  onRejected.accept(failure);
                  return null;
                });
  }
}
