package dev.evalpipe.exporter.suite;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.evalpipe.schemas.plan.ValueRange;
import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.Interval;
import dev.evalpipe.schemas.run.PairedGap;
import dev.evalpipe.schemas.run.SuiteSummary;
import dev.evalpipe.schemas.run.SuiteSummary.SuiteRow;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * The weighted mean of the cases' figures, each scaled from its range to 0 to 1. So 7 on a scale of
 * 1 to 10 counts as 0.667.
 *
 * <p>The cases are fixed, and their tasks are independent samples. The interval therefore adds the
 * distances to the ends of the cases' own intervals in quadrature (Zou and Donner's MOVER), which
 * keeps the width that a case at 0% or 100% has.
 */
final class OverallFigure {
  private OverallFigure() {}

  /** The row that combines these. One with no range or no weight is left out. */
  static SuiteRow of(List<SuiteRow> all, List<String> columns, List<ColumnPair> pairs) {
    List<SuiteRow> rows =
        all.stream().filter(row -> row.range() != null && row.weight() > 0).toList();
    Map<String, BoundedFigure> scores = new LinkedHashMap<>();
    for (String column : columns) {
      scores.put(
          column, combine(rows, row -> requireNonNull(row.scores().get(column)), ValueRange::low));
    }
    List<PairedGap> gaps = new ArrayList<>();
    for (ColumnPair pair : pairs) {
      int position = gaps.size();
      Function<SuiteRow, PairedGap> gap = row -> row.differences().get(position);
      BoundedFigure difference = combine(rows, gap.andThen(PairedGap::difference), _ -> 0);
      gaps.add(
          new PairedGap(
              pair.first(),
              pair.second(),
              difference,
              rows.stream().map(gap).mapToInt(PairedGap::gained).sum(),
              rows.stream().map(gap).mapToInt(PairedGap::lost).sum(),
              difference.direction(null, SuiteTable.CONFIDENCE)));
    }
    return new SuiteRow(
        SuiteSummary.OVERALL,
        "",
        "",
        rows.stream().mapToDouble(SuiteRow::weight).sum(),
        ValueRange.ZERO_TO_ONE,
        scores,
        gaps);
  }

  /** Has no value unless every row has one: a mean of other cases could not be compared. */
  private static BoundedFigure combine(
      List<SuiteRow> rows,
      Function<SuiteRow, BoundedFigure> figures,
      ToDoubleFunction<ValueRange> origin) {
    if (rows.isEmpty()) {
      return BoundedFigure.absent(null);
    }
    double weights = rows.stream().mapToDouble(SuiteRow::weight).sum();
    // A part that is unknown is NaN, and makes each sum that it enters unknown.
    double mean = 0;
    double below = 0;
    double above = 0;
    double least = 0;
    double most = 0;
    for (SuiteRow row : rows) {
      ValueRange range = requireNonNull(row.range());
      double share = row.weight() / weights / (range.high() - range.low());
      double zero = origin.applyAsDouble(range);
      BoundedFigure figure = figures.apply(row);
      double value = requireNonNullElse(figure.value(), Double.NaN);
      Interval unknown = new Interval(Double.NaN, Double.NaN);
      // Several differences that are all equal have no interval, and no spread.
      Interval interval =
          requireNonNullElse(
              figure.interval(), figure.scored() > 1 ? new Interval(value, value) : unknown);
      Interval bounds = requireNonNullElse(figure.bounds(), unknown);
      mean += share * (value - zero);
      below += Math.pow(share * (value - interval.low()), 2);
      above += Math.pow(share * (interval.high() - value), 2);
      least += share * (bounds.low() - zero);
      most += share * (bounds.high() - zero);
    }
    return new BoundedFigure(
        Double.isNaN(mean) ? null : mean,
        known(mean - Math.sqrt(below), mean + Math.sqrt(above)),
        known(least, most),
        rows.stream().map(figures).mapToInt(BoundedFigure::scored).sum(),
        rows.stream().map(figures).mapToInt(BoundedFigure::expected).sum(),
        rows.stream().map(figures).allMatch(BoundedFigure::complete));
  }

  private static @Nullable Interval known(double low, double high) {
    return Double.isNaN(low + high) ? null : new Interval(low, high);
  }
}
