package dev.evalpipe.e2e.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import dev.evalpipe.schemas.plan.CaseTemplate;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The console beside a real run, in a real browser. */
class ConsoleTest {
  private static final String MARKUP =
      "<img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>";
  private static final String STATE = "h1 + .pill";
  private static final int TASKS = 12;
  private static final int LAST_BEFORE_PAUSE = 8;

  @TempDir Path directory;

  private final CompletableFuture<Void> more = new CompletableFuture<>();
  private final CompletableFuture<Void> last = new CompletableFuture<>();

  @Test
  void followsALiveRunOpensAFailedItemComparesRunsAndDrawsBothSchemaVersions() throws Exception {
    try (Browser browser = new Browser(directory);
        ScriptedModel model = ScriptedModel.start(this::answer);
        Evalpipe evalpipe = new Evalpipe(directory)) {
      Path sums = Sums.write(evalpipe, TASKS);
      evalpipe.write("sums/careful.md", "Be careful.");
      Path careful =
          evalpipe.write(
              "sums/careful.yaml",
              Files.readString(sums.resolve("case.yaml")).replace("id: sums", "id: careful")
                  + "swarm: {agents: [{id: solver, harness: direct_llm, prompt: careful.md}]}");
      Evalpipe.Running run =
          evalpipe
              .env("OPENAI_BASE_URL", model.url())
              .env("DOCKER_HOST", "unix://" + directory.resolve("no-engine.sock"))
              .start(
                  "run",
                  sums,
                  withSandboxNone(evalpipe, 5),
                  withSandboxNone(evalpipe, 4),
                  careful,
                  "--model",
                  "openai/m",
                  "--run-id",
                  "r")
              .awaitErr("Run r:");
      Matcher link = Pattern.compile("http://127\\.0\\.0\\.1:\\d+/\\w+/").matcher(run.err());
      assertThat(link.find()).as(run.err()).isTrue();

      for (String earlier : List.of("r-sums", "r-version5", "r-version4")) {
        await()
            .atMost(Duration.ofMinutes(4))
            .until(() -> Files.exists(directory.resolve("results/" + earlier + "/summary.json")));
      }
      followLiveRun(browser.open(link.group()));
      openFailedItem(browser);
      compareRuns(browser);
      drawFlows(browser, link.group());
      browser
          .clickLink("New case")
          .sees("main", CaseTemplate.files("my_case").get("case.yaml").strip());

      assertThat(browser.errors()).isEmpty();
      browser.clickLink("Runs").clickLink("r-careful").seesOnly(STATE, "running");
      assertThat(run.signal("TERM").finish().expect(1).err()).contains("evalpipe view results");
      followResumeAndRestart(browser, evalpipe, careful);
    }
  }

  /** The page stays open throughout, and is never sent to a new link. */
  private void followResumeAndRestart(Browser browser, Evalpipe evalpipe, Path careful)
      throws Exception {
    browser.seesOnly(STATE, "cancelled").sees("#offline", "has stopped", "evalpipe view /");

    Evalpipe.Running resumed =
        evalpipe.start("run", careful, "--model", "openai/m", "--run-id", "r-careful");
    browser.seesOnly(STATE, "running").seesOnly("#offline[hidden]", "");
    last.complete(null);
    resumed.finish().expect(1);
    browser.seesOnly(STATE, "done").sees(".tiles", "Finished12 of 12", "0.909");
    browser.sees("#offline", "has stopped");

    evalpipe.start("view");
    browser.seesOnly("#offline[hidden]", "").clickLink("Items").sees(".matching", "12 items");
  }

  private void followLiveRun(Browser browser) {
    browser.sees("tbody", "r-careful", "running", "r-sums", "done").clickLink("r-careful");
    browser
        .sees(".tiles", "Finished8 of 12")
        .sees(".stages", "loader", "sandbox", "agent", "scorer", "exporter");
    browser.sees(".stage.slowest", "agent", "in flight4");
    browser.sees(".tiles", "Rests on 7 of 12 items", "Bounds: 0.500 to 0.917");
    browser.sees("main", "The means rest on 7 of 12 items");
    browser
        .click("//main//a[.='Compare']")
        .sees(".headline", "Undecided", "Bounds: 0.000 to +0.417");
    browser.clickLink("Runs").clickLink("r-careful");
    more.complete(null);
    browser.sees(".tiles", "Finished11 of 12", "Errors1", "0.900").sees("main", "Errors by kind");
  }

  private static void openFailedItem(Browser browser) {
    browser
        .clickLink("Items")
        .sees(".matching", "11 items")
        .click("//option[.='Error (1)']")
        .sees("tbody", "Add 1 to 7");
    assertThat(browser.reload().seesOnly(".matching", "1 item").texts("tbody tr")).hasSize(1);
    browser.clickLink("7").sees("aside", "No score", "not this one");

    browser
        .clickLink("Items")
        .sees(".matching", "11 items")
        .type("//input", "ONERROR")
        .seesOnly(".matching", "1 item");
    browser
        .clickLink("2")
        .sees(".entry", "Be careful.", "Add 1 to 2", "Two and one.", MARKUP)
        .sees("aside", "Target3");
    assertThat(browser.texts("main img, main script")).isEmpty();
    assertThat(browser.texts(".prose strong")).containsExactly("answer");
    browser.clickLink("Show as written").sees(".entry", "The **answer** is 3.");
    browser.clickLink("#1").sees(".entry[aria-current]", "Add 1 to 2");
    assertThat(browser.script("return document.title").asText()).isEqualTo("r-careful · evalpipe");
  }

  private static void compareRuns(Browser browser) {
    browser.click("//main//a[.='Compare']").sees(".headline", "+0.400", "10 pairs");
    browser.sees(".tiles", "Gained5", "Lost1", "Left out, with no score2");
    browser.sees(".headline", "Rests on 10 of 12 tasks", "Bounds: +0.250 to +0.417");
    assertThat(browser.texts(".headline .plot .span")).hasSize(1);
    browser
        .click("//summary[span='Task 3']")
        .sees(".halves", "r-careful", "The answer is 4.", "r-sums", "The answer is 3.");
  }

  private static void drawFlows(Browser browser, String link) {
    browser
        .open(link + "#/run/r-version5/flow")
        .sees("main", "schema version 5")
        .sees(".node.agent", "no sandbox");
    assertThat(browser.texts(".node.sandbox")).isEmpty();

    browser
        .open(link + "#/run/r-version4/flow")
        .sees(".node.sandbox.pending", "none", "not created");
    assertThat(browser.texts(".node.agent"))
        .singleElement()
        .asString()
        .doesNotContain("no sandbox");
  }

  private static Path withSandboxNone(Evalpipe evalpipe, int version) throws IOException {
    String name = "version" + version;
    evalpipe.write(name + "/talker.md", "Say hello.");
    if (version == 4) {
      evalpipe.write(
          name + "/env.yaml",
          "{schema_version: 1, sandbox_profiles: {default: {image: any, backend: docker}}, sandboxes: {none: {profile: default}}}");
    }
    return evalpipe.write(
        name + "/case.yaml",
        """
        schema_version: %d
        id: %s
        swarm: {agents: [{id: talker, prompt: talker.md, sandbox: none}]}
        scorers: [{id: polite, type: regex, pattern: Hello}]
        """
            .formatted(version, name));
  }

  /**
   * With the careful prompt: one error, one wrong answer, a pause, and a last task that waits for
   * the resume.
   */
  private Answer answer(ModelRequest request) {
    if (!request.prompt().startsWith("Add 1 to ")) {
      return Answer.text("Hello.");
    }
    if (!request.system().contains("careful")) {
      return Sums.answer(request);
    }
    int n = Integer.parseInt(request.prompt().substring("Add 1 to ".length()));
    Answer.Completion right = Answer.text("The answer is " + (n + 1) + ".");
    return switch (n) {
      case 2 -> Answer.text(MARKUP + " The **answer** is 3.").thinking("Two and one.");
      case 4 -> Answer.text("The answer is 44.");
      case 7 -> Answer.error(400, "not this one");
      case TASKS -> right.once(last);
      default -> n > LAST_BEFORE_PAUSE ? right.once(more) : right;
    };
  }
}
