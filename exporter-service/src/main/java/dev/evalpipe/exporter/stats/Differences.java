package dev.evalpipe.exporter.stats;

import dev.evalpipe.schemas.run.Difference;
import dev.evalpipe.schemas.run.Direction;
import dev.evalpipe.schemas.run.Interval;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.apache.commons.math3.special.Beta;
import org.apache.commons.math3.special.Erf;
import org.jspecify.annotations.Nullable;

/** Compares two sets of scores on the same tasks. Pairing cancels out how hard each task is. */
final class Differences {
  /** Means that were summed in another order can differ by this much, relatively, and be equal. */
  private static final double ROUNDING = 1e-12;

  private Differences() {}

  /** The clusters at one position must be the same task. */
  static Difference of(
      String firstName,
      String secondName,
      String scorer,
      ClusteredScores first,
      ClusteredScores second) {
    return of(firstName, secondName, scorer, first, second, Estimates.CONFIDENCE);
  }

  /** The same with an interval of another confidence than 0.95. */
  static Difference of(
      String firstName,
      String secondName,
      String scorer,
      ClusteredScores first,
      ClusteredScores second,
      double confidence) {
    int[] paired = first.scored().filter(i -> second.count(i) > 0).toArray();
    int pairs = paired.length;
    int leftOut =
        (int)
                IntStream.range(0, first.size())
                    .filter(i -> first.expected(i) > 0 || second.expected(i) > 0)
                    .count()
            - pairs;
    int missing = first.missing() + second.missing();
    Interval bounds = bounds(first, second, missing);
    boolean undecided =
        missing > 0 && (bounds == null || (bounds.low() <= ROUNDING && bounds.high() >= -ROUNDING));
    double[] gaps = Arrays.stream(paired).mapToDouble(i -> gap(first, second, i)).toArray();
    int gained = (int) Arrays.stream(gaps).filter(gap -> gap > 0).count();
    int lost = (int) Arrays.stream(gaps).filter(gap -> gap < 0).count();
    double[] terms = terms(first, second, paired);
    double mean = Arrays.stream(terms).sum() / pairs;
    double[] ourWeights = relativeWeights(first, paired);
    double squares =
        IntStream.range(0, pairs)
            .mapToDouble(i -> Estimates.square(terms[i] - ourWeights[i] * mean))
            .sum();
    Double error = pairs < 2 ? null : Math.sqrt(squares / (pairs - 1) / pairs);
    boolean passFail = first.passFail() && second.passFail();
    boolean rates = first.isRate() && second.isRate();
    Interval interval = null;
    double pValue = signTest(gained, lost);
    Difference.Method test = Difference.Method.EXACT_SIGN;
    if (pairs > 0
        && (passFail || (rates && gained + lost == 0))
        && Arrays.stream(gaps).allMatch(gap -> gap == 0 || Math.abs(gap) == 1)) {
      interval = bonettPrice(gained, lost, pairs, confidence);
    } else if (error != null && error > ROUNDING * Math.abs(mean)) {
      interval = Estimates.studentInterval(mean, error, pairs, confidence);
      pValue = 2 * Estimates.student(pairs - 1).cumulativeProbability(-Math.abs(mean) / error);
      test = Difference.Method.PAIRED_T;
    }
    if (rates && interval != null) {
      interval =
          new Interval(Math.clamp(interval.low(), -1, mean), Math.clamp(interval.high(), mean, 1));
    }
    return new Difference(
        firstName,
        secondName,
        scorer,
        pairs,
        mean(first, paired),
        mean(second, paired),
        pairs == 0 ? null : mean,
        error,
        interval,
        pairs == 0 ? null : pValue,
        pairs == 0 ? null : test,
        gained,
        lost,
        pairs - gained - lost,
        leftOut,
        missing,
        bounds,
        undecided,
        undecided
            ? Direction.UNDECIDED
            : Direction.of(pairs == 0 ? null : mean, interval, pValue, confidence));
  }

  private static @Nullable Double mean(ClusteredScores scores, int[] clusters) {
    return clusters.length == 0 ? null : Estimates.meanOfTasks(scores, clusters);
  }

  /**
   * Each pair's part in the difference of two weighted means, whose mean is that difference. With
   * equal weights it is the pair's gap.
   */
  private static double[] terms(ClusteredScores first, ClusteredScores second, int[] paired) {
    double[] ours = relativeWeights(first, paired);
    double[] theirs = relativeWeights(second, paired);
    double theirMean = Estimates.meanOfTasks(second, paired);
    return IntStream.range(0, paired.length)
        .mapToDouble(
            i ->
                ours[i] * gap(first, second, paired[i])
                    + (ours[i] - theirs[i]) * (second.mean(paired[i]) - theirMean))
        .toArray();
  }

  /** The clusters' weights, scaled to a mean of 1. */
  private static double[] relativeWeights(ClusteredScores scores, int[] clusters) {
    double mean = Arrays.stream(clusters).mapToDouble(scores::itemWeight).sum() / clusters.length;
    return Arrays.stream(clusters).mapToDouble(i -> scores.itemWeight(i) / mean).toArray();
  }

  /** The difference if every missing item went against the first, and if every one favoured it. */
  private static @Nullable Interval bounds(
      ClusteredScores first, ClusteredScores second, int missing) {
    boolean unlimited =
        missing > 0 && (first.limits().range() == null || second.limits().range() == null);
    return unlimited ? null : Interval.difference(first.bounds(), second.bounds());
  }

  /** The first's mean minus the second's, in a cluster where both have a value. */
  static double gap(ClusteredScores first, ClusteredScores second, int cluster) {
    double gap = first.mean(cluster) - second.mean(cluster);
    return Math.abs(gap) <= ROUNDING * Math.abs(first.mean(cluster)) ? 0 : gap;
  }

  private static double signTest(int gained, int lost) {
    if (gained == lost) {
      return 1;
    }
    // The binomial tail as an incomplete beta function keeps its digits when it is tiny.
    return Math.min(
        1, 2 * Beta.regularizedBeta(0.5, Math.max(gained, lost), Math.min(gained, lost) + 1.0));
  }

  /** Adds one gained and one lost pair, so that few or no flips do not look like certainty. */
  private static Interval bonettPrice(int gained, int lost, int pairs, double confidence) {
    double z = Math.sqrt(2) * Erf.erfInv(confidence);
    double up = (gained + 1.0) / (pairs + 2);
    double down = (lost + 1.0) / (pairs + 2);
    double half = z * Math.sqrt((up + down - Estimates.square(up - down)) / (pairs + 2));
    return new Interval(up - down - half, up - down + half);
  }
}
