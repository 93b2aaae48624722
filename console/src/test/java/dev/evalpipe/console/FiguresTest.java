package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.exporter.report.Reports;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.model.Answer;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The figures of the overview and of Compare, and the case flow. */
class FiguresTest {
  private static TestConsole console;
  private static QuizCases quizzes;

  @BeforeAll
  static void start() throws Exception {
    console = TestConsole.shared();
    quizzes = new QuizCases(console);
  }

  @Test
  void numbersAndNamesThatDifferReadDifferently() throws Exception {
    String script =
        """
        return (async () => {
          const { exact, precision, range, score } = await import('./format.js');
          const { shortNames } = await import('./names.js');
          const column = (...values) => values.map((value) => precision(values)(value));
          return [
            [-12345.67, 0.0003, 0.99996, 2 / 3, 1].map(score),
            [-12345.67, 0.0003, 0.1 + 0.2, 2 / 3, 1].map(exact),
            column(0.8512, 0.8514, 0.3),
            column(-12345.67, 0.0003),
            [range({ low: 0.50001, high: 0.50004 })],
            shortNames(['x/meta-llama/Llama-3.1-70B-Instruct-Turbo', 'x/meta-llama/Llama-3.1-8B-Instruct-Turbo']),
            shortNames(['x/checkpoints/first/step_100/merged', 'x/checkpoints/first/step_2000/merged']),
          ].map((texts) => texts.join(' '));
        })();""";

    assertThat(console.open("#/new").script(script).valueStream().map(line -> line.asText()))
        .containsExactly(
            "-12345.67 0.0003 0.99996 0.667 1.000",
            "-12345.67 0.0003 0.3 0.66667 1",
            "0.8512 0.8514 0.3000",
            "-12345.67 0.0003",
            "0.50001 to 0.50004",
            "…3.1-70B-Instruct-Turbo …3.1-8B-Instruct-Turbo",
            "…first/step_100/merged …first/step_2000/merged");
  }

  @Test
  void compareNamesModelsChoosesAPartnerThatItAcceptsAndClaimsNoMoreThanTheTest() throws Exception {
    Path quiz = quizzes.write("paired", 20, "");
    console.run("paired-old", quiz, quizzes.model("paired-old", task -> task <= 10));
    console.run("paired-new", quiz, quizzes.model("paired-new", task -> task <= 15));
    Path otherScorers =
        console.write(
            "paired/other.yaml",
            """
            schema_version: 5
            id: paired
            dataset: {path: data.jsonl, input: q, target: a, group_by: parity}
            scorers: [{id: one, type: regex, pattern: a}, {id: two, type: regex, pattern: b}]
            """);
    console.run("paired-other", otherScorers, "openai/paired-new");

    Browser browser = console.open("#/compare?a=paired-new");
    browser.sees(".headline", "+0.250", "+0.012 to", "p = 0.06", "No clear difference.");
    browser.sees(".sides", "openai/paired-new0.750", "openai/paired-old0.500");
    assertThat(browser.errors()).isEmpty();
    browser.click("//select[@aria-label='Second']/option[starts-with(., 'paired-other')]");
    browser.sees(".empty", "no scorer id in common");

    for (String query : new String[] {"a=gone", "a=paired-new&b=gone"}) {
      console.open("#/compare?" + query).seesOnly(".empty", "There is no run gone.");
    }
  }

  @Test
  void aJudgesCostIsLabelledAndInEveryTotal() throws Exception {
    console.write("judged/judge.md", "Rate this: ${reply}");
    Path quiz =
        quizzes.write(
            "judged", 4, "  - {id: style, type: llm_judge, scale: [1, 10], prompt: judge.md}");
    String judge = console.model("priced", _ -> Answer.text("Rating: [[7]]"));
    Path run =
        console.run(
            "judged",
            quiz,
            quizzes.model("judged-a", _ -> true),
            quizzes.model("judged-b", _ -> false),
            "judge=" + judge);
    double dollars = console.get("api/runs/judged").at("/summary/judge_usage/cost_usd").asDouble();
    String total = "$%.4f".formatted(dollars);
    String half = "$%.4f".formatted(dollars / 2);

    Browser browser =
        console
            .open("#/run/judged")
            .sees(".tiles", "Cost" + total, "Judges " + total, "No price for agents");
    browser.sees("[data-key=Scores]", "style", "1 to 10", "7.000");
    browser.sees("[data-key=Cost] th", "Agents", "Judges", "Total");
    assertThat(browser.texts("[data-key=Cost] td:last-child > :first-child"))
        .containsExactly(half, half, total);
    assertThat(dollars).isGreaterThan(0.0002);
    assertThat(Reports.text(run))
        .containsPattern("Agents: .*, no price\nJudges: .*, \\" + total)
        .containsPattern("cost +judges");
  }

  @Test
  void aCancelledRunsGroupsHaveTheirPlannedSize() throws Exception {
    CompletableFuture<Void> released = new CompletableFuture<>();
    String model = quizzes.modelThatWaits("halted", task -> task > 100, released);
    Launch launch = console.start("halted", quizzes.write("halted", 500, ""), model).getFirst();
    Browser browser = console.open("#/run/halted").sees(".tiles", "100 of 500");
    console.cancel(launch);
    released.complete(null);

    browser
        .sees("main", "cancelled")
        .sees("[data-key=Groups]", "50 of 250 items", "bounds: 0.200 to 1.000");
    assertThat(Reports.text(console.results().resolve("halted")))
        .containsPattern("parity=even +correct +50 of 250 +1.0000 +\\[0.2000, 1.0000]");
  }

  @Test
  void theFlowShowsToolsUsersAndAllowlistsAndWhichVariantGotItsSandbox() throws Exception {
    console.write("flow/tool.sh", "echo 1");
    console.write("flow/server.sh", "exit 0");
    console.write(
        "flow/env.yaml",
        """
        schema_version: 1
        sandbox_profiles:
          default: {network: {allow: [packages.invalid]}}
          broken: {files: [{from: tool.sh, to: /usr/read-only/tool.sh}]}
        sandboxes: {works: {profile: default}, fails: {profile: broken}}
        """);
    Path file =
        console.write(
            "flow/case.yaml",
            """
            schema_version: 5
            id: flow
            strict_isolation: false
            variants: {box: [works, fails]}
            user: {prompt: You are a customer.}
            tools: [{name: lookup, description: Finds., script: tool.sh, interpreter: sh}]
            mcp_servers: [{id: shop, command: [sh, server.sh]}]
            swarm:
              agents: [{id: support, tools: [shell, lookup, shop], sandbox: "${variant.box}"}]
              limits: {max_turns: 1}
            scorers: [{id: polite, type: regex, pattern: Hello}]
            """);
    String model = console.model("flow", _ -> Answer.text("Hello"));
    console.run("flow", file, model, "user=" + console.model("customer", _ -> Answer.text("Hi")));

    Browser browser = console.open("#/run/flow/flow").sees(".node.user", "openai/customer");
    browser.sees(".node.sandbox", "may reach packages.invalid", "tool server shop", "tool lookup");
    assertThat(browser.texts(".node.sandbox .pill")).containsOnly("created");
    assertThat(browser.texts("path.tools")).hasSize(1);
    browser.click("//option[contains(., 'fails')]").sees(".node.sandbox.pending", "fails");
    assertThat(browser.texts(".node.sandbox .pill")).containsOnly("not created");
    assertThat(browser.errors()).isEmpty();
  }
}
