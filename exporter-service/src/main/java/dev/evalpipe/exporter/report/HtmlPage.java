package dev.evalpipe.exporter.report;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.schemas.run.Interval;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/** Renders a document as one page that has no script and loads nothing. */
final class HtmlPage {
  private static final int PLOT_WIDTH = 200;
  private static final int PLOT_MARGIN = 8;

  private static final String HEAD =
      """
      <!doctype html>
      <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      <style>
      :root { color-scheme: light dark; --page: light-dark(#f7f7f5, #121316);
        --card: light-dark(#fff, #1a1c20); --ink: light-dark(#1b1d22, #e8e9ec);
        --soft: light-dark(#626773, #9ba1ad); --line: light-dark(#e4e4e1, #2c2f36);
        --accent: light-dark(#3556d8, #8aa2ff) }
      body { margin: 0 auto; max-width: 1360px; padding: 40px 20px; background: var(--page);
        color: var(--ink); font: 14px/1.5 Inter, system-ui, sans-serif }
      h1 { margin: 0 0 8px; font-size: 24px; letter-spacing: -.01em; overflow-wrap: anywhere }
      h2 { margin: 32px 0 10px; font-size: 15px }
      p { margin: 2px 0; color: var(--soft); overflow-wrap: anywhere }
      div, ul, pre { margin: 0; overflow-x: auto; background: var(--card); border: 1px solid var(--line);
        border-radius: 10px }
      ul { padding: 12px 16px 12px 32px }
      pre { padding: 12px 16px; white-space: pre-wrap }
      table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
      th, td { padding: 9px 10px; text-align: left }
      th { color: var(--soft); font-size: 12px; font-weight: 500; white-space: nowrap }
      td { min-width: 4em; border-top: 1px solid var(--line) }
      .figure { text-align: right; white-space: nowrap }
      th.figure { white-space: normal }
      svg { display: block; overflow: visible; stroke: var(--accent); fill: var(--accent) }
      .axis { stroke: var(--line); stroke-width: 2 }
      .zero { stroke: var(--soft); stroke-dasharray: 2 2 }
      .interval { stroke-width: 6; stroke-linecap: round; opacity: .35 }
      text { stroke: none; fill: var(--soft); font-size: 10px }
      @page { size: landscape; margin: 12mm }
      @media print {
        :root { color-scheme: light }
        body { max-width: none; padding: 0; background: none; font-size: 10px }
        h2 { margin: 16px 0 6px; break-after: avoid }
        div, ul, pre { overflow: visible; border-radius: 0 }
        tr { break-inside: avoid }
        th, td, .figure { min-width: 0; padding: 3px 4px; font-size: 9px; white-space: normal }
        th, td:not(.figure), pre { overflow-wrap: anywhere }
        svg { width: 100px; height: 14px }
      }
      </style>
      """;

  private record PlotAxis(double low, double high) {
    double x(double value) {
      return PLOT_MARGIN + (value - low) / (high - low) * (PLOT_WIDTH - 2 * PLOT_MARGIN);
    }
  }

  private final StringBuilder page = new StringBuilder(HEAD);

  private HtmlPage() {}

  static String of(Document document) {
    HtmlPage html = new HtmlPage();
    html.element("title", "", document.title());
    html.element("h1", "", document.title());
    document.lead().forEach(line -> html.element("p", "", line));

    if (!document.notes().isEmpty()) {
      html.page.append("<h2>Notes</h2>\n<ul>\n");
      document.notes().forEach(note -> html.element("li", "", note));
      html.page.append("</ul>\n");
    }
    document.tables().forEach(html::table);
    for (Document.Log log : document.logs()) {
      html.element("h2", "", log.title());
      html.element("pre", "", log.text());
    }
    return html.page.append("</html>\n").toString();
  }

  private void table(Document.Table table) {
    Map<String, PlotAxis> axes = axes(table);
    element("h2", "", table.title());
    page.append("<div><table>\n");
    row(table, "th", table.header(), "");
    for (int i = 0; i < table.rows().size(); i++) {
      Document.PlotPoint point = axes.isEmpty() ? null : table.points().get(i);
      row(
          table,
          "td",
          table.rows().get(i),
          point == null ? "" : plot(point, requireNonNull(axes.get(point.scale()))));
    }
    page.append("</table></div>\n");
  }

  private void row(Document.Table table, String tag, List<String> cells, String plot) {
    page.append("<tr>");
    for (int i = 0; i < cells.size(); i++) {
      if (i == table.labels() + 1 && !table.points().isEmpty()) {
        page.append('<').append(tag).append('>').append(plot).append("</").append(tag).append('>');
      }
      element(tag, i < table.labels() ? "" : " class=\"figure\"", cells.get(i));
    }
    page.append("</tr>\n");
  }

  /** Scores are drawn over at least 0 to 1, and differences evenly around zero. */
  private static Map<String, PlotAxis> axes(Document.Table table) {
    Map<String, PlotAxis> axes = new HashMap<>();
    for (Document.PlotPoint point : table.points()) {
      double value = Objects.requireNonNullElse(point.value(), 0.0);
      Interval span = Objects.requireNonNullElse(point.interval(), new Interval(value, value));
      double reach = Math.max(0.01, Math.max(-span.low(), span.high()));
      axes.merge(
          point.scale(),
          table.signed()
              ? new PlotAxis(-reach, reach)
              : new PlotAxis(Math.min(0, span.low()), Math.max(1, span.high())),
          (one, other) ->
              new PlotAxis(Math.min(one.low(), other.low()), Math.max(one.high(), other.high())));
    }
    return axes;
  }

  private static String plot(Document.PlotPoint point, PlotAxis axis) {
    Double value = point.value();
    if (value == null) {
      return "";
    }
    Interval span = Objects.requireNonNullElse(point.interval(), new Interval(value, value));
    return String.format(
        Locale.ROOT,
        """
        <svg width="%d" height="28" viewBox="0 0 %1$d 28" role="img" aria-label="%s">
        <path class="axis" d="M%.1f 9H%.1f"/><path class="zero" d="M%.1f 0V18"/>
        <path class="interval" d="M%.1f 9H%.1f"/><circle cx="%.1f" cy="9" r="3.5"/>
        <text x="0" y="28">%s</text><text x="%1$d" y="28" text-anchor="end">%s</text></svg>""",
        PLOT_WIDTH,
        Figures.score(value) + " " + Figures.interval(point.interval()),
        axis.x(axis.low()),
        axis.x(axis.high()),
        axis.x(0),
        axis.x(span.low()),
        axis.x(span.high()),
        axis.x(value),
        Figures.rough(axis.low()),
        Figures.rough(axis.high()));
  }

  private void element(String tag, String attributes, String text) {
    String escaped =
        TextRenderer.lines(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;");
    page.append('<')
        .append(tag)
        .append(attributes)
        .append('>')
        .append(escaped)
        .append("</")
        .append(tag)
        .append(">\n");
  }
}
