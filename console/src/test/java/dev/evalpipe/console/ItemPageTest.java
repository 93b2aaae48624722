package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.chat.ChoiceLikelihood;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.model.Answer;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** An item's page, for each kind of entry and score. */
class ItemPageTest {
  @Test
  void showsExamplesASimulatedUserAndCostsThatAddUp() throws Exception {
    TestConsole console = TestConsole.shared();
    console.write("talk/data.jsonl", "{\"q\": \"Halve 84.\", \"a\": \"42\"}");
    console.write("talk/solved.jsonl", "{\"q\": \"Halve 6.\", \"a\": \"3\"}");
    String priced =
        console.model(
            "priced",
            request -> {
              if (request.system().contains("You doubt")) {
                return Answer.text(request.turn() < 2 ? "Are you sure?" : "Thanks. ###STOP###");
              }
              return Answer.text(
                  request.system().equals("Be exact.") ? "It is **42**." : "Rating: 7");
            });
    console.run(
        "talk",
        console.write(
            "talk/case.yaml",
            """
            schema_version: 5
            id: talk
            dataset:
              {path: data.jsonl, input: q, target: a, few_shot: {path: solved.jsonl, count: 1}}
            user: {prompt: You doubt the answer.}
            swarm: {agents: [{id: solver, prompt: Be exact., sandbox: none}]}
            scorers: [{id: polite, type: llm_judge, scale: [1, 10], rubric: It is polite.}]
            """),
        priced,
        "user=" + priced,
        "judge=" + priced);

    Browser browser = console.open("#/run/talk/items").seesOnly("td.question", "Halve 84.");
    browser.clickLink("1").sees(".entry", "Be exact.", "Are you sure?", "User’s model: " + priced);
    assertThat(browser.texts(".who > .strong"))
        .startsWith("system", "example", "example answer", "user", "solver", "simulated user");
    assertThat(browser.texts("aside td:first-child"))
        .containsExactly("Agents", "Simulated user", "Judges", "Total");
    List<BigDecimal> costs =
        browser.texts("aside td:last-child").stream()
            .map(cost -> new BigDecimal(cost.substring(1)))
            .toList();
    assertThat(costs).allMatch(cost -> cost.signum() > 0);
    assertThat(costs.get(0).add(costs.get(1)).add(costs.get(2))).isEqualTo(costs.get(3));

    browser.click("//button[.='Source']").sees(".entry.reply", "It is **42**.");
    browser.click("//button[.='Source']").sees(".entry.reply strong", "42");
    assertThat(browser.errors()).isEmpty();
  }

  @Test
  void showsAndSearchesToolCallsAndChannelsAndShowsDiffs() throws Exception {
    TestConsole console = TestConsole.shared();
    console.write("edit/work/a.txt", "one\n-- two\nthree\n");
    console.write(
        "edit/env.yaml",
        "schema_version: 1\nsandbox_profiles: {default: {files: [{from: work, to: /workspace}]}}");
    String command = "sed -i 's/-- two/++ <b>/' a.txt; echo $((6 * 7))th; printf '\\0' > b.bin";
    console.run(
        "edit",
        console.write(
            "edit/case.yaml",
            """
            schema_version: 5
            id: edit
            environment: env.yaml
            task: {input: Edit the file.}
            swarm:
              agents:
                - {id: dev, tools: [shell, send_message]}
                - {id: lead, tools: [send_message], sandbox: none}
              channels: [{id: team, members: [dev, lead]}]
            scorers: [{id: slow, type: command, triggered: zero_exit, script: "test ! -e b.bin || sleep 60", timeout_seconds: 2}]
            """),
        console.model(
            "editor",
            request ->
                request.turn() == 0 && request.toolNames().contains("shell")
                    ? Answer.call("shell", Json.text(Map.of("command", command)))
                        .andCall("send_message", "{\"text\": \"All edited.\"}")
                    : Answer.text("Done.")));

    Browser browser = console.open("#/run/edit/items?cause=failed_check");
    browser.sees("option", "Failed check (1)", "Failed check: timed out (1)").clickLink("1");
    browser.sees(".call dd", command).sees(".entry.mail", "All edited.", "From dev on team");
    browser.sees(".verdicts", "check timed out").sees(".change.bare", "b.bin", "not a text file");
    assertThat(browser.texts(".diff > :not(.note)"))
        .containsExactly("11 one", "2--- two", "2+++ <b>", "33 three");
    assertThat(browser.texts(".change[open] .tally")).containsExactly("+1−1");

    Map<String, List<String>> sources =
        Map.of(
            "b.bin", List.of("tool call"),
            "42th", List.of("tool result"),
            "command", List.of(),
            "took+turns", List.of(),
            "sent+on+team", List.of());
    for (String phrase : sources.keySet()) {
      assertThat(console.get("api/runs/edit/items?q=" + phrase).findValuesAsText("source"))
          .as(phrase)
          .isEqualTo(sources.get(phrase));
    }
  }

  @Test
  void showsLikelihoodsRefusedHostsLogsSeveralValuesAndCitations() throws Exception {
    Message call =
        Message.assistant("")
            .withToolCalls(
                List.of(
                    new Message.ToolCall("1", "lookup", "{\"id\": 12345678901234567891}"),
                    new Message.ToolCall("2", "lookup", "{\"id\": ")));
    List<ChoiceLikelihood> weighed =
        List.of(new ChoiceLikelihood(-4, 2), new ChoiceLikelihood(-5, 10));
    Entry[] entries = {
      new Entry.Reply(0, "a", 1, "m", call, StopReason.REFUSAL, Usage.NONE, 1, null, weighed),
      new Entry.HostRefused(0, "box", "example.com", 443),
      new Entry.StepRun(0, "shop", "tool_log", "tools", true, 0, "", "Traceback")
    };
    Browser browser = TestConsole.shared().open("#/new").sees("h1", "New case");
    browser.script(
        """
        return Promise.all([import('./transcript.js'), import('./verdicts.js')]).then(([t, v]) => {
          const shown = { hrefOf: (entry) => `#${entry}`, task: { choices: ['ox', 'rhinoceros'] } };
          const score = { value: 0.0003, answer: 'B', explanation: 'Same reason.' };
          const scores = { 's.a': score, 's.b': { ...score, weight: 3, citations: [1] } };
          document.querySelector('main').replaceChildren(
            ...t.transcript('run', JSON.parse(arguments[0]), shown),
            v.verdicts({ scores, targets: [] }, shown));
        })
        """,
        Json.text(entries));

    assertThat(browser.texts("tbody tr"))
        .containsExactly("A. ox-4.000-2.000", "B. rhinoceros-5.000-0.500");
    assertThat(browser.texts("td .pill")).containsExactly("-4.000", "-0.500");
    assertThat(browser.texts(".call .text")).containsExactly("12345678901234567891", "{\"id\": ");
    browser.sees(
        ".entry", "refused", "from box to example.com:443", "tool server’s log", "Traceback");
    assertThat(browser.texts(".verdict"))
        .containsExactly("s.a0.0003AnswerBSame reason.", "s.bweight 30.0003Cites entry 1");
    browser.seesOnly(".verdict a[href='#1']", "entry 1");
  }
}
