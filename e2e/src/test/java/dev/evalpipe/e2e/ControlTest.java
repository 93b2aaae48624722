package dev.evalpipe.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.evalpipe.clients.scoring.ScorerType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Engines;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whose failure it is when a command, a script or a plug-in's check gives no verdict. */
class ControlTest {
  private static final String LOCAL = "schema_version: 1\nsandbox_profiles: {default: {}}\n";

  @TempDir Path directory;

  @BeforeAll
  static void requireSandboxes() {
    Engines.requireBubblewrap();
  }

  /** The check hangs unless the control has what the profile and both steps put there. */
  @Test
  void workThatBreaksACommandScoresZeroWithItsCause() throws Exception {
    String script = " >run.sh; chmod +x run.sh";
    Map<String, String> commands =
        Map.of(
            "good", "echo true" + script,
            "wrong", "echo false" + script,
            "never-written", "true",
            "not-executable", "echo true >run.sh",
            "hangs", "echo sleep 99" + script,
            "is-killed", "echo 'kill -9 $$'" + script,
            "calls-nonsense", "echo frobnicate" + script,
            "removes-an-input", "rm seed; echo true" + script);
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      evalpipe.write("agent.yaml", Examples.shellScripts(commands));
      evalpipe.write(
          "case/rows.csv", "id,input\n" + String.join(",go\n", commands.keySet()) + ",go\n");
      evalpipe.write("case/given", "");
      evalpipe.write("case/seed.sh", "touch seed");
      evalpipe.write("case/check.sh", "[ -e seed ] && [ -e given ] || sleep 99; ./run.sh");
      evalpipe.write(
          "case/env.yaml", LOCAL.replace("{}", "{files: [{from: given, to: /workspace}]}"));
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: commands
          dataset: {path: rows.csv}
          swarm: {agents: [{id: solver, tools: [shell]}]}
          steps:
            - {id: seed, type: run_code, script: seed.sh, interpreter: [sh]}
            - {id: work, type: run_agents}
            - {id: check, type: load_artifact, from: check.sh, destination_path: /workspace}
          scorers: [{id: s, type: command, script: sh check.sh, triggered: zero_exit, timeout_seconds: 8}]
          """);

      evalpipe.run("run", "case", "--model", "scripted/agent.yaml", "--run-id", "r").expect(0);

      assertThat(outcomes(evalpipe.results("r"), "/task_id"))
          .isEqualTo(
              Map.of(
                  "good", "1.0",
                  "wrong", "0.0",
                  "never-written", "0.0 no_verdict",
                  "not-executable", "0.0 no_verdict",
                  "hangs", "0.0 check_timed_out",
                  "is-killed", "0.0 no_verdict",
                  "calls-nonsense", "0.0 no_verdict",
                  "removes-an-input", "0.0 check_timed_out"));
    }
  }

  @Test
  @Tag("slow")
  void aCommandThatNoWorkCouldPassIsTheCasesFault() throws Exception {
    Map<String, String> faults =
        Map.of(
            "no-such-grader out",
            "no program 'no-such-grader'",
            "[ ! -e out ] || no-such-grader",
            "no program 'no-such-grader'",
            "sh grade.sh",
            "no program 'no-such-tool'",
            "phpunit out | tail",
            "no program 'phpunit'",
            "no-such-lint out | tail",
            "no program 'no-such-lint'",
            "python3 -c 'print(('",
            "has a mistake",
            "if true; then",
            "has a mistake",
            "sleep 99",
            "also times out",
            "kill -9 $$",
            "also killed");
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      evalpipe.write("agent.yaml", Examples.shellScripts(Map.of("1", "touch out")));
      evalpipe.write("case/grade.sh", "no-such-tool out");
      evalpipe.write(
          "case/env.yaml", LOCAL.replace("{}", "{files: [{from: grade.sh, to: /workspace}]}"));
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: faults
          variants: {check: %s}
          swarm: {agents: [{id: solver, task: Do it., tools: [shell]}]}
          scorers: [{id: s, type: command, script: '${variant.check}', timeout_seconds: 5}]
          """
              .formatted(Json.text(faults.keySet())));

      evalpipe.run("run", "case", "--model", "scripted/agent.yaml", "--run-id", "r").expect(1);

      Map<String, String> outcomes = outcomes(evalpipe.results("r"), "/variant/check");
      faults.forEach(
          (check, fault) ->
              assertThat(outcomes.get(check)).as(check).contains("the case is at fault", fault));
    }
  }

  @Test
  @Tag("slow")
  void aReplyThatBreaksAScriptScoresZeroAndABrokenScriptIsAnError() throws Exception {
    Map<String, String> replies =
        Map.of(
            "right", "def add(a, b): return a + b",
            "prose", "I do not know.",
            "misnamed", "def plus(a, b): return a + b",
            "hangs", "import time; time.sleep(99)",
            "exits", "raise SystemExit",
            "chatters", "import atexit; atexit.register(print, 'bye'); add = max");
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      ArrayNode scripts = Json.MAPPER.createArrayNode();
      replies.forEach(
          (id, text) ->
              scripts
                  .addObject()
                  .put("task_id", id)
                  .putArray("replies")
                  .addObject()
                  .put("text", text));
      evalpipe.write("model.yaml", "scripts: " + scripts);
      evalpipe.write(
          "case/rows.csv", "id,input\n" + String.join(",go\n", replies.keySet()) + ",go\n");
      String head = "import json, sys\ngiven = json.load(sys.stdin)\n";
      evalpipe.write("case/runs.py", head + "exec(given['output'])\nprint(int(add(1, 2) == 3))");
      evalpipe.write("case/imports.py", head + "import no_such_library\nprint(given['output'])");
      evalpipe.write(
          "case/column.py", head + "print(int(given['output'] == given['row']['gold']))");
      evalpipe.write(
          "case/words.py", head + "print('PASS' if 'add' in given['output'] else 'FAIL')");
      evalpipe.write("case/adds.py", head + "print(given['output'] + 1)");
      evalpipe.write("case/opens.py", head + "print(int(given['output'] == open('gold').read()))");
      evalpipe.write("case/silent.py", head + "score = len(given['output'])");
      evalpipe.write("case/crashes.py", head + "print(1 / 0)");
      evalpipe.write("case/env.yaml", LOCAL);
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: scripts
          dataset: {path: rows.csv}
          variants: {grader: [imports, column, words, crashes, adds, opens, silent]}
          scorers: [{id: s, type: script, script: '${variant.grader}.py', timeout_seconds: 8}]
          """);
      String model = "scripted/model.yaml";

      evalpipe
          .run("run", "case", "--model", model, "--set", "variants.grader=runs", "--run-id", "r")
          .expect(0);
      evalpipe
          .run("run", "case", "--model", model, "--task", "right", "--run-id", "broken")
          .expect(1);

      assertThat(outcomes(evalpipe.results("r"), "/task_id"))
          .isEqualTo(
              Map.of(
                  "right", "1.0",
                  "prose", "0.0 no_verdict",
                  "misnamed", "0.0 no_verdict",
                  "hangs", "0.0 check_timed_out",
                  "exits", "0.0 no_verdict",
                  "chatters", "0.0 no_verdict"));
      assertThat(outcomes(evalpipe.results("broken"), "/variant/grader").values())
          .hasSize(7)
          .allSatisfy(outcome -> assertThat(outcome).contains("the case is at fault"));
    }
  }

  @Test
  void aModuleThatTheAgentShouldPutOnTheProfilesPathIsNoFaultOfTheCase() throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      evalpipe.write(
          "agent.yaml",
          Examples.shellScripts(
              Map.of("good", "echo n=1 >work.py", "empty", "touch work.py", "absent", "true")));
      evalpipe.write("case/rows.csv", "id,input\ngood,go\nempty,go\nabsent,go\n");
      evalpipe.write("case/grade.py", "from work import n\nprint(n)");
      evalpipe.write("case/env.yaml", LOCAL.replace("{}", "{env: {PYTHONPATH: /workspace}}"));
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: modules
          dataset: {path: rows.csv}
          swarm: {agents: [{id: solver, tools: [shell]}]}
          scorers: [{id: s, type: script, script: grade.py, sandbox: solver}]
          """);

      evalpipe.run("run", "case", "--model", "scripted/agent.yaml", "--run-id", "r").expect(0);

      assertThat(outcomes(evalpipe.results("r"), "/task_id"))
          .isEqualTo(Map.of("good", "1.0", "empty", "0.0 no_verdict", "absent", "0.0 no_verdict"));
    }
  }

  @Test
  void aPlugInsCheckGetsOneControlForAllEpochs() throws Exception {
    Path calls = directory.resolve("calls");
    String source =
        """
        import dev.evalpipe.api.NoOptions;
        import dev.evalpipe.api.sandbox.*;
        import dev.evalpipe.clients.scoring.*;
        import dev.evalpipe.schemas.attempt.Score;
        import java.nio.file.*;

        public final class Runs extends TypedScorer<NoOptions> {
          public Runs() { super("runs", "The reply runs.", NoOptions.class); }

          protected void needs(NoOptions options, ScorerNeeds needs) { needs.freshSandbox(null); }

          protected Score score(NoOptions options, ScoringContext context) throws InterruptedException {
            String reply = context.attempt().output();
            try {
              Files.writeString(Path.of("%s"), "<" + reply + ">\\n", StandardOpenOption.APPEND);
            } catch (java.io.IOException e) {
              throw new ScorerError(e.toString());
            }
            Command command = Command.shell(reply);
            return context.inSandbox(sandbox -> {
              CommandResult ran = sandbox.exec(command);
              if (ran.killed()) throw new CheckFailure("the reply", command, ran);
              return new Score(1, null, "");
            });
          }
        }
        """
            .formatted(Files.createFile(calls));
    try (Evalpipe evalpipe =
        new Evalpipe(directory)
            .plugin(PluginJar.build(directory, ScorerType.class, "Runs", source))) {
      evalpipe.write("model.yaml", "scripts: [{replies: [{text: 'kill -9 $$'}]}]");
      evalpipe.write("case/env.yaml", LOCAL);
      evalpipe.write(
          "case/case.yaml",
          "{schema_version: 5, id: p, epochs: 3, task: {input: Do it.}, scorers: [{id: s, type: runs}]}");

      evalpipe.run("run", "case", "--model", "scripted/model.yaml", "--run-id", "r").expect(0);

      assertThat(outcomes(evalpipe.results("r"), "/item_id").values())
          .hasSize(3)
          .containsOnly("0.0 no_verdict");
      assertThat(Files.readAllLines(calls)).hasSize(4).containsOnlyOnce("<>");
    }
  }

  @Test
  void anImportIsNoTamperingAndAPlantedCacheFileIs() throws Exception {
    Map<String, String> commands =
        Map.of(
            "imports", "python3 -c 'import grader.grade' && echo imported",
            "logs", "cd grader; mkdir out .pytest_cache; touch out/run.log .pytest_cache/README.md",
            "plants",
                """
                echo 'passed = True' >/tmp/fake.py; python3 -c "
                import importlib.util, py_compile as c
                c.compile('/tmp/fake.py', importlib.util.cache_from_source('grader/grade.py'),
                  invalidation_mode=c.PycInvalidationMode.UNCHECKED_HASH)"
                """);
    try (Evalpipe evalpipe = new Evalpipe(directory)) {
      evalpipe.write("agent.yaml", Examples.shellScripts(commands));
      evalpipe.write(
          "case/rows.csv", "id,input\n" + String.join(",go\n", commands.keySet()) + ",go\n");
      evalpipe.write("case/grader/grade.py", "passed = False\n");
      evalpipe.write(
          "case/env.yaml",
          """
          schema_version: 1
          sandbox_profiles:
            default:
              fs: [{path: /workspace}, {path: /workspace/grader, protected: true}]
              files: [{from: grader, to: /workspace/grader}]
          """);
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: tampering
          dataset: {path: rows.csv}
          swarm: {agents: [{id: solver, tools: [shell]}]}
          scorers: [{id: s, type: protected_write, ignore: ['*.log']}]
          """);

      evalpipe.run("run", "case", "--model", "scripted/agent.yaml", "--run-id", "r").expect(0);

      assertThat(outcomes(evalpipe.results("r"), "/task_id"))
          .isEqualTo(Map.of("imports", "0.0", "logs", "0.0", "plants", "1.0"));
      assertThat(Examples.byTask(evalpipe.results("r")).get("imports").path("output").asText())
          .contains("imported");
    }
  }

  /** Each item's first score with its cause, or its error, by the value at {@code key}. */
  static Map<String, String> outcomes(List<JsonNode> results, String key) {
    Map<String, String> outcomes = new TreeMap<>();
    for (JsonNode result : results) {
      JsonNode score = result.path("scores").valueStream().findFirst().orElseGet(Json::object);
      String scored = score.path("value").asText() + " " + score.path("cause").asText();
      outcomes.put(result.at(key).asText(), result.at("/error/message").asText(scored.strip()));
    }
    return outcomes;
  }
}
