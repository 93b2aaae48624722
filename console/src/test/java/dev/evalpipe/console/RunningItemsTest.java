package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Items in progress, from the agent worker through the broker to the page. */
class RunningItemsTest {
  private static final String CREDENTIAL = "ghp_" + "q7Zr4mX9pL2vB8nK1cD3eF5gH6jM0sT2uW4y";
  private static final String PIXEL =
      "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  private static final String TWO_AGENTS =
      """
      swarm:
        default_sandbox: none
        agents: [{id: ann, tools: [send_message]}, {id: bob, tools: [send_message]}]
        channels: [{id: talk, members: [ann, bob]}]
        limits: {max_turns: 3}
      """;

  private static TestConsole console;

  private final List<CompletableFuture<Void>> gates =
      Stream.generate(CompletableFuture<Void>::new).limit(3).toList();

  @BeforeAll
  static void start() throws Exception {
    console = TestConsole.shared();
  }

  @Test
  void aTranscriptGrowsAndBecomesTheFinishedItemWithoutDisturbingTheReader() throws Exception {
    String thought = "Let me think. ".repeat(100);
    String model =
        script(
            "growing",
            Answer.call("send_message", "{\"text\": \"use " + CREDENTIAL + "\"}").thinking(thought),
            Answer.call("send_message", "{\"text\": \"second message\"}"),
            Answer.text("The answer is 1"));
    gates.get(0).complete(null);
    console.start("growing", writeCase("growing", TWO_AGENTS), model);

    Browser browser = console.open("#/run/growing/running");
    browser.sees(".running", "1 item in progress", "model", "bob");
    browser.click("//tbody//a").sees(".now", "waits for its model", "1 turn");
    browser.sees(".entry", "What is one?", "use [REDACTED]");
    await()
        .atMost(TestConsole.PATIENCE)
        .until(
            () ->
                browser
                    .script("return document.querySelector('.entry img').naturalWidth === 1")
                    .asBoolean());
    browser.click("//details/summary").sees("details[open]", "Let me think.");
    browser.script(
        """
        window.first = document.querySelector('.entry');
        window.link = first.querySelector('a');
        link.focus();
        getSelection().selectAllChildren(first);
        window.selected = String(getSelection());""");
    String undisturbed =
        """
        return [first.isConnected, document.activeElement === link,
          selected.includes('What is one?') && String(getSelection()) === selected,
          document.querySelector('.entry details').open].join()""";

    gates.get(1).complete(null);
    browser.sees(".entry", "second message").sees(".now", "2 turns");
    assertThat(browser.script(undisturbed).asText()).isEqualTo("true,true,true,true");

    gates.get(2).complete(null);
    browser.sees("aside", "Scores", "correct").sees(".entry", "The answer is 1");
    assertThat(browser.script(undisturbed).asText()).isEqualTo("true,true,true,true");
    assertThat(browser.texts(".now")).isEmpty();
    List<String> grown = browser.texts(".entry .who");
    assertThat(browser.errors()).allMatch(error -> error.contains("404"));
    assertThat(console.open("#/run/growing/items/0").sees("aside", "Scores").texts(".entry .who"))
        .isEqualTo(grown);
    assertThat(console.get("api/runs/growing/running").path("running").asInt()).isZero();
    assertThat(onTopic(Topic.WORKERS)).contains("second message").doesNotContain(CREDENTIAL);
    assertThat(onTopic(Topic.EVENTS)).doesNotContain("second message");
  }

  @Test
  void aWorkerSendsOnlyWhatIsAskedForHoweverLongAnEntryIs() throws Exception {
    String longText = "unasked " + "\"é😀\n".repeat(150_000);
    String model =
        script(
            "lengthy",
            Answer.call("send_message", "{\"text\": \"hello\"}").thinking(longText),
            Answer.call("send_message", "{\"text\": \"again\"}").thinking("x".repeat(1_100_000)),
            Answer.text("1"));
    gates.get(0).complete(null);
    gates.get(1).complete(null);
    Launch launch = console.start("lengthy", writeCase("lengthy", TWO_AGENTS), model).getFirst();
    await()
        .atMost(TestConsole.PATIENCE)
        .until(() -> console.get("api/runs/lengthy/running").at("/items/0/turns").asInt() == 2);
    assertThat(onTopic(Topic.WORKERS)).doesNotContain("unasked");

    List<JsonNode> entries = new ArrayList<>();
    JsonNode part = part("lengthy", "", 0);
    String id = part.path("id").asText();
    assertThat(part.path("entries").size()).isLessThan(part.path("size").asInt());
    while (!part.path("entries").isEmpty()) {
      assertThat(part.path("from").asInt()).isEqualTo(entries.size());
      part.path("entries").forEach(entries::add);
      part = part("lengthy", id, entries.size());
    }
    List<String> thoughts =
        entries.stream().flatMap(entry -> entry.findValuesAsText("reasoning").stream()).toList();
    assertThat(thoughts.getFirst().strip().equals(longText.strip())).isTrue();
    assertThat(thoughts.getLast().substring(999_999)).startsWith("x…\n[The rest shows");
    console.cancel(launch);
  }

  @Test
  void aRetriedAttemptStartsAfresh() throws Exception {
    String model = script("retried", Answer.text("0"), Answer.text("1"));
    String agents = "swarm: {agents: [{id: solver, harness: first_attempt_fails}]}";
    console.start("retried", writeCase("retried", agents), model);
    Browser browser = console.open("#/run/retried/items/0").sees(".entry", "This is try 1");

    gates.get(0).complete(null);
    browser.sees(".entry", "This is try 2").sees(".pill", "attempt 2");
    assertThat(browser.texts(".entry")).noneMatch(entry -> entry.contains("This is try 1"));

    gates.get(1).complete(null);
    browser.sees("aside", "Scores");
  }

  @Test
  void aToolCallShowsWhileItRuns() throws Exception {
    Engines.requireBubblewrap();
    String model =
        console.model("sleeper", _ -> Answer.call("shell", "{\"command\": \"sleep 600\"}"));
    console.write(
        "sleeper/env.yaml", "{schema_version: 1, sandbox_profiles: {default: {backend: local}}}");
    Path sleeper = writeCase("sleeper", "swarm: {agents: [{id: solver, tools: [shell]}]}");
    Launch launch = console.start("sleeper", sleeper, model).getFirst();

    Browser browser = console.open("#/run/sleeper/items/0");
    browser.sees(".now", "solver runs shell").sees(".entry", "sleep 600");
    console.cancel(launch);
    browser.sees("aside", "cancelled");
  }

  /** A model that gives each answer in turn, once its gate is open. */
  private String script(String name, Answer... answers) {
    AtomicInteger calls = new AtomicInteger();
    return console.model(
        name,
        _ -> {
          int call = calls.getAndIncrement();
          return new Answer.Held(gates.get(call), answers[call]);
        });
  }

  private static Path writeCase(String id, String swarm) throws IOException {
    console.write(id + "/data.jsonl", Json.text(Map.of("q", "What is one?", "a", 1, "i", PIXEL)));
    return console.write(
        id + "/case.yaml",
        """
        schema_version: 5
        id: %s
        dataset: {path: data.jsonl, input: q, target: a, images: [i]}
        scorers: [{id: correct, type: numeric}]
        %s
        """
            .formatted(id, swarm));
  }

  private static JsonNode part(String run, String transcript, int from) {
    String path = "api/runs/%s/running/0?transcript=%s&from=%d".formatted(run, transcript, from);
    return await()
        .atMost(TestConsole.PATIENCE)
        .until(() -> console.get(path).path("transcript"), JsonNode::isObject);
  }

  private static String onTopic(Topic<?> topic) {
    StringBuilder all = new StringBuilder();
    console
        .sources()
        .connection()
        .reader()
        .readExisting(
            topic,
            TopicReader.BEGINNING,
            record -> all.append(new String(record.value(), StandardCharsets.UTF_8)));
    return all.toString();
  }
}
