package dev.evalpipe.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Engines;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Scripted steps, from a case file to the run directory. */
class StepsTest {
  private static final Path EXAMPLE = Evalpipe.ROOT.resolve("examples/deliverable");

  @TempDir Path directory;

  @Test
  void theDeliverableGoesOutAndBackOnALocalSandboxWithNoEngine() throws Exception {
    Engines.requireBubblewrap();
    try (Evalpipe evalpipe =
        new Evalpipe(directory).env("DOCKER_HOST", "unix://" + directory.resolve("none.sock"))) {
      checkDeliverable(evalpipe, "sandbox_mode: vm", "local");
    }
  }

  @Test
  void theDeliverableGoesOutAndBackInAContainerWhoseUserIsNotRoot() throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory).env("DOCKER_HOST", Engines.requireDocker())) {
      checkDeliverable(
          evalpipe, "sandbox_mode: container, image: '" + Engines.NON_ROOT + "'", "docker");
    }
  }

  @Test
  void aStepThatFindsTheSandboxBrokenByItsAgentLeavesTheItemToBeScored() throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory).env("DOCKER_HOST", Engines.requireDocker())) {
      evalpipe.write("case/rows.jsonl", "{\"input\": \"Tidy up.\"}");
      evalpipe.write(
          "case/env.yaml",
          "{schema_version: 1, sandbox_profiles: {default: {image: '" + Engines.PYTHON + "'}}}");
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: wrecked
          dataset: {path: rows.jsonl, input: input}
          swarm: {agents: [{id: solver, tools: [shell]}]}
          environment: env.yaml
          steps:
            - {id: work, type: run_agents}
            - {id: out, type: collect_artifacts, agent_name: solver, artifact_paths: ["*.txt"]}
          scorers: [{id: clean, type: command, script: "true", triggered: zero_exit, meaning: It works}]
          """);
      evalpipe.write(
          "agent.yaml",
          """
          scripts:
            - replies:
                - tool_calls: [{name: shell, arguments: {command: rm /bin/sh}}]
                - text: Done.
          """);
      evalpipe.run("run", "case", "--model", "scripted/agent.yaml", "--run-id", "r").expect(0);

      JsonNode result = evalpipe.results("r").getFirst();
      assertThat(result.path("stop_reason").asText()).isEqualTo("sandbox_broken");
      assertThat(result.at("/scores/clean/value").asInt(-1)).isZero();
    }
  }

  private void checkDeliverable(Evalpipe evalpipe, String mode, String isolation) throws Exception {
    Examples.copy(
        EXAMPLE,
        directory.resolve("case"),
        text ->
            text.replace("sandbox_mode: vm", mode)
                .replace("[bundle.zip]", "['${variant.path}']")
                .replace(
                    "\nsteps:", "\nvariants: {path: [bundle.zip, /work/out/bundle.zip]}\nsteps:"));
    evalpipe.run("run", "case", "--run-id", "r").expect(0);

    assertThat(evalpipe.results("r")).hasSize(2);
    for (JsonNode result : evalpipe.results("r")) {
      JsonNode readBack = result.at("/script_results/inspect");
      assertThat(readBack.path("members").toString())
          .isEqualTo("[\"data/counts.csv\",\"notes.md\"]");
      assertThat(readBack.path("mode").asText()).isEqualTo("0o600");
      assertThat(result.at("/scores/intact/value").asInt()).isOne();
      assertThat(result.path("isolation").asText()).isEqualTo(isolation);
      assertThat(artifacts(evalpipe, result).resolve("collect/bundle.zip"))
          .hasDigest("SHA-256", readBack.path("sha256").asText());
    }
  }

  @Test
  void stepsCollectWhatGlobsMatchAndAFailedStepIsNamed() throws Exception {
    Engines.requireBubblewrap();
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      List<String> tasks = List.of("fine", "raises", "exits", "huge", "missing");
      evalpipe.write(
          "case/rows.jsonl",
          tasks.stream().map(id -> "{\"id\": \"" + id + "\"}\n").collect(Collectors.joining()));
      evalpipe.write(
          "case/scripts/make.py",
          """
          import os, sys
          def run(input):
              how = input["args"]["how"]
              print('{"forged": true}')
              if how == "raises": raise ValueError("no luck")
              if how == "exits": sys.exit(0)
              if how == "huge": return "x" * (2 << 20)
              if how == "fine":
                  os.makedirs("out/deep/er")
                  for name in ["a b;$(x).txt", "skip.bin", "deep/er/c.log", "deep/d.txt", "/tmp/far.txt"]:
                      open(os.path.join("out", name), "w").write(name)
                  os.symlink("c.log", "out/deep/er/link.log")
                  os.symlink("/nowhere", "out/deep/dangling.log")
                  os.symlink("/tmp/far.txt", "out/named")
              return {"how": how}
          """);
      evalpipe.write(
          "case/scripts/echo.sh",
          "echo noise; cat; echo; ls -d /tmp/evalpipe-* | wc -l >scripts-here");
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: steps
          dataset: {path: rows.jsonl, input: id}
          steps:
            - {id: up, type: deploy_sandbox, sandbox_name: box}
            - {id: make, type: run_code, sandbox_name: box, script: scripts/make.py, args: {how: '${row.id}'}}
            - {id: echo, type: run_code, sandbox_name: box, script: scripts/echo.sh, interpreter: [sh]}
            - {id: extra, type: collect_artifacts, sandbox_name: box, artifact_paths: [absent], optional: true}
            - id: take
              type: collect_artifacts
              sandbox_name: box
              base_path: /workspace/out
              artifact_paths: ['*.txt', '**/*.log', named, /tmp/far.txt]
          scorers:
            - {id: tidy, type: command, script: 'test $(cat scripts-here) = 1', triggered: zero_exit}
          """);
      evalpipe.run("run", "case", "--run-id", "r").expect(1);

      Map<String, JsonNode> results = Examples.byTask(evalpipe.results("r"));
      JsonNode fine = results.get("fine");
      assertThat(fine.at("/script_results/echo/results/make/how").asText())
          .as("%s", fine)
          .isEqualTo("fine");
      assertThat(fine.at("/scores/tidy/value").asInt()).isOne();
      Path taken = artifacts(evalpipe, fine).resolve("take");
      try (Stream<Path> files = Files.walk(taken)) {
        assertThat(
                files.filter(Files::isRegularFile).map(file -> taken.relativize(file).toString()))
            .containsOnly(
                "a b;$(x).txt", "deep/er/c.log", "deep/er/link.log", "named", "tmp/far.txt");
      }
      assertThat(taken.resolve("named")).hasContent("/tmp/far.txt");
      assertThat(results.get("raises").at("/error/message").asText())
          .contains("step 'make'", "ValueError: no luck");
      assertThat(results.get("exits").at("/error/message").asText())
          .contains("before run(input) returned");
      assertThat(results.get("huge").at("/error/message").asText()).contains("over 1 MiB");
      assertThat(results.get("missing").at("/error/message").asText())
          .contains("step 'take'", "/workspace/out/*.txt");
    }
  }

  @Test
  @Tag("slow")
  void aStepAfterTheAgentsIsScoredWhereTheyFailedItAndAnErrorWhereTheCaseDid() throws Exception {
    Engines.requireBubblewrap();
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      Map<String, String> commands =
          Map.of(
              "works", "echo 'echo 42' >work.sh",
              "no_file", "true",
              "crashes", "echo 'no-such-program' >work.sh",
              "hangs", "echo 'sleep 600' >work.sh",
              "step_hangs", "echo 'echo 42' >work.sh",
              "step_lacks_a_program", "echo 'echo 42' >work.sh",
              "step_has_a_typo", "echo 'echo 42' >work.sh",
              "apart_fails", "echo 'echo 42' >work.sh");
      StringBuilder rows = new StringBuilder();
      StringBuilder replies = new StringBuilder("scripts:\n");
      commands.forEach(
          (id, command) -> {
            rows.append(Json.text(Map.of("id", id, "input", id, "target", "Done"))).append('\n');
            replies.append(
                "- {task_id: %s, replies: [{tool_calls: [{name: shell, arguments: {command: \"%s\"}}]}, {text: Done}]}\n"
                    .formatted(id, command));
          });
      evalpipe.write("case/rows.jsonl", rows.toString());
      evalpipe.write("agent.yaml", replies.toString());
      evalpipe.write("case/env.yaml", "{schema_version: 1, sandbox_profiles: {default: {}}}");
      evalpipe.write("case/apart/apart.sh", "! grep -q apart_fails");
      evalpipe.write(
          "case/check/check.py",
          """
          import subprocess, time
          def run(input):
              how = input["args"]["how"]
              if how == "step_hangs": time.sleep(600)
              printed = subprocess.check_output(["sh", "in/work.sh"], text=True)
              if how == "step_lacks_a_program": subprocess.run(["absent-linter", "in/work.sh"])
              return prnted if how == "step_has_a_typo" else int(printed)
          """);
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: after
          dataset: {path: rows.jsonl}
          swarm: {agents: [{id: solver, tools: [shell]}]}
          steps:
            - {id: up, type: deploy_sandbox, sandbox_name: box}
            - {id: work, type: run_agents}
            - {id: apart, type: run_code, sandbox_name: box, script: apart/apart.sh, interpreter: [sh], args: {how: '${row.id}'}}
            - {id: take, type: collect_artifacts, artifact_paths: [work.sh]}
            - {id: put, type: load_artifact, sandbox_name: box, artifact_from_step_id: take, destination_path: /workspace/in}
            - {id: check, type: run_code, sandbox_name: box, script: check/check.py, args: {how: '${row.id}'}, timeout_seconds: 8}
          scorers:
            - {id: ran, type: command, script: 'true', triggered: zero_exit}
            - {id: said, type: includes}
          """);
      evalpipe.run("run", "case", "--model", "scripted/agent.yaml", "--run-id", "r").expect(1);

      Map<String, JsonNode> results = Examples.byTask(evalpipe.results("r"));
      assertThat(results.get("works").at("/scores/ran/value").asInt()).as("%s", results).isOne();
      Map.of("no_file", "nothing is at", "crashes", "status 1", "hangs", "timed out")
          .forEach(
              (id, reason) -> {
                JsonNode scores = results.get(id).path("scores");
                assertThat(scores.at("/ran/cause").asText())
                    .as("%s", results.get(id))
                    .isEqualTo("step_failed");
                assertThat(scores.at("/ran/value").asInt(-1)).isZero();
                assertThat(scores.at("/ran/explanation").asText()).contains(reason);
                assertThat(scores.at("/said/value").asInt()).isOne();
              });
      Map.of(
              "step_hangs", "also times out",
              "step_lacks_a_program", "no program 'absent-linter'",
              "step_has_a_typo", "its script has a mistake",
              "apart_fails", "step 'apart' exited with status 1")
          .forEach(
              (id, fault) ->
                  assertThat(results.get(id).at("/error/message").asText()).contains(fault));
    }
  }

  @Test
  void theReferenceSolutionTellsAFileNeverWrittenFromAWrongPath() throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory).env("DOCKER_HOST", Engines.requireDocker())) {
      Examples.copy(
          Evalpipe.ROOT.resolve("examples/harbor/top-word"),
          directory.resolve("case/tasks/top-word"),
          Examples::withTestImage);
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: paths
          dataset: {path: tasks, format: harbor}
          variants: {path: [answer.txt, anwser.txt]}
          steps:
            - {id: work, type: run_agents}
            - {id: take, type: collect_artifacts, artifact_paths: ['${variant.path}']}
          """);
      evalpipe.run("run", "case", "--harness", "nop", "--run-id", "r").expect(1);

      Map<String, JsonNode> byPath =
          evalpipe.results("r").stream()
              .collect(
                  Collectors.toMap(
                      result -> result.at("/variant/path").asText(), result -> result));
      assertThat(byPath.get("answer.txt").at("/scores/reward/cause").asText())
          .as("%s", byPath)
          .isEqualTo("step_failed");
      assertThat(byPath.get("anwser.txt").at("/error/message").asText())
          .contains("the case is at fault", "reference solution");
    }
  }

  private static Path artifacts(Evalpipe evalpipe, JsonNode result) {
    return evalpipe.runDirectory("r").resolve("artifacts").resolve(result.path("item_id").asText());
  }
}
