package dev.evalpipe.console;

import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Which items a list shows. An empty text asks for any.
 *
 * @param status scored, error, cancelled or truncated, or {@code error:} and a kind
 * @param stop a stop reason
 * @param cause of a zero, or {@code failed_check} for any but {@code no_answer}
 * @param group a column, an equals sign and a value
 * @param from the lowest index; {@code to} is one past the highest
 */
record ItemFilter(
    String status,
    String stop,
    String cause,
    String scorer,
    double least,
    double most,
    String group,
    int cell,
    String search,
    int from,
    int to,
    int page) {

  /** Reads a URL's query. */
  static ItemFilter of(Function<String, @Nullable String> query) {
    BiFunction<String, String, String> text =
        (name, otherwise) -> {
          String value = query.apply(name);
          return value == null || value.isEmpty() ? otherwise : value;
        };
    return new ItemFilter(
        text.apply("status", ""),
        text.apply("stop", ""),
        text.apply("cause", ""),
        text.apply("scorer", ""),
        Double.parseDouble(text.apply("min", "-Infinity")),
        Double.parseDouble(text.apply("max", "Infinity")),
        text.apply("group", ""),
        Integer.parseInt(text.apply("cell", "-1")),
        text.apply("q", "").strip(),
        Math.max(0, Integer.parseInt(text.apply("from", "0"))),
        Integer.parseInt(text.apply("to", Integer.toString(Integer.MAX_VALUE))),
        Math.max(1, Integer.parseInt(text.apply("page", "1"))));
  }

  boolean limitsScore() {
    return Double.isFinite(least) || Double.isFinite(most);
  }

  boolean admitsScore(double value) {
    return value >= least && value <= most;
  }
}
