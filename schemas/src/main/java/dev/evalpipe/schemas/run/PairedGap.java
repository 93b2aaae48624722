package dev.evalpipe.schemas.run;

import org.jspecify.annotations.Nullable;

/**
 * One model's figure minus another's, paired by task.
 *
 * @param gained the tasks on which the first scored higher
 */
public record PairedGap(
    String first,
    String second,
    BoundedFigure difference,
    int gained,
    int lost,
    Direction direction) {
  /** For two that cannot be paired. Only their own bounds limit the difference. */
  public static PairedGap unpaired(String first, String second, @Nullable Interval bounds) {
    return new PairedGap(first, second, BoundedFigure.absent(bounds), 0, 0, Direction.UNDECIDED);
  }
}
