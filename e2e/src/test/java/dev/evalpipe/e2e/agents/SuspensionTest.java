package dev.evalpipe.e2e.agents;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SuspensionTest {
  @TempDir Path directory;

  @Test
  void timeForWhichTheProcessIsStoppedIsNotOnTheWallClock() throws Exception {
    CompletableFuture<Void> resumed = new CompletableFuture<>();
    try (ScriptedModel model = ScriptedModel.start(_ -> Answer.text("42").once(resumed));
        Evalpipe evalpipe = new Evalpipe(directory)) {
      evalpipe.env("OPENAI_BASE_URL", "http://127.0.0.1:" + model.port() + "/v1");
      evalpipe.write("case/rows.jsonl", "{\"input\": \"6 * 7?\", \"target\": 42}");
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: stopped
          dataset: {path: rows.jsonl}
          swarm: {limits: {wall_clock: 10s}}
          scorers: [{id: correct, type: numeric}]
          """);
      Evalpipe.Running run = evalpipe.start("run", "case", "--model", "openai/m", "--run-id", "r");
      await().atMost(Duration.ofMinutes(4)).until(() -> !model.received().isEmpty());
      run.signal("STOP");
      Thread.sleep(Duration.ofSeconds(11));
      run.signal("CONT");
      Thread.sleep(Duration.ofSeconds(1));
      resumed.complete(null);
      run.finish().expect(0);

      JsonNode result = evalpipe.results("r").getFirst();
      assertThat(result.path("stop_reason").asText()).isEqualTo("completed");
      assertThat(result.at("/scores/correct/value").asInt()).isOne();
    }
  }

  @Test
  @Tag("slow")
  void aProgramThatGivesUpOnItsModelMeanwhileIsTriedAgain() throws Exception {
    Engines.requireBubblewrap();
    AtomicBoolean asked = new AtomicBoolean();
    CompletableFuture<Void> stopped = new CompletableFuture<>();
    try (ScriptedModel model =
            ScriptedModel.start(
                _ -> asked.getAndSet(true) ? Answer.text("42") : Answer.text("42").once(stopped));
        Evalpipe evalpipe = new Evalpipe(directory).env("OPENAI_BASE_URL", model.url())) {
      evalpipe.write("case/rows.jsonl", "{\"input\": \"6 * 7?\", \"target\": 42}");
      evalpipe.write("case/env.yaml", "{schema_version: 1, sandbox_profiles: {default: {}}}");
      evalpipe.write(
          "case/case.yaml",
          """
          schema_version: 5
          id: impatient
          dataset: {path: rows.jsonl}
          swarm:
            agents:
              - id: solver
                harness: command
                options:
                  command:
                    - python3
                    - -c
                    - |
                      import json, os, urllib.request as http
                      body = b'{"messages": [{"role": "user", "content": "6 * 7?"}]}'
                      url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
                      key = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
                      try:
                          reply = json.load(http.urlopen(http.Request(url, body, key), timeout=8))
                          print(reply["choices"][0]["message"]["content"])
                      except OSError:
                          print("I give up.")
          scorers: [{id: correct, type: numeric}]
          """);

      Evalpipe.Running run = evalpipe.start("run", "case", "--model", "openai/m", "--run-id", "r");
      await().atMost(Duration.ofMinutes(4)).untilTrue(asked);
      run.signal("STOP");
      stopped.complete(null);
      Thread.sleep(Duration.ofSeconds(9));
      run.signal("CONT");
      run.finish().expect(0);

      JsonNode result = evalpipe.results("r").getFirst();
      assertThat(result.at("/scores/correct/value").asInt()).as("%s", result).isOne();
      assertThat(result.path("attempts").asInt()).isGreaterThan(1);
    }
  }
}
