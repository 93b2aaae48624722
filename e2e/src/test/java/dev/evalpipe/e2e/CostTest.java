package dev.evalpipe.e2e;

import static dev.evalpipe.e2e.PaidCase.CALLS_PER_ITEM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/** The cost limits and the cache in an embedded run. */
class CostTest {
  private static final int TASKS = 10;
  private static final String PAID = "run paid --model openai/m --model judge=openai/judge ";

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  Path directory;

  private Evalpipe evalpipe;
  private ScriptedModel model;
  private volatile Function<ModelRequest, Answer> script = PaidCase::answer;
  private long counted;

  @BeforeEach
  void start() throws Exception {
    model = ScriptedModel.start(request -> script.apply(request));
    evalpipe = new Evalpipe(directory).env("OPENAI_BASE_URL", model.url());
    evalpipe.write("config/evalpipe/settings.yaml", PaidCase.PRICES);
    PaidCase.write(evalpipe, TASKS);
  }

  @AfterEach
  void stop() {
    evalpipe.close();
    model.close();
  }

  @Test
  void aLimitThatCannotBeKeptIsRefusedAtTheStart() throws Exception {
    String unpriced = "run paid --model openai/m --model judge=openai/x ";
    assertThat(run(unpriced + "--max-cost 1").expect(2).err())
        .contains("--max-cost needs", "no price for openai/x");
    assertThat(run(unpriced + "--set swarm.limits.max_cost=1").expect(2).err())
        .contains("swarm.limits.max_cost needs", "no price for openai/x");
    assertThat(run(PAID + "--max-cost 0").expect(2).err()).contains("above 0");
    assertThat(newCalls()).isZero();
  }

  @Test
  void agentsInMidItemCountAndTheLimitIsTheTotalOverResumes() throws Exception {
    script = _ -> Answer.call("look", "{}");
    String endless = PAID + "--set swarm.limits.max_turns=200 --concurrency 2 --run-id r ";
    run(endless + "--max-cost 0.2").expect(1);
    assertThat(model.requests()).isBetween(20L, 21L);
    assertThat(evalpipe.json("r", "run_manifest.json").at("/reason/kind").asText())
        .isEqualTo("max_cost");

    assertThat(run(endless + "--max-cost=0.3").expect(1).err()).contains("--max-cost=0.6");
    assertThat(model.requests()).isBetween(30L, 31L);
    assertThat(PaidCase.centsSpent(evalpipe, "r")).isEqualTo(model.requests());
  }

  @Test
  @Tag("slow")
  void theCallThatReachesTheLimitStillFinishesItsItemAndARescoreHasALimitToo() throws Exception {
    Sums.write(evalpipe, TASKS);
    script = Sums::answer;
    run("run sums --model openai/m --max-cost 0.04 --concurrency 3 --run-id r").expect(1);
    int scored = evalpipe.json("r", "summary.json").at("/items/scored").asInt();
    assertThat(scored).isEqualTo(newCalls()).isBetween(4, 6);
    run("run sums --model openai/m --run-id r").expect(0);
    assertThat(newCalls()).isEqualTo(TASKS - scored);

    script = PaidCase::answer;

    run("rescore results/r --case sums --model judge=openai/judge --concurrency 1 --run-id j"
            + " --set scorers=[{\"id\":\"good\",\"type\":\"llm_judge\"}] --max-cost 0.03")
        .expect(1);
    assertThat(newCalls()).isEqualTo(3);
    assertThat(evalpipe.json("j", "summary.json").at("/items/scored").asInt()).isEqualTo(3);
  }

  @Test
  void aSecondRunMakesNoCallAndOneWithAnotherModelCallsOnlyThatOne() throws Exception {
    String twice = PAID + "--cache replies --epochs 2 ";
    int items = 2 * TASKS;
    run(twice + "--run-id first").expect(0);
    assertThat(newCalls()).isEqualTo(items * CALLS_PER_ITEM);
    assertThat(Set.copyOf(PaidCase.outcomes(evalpipe, "first").values())).hasSize(items);
    assertThat(evalpipe.results("first")).noneMatch(result -> result.get("cached").asBoolean());

    assertThat(run(twice + "--run-id second").expect(0).out())
        .contains("Cached: 60 of 60 model calls, 20 of 20 items, $0.6");
    assertThat(newCalls()).isZero();
    assertThat(PaidCase.outcomes(evalpipe, "second"))
        .isEqualTo(PaidCase.outcomes(evalpipe, "first"));
    assertThat(evalpipe.results("second")).allMatch(result -> result.get("cached").asBoolean());
    assertThat(evalpipe.json("second", "summary.json").at("/usage/cost_usd").asDouble(1)).isZero();

    run(twice + "--model openai/other").expect(0);
    assertThat(newCalls()).isEqualTo(items * CALLS_PER_ITEM);
    run(twice + "--set sampling.temperature=0.5").expect(0);
    assertThat(newCalls()).isEqualTo(items * CALLS_PER_ITEM);
    try (ScriptedModel elsewhere = ScriptedModel.start(PaidCase::answer)) {
      evalpipe.env("OPENAI_BASE_URL", elsewhere.url());
      run(twice).expect(0);
      assertThat(elsewhere.requests()).isEqualTo(items * CALLS_PER_ITEM);
    }
  }

  @Test
  @Tag("slow")
  void theSameRequestsAreFoundUnderOtherNamesInAnotherOrderAndByARescoreOrAFork() throws Exception {
    evalpipe.write("paid/rows.jsonl", "{\"q\": \"A\"}\n{\"q\": \"A\"}\n{\"q\": \"B\"}\n");
    run(PAID + "--cache replies --run-id first").expect(0);
    assertThat(newCalls()).isEqualTo(3 * CALLS_PER_ITEM);

    // Of the four variants, the third sends what the first run sent, and so does the fourth.
    evalpipe.write("other/rows.jsonl", "{\"p\": \"B\"}\n{\"p\": \"A\"}\n{\"p\": \"A\"}\n");
    evalpipe.write("other/rubric.md", "Accept any answer.");
    evalpipe.write(
        "other/case.yaml",
        """
        schema_version: 5
        id: other
        dataset: {path: rows.jsonl, input: p}
        variants: {a_lead: ["Now ", ""], b_turns: [5, 6]}
        task: {input: "${variant.a_lead}${row.p}"}
        swarm:
          limits: {max_turns: "${variant.b_turns}"}
          agents: [{id: renamed, harness: react, tools: [], sandbox: none}]
        scorers: [{id: good, type: llm_judge, rubric: rubric.md}]
        """);
    run(PAID.replace("paid", "other") + "--cache replies --run-id second").expect(0);
    assertThat(newCalls()).isEqualTo(9 * CALLS_PER_ITEM);
    assertThat(Set.copyOf(PaidCase.outcomes(evalpipe, "second").values()))
        .hasSize(12)
        .containsAll(PaidCase.outcomes(evalpipe, "first").values());

    run("rescore results/first --case paid --model judge=openai/judge --cache replies --max-cost 0.001 --run-id again")
        .expect(0);
    run("fork results/first 3-0 --at-turn 1 --cache replies --run-id fork").expect(0);
    assertThat(newCalls()).isZero();
    assertThat(PaidCase.outcomes(evalpipe, "first"))
        .isEqualTo(PaidCase.outcomes(evalpipe, "again"))
        .containsAllEntriesOf(PaidCase.outcomes(evalpipe, "fork"));

    run("fork results/first 3-0 --at-turn 0 --model openai/other --cache replies --max-cost 0.01")
        .expect(1);
    assertThat(newCalls()).isEqualTo(1);
  }

  @Test
  @Tag("slow")
  void casesShareTheLimitAndAnItemThatLackedOnlyItsJudgeKeepsItsAttempt() throws Exception {
    PaidCase.write(evalpipe, 2);
    Sums.write(evalpipe, 3);
    script =
        request ->
            request.prompt().startsWith("Add") ? Sums.answer(request) : PaidCase.answer(request);
    String both = PAID.replace("paid", "sums paid") + "--concurrency 1 --run-id r ";

    assertThat(run(both + "--max-cost 0.05").expect(1).err()).contains("Spent $0.05 in all");
    assertThat(newCalls()).isEqualTo(5);
    assertThat(run(both + "--max-cost 0.09").expect(0).err()).contains("Spent $0.09 in all");
    assertThat(newCalls()).isEqualTo(4);

    assertThat(run(both + "--max-cost 0.02 --redo-all").expect(1).err())
        .contains("Spent $0.02 in all");
    assertThat(newCalls()).isEqualTo(2);
  }

  @Test
  @Tag("slow")
  void aRunThatIsKilledKeepsItsSpendAndItsReplies() throws Exception {
    CompletableFuture<Void> never = new CompletableFuture<>();
    script =
        request -> {
          Answer answer = Answer.call("look", "{}");
          return request.number() == 6 ? answer.once(never) : answer;
        };
    String endless =
        PAID
            + "--set swarm.limits.max_turns=99 --concurrency 1 --cache replies --max-cost 0.08 --run-id r";
    Evalpipe.Running killed = evalpipe.start((Object[]) endless.split(" "));
    await()
        .atMost(Duration.ofMinutes(4))
        .ignoreExceptions()
        .until(() -> model.requests() == 6 && PaidCase.centsSpent(evalpipe, "r") == 5);
    killed.signal("KILL").finish();
    newCalls();

    run(endless).expect(1);

    assertThat(newCalls()).isEqualTo(3);
    assertThat(evalpipe.results("r").getFirst().at("/usage/reply_cache/hits").asInt()).isEqualTo(5);
  }

  @Test
  void aReplyThatBreaksOffIsChargedAndATokenOfACommandIsStoredNowhere() throws Exception {
    String token = "issued-5d0c83fa71";
    evalpipe.write("config/evalpipe/token", token);
    evalpipe.write(
        "config/evalpipe/settings.yaml",
        PaidCase.PRICES + "endpoints: {openai: {api_key_command: [cat, token]}}");
    Sums.write(evalpipe, 2);
    script =
        request ->
            request.number() <= 2
                ? Answer.text("You sent " + request.headers().get("authorization"))
                : Answer.text("Half").delivered(Answer.Delivery.DROPPED);

    run("run sums --model openai/m --cache results/replies --run-id echo").expect(0);
    assertThat(evalpipe.results("echo"))
        .allMatch(result -> result.path("output").asText().equals("You sent Bearer [REDACTED]"));
    try (Stream<Path> files = Files.walk(directory.resolve("results"))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        assertThat(Files.readString(file, StandardCharsets.ISO_8859_1)).doesNotContain(token);
      }
    }

    newCalls();
    assertThat(run("run sums --model openai/m --max-cost 0.005 --concurrency 1").expect(1).err())
        .contains("at its cost limit");
    assertThat(newCalls()).as("each try is charged 3 tokens, or $0.003").isEqualTo(2);
  }

  @Test
  @Tag("slow")
  void aVerdictThatCannotBeReadIsNotServedAgain() throws Exception {
    script =
        request -> request.model().equals("judge") ? Answer.text("Hm.") : PaidCase.answer(request);
    run(PAID + "--cache replies --run-id r").expect(1);
    script = PaidCase::answer;
    newCalls();
    run(PAID + "--cache replies --run-id r").expect(0);
    assertThat(newCalls()).isEqualTo(TASKS);
  }

  @Test
  @Tag("slow")
  void anItemStopsAtItsOwnLimitWithAnyHarnessAndAtTheSameTurnFromTheCache() throws Exception {
    Engines.requireBubblewrap();
    // Under root, a local sandbox is made by the user nobody.
    Files.setPosixFilePermissions(directory, PosixFilePermissions.fromString("rwxr-xr-x"));
    script = _ -> Answer.text("It is 2.").andCall("look", "{}");
    evalpipe.write("capped/rows.jsonl", "{\"q\": \"Go\", \"a\": 2}\n");
    evalpipe.write(
        "capped/env.yaml", "schema_version: 1\nsandbox_profiles: {default: {backend: local}}");
    evalpipe.write(
        "capped/case.yaml",
        """
        schema_version: 5
        id: capped
        dataset: {path: rows.jsonl, input: q, target: a}
        environment: env.yaml
        swarm:
          limits: {max_cost: 0.1}
          agents:
            - id: solver
              harness: command
              options:
                command:
                  - python3
                  - -c
                  - |
                    import json, os, urllib.request as web
                    ask = {"model": "m", "user": str(os.urandom(8)),
                           "messages": [{"role": "user", "content": "Go"}]}
                    headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
                    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
                    for _ in range(20):
                        reply = json.load(web.urlopen(web.Request(url, json.dumps(ask).encode(), headers)))
                        said = reply["choices"][0]["message"]
                        ask["messages"] += [said, {"role": "tool", "content": "Seen",
                                                   "tool_call_id": said["tool_calls"][0]["id"]}]
        scorers: [{id: right, type: numeric}]
        """);
    evalpipe.write("react/rows.jsonl", "{\"q\": \"Go\", \"a\": 2}\n");
    evalpipe.write(
        "react/case.yaml",
        """
        schema_version: 5
        id: react
        dataset: {path: rows.jsonl, input: q, target: a}
        swarm: {limits: {max_cost: 0.1}, agents: [{id: looper, harness: react, tools: [], sandbox: none}]}
        scorers: [{id: right, type: numeric}]
        """);
    for (String runId : new String[] {"paid", "free"}) {
      run("run capped react --model openai/m --cache replies --run-id " + runId).expect(0);
      assertThat(newCalls()).isEqualTo(runId.equals("paid") ? 20 : 0);
      for (String caseId : new String[] {"capped", "react"}) {
        JsonNode result = evalpipe.results(runId + "-" + caseId).getFirst();
        assertThat(result.path("stop_reason").asText()).isEqualTo("max_cost");
        assertThat(result.at("/usage/input_tokens").asInt()).isEqualTo(100);
        assertThat(result.at("/scores/right/value").asInt()).isEqualTo(1);
      }
    }
  }

  private int newCalls() {
    long before = counted;
    counted = model.requests();
    return (int) (counted - before);
  }

  private Evalpipe.Exited run(String line) throws Exception {
    return evalpipe.run((Object[]) line.split(" "));
  }
}
