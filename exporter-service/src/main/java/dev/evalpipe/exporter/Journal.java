package dev.evalpipe.exporter;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.runtime.rundir.RunDirectory;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.channels.Channels;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Appends to a run's three line files. All the lines that are waiting go in one write and one sync
 * for each file, in this order: a packed attempt on disk always has its trajectory, and a result
 * has both. Lines count as written once the run's backup has them too.
 */
final class Journal implements Closeable {
  /** Lets lines gather, which saves far more in syncs and wake-ups than it costs in delay. */
  private static final Duration BATCH_DELAY = Duration.ofMillis(25);

  /** With this much waiting, the exporter's slots would fill if lines gathered for the backup. */
  private static final int FULL_BATCH_ITEMS = 256;

  private static final int FULL_BATCH_BYTES = 2 << 20;

  /** The files in the order in which they are written. */
  enum LineFile {
    TRAJECTORIES,
    ATTEMPTS,
    RESULTS
  }

  private record PendingLines(
      Map<LineFile, byte[]> lines, Runnable afterWrite, CompletableFuture<Boolean> written) {}

  private final Map<LineFile, RandomAccessFile> files = new EnumMap<>(LineFile.class);
  private final DurableFiles disk;
  private final RunBackup backup;
  private final Thread thread;
  private List<PendingLines> waiting = new ArrayList<>();
  private long waitingBytes;
  private volatile boolean closed;
  private volatile @Nullable IOException failure;

  /** After any failure but a full disk the journal closes, and {@link #close} throws it. */
  Journal(RunDirectory run, DurableFiles disk, RunBackup backup) throws IOException {
    this.disk = disk;
    this.backup = backup;

    files.put(LineFile.ATTEMPTS, open(run.attempts()));
    files.put(LineFile.TRAJECTORIES, open(run.trajectories()));
    files.put(LineFile.RESULTS, open(run.results()));
    DurableFiles.sync(run.path());
    this.thread = Thread.ofPlatform().daemon().name("journal").start(this::writeAll);
  }

  /**
   * Queues lines, which reach their files in the order of the calls.
   *
   * @param afterWrite runs on the journal's thread once they are on disk
   * @return whether they were written, which is false only once the journal is closed
   */
  synchronized CompletableFuture<Boolean> append(Map<LineFile, byte[]> lines, Runnable afterWrite) {
    if (closed) {
      return CompletableFuture.completedFuture(false);
    }
    PendingLines pending = new PendingLines(lines, afterWrite, new CompletableFuture<>());
    waiting.add(pending);
    for (byte[] line : lines.values()) {
      waitingBytes += line.length;
    }
    notifyAll();
    return pending.written();
  }

  boolean closed() {
    return closed;
  }

  /** Writes what is waiting, unless the disk is full. */
  @Override
  public void close() throws IOException {
    synchronized (this) {
      closed = true;
      notifyAll();
    }
    Threads.join(thread);
    for (Closeable file : files.values()) {
      file.close();
    }
    IOException failed = failure;
    if (failed != null) {
      throw failed;
    }
  }

  private static RandomAccessFile open(JsonLines lines) throws IOException {
    return new RandomAccessFile(lines.file().toFile(), "rw");
  }

  private void writeAll() {
    List<PendingLines> batch = List.of();
    try {
      while (awaitLines()) {
        do {
          Thread.sleep(closed ? Duration.ZERO : BATCH_DELAY);
        } while (!closed && backup.untilNextCommit().isPositive() && !hasFullBatch());
        batch = take();
        for (LineFile lineFile : LineFile.values()) {
          write(lineFile, batch);
        }
        backup.commitLines();
        for (PendingLines pending : batch) {
          pending.afterWrite().run();
          pending.written().complete(true);
        }
        batch = List.of();
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      // Closing on a full disk is no failure: the unwritten records stay on their topics.
      failure = closed ? null : new IOException(e.getMessage(), e);
      closed = true;
      batch.forEach(pending -> pending.written().complete(false));
      take().forEach(pending -> pending.written().complete(false));
    }
  }

  private synchronized boolean awaitLines() throws InterruptedException {
    while (waiting.isEmpty() && !closed) {
      wait();
    }
    return !waiting.isEmpty();
  }

  private synchronized boolean hasFullBatch() {
    return waiting.size() >= FULL_BATCH_ITEMS || waitingBytes >= FULL_BATCH_BYTES;
  }

  private synchronized List<PendingLines> take() {
    waitingBytes = 0;
    List<PendingLines> batch = waiting;
    waiting = new ArrayList<>();
    return batch;
  }

  private void write(LineFile lineFile, List<PendingLines> batch) throws IOException {
    List<byte[]> lines =
        batch.stream()
            .map(pending -> pending.lines().get(lineFile))
            .filter(Objects::nonNull)
            .toList();
    if (lines.isEmpty()) {
      return;
    }
    RandomAccessFile file = requireNonNull(files.get(lineFile));
    long end = file.length();
    disk.retryWhileFull(
        () -> {
          try {
            file.seek(end);
            OutputStream out =
                new BufferedOutputStream(Channels.newOutputStream(file.getChannel()), 1 << 16);
            for (byte[] line : lines) {
              out.write(line);
              out.write('\n');
            }
            out.flush();
            file.getChannel().force(false);
          } catch (IOException e) {
            file.setLength(end);
            throw e;
          }
        },
        this::closed);
  }
}
