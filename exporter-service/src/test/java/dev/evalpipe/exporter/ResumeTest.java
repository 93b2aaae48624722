package dev.evalpipe.exporter;

import static dev.evalpipe.exporter.TestRun.USAGE;
import static dev.evalpipe.exporter.TestRun.attempt;
import static dev.evalpipe.exporter.TestRun.plan;
import static dev.evalpipe.exporter.TestRun.read;
import static dev.evalpipe.exporter.TestRun.verdict;
import static dev.evalpipe.exporter.TestRun.with;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.RunLock;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.Verdict;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.ModelRef;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.ScorerSpec;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.Summary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ResumeTest {
  private static final Verdict SCORER_FAILED =
      Verdict.failed(new ItemError(new ErrorKind("scorer"), "judge down"));

  @TempDir Path out;

  private Path directory() {
    return out.resolve("r");
  }

  @Test
  void aResumeRedoesOnlyWhatFailedAndOnlyTheScoringWhereTheAttemptWasSound() throws Exception {
    try (TestRun first = new TestRun(directory(), plan(6, 1))) {
      first.scoreAll(0).fail(1, "endpoint").fail(2, ErrorKind.CANCELLED.name());
      first.record(3, attempt("unjudged", "4"), SCORER_FAILED).keep(4, attempt("unscored", "4"));
    }

    TestRun second = new TestRun(directory(), plan(6, 1));

    assertThat(second.finished()).containsExactly(0);
    assertThat(second.toScore())
        .extracting(stored -> stored.index() + stored.attempt().id())
        .containsExactly("3unjudged", "4unscored");
    RunDirectory run = second.scoreAll(1, 1, 1, 1, 1, 1).end();
    assertThat(read(run.results(), Result.class))
        .extracting(Result::index)
        .containsExactlyInAnyOrder(0, 1, 2, 3, 4, 5);
    assertThat(read(run.trajectories(), JsonNode.class)).hasSize(6);
    Summary summary = run.summary().orElseThrow();
    assertThat(summary.items().scored()).isEqualTo(6);
    assertThat(summary.cells().getFirst().scores().get("correct").mean()).isEqualTo(5.0 / 6);
  }

  @Test
  void aStepThatFailedOnTheAgentsWorkGivesThemNoSecondTry() throws Exception {
    ItemError failed = new ItemError(ErrorKind.STEP_FAILED, "nothing is at report.txt");
    new TestRun(directory(), plan(2, 1))
        .record(0, TestRun.with(attempt("a", "done"), "error", failed), Verdict.failed(failed))
        .fail(1, ErrorKind.STEP_FAILED.name())
        .end();

    try (TestRun second = new TestRun(directory(), plan(2, 1))) {
      assertThat(second.finished()).containsExactly(0);
      assertThat(second.notices).singleElement().asString().contains("no second try");
    }
  }

  @Test
  void whereTheScorerNeedsASandboxThatIsGoneOnlyAnItemWithNoVerdictRunsAgain() throws IOException {
    Plan plan = plan(2, 1, List.of("solver"), Json.object().put("sandbox", "box"));
    try (TestRun first = new TestRun(directory(), plan)) {
      first.record(0, attempt("judged", "4"), SCORER_FAILED).keep(1, attempt("unscored", "4"));
    }

    try (TestRun second = new TestRun(directory(), plan)) {
      assertThat(second.finished()).containsExactly(0);
      assertThat(second.toScore()).isEmpty();
      assertThat(second.notices).singleElement().asString().contains("sandbox that is gone");
    }
  }

  @Test
  void anItemWhoseSandboxTheMachineLostUnderItsScorerRunsAgain() throws IOException {
    Plan plan = plan(1, 1, List.of("solver"), Json.object().put("sandbox", "box"));
    try (TestRun first = new TestRun(directory(), plan)) {
      first.record(
          0,
          attempt("lost", "4"),
          Verdict.failed(new ItemError(ErrorKind.SANDBOX_LOST, "the lease has ended")));
    }

    try (TestRun second = new TestRun(directory(), plan)) {
      assertThat(second.finished()).isEmpty();
      assertThat(second.toScore()).isEmpty();
      assertThat(second.notices).isEmpty();
    }
  }

  @Test
  void aRedactedAttemptIsScoredAsItWasWrittenAndWithoutTheKeyRunsAgain() throws IOException {
    String program = "password = \"hunter2024\"";
    Attempt.Artifact file;
    try (TestRun first = new TestRun(directory(), planWith(scorer("correct", "1", null)))) {
      file = first.artifact("app.py", program.getBytes(UTF_8));
      first.record(0, with(attempt("a", program), "artifacts", List.of(file)), verdict(1));
    }
    PrivateFiles.remove(out.resolve(".store"));
    Plan upgraded = planWith(scorer("correct", "2", null));

    try (TestRun second = new TestRun(directory(), upgraded)) {
      Attempt restored = second.toScore().getFirst().attempt();
      assertThat(restored.output()).isEqualTo(program);
      assertThat(restored.redacted()).isFalse();
      assertThat(restored.artifacts()).containsExactly(file);
      assertThat(second.blobs().read(file.blob())).asString(UTF_8).isEqualTo(program);
    }
    try (Stream<Path> files = Files.walk(directory())) {
      assertThat(files.filter(Files::isRegularFile))
          .allSatisfy(path -> assertThat(path).content().doesNotContain("hunter2024"));
    }
    Path key = out.resolve(".state/redaction.key");
    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(key)))
        .isEqualTo("rw-------");

    Files.write(key, new byte[32]);
    try (TestRun elsewhere = new TestRun(directory(), upgraded)) {
      assertThat(elsewhere.finished()).isEmpty();
      assertThat(elsewhere.toScore()).isEmpty();
      assertThat(elsewhere.notices.getFirst()).startsWith("Running 1 item again");
    }
  }

  @Test
  void aFailedProgramABrokenSandboxAndAFailedStepGiveNoSecondTry() throws Exception {
    Plan plan = plan(3, 1, List.of("solver"), Json.object().put("sandbox", "box"));
    ItemError failed = new ItemError(new ErrorKind("harness_failed"), "it ended with status 1");
    try (TestRun first = new TestRun(directory(), plan)) {
      first
          .record(0, with(attempt("a", ""), "error", failed), Verdict.failed(failed))
          .keep(1, with(attempt("b", ""), "stop_reason", "sandbox_broken"))
          .keep(2, with(attempt("c", ""), "step_failure", "nothing is at report.txt"));
    }

    try (TestRun second = new TestRun(directory(), plan)) {
      assertThat(second.finished()).containsExactly(0);
      assertThat(second.toScore()).extracting(TestRun.ToScore::index).containsExactly(1, 2);
    }
  }

  @Test
  void scoresThatStillHoldSurviveACrashWhileAChangedScorerScoresAgain() throws Exception {
    ScorerSpec inSandbox = scorer("check", "1", "box");
    Score one = new Score(1, null, "");
    new TestRun(directory(), planWith(scorer("correct", "1", null), inSandbox))
        .record(
            0, attempt("a", "4"), new Verdict(Map.of("correct", one, "check", one), null, USAGE))
        .end();

    for (int crash = 0; crash < 2; crash++) {
      try (TestRun resumed =
          new TestRun(directory(), planWith(scorer("correct", "2", null), inSandbox))) {
        assertThat(resumed.finished()).isEmpty();
        assertThat(resumed.toScore().getFirst().attempt().keptVerdict())
            .isEqualTo(new Verdict(Map.of("check", one), null, USAGE));
      }
    }
    assertThat(directory().resolve("earlier/results-before-launch.jsonl"))
        .content()
        .contains("correct");
  }

  @Test
  void aChangedScorerWhoseSandboxIsGoneIsRefusedBeforeAnyChange() throws Exception {
    RunDirectory run =
        new TestRun(directory(), planWith(scorer("correct", "1", "box"))).scoreAll(1).end();

    assertThatThrownBy(() -> new TestRun(directory(), planWith(scorer("correct", "2", "box"))))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("'correct' has another version (was 1, now 2)", "--redo-all");
    assertThat(run.summary()).isPresent();
    assertThat(run.manifest().state()).isEqualTo(RunState.DONE);
  }

  @Test
  void whereTheSameRowsGiveOtherTasksOnlyTheItemsThatDifferAreRedone() throws Exception {
    new TestRun(directory(), plan(3, 1)).scoreAll(1, 1, 1).end();
    Task otherTarget = with(TestRun.task(2), "targets", List.of("5"));
    Task otherInput = with(TestRun.task(3), "input", List.of(Message.user("Another sum?")));

    assertThatThrownBy(
            () -> new TestRun(directory(), planOf(TestRun.task(1), otherTarget, TestRun.task(9))))
        .hasMessageContaining("the selection of tasks (was 3, now 9)");
    try (TestRun resumed =
        new TestRun(directory(), planOf(TestRun.task(1), otherTarget, otherInput))) {
      assertThat(resumed.finished()).containsExactly(0);
      assertThat(resumed.toScore()).extracting(TestRun.ToScore::index).containsExactly(1);
    }
    assertThat(new RunDirectory(directory()).attempt("3-0")).isEmpty();
  }

  private Plan planOf(Task... tasks) {
    String lines = Stream.of(tasks).map(Json::text).collect(Collectors.joining("\n"));
    String blob = new DirectoryBlobStore(out.resolve(".store")).put(lines.getBytes(UTF_8));
    Plan plan = plan(tasks.length, 1);
    return with(plan, "data", with(plan.data(), "tasks_blob", blob));
  }

  private static Plan planWith(ScorerSpec... scorers) {
    Plan plan = plan(1, 1);
    Cell cell = plan.cells().getFirst();
    return with(
        plan,
        "cells",
        List.of(with(cell, "scenario", cell.scenario().withScorers(List.of(scorers)))));
  }

  private static ScorerSpec scorer(String id, String version, @Nullable String sandbox) {
    return new ScorerSpec(
        id,
        "any",
        version,
        Json.object(),
        new ScorerSpec.Needs(List.of(), sandbox, null, false, false, List.of(), Map.of()));
  }

  @Test
  void aCrashAtAnyByteOfTheLastResultLeavesOneLinePerItemInEveryFile() throws Exception {
    for (int cut : new int[] {1, 2, 40, Integer.MAX_VALUE}) {
      Path directory = out.resolve("cut" + cut);
      try (TestRun first = new TestRun(directory, plan(2, 1))) {
        Attempt lost =
            with(
                attempt("lost", "4"), "artifacts", List.of(first.artifact("old.txt", new byte[1])));
        first.scoreAll(1).record(1, lost, verdict(1));
      }
      RunDirectory run = new RunDirectory(directory);
      String results = Files.readString(run.results().file());
      Files.writeString(
          run.results().file(),
          results.substring(0, Math.max(results.indexOf('\n') + 1, results.length() - cut)));
      Files.writeString(run.attempts().file(), "{\"index\":1,\"item", StandardOpenOption.APPEND);

      new TestRun(directory, plan(2, 1)).record(1, attempt("again", "4"), verdict(1)).end();

      String kept = cut == 1 ? "lost" : "again";
      assertThat(read(run.results(), Result.class))
          .extracting(Result::attemptId)
          .containsExactly("a0", kept);
      assertThat(read(run.trajectories(), JsonNode.class))
          .extracting(document -> document.path("trajectory_id").asText())
          .containsExactly("a0", kept);
      assertThat(run.attempt("2-0").orElseThrow().attempt().id()).isEqualTo(kept);
      assertThat(Files.exists(run.artifacts().resolve("2-0"))).isEqualTo(cut == 1);
    }
  }

  @Test
  void anErrorOfAnUnknownKindIsReadAndWrittenByItsName() throws Exception {
    RunDirectory run = new TestRun(directory(), plan(1, 1)).fail(0, "from_a_plugin").end();

    assertThat(run.results().file()).content().contains("{\"kind\":\"from_a_plugin\",");
    assertThat(read(run.results(), Result.class).getFirst().error().kind())
        .isEqualTo(new ErrorKind("from_a_plugin"));
  }

  @Test
  void aDamagedLineIsNamedAndNothingIsChanged() throws Exception {
    RunDirectory run = new TestRun(directory(), plan(2, 1)).scoreAll(1, 0).end();
    String damaged = Files.readString(run.results().file()).replaceFirst("\n", "\noops\n");
    Files.writeString(run.results().file(), damaged);

    assertThatThrownBy(() -> new TestRun(directory(), plan(2, 1)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("results.jsonl:2");
    assertThat(run.results().file()).hasContent(damaged);
    assertThat(run.manifest().state()).isEqualTo(RunState.DONE);
  }

  @Test
  void resultsAreReusedOnlyWhereAllThatAffectsThemIsEqual() throws Exception {
    Plan plan = plan(2, 1);
    new TestRun(directory(), plan).scoreAll(1, 0).end();
    Cell otherModel =
        with(
            plan.cells().getFirst(),
            "models",
            Map.of("default", new ModelRef("openai", "large", null)));
    Map<String, Plan> changes =
        Map.of(
            "the case (id)",
                with(with(plan, "case_hash", "other"), "resolved_case", Map.of("id", "x")),
            "the data", with(plan, "data", with(plan.data(), "hash", "other")),
            "the selection of tasks (was 2, now 3)", plan(3, 1),
            "the epochs (was 1, now 2)", plan(2, 2),
            "the models (was default=openai/small, now default=openai/large)",
                with(plan, "cells", List.of(otherModel)));

    RunDirectories.checkResumable(directory(), plan, false);
    changes.forEach(
        (named, changed) -> {
          assertThatThrownBy(() -> RunDirectories.checkResumable(directory(), changed, false))
              .isInstanceOf(BadInputException.class)
              .hasMessageContaining("differs in " + named);
          RunDirectories.checkResumable(directory(), changed, true);
        });
  }

  @Test
  void redoAllMovesEarlierResultsAsideWhole() throws Exception {
    new TestRun(directory(), plan(2, 1)).scoreAll(1, 0).end();
    new TestRun(directory(), plan(3, 1), TestRun.request().setRedoAll(true).build())
        .scoreAll(1, 1, 1)
        .end();

    try (TestRun third =
        new TestRun(directory(), plan(3, 1), TestRun.request().setRedoAll(true).build())) {
      assertThat(third.finished()).isEmpty();
    }
    assertThat(
            RunDirectory.open(directory().resolve("earlier/1"))
                .summary()
                .orElseThrow()
                .items()
                .scored())
        .isEqualTo(2);
    assertThat(read(RunDirectory.open(directory().resolve("earlier/2")).results(), Result.class))
        .hasSize(3);
  }

  @Test
  void aLockedDirectoryOrOneWithOtherFilesIsRefused() throws IOException {
    try (RunLock _ = RunLock.take(directory())) {
      assertThatThrownBy(() -> RunDirectories.checkResumable(directory(), plan(1, 1), true))
          .hasMessageContaining("being written");
    }
    RunDirectories.checkResumable(directory(), plan(1, 1), false);
    Files.writeString(directory().resolve("thesis.tex"), "mine");

    assertThatThrownBy(() -> RunDirectories.checkResumable(directory(), plan(1, 1), true))
        .hasMessageContaining("not a run directory");
    assertThatThrownBy(() -> RunDirectories.checkId("../up", true))
        .isInstanceOf(BadInputException.class);
  }
}
