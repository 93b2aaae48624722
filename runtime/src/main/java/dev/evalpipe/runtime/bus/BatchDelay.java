package dev.evalpipe.runtime.bus;

import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;

/**
 * Slows one thread's send or poll loop while records come fast, so that they form larger batches: a
 * request to the broker costs as much as dozens of records in it. A slow stream is never delayed.
 */
public final class BatchDelay {
  private static final Duration WINDOW = Duration.ofMillis(200);
  private static final Duration STANDSTILL = Duration.ofMillis(8);

  private final long busyCount;
  private final long periodNanos;
  private long windowBegan = System.nanoTime();
  private long batchBegan = windowBegan;
  private long count;
  private boolean busy;

  /** Above {@code busyPerSecond} records, the loop goes round at most once a {@code period}. */
  public BatchDelay(int busyPerSecond, Duration period) {
    this.busyCount = busyPerSecond * WINDOW.toMillis() / 1000;
    this.periodNanos = period.toNanos();
  }

  /** Call after each batch. While the rate is high, sleeps for the rest of the period. */
  public void afterBatch(int records) {
    LockSupport.parkNanos(delayEnd(records) - System.nanoTime());
    batchBegan = System.nanoTime();
  }

  /**
   * The same for a loop that drains a queue. The sleep also ends once the queue is {@code full}, or
   * has stopped growing, since its writers may then be waiting for this loop.
   */
  void afterBatch(int records, IntSupplier queued, int full) {
    long end = delayEnd(records);
    for (int before = -1; end - System.nanoTime() > 0; ) {
      int size = queued.getAsInt();
      if (size == before || size >= full) {
        break;
      }
      before = size;
      LockSupport.parkNanos(Math.min(STANDSTILL.toNanos(), end - System.nanoTime()));
    }
    batchBegan = System.nanoTime();
  }

  private long delayEnd(int records) {
    long now = System.nanoTime();
    if (now - windowBegan >= WINDOW.toNanos()) {
      busy = count >= busyCount && now - windowBegan < 2 * WINDOW.toNanos();
      windowBegan = now;
      count = 0;
    }
    count += records;
    return busy && records > 0 ? batchBegan + periodNanos : now;
  }
}
