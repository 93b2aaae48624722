package dev.evalpipe.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Scripts that score many items in one sandbox, on a model that repeats its prompt. */
class SharedScriptTest {
  private static final String CASE =
      """
      schema_version: 5
      id: reused
      dataset: {path: rows.jsonl, input: id, target: answer}
      scorers:
      """;
  private static final String SCORER =
      "- {id: %s, type: script, script: grädé.py, reuse: true, timeout_seconds: %d}\n";
  private static final String GRADER =
      """
      import os, sys, time
      COPY = os.urandom(8).hex()
      print("loading")

      def score(input):
          reply = input["output"]
          print("1", sys.stdin.read())
          if reply == "exits":
              os._exit(3)
          if reply == "hangs":
              time.sleep(600)
          if reply == "forks":
              os.fork()
              return 0.5
          return {"value": int(reply) % 2, "answer": reply, "explanation": COPY}
      """;

  private static final String UNREUSED = "- {id: graded, type: script, script: grädé.py}\n";

  /** Its answer is what it finds of other items. Forks of one interpreter hash a text alike. */
  private static final String TRACE_FINDER =
      """
      import importlib.abc, json, os, subprocess, sys, time
      reply = json.load(sys.stdin)["output"]
      found = [os.path.exists("/tmp/trace"), hasattr(json, "trace"), "TRACE" in os.environ]
      json.trace = True
      try:
          if reply == "writes":
              open("/tmp/trace", "w").close()
          if reply == "pipes":
              os.mkfifo("/tmp/trace")
          if reply == "spawns":
              subprocess.run(["touch", "/tmp/trace"], check=True)
          if reply == "evaluates":
              eval("1")
          if reply == "imports":
              class InMemory(importlib.abc.SourceLoader):
                  get_filename = lambda *_: "reply.py"
                  get_data = lambda *_: b"1"
              InMemory().exec_module(type(sys)("reply"))
          if reply == "exports":
              os.environ["TRACE"] = "1"
          if reply == "lingers":
              time.sleep(1)
      except BaseException:
          found.append(True)
      print(json.dumps({"value": 1, "answer": any(found), "explanation": hash("a")}))
      sys.exit(reply == "fails")
      """;

  @TempDir Path directory;

  @BeforeEach
  void requireSandboxes() {
    Engines.requireBubblewrap();
  }

  @Test
  void itStaysLoadedAndAnItemThatBreaksItCostsNoOtherItsScore() throws Exception {
    List<String> numbers = IntStream.range(0, 400).mapToObj(Integer::toString).toList();
    Stream<String> breaking = Stream.of("exits", "raises", "forks", "hangs");

    Map<String, JsonNode> results = run(GRADER, Stream.concat(breaking, numbers.stream()), 0);

    List<JsonNode> scores =
        numbers.stream().map(id -> results.get(id).at("/scores/graded")).toList();
    assertThat(scores).extracting(score -> score.path("answer").asText()).isEqualTo(numbers);
    assertThat(scores)
        .allMatch(score -> score.path("value").asInt() == score.path("answer").asInt() % 2);
    assertThat(scores.stream().map(score -> score.path("explanation")).distinct())
        .hasSizeLessThan(20);
    assertThat(Stream.of("exits", "raises", "hangs"))
        .extracting(id -> results.get(id).at("/scores/graded/cause").asText())
        .containsExactly("no_verdict", "no_verdict", "check_timed_out");
    assertThat(results.get("forks").at("/scores/graded/value").asDouble()).isEqualTo(0.5);
  }

  @Test
  void aScriptWithNoScoreFunctionOrNoResultIsTheCasesFault() throws Exception {
    assertThat(run("print(1)", Stream.of("1"), 1).get("1").at("/error/message").asText())
        .contains("the case is at fault", "defines no score(input)");
    assertThat(run("def score(input): pass", Stream.of("1"), 1).get("1").at("/error/message"))
        .asString()
        .contains("the case is at fault", "score(input) must return");
  }

  @Test
  @Tag("slow")
  void aScriptThatFindsNoRoomToStayLoadedScoresEachItemInAFreshSandbox() throws Exception {
    List<String> ids = List.of("a", "b", "c", "d", "e", "f");
    String scorers =
        ids.stream().map(id -> SCORER.formatted(id, 120)).collect(Collectors.joining());

    Collection<JsonNode> results =
        run(GRADER, scorers, 1, IntStream.range(0, 10).mapToObj(i -> "" + (2 * i + 1)), 0).values();

    assertThat(ids)
        .allMatch(
            id ->
                results.stream()
                    .allMatch(result -> result.at("/scores/" + id + "/value").asInt() == 1));
    assertThat(ids)
        .anyMatch(
            id ->
                results.stream()
                        .map(result -> result.at("/scores/" + id + "/explanation"))
                        .distinct()
                        .count()
                    == 10);
  }

  @Test
  void aScriptWithoutReuseIsForkedWhileItOnlyComputesAndNoItemFindsATraceOfAnother()
      throws Exception {
    List<String> acting =
        List.of("writes", "pipes", "spawns", "evaluates", "imports", "exports", "lingers");
    List<String> replies =
        new ArrayList<>(IntStream.range(0, 300).mapToObj(Integer::toString).toList());
    replies.addAll(150, acting);
    Map<String, JsonNode> results =
        run(TRACE_FINDER, UNREUSED, 4, Stream.concat(replies.stream(), Stream.of("fails")), 0);

    assertThat(results.remove("fails").at("/scores/graded/cause").asText()).isEqualTo("no_verdict");
    assertThat(results.values())
        .hasSameSizeAs(replies)
        .extracting(result -> result.at("/scores/graded/answer").asText())
        .containsOnly("false");
    Map<JsonNode, List<String>> byInterpreter =
        replies.stream()
            .collect(Collectors.groupingBy(id -> results.get(id).at("/scores/graded/explanation")));
    assertThat(byInterpreter.values())
        .containsAll(acting.stream().map(List::of).toList())
        .anyMatch(ids -> ids.size() > 1);
  }

  @Test
  @Tag("slow")
  void aScriptThatCouldTellAForkFromAFreshSandboxGetsOneForEachItem() throws Exception {
    for (String unique :
        List.of(
            "os.environ['INSTANCE_ID']",
            "socket.gethostname()",
            "open('/tmp/trace', 'x') and hash('a')")) {
      String grader = "import json, os, socket\nprint(json.dumps({'value': 1, 'answer': %s}))";
      Stream<String> replies = IntStream.range(0, 20).mapToObj(Integer::toString);

      assertThat(run(grader.formatted(unique), UNREUSED, 4, replies, 0).values())
          .extracting(result -> result.at("/scores/graded/answer").asText())
          .hasSize(20)
          .doesNotHaveDuplicates();
    }
  }

  @Test
  void aForkFlushesAtExitAndImportsInTheScriptsOrder() throws Exception {
    String grader =
        """
        import io, json, sys
        print(0, flush=True)
        early = "fractions" in sys.modules
        import fractions
        out = io.TextIOWrapper(sys.stdout.buffer, encoding="utf-8")
        print(json.dumps({"value": 1, "answer": early, "explanation": hash("a")}), file=out)
        """;
    Stream<String> replies = IntStream.range(0, 20).mapToObj(Integer::toString);
    List<JsonNode> scores =
        run(grader, UNREUSED, 4, replies, 0).values().stream()
            .map(result -> result.at("/scores/graded"))
            .toList();

    assertThat(scores)
        .hasSize(20)
        .allMatch(score -> score.path("value").asInt() == 1)
        .allMatch(score -> score.path("answer").asText().equals("false"));
    assertThat(scores.stream().map(score -> score.path("explanation")).distinct())
        .hasSizeLessThan(20);
  }

  private Map<String, JsonNode> run(String grader, Stream<String> replies, int status)
      throws Exception {
    return run(grader, SCORER.formatted("graded", 5), 4, replies, status);
  }

  private Map<String, JsonNode> run(
      String grader, String scorers, int capacity, Stream<String> replies, int status)
      throws Exception {
    try (Evalpipe evalpipe = new Evalpipe(directory);
        ScriptedModel model = ScriptedModel.start(request -> Answer.text(request.prompt()))) {
      model.environment().forEach(evalpipe::env);
      evalpipe.write("case/case.yaml", CASE + scorers);
      evalpipe.write("few.yaml", "sandbox: {scorer_capacity: " + capacity + "}");
      evalpipe.write("case/grädé.py", grader);
      evalpipe.write(
          "case/env.yaml", "schema_version: 1\nsandbox_profiles: {default: {backend: local}}\n");
      evalpipe.write(
          "case/rows.jsonl",
          replies
              .map("{\"id\": \"%s\", \"answer\": \"7\"}\n"::formatted)
              .collect(Collectors.joining()));
      evalpipe
          .run(
              "run",
              "case",
              "--model",
              "openai/m",
              "--run-id",
              "r",
              "--redo-all",
              "--settings",
              "few.yaml")
          .expect(status);
      return Examples.byTask(evalpipe.results("r"));
    }
  }
}
