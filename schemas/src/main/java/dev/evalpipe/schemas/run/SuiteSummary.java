package dev.evalpipe.schemas.run;

import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.plan.ValueRange;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code suite_summary.json}: a table of cases by models.
 *
 * @param runs the runs and suites whose results it holds
 * @param overall the weighted mean of the cases, each scaled to 0 to 1
 * @param confidence of the differences' intervals. That of a mean is always 0.95
 * @param usage of all models, judges included
 * @param notes what a reader must know before trusting the figures
 */
public record SuiteSummary(
    String suiteId,
    List<String> runs,
    List<String> models,
    List<SuiteRow> cases,
    SuiteRow overall,
    double confidence,
    Usage usage,
    UsageByRole usageByRole,
    List<GateResult> gates,
    List<String> notes) {

  /** The id of the row that combines the others. */
  public static final String OVERALL = "overall";

  /**
   * One case, or one variant of it.
   *
   * @param score the figure that stands for the case
   * @param weight in the overall figure. A case's variants share its weight
   * @param range of the score, or null where it has none and so cannot count in the overall figure
   * @param scores by model
   */
  public record SuiteRow(
      String id,
      String variant,
      String score,
      double weight,
      @Nullable ValueRange range,
      Map<String, BoundedFigure> scores,
      List<PairedGap> differences) {
    public String label() {
      return (id + " " + variant).strip();
    }
  }

  /** The cases, and then the overall figure if there are several. */
  public List<SuiteRow> rows() {
    return cases.size() == 1 ? cases : Stream.concat(cases.stream(), Stream.of(overall)).toList();
  }

  public SuiteSummary withGates(List<GateResult> results) {
    return new SuiteSummary(
        suiteId, runs, models, cases, overall, confidence, usage, usageByRole, results, notes);
  }
}
