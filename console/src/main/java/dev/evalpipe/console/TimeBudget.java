package dev.evalpipe.console;

import java.time.Duration;

/** Keeps a repeated piece of work to a fiftieth of the time, after an allowance for warming up. */
final class TimeBudget {
  private static final int SHARE = 50;
  private static final long ALLOWANCE_NANOS = Duration.ofSeconds(1).toNanos() * SHARE;

  private long nextNanos = System.nanoTime() - ALLOWANCE_NANOS;

  boolean allows() {
    return System.nanoTime() - nextNanos >= 0;
  }

  /** Counts the time since {@code beganNanos} as spent on the work. */
  void charge(long beganNanos) {
    long now = System.nanoTime();
    nextNanos = Math.max(nextNanos, now - ALLOWANCE_NANOS) + (now - beganNanos) * SHARE;
  }
}
