package dev.evalpipe.sandbox.rock;

import java.time.Duration;

/**
 * Pauses between tries until a time is used up. Each is twice the last, up to a second or a tenth
 * of the time so far, since a status call is costly for ROCK and an image may take minutes to pull.
 */
final class Backoff {
  private final long start = System.nanoTime();
  private final Duration allowed;
  private long pauseMillis = 50;

  Backoff(Duration allowed) {
    this.allowed = allowed;
  }

  /** False, at once, if the time is used up. */
  boolean pause() throws InterruptedException {
    long elapsedMillis = Duration.ofNanos(System.nanoTime() - start).toMillis();
    if (elapsedMillis >= allowed.toMillis()) {
      return false;
    }
    Thread.sleep(pauseMillis);
    pauseMillis = Math.min(2 * pauseMillis, Math.max(1000, elapsedMillis / 10));
    return true;
  }
}
