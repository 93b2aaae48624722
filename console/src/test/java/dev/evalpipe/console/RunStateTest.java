package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.model.Answer;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What an open page says of a run as its state changes. */
class RunStateTest {
  private static TestConsole console;

  @BeforeAll
  static void start() throws Exception {
    console = TestConsole.shared();
  }

  @Test
  void aFinishedRunIsListed() throws Exception {
    console.write("listed/data.jsonl", "{\"q\": \"One?\", \"a\": 1}\n");
    Path quiz =
        console.write(
            "listed/case.yaml",
            """
        schema_version: 5
        id: listed
        dataset: {path: data.jsonl, input: q, target: a}
        scorers: [{id: correct, type: numeric}]
        """);
    console.run("listed", quiz, console.model("listed", _ -> Answer.text("1")));

    Browser browser = console.open("#/").sees("tbody", "listed", "done");
    assertThat(browser.errors()).isEmpty();
  }
}
