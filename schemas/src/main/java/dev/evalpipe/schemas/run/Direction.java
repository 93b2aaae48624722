package dev.evalpipe.schemas.run;

import org.jspecify.annotations.Nullable;

/** What a paired difference shows of its first side. */
public enum Direction {
  HIGHER,
  LOWER,
  /** Chance could explain the difference. */
  UNCLEAR,
  /** The items with no score could erase or reverse it. */
  UNDECIDED;

  /**
   * An interval and an exact test can disagree on few pairs, so a direction needs both, where both
   * exist. Five gains and no loss have an interval above zero and p = 0.06.
   */
  public static Direction of(
      @Nullable Double difference,
      @Nullable Interval interval,
      @Nullable Double pValue,
      double confidence) {
    if (difference == null
        || (interval == null && pValue == null)
        || (interval != null && interval.includesZero())
        || (pValue != null && pValue >= 1 - confidence)) {
      return UNCLEAR;
    }
    return difference > 0 ? HIGHER : LOWER;
  }
}
