package dev.evalpipe.schemas.run;

import org.jspecify.annotations.Nullable;

/** A range of values, with both ends included. */
public record Interval(double low, double high) {
  public boolean includesZero() {
    return low <= 0 && high >= 0;
  }

  /** What a value of the first minus one of the second can be. Null if either is. */
  public static @Nullable Interval difference(@Nullable Interval first, @Nullable Interval second) {
    return first == null || second == null
        ? null
        : new Interval(first.low - second.high, first.high - second.low);
  }
}
