package dev.evalpipe.schemas.run;

import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * How fast a run finishes items. It leaves out the first quarter of what it has seen, which holds
 * the start-up, and averages over the rest, so items that finish in waves give a steady figure.
 */
public final class Pace {
  /** Samples closer together than this are merged. */
  private static final long RESOLUTION_MILLIS = 1000;

  private record DoneAt(long millis, int done) {}

  private final Deque<DoneAt> later = new ArrayDeque<>();
  private final DoneAt origin;
  private DoneAt first;
  private DoneAt last;
  private long longestGap;

  /** The items that are {@code done} at that time, such as those before a resume, set no pace. */
  public Pace(long millis, int done) {
    origin = new DoneAt(millis, done);
    first = origin;
    last = origin;
  }

  public void update(long millis, int done) {
    if (done <= last.done()) {
      return;
    }
    longestGap = Math.max(longestGap, millis - last.millis());
    last = new DoneAt(millis, done);
    if (later.isEmpty() || millis - later.getLast().millis() >= RESOLUTION_MILLIS) {
      later.add(last);
    }
    while (inFirstQuarter(later.getFirst())) {
      first = later.removeFirst();
      if (later.isEmpty()) {
        later.add(last);
      }
    }
  }

  /** Items a second, or 0 until one finishes. Only a wait longer than any before lowers it. */
  public double rate(long nowMillis) {
    long end = Math.max(last.millis(), nowMillis - longestGap);
    return (last.done() - first.done()) * 1000.0 / Math.max(1, end - first.millis());
  }

  /** Null until an item finishes. */
  public @Nullable Long secondsLeft(int itemsLeft, long nowMillis) {
    double rate = rate(nowMillis);
    return rate == 0 ? null : Math.round(itemsLeft / rate);
  }

  /** When an item last finished, or else when the count began. */
  public long lastChangeMillis() {
    return last.millis();
  }

  private boolean inFirstQuarter(DoneAt sample) {
    return 4 * (sample.millis() - origin.millis()) <= last.millis() - origin.millis()
        && 4L * (sample.done() - origin.done()) <= last.done() - origin.done();
  }
}
