package dev.evalpipe.sandbox.rock;

import java.time.Duration;

/** Pauses between tries, each twice as long as the last up to a second, until a time is used up. */
final class Backoff {
  private final long end;
  private long pauseMillis = 50;

  Backoff(Duration allowed) {
    end = System.nanoTime() + allowed.toNanos();
  }

  /** False, at once, if the time is used up. */
  boolean pause() throws InterruptedException {
    if (System.nanoTime() - end > 0) {
      return false;
    }
    Thread.sleep(pauseMillis);
    pauseMillis = Math.min(2 * pauseMillis, 1000);
    return true;
  }
}
