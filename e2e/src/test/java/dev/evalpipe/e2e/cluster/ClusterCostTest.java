package dev.evalpipe.e2e.cluster;

import static dev.evalpipe.e2e.PaidCase.CALLS_PER_ITEM;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.PaidCase;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * {@code --max-cost} and {@code --cache} with two agent workers and a model with no latency.
 *
 * <p>On a starved machine a worker can be taken for dead, and its calls are then made twice. So
 * upper bounds are on the distinct calls, and the model's replies do not vary.
 */
@Tag("slow")
class ClusterCostTest {
  private static final int TASKS = 100;
  private static final int CONCURRENCY = 4;

  private static final Pattern QUESTION = Pattern.compile("Task \\w+ \\d+");

  /** A tool call whose id, unlike the scripted model's own, is always the same. */
  private static final Answer LOOK =
      new Answer.Raw(
          200,
          Map.of(),
          """
          {"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": [
            {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}]}}],
           "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
          """);

  /** The question, the model and the turn of each call. */
  private static final Queue<String> CALLS = new ConcurrentLinkedQueue<>();

  private static final String AGENT_ITEMS = "evalpipe_stage_latency_seconds_count{stage=\"agent\"";

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  static Path directory;

  private static Evalpipe evalpipe;
  private static ScriptedModel model;
  private static Cluster cluster;

  @BeforeAll
  static void start() throws Exception {
    model = ScriptedModel.start(ClusterCostTest::answer);
    evalpipe = new Evalpipe(directory).env("OPENAI_BASE_URL", model.url());
    evalpipe.write("config/evalpipe/settings.yaml", PaidCase.PRICES);
    PaidCase.write(evalpipe, TASKS);
    cluster = new Cluster(evalpipe);
    cluster.start("agent");
    for (String service : Cluster.SERVICES) {
      cluster.start(service);
    }
    cluster.workers().forEach(Cluster.WorkerProcess::awaitServing);
    // A worker gets its share of the partitions some seconds after it starts.
    for (int run = 0; run < 10 && !bothAgentsHaveWorked(); run++) {
      run("warm" + run, "warm", "").expect(0);
    }
    assertThat(bothAgentsHaveWorked()).isTrue();
  }

  @AfterAll
  static void stop() {
    evalpipe.close();
    model.close();
  }

  @Test
  void aRunPassesItsLimitByNoMoreThanTheCallsInFlightAndResumes() throws Exception {
    Evalpipe.Exited stopped = run("limit", "limit", "--max-cost 1.5").expect(1);

    List<String> calls = calls("limit");
    int distinct = Set.copyOf(calls).size();
    assertThat(calls).hasSizeGreaterThanOrEqualTo(150);
    assertThat(distinct).isLessThanOrEqualTo(149 + CONCURRENCY);
    assertThat(PaidCase.centsSpent(evalpipe, "limit")).isGreaterThanOrEqualTo(distinct);
    assertThat(stopped.err()).contains("stopped at its cost limit", "under a higher limit");
    assertThat(evalpipe.json("limit", "summary.json").at("/items/error").asInt()).isZero();
    List<JsonNode> scored =
        evalpipe.results("limit").stream().filter(result -> result.path("error").isNull()).toList();
    long spent = PaidCase.centsSpent(evalpipe, "limit");

    PrivateFiles.remove(directory.resolve(Cluster.EXPORTED));
    run("limit", "limit", "--max-cost 1000").expect(0);

    assertThat(evalpipe.results("limit")).hasSize(TASKS).containsAll(scored);
    List<String> all = calls("limit");
    Set<String> resumed = Set.copyOf(all.subList(calls.size(), all.size()));
    assertThat(resumed).hasSizeLessThanOrEqualTo((TASKS - scored.size()) * CALLS_PER_ITEM);
    assertThat(PaidCase.centsSpent(evalpipe, "limit"))
        .isGreaterThanOrEqualTo(spent + resumed.size());
  }

  @Test
  void aDetachedSuiteSharesItsLimitAndIsFetchedAndResumedByItsId() throws Exception {
    for (String id : List.of("a", "b", "c")) {
      evalpipe.write(
          id + ".jsonl",
          IntStream.range(0, 10)
              .mapToObj(
                  task -> "{\"q\": \"Task suite %d%d\"}\n".formatted((int) id.charAt(0), task))
              .collect(Collectors.joining()));
    }
    evalpipe.write(
        "suite.yaml",
        """
        schema_version: 1
        id: nightly
        cases:
          - { case: paid, id: a, dataset: a.jsonl }
          - { case: paid, id: b, dataset: b.jsonl }
          - { case: paid, id: c, dataset: c.jsonl }
        """);
    String run =
        "run suite.yaml -m openai/m -m judge=openai/judge --run-id n --concurrency " + CONCURRENCY;

    assertThat(
            evalpipe.run((Object[]) (run + " --max-cost 0.45 --detach").split(" ")).expect(0).out())
        .isEqualTo("n\n");
    evalpipe.run("watch", "n").expect(0);
    assertThat(directory.resolve(Cluster.EXPORTED + "/n/suite_summary.json")).exists();
    assertThat(evalpipe.run("fetch", "n").expect(0).out()).contains("overall", "bounds");
    assertThat(Set.copyOf(calls("suite")).size()).isLessThanOrEqualTo(44 + CONCURRENCY);
    assertThat(calls("suite")).hasSizeGreaterThanOrEqualTo(45);
    assertThat(PaidCase.centsSpent(evalpipe, "n/c")).isZero();

    PrivateFiles.remove(directory.resolve(Cluster.EXPORTED));
    evalpipe.run((Object[]) (run + " --max-cost 100 --min overall=1").split(" ")).expect(0);
    assertThat(
            evalpipe.json("n", "suite_summary.json").at("/overall/scores/openai~1m/scored").asInt())
        .isEqualTo(30);
  }

  @Test
  void aSecondRunWithTheCacheMakesNoCall() throws Exception {
    run("first", "cache", "--cache replies").expect(0);
    assertThat(Set.copyOf(calls("cache"))).hasSize(TASKS * CALLS_PER_ITEM);

    run("second", "cache", "--cache replies --max-cost 0.01").expect(0);

    assertThat(PaidCase.centsSpent(evalpipe, "second")).isZero();
    assertThat(PaidCase.outcomes(evalpipe, "second"))
        .isEqualTo(PaidCase.outcomes(evalpipe, "first"));
    assertThat(evalpipe.json("second", "summary.json").at("/items/cached").asInt())
        .isEqualTo(TASKS);
  }

  @Test
  void workersStopARunWithAModelThatHasNoPriceBeforeAnyCall() throws Exception {
    Evalpipe.Exited refused = run("free", "unpriced", "--model openai/x --max-cost 1");
    assertThat(refused.expect(1).err()).contains("no price for openai/x");
    assertThat(calls("unpriced")).isEmpty();
  }

  private static Answer answer(ModelRequest request) {
    String question =
        QUESTION.matcher(request.body().toString()).results().findFirst().orElseThrow().group();
    CALLS.add(question + " " + request.model() + " " + request.turn());
    if (request.model().equals("judge")) {
      return Answer.text("{\"reasoning\": \"Fine.\", \"verdict\": \"correct\"}");
    }
    return request.turn() == 0 ? LOOK : Answer.text("Did " + question);
  }

  private static List<String> calls(String questions) {
    return CALLS.stream().filter(call -> call.startsWith("Task " + questions + " ")).toList();
  }

  private static boolean bothAgentsHaveWorked() throws Exception {
    return itemsOfAgent(0) > 0 && itemsOfAgent(1) > 0;
  }

  private static double itemsOfAgent(int worker) throws Exception {
    return cluster.workers("agent").get(worker).metric(AGENT_ITEMS);
  }

  /** Runs with the same word for their {@code questions} have the same tasks. */
  private static Evalpipe.Exited run(String runId, String questions, String options)
      throws Exception {
    evalpipe.write(
        "paid/rows.jsonl",
        IntStream.range(0, TASKS)
            .mapToObj(task -> "{\"q\": \"Task %s %d\"}\n".formatted(questions, task))
            .collect(Collectors.joining()));
    String line =
        "run paid --model openai/m --model judge=openai/judge --concurrency %d --run-id %s %s"
            .formatted(CONCURRENCY, runId, options);
    return evalpipe.run((Object[]) line.split(" "));
  }
}
