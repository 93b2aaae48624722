package dev.evalpipe.schemas.run;

import org.jspecify.annotations.Nullable;

/**
 * A mean or a paired difference, with what chance and what missing items could do to it.
 *
 * @param value over what was scored; null where nothing was
 * @param bounds the least and the most that it can be once nothing is missing; null if unlimited
 * @param scored items for a mean, and pairs of tasks for a difference. So is {@code expected}
 * @param complete whether it has a value, and no item behind it is missing
 */
public record BoundedFigure(
    @Nullable Double value,
    @Nullable Interval interval,
    @Nullable Interval bounds,
    int scored,
    int expected,
    boolean complete) {
  /** The figure of something that was not run, and so could lie anywhere within the bounds. */
  public static BoundedFigure absent(@Nullable Interval bounds) {
    return new BoundedFigure(null, null, bounds, 0, 0, false);
  }

  /** For a difference, with the p-value of its test if it has one. */
  public Direction direction(@Nullable Double pValue, double confidence) {
    return !complete && (value == null || bounds == null || bounds.includesZero())
        ? Direction.UNDECIDED
        : Direction.of(value, interval, pValue, confidence);
  }
}
