package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.exporter.report.ReportFormat;
import dev.evalpipe.exporter.report.Reports;
import dev.evalpipe.exporter.suite.MinimumGate;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.SuiteManifest.SuiteCase;
import dev.evalpipe.testkit.Browser;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A suite's page, and a score over many checkpoints. */
class SuitePageTest {
  private static final String CHECKPOINT = "acme-research/Qwen3-235B-A22B-sft-mix7-step-";

  private static TestConsole console;
  private static QuizCases quizzes;

  @TempDir Path scratch;

  @BeforeAll
  static void start() throws Exception {
    console = TestConsole.shared();
    quizzes = new QuizCases(console);
  }

  @Test
  void theTableIsTheReportsWhileLiveAndAfterAndLeadsToTheTasksThatFlipped() throws Exception {
    CompletableFuture<Void> released = new CompletableFuture<>();
    String base = quizzes.model("suite-base", task -> task <= 2);
    String tuned = quizzes.modelThatWaits("suite-tuned", task -> task == 10, released);
    Path file = suite("tonight", quizzes.write("ten", 10, ""), quizzes.write("four", 4, ""));
    List<Launch> launches = console.start("tonight", file, base, tuned);

    Browser browser = console.open("#/suite/tonight");
    try (Console remote = console.console(console.sources(), scratch)) {
      browser
          .sees("main", "running")
          .sees("[data-key=Scores]", "9 of 10 items", "bounds: 0.900 to 1.000");
      released.complete(null);
      assertThat(Launch.awaitAll(launches, Launch::over, TestConsole.PATIENCE)).isTrue();
      browser.seesOnly("h1 + .pill", "done");
      browser.sees("[data-key=Scores] tr:last-child", "overall", "0.350", "1.000");
      assertThat(browser.errors()).isEmpty();

      JsonNode report = Json.read(report("tonight", List.of(), ReportFormat.JSON), JsonNode.class);
      assertThat(console.get("api/suites/tonight").at("/table/summary")).isEqualTo(report);
      console.open(remote, "#/suite/tonight").sees("[data-key=Scores] tr:last-child", "0.350");
      assertThat(TestConsole.get(remote, "api/suites/tonight").at("/table/summary"))
          .isEqualTo(report);
      console.open("#/suite/tonight");
    }

    browser.sees("[data-key='Paired differences']", "higher +0.800", "8 gained, 0 lost");
    browser
        .click("//a[contains(., '+0.800')]")
        .sees(".headline", "openai/suite-tuned scores higher.");
    browser
        .back()
        .clickLink("ten")
        .sees("h1", "ten")
        .click("//*[@data-key='Paired differences']//a");
    browser
        .sees(".flip .excerpt", "In ten, say 3")
        .click("//summary[span='Task 3']")
        .sees(".halves", "The answer is 3.", "The answer is 0.");
  }

  @Test
  void gatesAreDecidedAndACaseWithNoRunIsCalledMissing() throws Exception {
    String model = quizzes.model("suite-gated", task -> task < 4);
    SuiteDirectory suite =
        new SuiteDirectory(
            console.run("gated", suite("gated", quizzes.write("there", 4, "")), model));
    List<SuiteCase> cases = List.of(SuiteCase.plain("there"), SuiteCase.plain("gone"));
    SuiteManifest manifest =
        new SuiteManifest("gated", cases, List.of("there=0.7", "there=0.8", "overall=0.5"));
    Files.write(suite.manifestFile(), Json.bytes(manifest));

    // A console with a broker would read the manifest of the launch.
    try (Console view = console.console(null, console.results())) {
      Browser browser =
          console
              .open(view, "#/suite/gated")
              .sees("[data-key=Scores]", "gone", "missing", "bounds: 0.375 to 0.875");
      assertThat(browser.texts("[data-key=Gates] .pill"))
          .containsExactly("failed", "undecided", "passed");
      console.open(view, "#/").sees("[data-key$=gated]", "unfinished", "2 cases, 1 missing");
    }
    assertThat(report("gated", MinimumGate.of(manifest), ReportFormat.TEXT))
        .contains("missing")
        .doesNotContain("0 of 0");
    console.open("#/suite/nothing").sees("main", "There is no suite nothing.");
  }

  @Test
  void thirtyCheckpointsAreChartedInNaturalOrderAndPrintWhole() throws Exception {
    String[] models =
        IntStream.rangeClosed(1, 30)
            .mapToObj(step -> quizzes.model(CHECKPOINT + 100 * step, task -> task <= step / 8 + 1))
            .sorted()
            .toArray(String[]::new);
    console.run(
        "sweep",
        suite("sweep", quizzes.write("wide", 4, ""), quizzes.write("narrow", 1, "")),
        models);

    for (String page : List.of("#/suite/sweep", "#/run/sweep%2Fwide")) {
      Browser browser = console.open(page).sees(".chart", "3000");
      assertThat(browser.texts(".point text").stream().map(label -> label.replaceAll(".*-", "")))
          .containsExactlyElementsOf(
              IntStream.rangeClosed(1, 30).mapToObj(step -> step + "00").toList());
      assertThat(browser.texts(".point .span")).hasSize(30);
      assertThat(browser.errors()).isEmpty();
    }
    Browser browser = console.open("#/suite/sweep").sees(".point title", "0.625");
    browser.click("//option[starts-with(., 'wide')]").sees(".point title", "0.250");

    for (String run : List.of("sweep", "sweep/wide")) {
      Path html =
          Files.writeString(
              scratch.resolve(run.length() + ".html"), report(run, List.of(), ReportFormat.HTML));
      browser
          .open(html.toUri().toString())
          .size(700, 900)
          .devTools("Emulation.setEmulatedMedia", Map.of("media", "print"));
      String overhang =
          """
          const ends = [...document.querySelectorAll('table')].map((table) => table.getBoundingClientRect().right);
          return Math.max(...ends) - document.documentElement.clientWidth;""";
      assertThat(browser.sees("table", "3000").script(overhang).asDouble()).as(run).isNotPositive();
    }
  }

  @Test
  void theRunsOfOneCaseOrSuiteMakeOneChart() throws Exception {
    Path file = suite("nights", quizzes.write("nightly", 4, ""), quizzes.write("extra", 1, ""));
    for (int step : List.of(10, 2, 9)) {
      console.run("night-" + step, file, quizzes.model("nights-" + step, task -> task <= step / 3));
    }

    for (String query : List.of("suite=night-9", "run=night-9%2Fnightly")) {
      Browser browser = console.open("#/history?" + query).sees("main", "3 runs of");
      assertThat(browser.texts("td:first-child"))
          .containsExactly("openai/nights-2", "openai/nights-9", "openai/nights-10");
      assertThat(browser.texts("td .strong"))
          .containsExactlyElementsOf(
              query.startsWith("suite")
                  ? List.of("0.000", "0.875", "0.875")
                  : List.of("0.000", "0.750", "0.750"));
      assertThat(browser.errors()).isEmpty();
    }
  }

  private static Path suite(String id, Path... cases) throws IOException {
    List<String> paths = new ArrayList<>();
    for (Path file : cases) {
      paths.add(file.toString());
    }
    return console.write(
        id + "/suite.yaml",
        "{schema_version: 1, id: %s, cases: %s}".formatted(id, Json.text(paths)));
  }

  private static String report(String id, List<MinimumGate> gates, ReportFormat format)
      throws IOException {
    StringWriter out = new StringWriter();
    Reports.report(List.of(console.results().resolve(id)), gates, format, out);
    return out.toString();
  }
}
