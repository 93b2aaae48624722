package dev.evalpipe.exporter.report;

import static dev.evalpipe.exporter.TestRun.attempt;
import static dev.evalpipe.exporter.TestRun.plan;
import static dev.evalpipe.exporter.TestRun.verdict;
import static dev.evalpipe.exporter.TestRun.with;
import static java.lang.Double.NaN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.exporter.TestRun;
import dev.evalpipe.exporter.stats.Comparisons;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.Verdict;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.plan.DataSelection;
import dev.evalpipe.schemas.plan.DataSelection.GroupSize;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.BoundedFigure;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.Difference;
import dev.evalpipe.schemas.run.Estimate;
import dev.evalpipe.schemas.run.Interval;
import dev.evalpipe.schemas.run.Summary;
import dev.evalpipe.schemas.run.UsageByRole;
import dev.evalpipe.testkit.PublicData;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReportsTest {
  @TempDir Path out;

  @Test
  void thePublishedGsm8kLabelsGiveThePublishedFigures() throws Exception {
    Path data = PublicData.file("gsm8k");
    RunDirectory large =
        run("large", plan(1319, 1), labels(data.resolve("replies_175b_verification.jsonl")));
    RunDirectory small =
        run("small", plan(1319, 1), labels(data.resolve("replies_6b_finetuning.jsonl")));

    Estimate estimate = large.summary().orElseThrow().cells().getFirst().scores().get("correct");
    Difference paired = Comparisons.of(large, small).pairings().getFirst().figures();

    assertThat(estimate.mean()).isEqualTo(742.0 / 1319);
    assertThat(estimate.standardError()).isCloseTo(0.013664, within(5e-7));
    assertThat(paired.difference()).isCloseTo(0.345716, within(5e-7));
    assertThat(paired.standardError()).isCloseTo(0.014869, within(5e-7));
    assertThat(List.of(paired.gained(), paired.lost())).containsExactly(499, 43);
    assertThat(paired.pValue()).isPositive().isLessThan(1e-90);
  }

  @Test
  void figuresThatDifferReadDifferently() throws Exception {
    String close =
        Reports.text(run("close", plan(1, 1, "a", "b", "c"), 0.85121, 0.85124, 0.99999).path());
    String far =
        Reports.text(run("far", plan(1, 1, "a", "b", "c"), -12345.67, 0.0003, 0.00034).path());

    assertThat(close).contains(" 0.85121 ", " 0.85124 ", " 0.99999 ", " +3.00e-05 ");
    assertThat(far).contains(" -12345.6700 ", " 0.00030 ", " 0.00034 ");
    assertThat(Figures.brief(0.0003)).isEqualTo("0.0003");
    assertThat(Figures.mean(new BoundedFigure(0.84996, null, null, 1, 1, true), 0.85))
        .isEqualTo("0.84996");
  }

  @Test
  void thePartsOfACostAddUpAsShown() {
    CostLines costs =
        new CostLines(
            new UsageByRole(
                Usage.NONE.withCost(0.35004),
                Usage.NONE.withCost(0.11904),
                Usage.NONE,
                Usage.NONE));

    assertThat(costs.total()).containsExactly("$0.4691");
    assertThat(costs.byRole()).containsExactly("Agents: $0.3500", "Judges: $0.1191");
  }

  @Test
  void aGroupWithNoResultYetHasItsPlannedSize() throws Exception {
    Plan plan = plan(6, 1);
    DataSelection sized =
        DataSelection.ALL.withGroupSizes(
            List.of(new GroupSize("parity", "even", 3), new GroupSize("parity", "odd", 3)));
    RunDirectory run = run("r", with(plan, "data", with(plan.data(), "selection", sized)), 1);

    assertThat(Reports.text(run.path()))
        .containsPattern("parity=even +correct +0 of 3 +- +\\[0.0000, 1.0000]")
        .containsPattern("parity=odd +correct +1 of 3 +1.0000 +\\[0.3333, 1.0000]");
    assertThat(run.summary().orElseThrow().cells().getFirst().scores().get("correct").macroBounds())
        .isEqualTo(new Interval(1.0 / 6, 1));
  }

  @Test
  void errorsAreShownBesideBothMeansAndTruncationNamesItsSetting() throws Exception {
    TestRun launch = new TestRun(out.resolve("r"), plan(4, 1)).scoreAll(1, 1, NaN);
    launch
        .record(3, with(attempt("cut", "The sum"), "stop_reason", "max_output_tokens"), verdict(0))
        .end();

    assertThat(Reports.text(out.resolve("r")))
        .contains(
            "3 of 4 items scored, 1 error", "mean over expected", "0.6667", "0.5000", "parity=even")
        .contains("endpoint", "Raise sampling.max_output_tokens");
  }

  @Test
  void aLeadThatErrorsCouldReverseIsUndecidedInEveryFormat() throws Exception {
    RunDirectory erring = run("erring", plan(3, 1), 1, NaN, NaN);
    RunDirectory steady = run("steady", plan(3, 1), 0, 1, 1);
    RunDirectory both = run("both", plan(3, 1, "steady", "erring"), 0, 1, 1, NaN, 1, NaN);

    for (ReportFormat format :
        List.of(ReportFormat.TEXT, ReportFormat.MARKDOWN, ReportFormat.HTML)) {
      assertThat(report(both, format))
          .containsSubsequence(
              "rest on 4 of 6 items", "1 of 3", "1.0000", "[0.3333, 1.0000]", "undecided");
      assertThat(compare(erring, steady, format))
          .containsSubsequence("1 of 3", "+1.0000", "[-0.3333, 0.3333]")
          .contains("verdict");
    }
    assertThat(compare(erring, steady, ReportFormat.JSON)).contains("\"undecided\" : true");
    assertThat(rows(compare(erring, steady, ReportFormat.CSV)).getFirst().get("undecided"))
        .isEqualTo("true");
  }

  @Test
  void tasksThatNeverRanWidenGroupsAndComparisonsButUnselectedOnesDoNot() throws Exception {
    RunDirectory stopped = run("stopped", plan(4, 1), 1, 1);
    RunDirectory whole = run("whole", plan(4, 1), 0, 1, 1, 0);
    RunDirectory limited = run("limited", plan(2, 1), 1, 1);
    RunDirectory longer = run("longer", plan(5, 1), 0, 1, 1, 0, 0);

    assertThat(stopped.summary().orElseThrow().cells().getFirst().groups())
        .hasSize(2)
        .allMatch(group -> group.scores().get("correct").bounds().equals(new Interval(1.0 / 3, 1)));
    assertThat(difference(stopped, whole))
        .extracting(Difference::bounds, Difference::undecided, Difference::leftOut)
        .containsExactly(new Interval(0, 0.5), true, 2);
    assertThat(difference(stopped, longer).bounds()).isEqualTo(new Interval(-0.25, 0.75));
    assertThat(difference(limited, whole))
        .extracting(Difference::bounds, Difference::undecided)
        .containsExactly(new Interval(0.5, 0.5), false);
  }

  @Test
  void aValueAboveOneInAnyVariantLeavesThatScorerUnbounded() throws Exception {
    RunDirectory run = run("r", plan(2, 1, "a", "b"), 1, 7, NaN, 9);

    assertThat(run.summary().orElseThrow().cells().getFirst().scores().get("correct").bounds())
        .isNull();
    assertThat(Reports.text(run.path())).contains("unbounded");
  }

  @Test
  void aSummaryWithoutBoundsOpensAndIsComputedAgain() throws Exception {
    RunDirectory run = run("r", plan(2, 1), 1, NaN);
    ObjectNode older = Json.MAPPER.valueToTree(run.summary().orElseThrow());
    older.remove(List.of("version", "zeros_by_cause", "reference_failures"));
    older.findParents("bounds").forEach(figures -> ((ObjectNode) figures).remove("bounds"));
    Files.write(run.summaryFile(), Json.bytes(older));

    assertThat(run.summary().orElseThrow().items().scored()).isEqualTo(1);
    assertThat(Reports.text(run.path())).contains("[0.5000, 1.0000]");
  }

  @Test
  void aComparisonSaysFirstHowTheScorersDiffer() throws Exception {
    RunDirectory base = run("base", plan(2, 1), 1, 0);
    Map<String, Plan> changed =
        Map.of(
            "type includes against numeric",
                edited("/scorers/0", scorer -> scorer.put("type", "includes")),
            "version 9 against 1", edited("/scorers/0", scorer -> scorer.put("version", "9")),
            "option tolerance 0.5 against unset",
                edited("/scorers/0/options", options -> options.put("tolerance", 0.5)));

    for (Map.Entry<String, Plan> change : changed.entrySet()) {
      RunDirectory other = run(change.getKey().split(" ", 2)[0], change.getValue(), 1, 1);
      assertThat(Comparisons.of(other, base).notes().getFirst()).contains("the scorers differ");
      for (ReportFormat format : ReportFormat.values()) {
        assertThat(compare(other, base, format)).contains(change.getKey());
      }
    }
    assertThat(Comparisons.of(run("same", plan(2, 1), 1, 1), base).notes()).isEmpty();
  }

  @Test
  void failedReferenceSolutionsAreListedWithTheEndOfTheirLogs() throws Exception {
    TestRun launch = new TestRun(out.resolve("r"), with(referencePlan(), "epochs", 2));
    String log = "the start" + "\n.".repeat(2000) + "\n<b>pytest</b>: not found\u001b[2J";
    launch
        .scoreAll(1, 1, 1)
        .record(
            3,
            attempt("a", ""),
            new Verdict(Map.of("correct", new Score(0.5, null, log)), null, Usage.NONE));
    RunDirectory run = launch.fail(5, "case_fault").fail(4, "case_fault").end();

    assertThat(run.summary().orElseThrow().referenceFailures())
        .extracting(Summary.ReferenceFailure::index)
        .containsExactly(3, 4);
    for (ReportFormat format :
        List.of(ReportFormat.TEXT, ReportFormat.MARKDOWN, ReportFormat.HTML)) {
      assertThat(report(run, format))
          .containsSubsequence(
              "the reference solution failed on 2 tasks",
              "task 2 (correct = 0.5)",
              "not found",
              "task 3 (error case_fault)",
              "it failed")
          .doesNotContain("the start", "\u001b");
    }
    assertThat(report(run, ReportFormat.HTML)).contains("&lt;b&gt;pytest");
    assertThat(report(run, ReportFormat.MARKDOWN)).contains("\n    <b>pytest");
    assertThat(report(run, ReportFormat.CSV)).contains("not found");
  }

  @Test
  void passAtKIsFollowedByItsBoundsWhereEpochsAreMissing() throws Exception {
    RunDirectory run = run("r", plan(2, 2), 1, 1, 0, NaN);

    assertThat(Reports.text(run.path()).replaceAll(" +", " "))
        .contains(
            "correct 0.5000 0.5000 1.0000 (tasks: 1) 1.0000 (tasks: 1)",
            "at least 0.5000 0.5000 0.5000 0.5000",
            "at most 0.7500 0.7500 1.0000 0.5000");
  }

  @Test
  void aRunOfErrorsAloneHasNoScoreInAnyFormat() throws Exception {
    RunDirectory run = run("r", plan(2, 2, "a", "b"), NaN, NaN, NaN, NaN, NaN, NaN, NaN, NaN);

    assertThat(run.summary().orElseThrow().cells().getFirst().scores().get("correct").mean())
        .isNull();
    for (ReportFormat format : ReportFormat.values()) {
      assertThat(report(run, format)).contains("endpoint").doesNotContain("NaN");
    }
  }

  @Test
  void theCellsOfOneRunArePairedWithTheirTokensAndTime() throws Exception {
    RunDirectory run = run("r", plan(3, 1, "direct", "react"), 0, 1, 0, 1, 1, NaN);

    Difference difference = run.summary().orElseThrow().differences().getFirst();
    assertThat(difference)
        .extracting(Difference::first, Difference::difference, Difference::leftOut)
        .containsExactly("react", 1.0, 1);
    assertThat(Reports.text(run.path()))
        .contains("Paired differences", "+1.0000", "tokens in", "1.50 s")
        .doesNotContain("undecided");
  }

  @Test
  void aComparisonNamesFlipsAndWhatItLeftOutAndRefusesOtherData() throws Exception {
    RunDirectory first = run("first", plan(5, 1), 1, 0, NaN, 1, 1);
    RunDirectory second = run("second", plan(4, 1), 0, 1, 1, 1);
    RunDirectory other =
        run("other", with(plan(1, 1), "data", with(plan(1, 1).data(), "hash", "x")), 1);

    Comparison comparison = Json.read(compare(first, second, ReportFormat.JSON), Comparison.class);
    Comparison.Pairing pairing = comparison.pairings().getFirst();
    assertThat(pairing.gainedTasks()).extracting(Comparison.Flip::taskId).containsExactly("1");
    assertThat(pairing.lostTasks()).extracting(Comparison.Flip::taskId).containsExactly("2");
    assertThat(pairing.leftOutTasks()).containsExactly("3");
    assertThat(comparison.unmatched()).isEqualTo(1);
    assertThatThrownBy(() -> Comparisons.of(first, other))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("different data");
  }

  @Test
  void textFromUsersAndModelsStaysTextInEveryFormat() throws Exception {
    String label = "<script>x</script>|[a](b)\u001b[2J";
    TestRun launch = new TestRun(out.resolve("r"), plan(4, 1, label));
    List<String> outputs = List.of("=1+1", " @SUM(A1)", "-2+3", "-2.5");
    for (int i = 0; i < outputs.size(); i++) {
      launch.record(i, attempt("a" + i, outputs.get(i)), verdict(-1));
    }
    RunDirectory run = launch.end();

    for (ReportFormat format : ReportFormat.values()) {
      assertThat(report(run, format)).doesNotContain("\u001b");
    }
    assertThat(report(run, ReportFormat.HTML))
        .contains("&lt;script&gt;", "<svg")
        .doesNotContain("<script", "src=", "href=");
    assertThat(report(run, ReportFormat.MARKDOWN))
        .contains("\\<script\\>x\\</script\\>\\|\\[a\\](b)");
    assertThat(rows(report(run, ReportFormat.CSV)))
        .allMatch(row -> row.get("score.correct").equals("-1.0"))
        .extracting(row -> row.get("output"))
        .containsExactly("'=1+1", "' @SUM(A1)", "'-2+3", "-2.5");
  }

  private RunDirectory run(String id, Plan plan, double... scores) throws Exception {
    return new TestRun(out.resolve(id), plan).scoreAll(scores).end();
  }

  private static String report(RunDirectory run, ReportFormat format) throws IOException {
    StringWriter text = new StringWriter();
    Reports.report(List.of(run.path()), List.of(), format, text);
    return text.toString();
  }

  private static String compare(RunDirectory first, RunDirectory second, ReportFormat format)
      throws IOException {
    StringWriter text = new StringWriter();
    Reports.compare(first.path(), second.path(), null, format, text);
    return text.toString();
  }

  /** A plan of two tasks, with a change to the object at that pointer into its scenario. */
  private static Plan edited(String pointer, Consumer<ObjectNode> change) {
    ObjectNode tree = Json.MAPPER.valueToTree(plan(2, 1));
    change.accept((ObjectNode) tree.at("/cells/0/scenario" + pointer));
    return Json.read(Json.bytes(tree), Plan.class);
  }

  private static Plan referencePlan() {
    ObjectNode tree = Json.MAPPER.valueToTree(plan(3, 1));
    tree.withObject("/cells/0/scenario/agents/0")
        .put("harness", "oracle")
        .withObject("/needs")
        .put("reference_solution", true);
    tree.withObject("/cells/0/scenario/scorers/0/needs").put("sandbox", "solver");
    return Json.read(Json.bytes(tree), Plan.class);
  }

  private static Difference difference(RunDirectory first, RunDirectory second) {
    return Comparisons.of(first, second).pairings().getFirst().figures();
  }

  private static List<CSVRecord> rows(String csv) throws IOException {
    return CSVParser.parse(csv, CSVFormat.RFC4180.builder().setHeader().get()).getRecords();
  }

  private static double[] labels(Path replies) throws IOException {
    return Files.readAllLines(replies).stream()
        .mapToDouble(line -> Json.read(line, JsonNode.class).path("label").asBoolean() ? 1 : 0)
        .toArray();
  }
}
