package dev.evalpipe.schemas.run;

import com.fasterxml.jackson.annotation.JsonProperty;
import org.jspecify.annotations.Nullable;

/**
 * One scorer's values in {@code first} minus those in {@code second}, paired by task, or by epoch
 * where there is only one task. A figure that the pairs cannot support is null.
 *
 * @param firstMean over the pairs, as is {@code secondMean}
 * @param test how the p-value was found
 * @param gained the pairs where the first scored higher
 * @param leftOut the tasks that one side has no score for, through errors or an early stop
 * @param missing the items of both sides that have no score
 * @param bounds the least and the most that the difference over all the expected items can be. See
 *     {@link Estimate#bounds}
 * @param undecided whether the missing items could erase or reverse the difference
 */
public record Difference(
    String first,
    String second,
    String scorer,
    int pairs,
    @Nullable Double firstMean,
    @Nullable Double secondMean,
    @Nullable Double difference,
    @Nullable Double standardError,
    @Nullable Interval interval,
    @JsonProperty("p_value") @Nullable Double pValue,
    @Nullable Method test,
    int gained,
    int lost,
    int tied,
    int leftOut,
    int missing,
    @Nullable Interval bounds,
    boolean undecided,
    Direction direction) {

  /** A two-sided test. On pass/fail pairs the sign test is McNemar's exact test. */
  public enum Method {
    EXACT_SIGN,
    PAIRED_T
  }
}
