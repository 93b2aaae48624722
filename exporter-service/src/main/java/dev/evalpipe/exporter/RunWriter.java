package dev.evalpipe.exporter;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.exporter.Journal.LineFile;
import dev.evalpipe.exporter.RedactingStore.RedactedItem;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.rundir.AtifTrajectory;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Verdict;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.avro.Scored;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;

/** Turns an open run's records into lines. Every method returns once they are on disk. */
final class RunWriter implements Closeable {
  /**
   * How long attempts wait for a result that should come at once, before they are stored ahead. A
   * crash may lose the last second's attempts, and this is a part of that second.
   */
  private static final Duration RESULT_WAIT = Duration.ofMillis(350);

  private static final Duration SHARED_WAIT = Duration.ofMillis(50);

  private final Payloads payloads;

  private final RunManifest manifest;
  private final RedactingStore store;
  private final DurableFiles disk;
  private final Summarizer summarizer;
  private final Journal journal;
  private final BiConsumer<Item, Result> onWritten;

  /** The items whose result is on disk or on its way there. They take no more attempts. */
  private final BitSet claimed;

  /** The items whose attempt an earlier launch stored, and which this one only scores. */
  private final BitSet storedBefore;

  private long bytesAhead;

  /**
   * Attempts that come within {@link #SHARED_WAIT} share one, since a timer each costs much CPU.
   */
  private final List<CompletableFuture<Boolean>> timers = new ArrayList<>();

  private long timerNanos = System.nanoTime() - RESULT_WAIT.toNanos();

  private volatile long lastActiveNanos = System.nanoTime();

  /**
   * Opens the run's files.
   *
   * @param onWritten gets each result once it is on disk and in the summarizer. It runs on the
   *     thread that writes the files, so it must not wait for the disk
   */
  RunWriter(
      OpenRun openRun,
      Payloads payloads,
      RedactingStore store,
      DurableFiles disk,
      BiConsumer<Item, Result> onWritten)
      throws IOException {
    this.payloads = payloads;
    this.manifest = openRun.manifest();
    this.store = store;
    this.disk = disk;
    this.summarizer = openRun.summarizer();
    this.onWritten = onWritten;
    this.claimed = (BitSet) openRun.finished().clone();
    this.storedBefore = openRun.toScore();
    this.journal = new Journal(openRun.run(), disk, store.backup());
  }

  /** Whether a crash now would lose the item's attempt. */
  boolean lacksAttempt(Item item) {
    return !isClaimed(item) && !storedBefore.get(item.getIndex());
  }

  /**
   * Gives the result of an attempt that has just come the time to arrive and be written with it.
   */
  void awaitResultsDue() {
    CompletableFuture<Boolean> due;
    synchronized (this) {
      if (System.nanoTime() - timerNanos > SHARED_WAIT.toNanos()) {
        timerNanos = System.nanoTime();
        timers.removeIf(CompletableFuture::isDone);
        timers.add(
            new CompletableFuture<Boolean>()
                .completeOnTimeout(true, RESULT_WAIT.toMillis(), TimeUnit.MILLISECONDS));
      }
      due = timers.getLast();
    }
    if (!journal.closed()) {
      due.join();
    }
  }

  /** The size of the lines of {@code attempts.jsonl} that results have since replaced, or will. */
  synchronized long bytesAhead() {
    return bytesAhead;
  }

  /** Stores an attempt ahead of its scores, so that a crash costs only the scoring. */
  void writeAttempt(Attempted attempted) throws IOException {
    lastActiveNanos = System.nanoTime();
    Item item = attempted.getItem();
    if (!lacksAttempt(item)) {
      return;
    }
    RedactedItem copy;
    try {
      copy = copy(item, attempted.getTask(), attempted.getAttempt());
    } catch (IOException | UncheckedIOException e) {
      if (isClaimed(item)) {
        return; // The result came meanwhile, after which the item's blobs may be removed.
      }
      throw e;
    }
    if (copy.attempt().error() != null) {
      return; // It has nothing to score, and must not replace a good attempt of the same item.
    }

    CompletableFuture<Boolean> written;
    synchronized (this) {
      if (claimed.get(item.getIndex())) {
        return;
      }
      bytesAhead += copy.line().length;
      written = journal.append(Map.of(LineFile.ATTEMPTS, copy.line()), () -> {});
    }
    awaitWritten(written);
  }

  /** Writes the item's result, trajectory and artifacts, unless it has a result already. */
  void writeResult(Scored scored) throws IOException {
    lastActiveNanos = System.nanoTime();
    Item item = scored.getItem();
    if (isClaimed(item)) {
      return;
    }
    RedactedItem copy = copy(item, scored.getTask(), scored.getAttempt());
    Verdict verdict = RedactingStore.redacted(payloads.bytes(scored.getVerdict()), copy.redactor());
    Result result =
        ResultLines.of(
            item, manifest.cells().get(item.getCell()), copy.task(), copy.attempt(), verdict);
    byte[] trajectory =
        AtifTrajectory.of(item.getRunId(), payloads.cell(item), result, copy.attempt());
    Map<LineFile, byte[]> lines = new EnumMap<>(LineFile.class);
    lines.put(LineFile.TRAJECTORIES, trajectory);
    lines.put(LineFile.ATTEMPTS, store.packed(item, copy, trajectory));
    lines.put(LineFile.RESULTS, Json.bytes(result));
    synchronized (this) {
      if (claimed.get(item.getIndex())) {
        return;
      }
      claimed.set(item.getIndex());
    }
    try {

      retryWhileFull(() -> store.writeArtifacts(item.getItemId(), copy.attempt().artifacts()));
      awaitWritten(journal.append(lines, () -> count(item, result)));
    } catch (IOException | RuntimeException e) {
      synchronized (this) {
        claimed.clear(item.getIndex());
      }
      throw e;
    }
  }

  /** When a record last came. */
  long lastActiveNanos() {
    return lastActiveNanos;
  }

  /** Whether no more lines can be written. Closing then throws the reason. */
  boolean failed() {
    return journal.closed();
  }

  @Override
  public void close() throws IOException {
    try {
      journal.close();
    } finally {
      synchronized (this) {
        timers.forEach(timer -> timer.complete(true));
      }
    }
  }

  private synchronized boolean isClaimed(Item item) {
    return claimed.get(Objects.checkIndex(item.getIndex(), manifest.itemCount()));
  }

  private RedactedItem copy(Item item, Payload task, Payload attempt) throws IOException {
    byte[] taskJson = payloads.bytes(task);
    byte[] attemptJson = payloads.bytes(attempt);
    AtomicReference<RedactedItem> copy = new AtomicReference<>();
    retryWhileFull(() -> copy.set(store.storeItem(item, taskJson, attemptJson)));
    return requireNonNull(copy.get());
  }

  private void retryWhileFull(DurableFiles.RepeatableWrite write) throws IOException {
    try {
      disk.retryWhileFull(write, journal::closed);
    } catch (IOException | UncheckedIOException e) {
      if (journal.closed()) {
        throw new RunClosedException();
      }
      throw e;
    }
  }

  private void count(Item item, Result result) {
    summarizer.add(result);
    onWritten.accept(item, result);
  }

  private static void awaitWritten(CompletableFuture<Boolean> written) throws RunClosedException {
    if (!written.join()) {
      throw new RunClosedException();
    }
  }
}
