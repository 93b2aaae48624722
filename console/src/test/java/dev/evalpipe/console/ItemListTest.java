package dev.evalpipe.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.PublicData;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import java.io.IOException;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The list of a run's items, its filters and its search. */
class ItemListTest {
  private static final String LONG_NAME = "a-lab/a-long-name-for-a-model-235B-thinking-step-";
  private static final String FILLER = "Let me think about this once more. ".repeat(300);

  private static TestConsole console;

  @BeforeAll
  static void run() throws Exception {
    console = TestConsole.shared();
    console.write(
        "list/data.jsonl",
        """
        {"q": "right", "a": "42", "note": "unsent column"}
        {"q": "vague", "a": "43"}
        {"q": "long", "a": "44"}
        {"q": "broken", "a": "4567"}
        """);
    console.run(
        "list",
        console.write(
            "list/case.yaml",
            """
            schema_version: 5
            id: list
            dataset: {path: data.jsonl, target: a}
            task: {input: "Read this with care, as it is the same for every task.\\nTopic: ${row.q}?"}
            swarm: {agents: [{id: solver, prompt: Be brief., sandbox: none}]}
            scorers: [{id: correct, type: numeric}]
            """),
        console.model(LONG_NAME + "3500-final", ItemListTest::answer),
        console.model(LONG_NAME + "4000-final", _ -> Answer.text("It is 42.")));
  }

  private static Answer answer(ModelRequest request) {
    return switch (request.prompt().replaceAll("(?s).*Topic: |\\?", "")) {
      case "right" ->
          Answer.text("She said \"naïve\":\n\\(\\frac{84}{2}\\). The answer is 42.")
              .thinking(FILLER + "Eureka! " + FILLER);
      case "vague" -> Answer.text("Who knows.");
      case "long" -> Answer.text("The answer is 44. But").stoppedBy(StopReason.MAX_OUTPUT_TOKENS);
      default -> Answer.error(400, "bad request");
    };
  }

  @Test
  void searchesOnlyTheTextOfTasksAndTranscripts() throws IOException {
    for (String bookkeeping :
        List.of("solve", "completed", "long-name", "steps", "attempt", "unsent", "\\n", "1-0")) {
      assertThat(search("list", bookkeeping).path("rows")).as(bookkeeping).isEmpty();
    }
    assertThat(sources("\"NAÏVE\": \\(\\frac")).containsExactly("reply");
    assertThat(sources("eureka")).containsExactly("reasoning");
    assertThat(sources("topic: vague")).containsExactly("prompt", "prompt");
    assertThat(sources("4567")).containsExactly("target", "target");
    assertThat(sources("be brief")).hasSize(8).containsOnly("system prompt");
  }

  @Test
  void findsSolveIn181OfThePublishedMathReplies() throws Exception {
    console.write("solve/data.jsonl", Files.readString(PublicData.file("math/problems.jsonl")));
    console.run(
        "solve",
        console.write(
            "solve/case.yaml",
            """
            schema_version: 5
            id: solve
            dataset: {path: data.jsonl, id: id, input: problem, target: answer}
            epochs: 8
            scorers: [{id: correct, type: includes}]
            """),
        "replay/" + PublicData.file("math/replies.jsonl").toAbsolutePath());

    assertThat(search("solve", "solve").path("matching").asInt()).isEqualTo(181);
  }

  @Test
  void aSearchLeadsFromItsSnippetToTheHitInFoldedReasoning() throws IOException {
    Browser browser = console.open("#/run/list/items").seesOnly(".matching", "8 items");
    browser
        .type("//input", "eureka")
        .seesOnly(".matching", "1 item")
        .sees(".snippet", "Reasoning: …", "once more. Eureka! Let me")
        .clickLink("1")
        .seesOnly(".reasoning[open] mark[aria-current]", "Eureka");

    assertThat(
            browser.script(
                "const { top } = document.querySelector('mark').getBoundingClientRect();"
                    + " return top > 0 && top < innerHeight"))
        .hasToString("true");
    assertThat(browser.errors()).isEmpty();
  }

  @Test
  void rowsShowTheQuestionThatWasSentAndTellLongModelNamesApart() throws IOException {
    Browser browser = console.open("#/run/list/items").seesOnly(".matching", "8 items");

    assertThat(browser.texts("td.question")).contains("…Topic: right?", "…Topic: broken?");
    assertThat(browser.texts("td:nth-child(2)").stream().distinct())
        .satisfiesExactly(
            first -> assertThat(first).contains("3500").hasSizeLessThan(25),
            second -> assertThat(second).contains("4000").hasSizeLessThan(25));
  }

  @Test
  void filtersCountTheirItemsAndAnItemWithNoScoreShowsItsTarget() throws IOException {
    Browser browser = console.open("#/run/list/items");
    browser
        .sees("option", "Scored (7)", "Error: model request (1)", "Failed check (0)")
        .click("//option[.='Cut off at the token cap (1)']")
        .seesOnly(".matching", "1 item")
        .sees("option", "No answer (0)", "Completed (6)")
        .click("//option[.='Any stop reason']")
        .click("//option[.='No answer (1)']")
        .seesOnly("td .answer", "no answer")
        .clickLink("2")
        .sees(".verdict.target", "43");

    console
        .open("#/run/list/items?status=error")
        .clickLink("4")
        .sees(".verdicts", "4567", "bad request")
        .sees(".entry", "Be brief.", "same for every task.\nTopic: broken?");
  }

  private static List<String> sources(String phrase) throws IOException {
    return search("list", phrase).findValuesAsText("source");
  }

  private static JsonNode search(String run, String phrase) throws IOException {
    return console.get("api/runs/" + run + "/items?q=" + URLEncoder.encode(phrase, UTF_8));
  }
}
