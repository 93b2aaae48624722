package dev.evalpipe.exporter.report;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.schemas.plan.ValueRange;
import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.Direction;
import dev.evalpipe.schemas.run.GateResult;
import dev.evalpipe.schemas.run.PairedGap;
import dev.evalpipe.schemas.run.SuiteSummary;
import dev.evalpipe.schemas.run.SuiteSummary.SuiteRow;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Gatherers;
import java.util.stream.Stream;

/** Lays out a table of cases by models, and gates. */
final class SuiteDocument {
  /** With more models than this, a terminal shows each interval below its figure. */
  private static final int MOST_MODELS_ON_ONE_LINE = 2;

  /** With more models than this, a terminal shows them three at a time. */
  private static final int MOST_MODELS_IN_ONE_TABLE = 4;

  /** How many models a printed page has room for. */
  private static final int MOST_MODELS_ON_A_PAGE = 6;

  /** Up to the last slash of a model's name of more than 20 characters. */
  private static final Pattern LONG_PREFIX = Pattern.compile("^(?=[^ ]{21})[^ ]*/");

  /** One line of the table of scores, with the part of a row's figures that it shows. */
  private record ShownLine(
      SuiteRow row, String label, String score, Function<BoundedFigure, String> cell) {}

  private record ShownGap(SuiteRow row, PairedGap gap) {
    BoundedFigure figure() {
      return gap.difference();
    }
  }

  private final SuiteSummary summary;

  private SuiteDocument(SuiteSummary summary) {
    this.summary = summary;
  }

  static Document of(SuiteSummary summary, ReportFormat format) {
    SuiteDocument suite = new SuiteDocument(summary);
    String runs =
        (summary.runs().size() == 1 ? "run " : "runs ") + String.join(", ", summary.runs());
    List<Document.Table> tables = new ArrayList<>(suite.scores(format));
    for (int pair = 0; pair < summary.overall().differences().size(); pair++) {
      tables.add(suite.differences(pair));
    }
    tables.addAll(gates(summary.gates()));
    return new Document(
        summary.suiteId().isEmpty() ? runs : summary.suiteId() + ": " + runs,
        suite.lead(),
        tables,
        summary.notes(),
        List.of());
  }

  /** A table for each model, or for each two that were compared. */
  static List<Document.Table> gates(List<GateResult> gates) {
    return gates.stream()
        .map(GateResult::model)
        .distinct()
        .map(
            model ->
                new TableBuilder<>(
                        "Gates: " + model,
                        gates.stream().filter(gate -> gate.model().equals(model)).toList())
                    .label("outcome", gate -> Figures.word(gate.state()))
                    .label("case", GateResult::caseId)
                    .label("check", GateResult::check)
                    .label("figure", GateResult::detail)
                    .build())
        .toList();
  }

  private List<String> lead() {
    List<BoundedFigure> figures =
        summary.cases().stream().flatMap(row -> row.scores().values().stream()).toList();
    List<String> facts = new ArrayList<>();
    facts.add(
        Figures.share(
                figures.stream().mapToLong(BoundedFigure::scored).sum(),
                figures.stream().mapToLong(BoundedFigure::expected).sum())
            + " items scored");
    CostLines costs = new CostLines(summary.usageByRole());
    facts.addAll(costs.total());
    List<String> lead = new ArrayList<>(List.of(String.join(", ", facts)));
    lead.addAll(costs.byRole());
    summary.models().stream()
        .filter(model -> !brief(model).equals(model))
        .forEach(model -> lead.add(brief(model) + " is " + model));
    return lead;
  }

  private List<Document.Table> scores(ReportFormat format) {
    boolean terminal = format == ReportFormat.TEXT || format == ReportFormat.JUNIT;
    int models = summary.models().size();
    List<ShownLine> lines =
        summary.rows().stream()
            .flatMap(row -> lines(row, terminal && models > MOST_MODELS_ON_ONE_LINE).stream())
            .toList();
    int inOneTable =
        terminal && models > MOST_MODELS_IN_ONE_TABLE
            ? 3
            : format == ReportFormat.HTML ? MOST_MODELS_ON_A_PAGE : models;
    return summary.models().stream()
        .gather(Gatherers.windowFixed(inOneTable))
        .map(some -> scores(lines, some))
        .toList();
  }

  private Document.Table scores(List<ShownLine> lines, List<String> models) {
    boolean weighted = summary.cases().stream().anyMatch(row -> row.weight() != 1);
    TableBuilder<ShownLine> table =
        new TableBuilder<>("Scores, with 95% intervals", lines)
            .label("case", ShownLine::label)
            .label("score", ShownLine::score)
            .figure(
                "weight",
                line -> weighted && !line.label.isEmpty() ? Figures.plain(line.row.weight()) : "");
    for (String model : models) {
      table.figureOf(
          brief(model), line -> line.cell.apply(requireNonNull(line.row.scores().get(model))));
    }
    return table.build();
  }

  /** The row's figures, and then what any missing items could do to them. */
  private static List<ShownLine> lines(SuiteRow row, boolean intervalBelow) {
    Function<BoundedFigure, String> interval =
        figure -> figure.interval() == null ? "" : Figures.interval(figure.interval());
    List<Double> values =
        row.scores().values().stream().flatMap(it -> Stream.ofNullable(it.value())).toList();
    List<ShownLine> lines = new ArrayList<>();
    lines.add(
        new ShownLine(
            row,
            row.label(),
            scoreName(row),
            figure ->
                (Figures.score(figure.value(), values)
                        + " "
                        + (intervalBelow ? "" : interval.apply(figure)))
                    .strip()));
    if (intervalBelow) {
      lines.add(new ShownLine(row, "", "", interval));
    }
    if (!row.scores().values().stream().allMatch(BoundedFigure::complete)) {
      lines.add(new ShownLine(row, "", "items scored", SuiteDocument::itemsScored));
      lines.add(
          new ShownLine(row, "", "bounds", it -> it.complete() ? "" : Figures.bounds(it.bounds())));
    }
    return lines;
  }

  private static String itemsScored(BoundedFigure figure) {
    if (figure.complete()) {
      return "";
    }
    return figure.expected() == 0 ? "missing" : Figures.share(figure.scored(), figure.expected());
  }

  private static String scoreName(SuiteRow row) {
    ValueRange range = row.range();
    return range == null || range.equals(ValueRange.ZERO_TO_ONE)
        ? row.score()
        : "%s (%s to %s)"
            .formatted(row.score(), Figures.plain(range.low()), Figures.plain(range.high()));
  }

  private Document.Table differences(int pair) {
    PairedGap models = summary.overall().differences().get(pair);
    return new TableBuilder<>(
            "Paired differences: " + brief(models.first()) + " minus " + brief(models.second()),
            summary.rows().stream()
                .map(row -> new ShownGap(row, row.differences().get(pair)))
                .toList())
        .label("case", shown -> shown.row.label())
        .label(
            "verdict",
            shown ->
                shown.gap.direction() == Direction.UNCLEAR
                    ? ""
                    : Figures.word(shown.gap.direction()))
        .figure("difference", shown -> Figures.signed(shown.figure().value()))
        .figure(
            "bounds",
            shown -> shown.figure().complete() ? "" : Figures.bounds(shown.figure().bounds()))
        .figure(
            Figures.percent(summary.confidence()) + " interval",
            shown -> Figures.interval(shown.figure().interval()))
        .figure("pairs", shown -> Figures.count(shown.figure().scored()))
        .figure("gained", shown -> Figures.count(shown.gap.gained()))
        .figure("lost", shown -> Figures.count(shown.gap.lost()))
        .plotted(
            shown ->
                new Document.PlotPoint(
                    String.valueOf(shown.row.range()),
                    shown.figure().value(),
                    shown.figure().interval()),
            true);
  }

  /** A long name is cut to its last part, where the names stay distinct. */
  private String brief(String model) {
    UnaryOperator<String> cut = name -> LONG_PREFIX.matcher(name).replaceFirst("…/");
    boolean distinct =
        summary.models().stream().map(cut).distinct().count() == summary.models().size();
    return distinct ? cut.apply(model) : model;
  }
}
