package dev.evalpipe.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.testkit.PublicData;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CaseCommandsTest {
  @TempDir Path directory;

  @Test
  void aNewCaseValidatesShowsItsRequestsAndRunsAsItIs() throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      assertThat(evalpipe.run("init", "my case").expect(0).out())
          .contains("evalpipe run 'my case' --model 'replay/my case/canned_replies.jsonl'");
      assertThat(evalpipe.run("init", "my case").expect(2).err()).contains("exists already");

      assertThat(
              evalpipe
                  .run("validate", "my case", "--show", 1, "--set", "sampling.seed=3")
                  .expect(0)
                  .out())
          .contains("4 items, no sandbox", "sampling: {\"seed\":3}", "--- user\nA baker fills")
          .doesNotContain("garden");

      evalpipe
          .run(
              "run",
              "my case",
              "--model",
              "replay/my case/canned_replies.jsonl",
              "--run-id",
              "first")
          .expect(0);
      assertThat(evalpipe.results("first"))
          .extracting(result -> result.at("/scores/correct/value").asInt())
          .containsExactlyInAnyOrder(1, 1, 1, 0);
    }
  }

  @Test
  @Tag("slow")
  void aListedCaseRunsByNameOnItsPublishersDirectory() throws Exception {
    Path data = PublicData.file("ifeval");
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      assertThat(evalpipe.run("list").expect(0).out())
          .containsSubsequence(
              "Cases:", "ifeval", "Data: Hugging Face google/IFEval", "mbpp", "Suites:", "common");

      String replies = "replay/" + data.resolve("replies_gpt4.jsonl");
      evalpipe
          .run("run", "ifeval", "--dataset", data, "--model", replies, "--run-id", "r")
          .expect(0);

      assertThat(evalpipe.results("r"))
          .hasSize(540)
          .filteredOn(result -> result.at("/scores/ifeval.prompt_strict/value").asInt() == 1)
          .hasSizeBetween(410, 420);
    }
  }

  @Test
  void validateReportsTheProblemsOfEveryCaseAndKeepsLibrariesQuiet() throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      evalpipe.write("one/case.yaml", "schema_version: 5\nid: one\nepocs: 2\n");
      evalpipe.write("two/case.yaml", "schema_version: 5\nid: two\ndataset: { input: questoin }\n");
      Path parquet = Evalpipe.ROOT.resolve("loader-service/src/test/resources/invented/hle");

      assertThat(
              evalpipe.run("validate", "one", "two", "three", "--dataset", parquet).expect(2).err())
          .contains("one/case.yaml:3: epocs", "did you mean 'question'?", "three: does not exist")
          .doesNotContain("hardwood");
    }
  }
}
