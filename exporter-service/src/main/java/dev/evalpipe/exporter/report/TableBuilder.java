package dev.evalpipe.exporter.report;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds a table column by column. A column that is empty in every row is left out. */
final class TableBuilder<R> {
  private final String title;
  private final List<R> rows;
  private final Map<String, List<String>> columns = new LinkedHashMap<>();
  private int labels;
  private boolean headerIsUsersText;

  TableBuilder(String title, List<R> rows) {
    this.title = title;
    this.rows = rows;
  }

  /** A column of text. Labels come before figures, and only they may hold a user's text. */
  TableBuilder<R> label(String header, Function<R, String> cell) {
    figure(header, cell);
    labels = columns.size();
    return this;
  }

  TableBuilder<R> figure(String header, Function<R, String> cell) {
    List<String> cells = rows.stream().map(cell).toList();
    if (cells.stream().anyMatch(text -> !text.isEmpty())) {
      columns.put(header, cells);
    }
    return this;
  }

  /** A column of scores, with the digits that tell apart those with the same {@code kind}. */
  TableBuilder<R> scores(
      String header, Function<R, @Nullable Double> value, Function<R, Object> kind) {
    Map<Object, List<Double>> alike =
        rows.stream()
            .collect(
                Collectors.groupingBy(
                    kind,
                    Collectors.flatMapping(
                        row -> Stream.ofNullable(value.apply(row)), Collectors.toList())));
    return figure(
        header,
        row -> Figures.score(value.apply(row), alike.getOrDefault(kind.apply(row), List.of())));
  }

  /** A column of figures under a name that a user chose, such as a model's. */
  TableBuilder<R> figureOf(String name, Function<R, String> cell) {
    headerIsUsersText = true;
    return figure(name, cell);
  }

  Document.Table build() {
    return build(List.of(), false);
  }

  /** Adds a plot beside the first figure. A {@code signed} one has zero in its middle. */
  Document.Table plotted(Function<R, Document.PlotPoint> point, boolean signed) {
    return build(rows.stream().map(point).toList(), signed);
  }

  private Document.Table build(List<Document.PlotPoint> points, boolean signed) {
    List<List<String>> cells =
        IntStream.range(0, rows.size())
            .mapToObj(row -> columns.values().stream().map(column -> column.get(row)).toList())
            .toList();
    return new Document.Table(
        title, labels, List.copyOf(columns.keySet()), cells, points, signed, headerIsUsersText);
  }
}
