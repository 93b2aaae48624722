package dev.evalpipe.exporter.report;

import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.Difference;
import dev.evalpipe.schemas.run.Interval;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Numbers as reports show them. A figure that does not exist is a dash. */
public final class Figures {
  private static final String NONE = "-";
  private static final int MOST_EXTRA_DIGITS = 4;

  private Figures() {}

  static String count(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  static String score(@Nullable Double value) {
    return score(value, List.of());
  }

  /** Three decimals, unless those would show it as 0 or 1. */
  public static String brief(double value) {
    String text = number("%.3f", value);
    boolean whole = value != Math.rint(value) && text.matches("-?[01]\\.000");
    return whole ? score(value) : text;
  }

  /** With as many more digits as tell it from those other figures. */
  static String score(@Nullable Double value, Collection<Double> others) {
    if (value == null) {
      return NONE;
    }
    int extra = 0;
    if (Math.abs(value) < 0.001 && !isExtreme(value) && !digits(value, 1).endsWith("0")) {
      extra = 1;
    }
    for (double other : others) {
      extra = extraApart(value, other, extra);
    }
    return digits(value, extraApart(value, 1, extra));
  }

  private static int extraApart(double value, double other, int least) {
    boolean near = value != other && Math.abs(value - other) <= 1e-4;
    for (int extra = least; near && extra <= MOST_EXTRA_DIGITS; extra++) {
      if (!digits(value, extra).equals(digits(other, extra))) {
        return extra;
      }
    }
    return least;
  }

  private static String digits(double value, int extra) {
    String format = isExtreme(value) ? "%." + (2 + extra) + "e" : "%." + (4 + extra) + "f";
    return String.format(Locale.ROOT, format, value);
  }

  private static boolean isExtreme(double value) {
    return value != 0 && (Math.abs(value) >= 1e9 || Math.abs(value) < 0.00005);
  }

  public static String signed(@Nullable Double value) {
    return (value != null && value >= 0 ? "+" : "") + score(value == null ? null : value + 0.0);
  }

  public static String interval(@Nullable Interval interval) {
    if (interval == null) {
      return NONE;
    }
    List<Double> ends = List.of(interval.low(), interval.high());
    return "[" + score(interval.low(), ends) + ", " + score(interval.high(), ends) + "]";
  }

  static String bounds(@Nullable Interval bounds) {
    return bounds == null ? "unbounded" : interval(bounds);
  }

  static String mean(BoundedFigure figure) {
    return mean(figure, 1);
  }

  /** A mean that is set against a minimum, and what is missing from it. */
  public static String mean(BoundedFigure figure, double minimum) {
    return (figure.value() == null ? "no figure" : score(figure.value(), List.of(minimum)))
        + missing(figure, "items");
  }

  /** Says what is missing from a figure that is not complete. {@code units} is what it counts. */
  public static String missing(BoundedFigure figure, String units) {
    if (figure.complete()) {
      return "";
    }
    String counts =
        figure.scored() == figure.expected()
            ? ""
            : share(figure.scored(), figure.expected()) + " " + units + " scored, ";
    return "; " + counts + "bounds " + bounds(figure.bounds());
  }

  public static String percent(double share) {
    return plain(Math.round(1e5 * share) / 1e3) + "%";
  }

  /** Up to six digits, and no zeros at the end. */
  public static String plain(double value) {
    return new BigDecimal(value, new MathContext(6)).stripTrailingZeros().toPlainString();
  }

  /** Three digits, for the end of an axis. */
  static String rough(double value) {
    return plain(new BigDecimal(value, new MathContext(3)).doubleValue());
  }

  static String share(long part, long whole) {
    return count(part) + " of " + count(whole);
  }

  static String pairedTasks(Difference pair) {
    return share(pair.pairs(), pair.pairs() + pair.leftOut());
  }

  static String probability(@Nullable Double value) {
    return value != null && value < 0.0001 ? "<0.0001" : number("%.4f", value);
  }

  /** Empty where no price is set, so that the column is left out. */
  static String cost(@Nullable Double dollars) {
    return dollars == null ? "" : cost(dollars, dollars);
  }

  /** One of several costs that are added up, all with the decimals that the smallest needs. */
  static String cost(double dollars, double smallest) {
    return number(smallest < 1 ? "$%,.4f" : "$%,.2f", dollars);
  }

  static String seconds(@Nullable Double seconds) {
    if (seconds == null || seconds < 120) {
      return number(seconds != null && seconds < 10 ? "%.2f s" : "%.1f s", seconds);
    }
    return seconds < 7200 ? number("%.1f min", seconds / 60) : number("%.1f h", seconds / 3600);
  }

  static String word(Enum<?> value) {
    return value.name().toLowerCase(Locale.ROOT);
  }

  private static String number(String format, @Nullable Double value) {
    if (value == null) {
      return NONE;
    }

    return String.format(
        Locale.ROOT, isExtreme(value) ? format.replaceFirst(",?\\.\\df", ".2e") : format, value);
  }
}
