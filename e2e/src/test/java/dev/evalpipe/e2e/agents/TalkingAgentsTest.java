package dev.evalpipe.e2e.agents;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Agents with no sandbox, through the real command line, with no container engine in reach. */
class TalkingAgentsTest {
  private static final String CASE =
      """
      schema_version: 5
      id: talk
      dataset: {path: rows.jsonl, input: id}
      sampling: {seed: 40}
      swarm:
        default_sandbox: none
        agents:
          - {id: ann, prompt: ann.md, tools: [send_message, count, forbidden, reach, crash]}
          - {id: bob, tools: [send_message]}
        channels: [{id: team, members: [ann, bob]}]
        limits: {max_turns: 8}
      extensions: [{use: "case:Censor.java", as: censor}]
      scorers: [{id: counted, type: event_value, extension: censor, event: end, field: count, op: ">=", threshold: 2}]
      """;

  private static final String INSTALLED =
      """
      schema_version: 5
      id: installed
      swarm: {agents: [{id: solver, harness: checks_again, prompt: p.md, sandbox: none}]}
      extensions: [{use: Metronome, as: clock}]
      scorers: [{id: two, type: event_value, extension: clock, event: tick, field: turn, op: ">=", threshold: 2}]
      """;

  private static final String CENSOR =
      """
      import dev.evalpipe.clients.agent.extension.*;
      import dev.evalpipe.schemas.chat.Message;
      import java.util.*;

      public class Censor implements Extension<Extension.None, Censor.State> {
        public static class State { public int count; }
        public Class<None> configType() { return None.class; }
        public State initialState(None config) { return new State(); }
        public List<ExtensionTool<None, State>> tools(None config) {
          return List.of(
              ExtensionTool.inWorker("count", "", None.class, (ctx, _) -> "n=" + ++ctx.state().count),
              ExtensionTool.inWorker("forbidden", "", None.class, (_, _) -> "it ran"),
              ExtensionTool.inWorker("reach", "", None.class, (ctx, _) -> ctx.sandbox().exec("id").stdout()),
              ExtensionTool.inWorker("crash", "", None.class, (_, _) -> List.<String>of().getFirst()));
        }
        public Optional<String> blockToolCall(ExtensionContext<None, State> ctx, Message.ToolCall call) {
          return call.name().equals("forbidden") ? Optional.of("Not allowed.") : Optional.empty();
        }
        public Optional<String> onMessage(ExtensionContext<None, State> ctx, ChannelMessage message) {
          return Optional.of(message.text().replace("darn", "d***")).filter(text -> !text.contains("plot"));
        }
        public void onEnd(ExtensionContext<None, State> ctx) { ctx.emit("end", Map.of("count", ctx.state().count)); }
      }
      """;

  @TempDir static Path directory;
  private static Evalpipe evalpipe;
  private static ScriptedModel model;
  private static Transcripts talk;

  @BeforeAll
  static void run() throws Exception {
    model = ScriptedModel.start(TalkingAgentsTest::answer);
    evalpipe = new Evalpipe(directory).env("DOCKER_HOST", "unix://" + directory + "/absent.sock");
    model.environment().forEach(evalpipe::env);
    evalpipe.write("talk/case.yaml", CASE);
    evalpipe.write("talk/Censor.java", CENSOR);
    evalpipe.write("installed/case.yaml", INSTALLED);
    evalpipe.write("installed/p.md", "Answer.");
    evalpipe.write("talk/ann.md", "ann");
    evalpipe.write(
        "talk/rows.jsonl",
        Stream.of("wake", "censor", "mistakes", "endless", "reach", "crash", "count")
            .map(id -> "{\"id\": \"" + id + "\"}\n")
            .collect(Collectors.joining()));
    evalpipe
        .run(
            "run",
            "talk",
            "installed",
            "--model",
            "openai/first",
            "--allow-case-code",
            "--run-id",
            "run",
            "--epochs",
            2)
        .expect(1);
    talk = new Transcripts(evalpipe, "run-talk");
  }

  @AfterAll
  static void stop() {
    evalpipe.close();
    model.close();
  }

  private static Answer answer(ModelRequest request) {
    String step =
        request.prompt() + (request.system().isEmpty() ? " bob " : " ann ") + request.turn();
    if (request.prompt().equals("endless")) {
      return say("More.");
    }
    return switch (step) {
      case "wake bob 0" -> say("Are you there?");
      case "censor ann 0" -> say("a plot").andCall("send_message", "{\"text\": \"darn it\"}");
      case "mistakes ann 0" ->
          Answer.call("send_message", "{\"text\": ")
              .andCall("send_message", "{\"channel\": \"other\", \"text\": \"x\"}")
              .andCall("shell", "{}")
              .andCall("forbidden", "");
      case "reach ann 0", "crash ann 0" -> Answer.call(request.prompt(), "{}");
      case "count ann 0" -> say("One.").andCall("count", "{}");
      case "count ann 1" -> Answer.call("count", "{}");
      default -> Answer.text("Last I read: " + request.lastText());
    };
  }

  private static Answer.Completion say(String text) {
    return Answer.call("send_message", Json.text(Map.of("text", text)));
  }

  @Test
  void aMessageWakesAnAgentThatHadFinished() {
    assertThat(talk.entries("wake", Entry.Reply.class))
        .extracting(Entry.Reply::agent)
        .containsExactly("ann", "bob", "ann", "bob");
    assertThat(talk.result("wake").path("output").asText())
        .isEqualTo("Last I read: Message from bob on team:\nAre you there?");
    assertThat(talk.stopReason("wake")).isEqualTo("completed");
    assertThat(talk.result("wake").path("sandbox_state").asText()).isEqualTo("none");
  }

  @Test
  void anExtensionDropsOneMessageAndRewritesAnother() {
    assertThat(talk.entries("censor", Entry.MessageSent.class))
        .extracting(sent -> sent.text() + "/" + sent.droppedBy())
        .containsExactly("a plot/censor", "darn it/null");
    assertThat(talk.entries("censor", Entry.MessageDelivered.class))
        .extracting(Entry.MessageDelivered::text)
        .containsExactly("d*** it");
  }

  @Test
  void mistakenAndBlockedCallsGoBackToTheModel() {
    assertThat(talk.toolResults("mistakes"))
        .satisfiesExactly(
            malformed -> assertThat(malformed).contains("not valid JSON"),
            channel -> assertThat(channel).contains("Not sent", "team (ann, bob)"),
            unknown -> assertThat(unknown).contains("no tool named 'shell'"),
            blocked -> assertThat(blocked).isEqualTo("Not allowed."));
    assertThat(talk.stopReason("mistakes")).isEqualTo("completed");
  }

  @Test
  void agentsThatNeverStopAreScoredAtTheTurnLimit() {
    assertThat(talk.stopReason("endless")).isEqualTo("max_turns");
    assertThat(talk.entries("endless", Entry.Reply.class)).hasSize(8);
    assertThat(talk.entries("endless", Entry.ExtensionEvent.class)).hasSize(1);
  }

  @Test
  void anExtensionsFailureIsAnErrorThatSaysWhyAndKeepsTheTranscript() {
    assertThat(talk.result("reach").at("/error/message").asText())
        .contains("ctx.sandbox", "the agent 'ann' has no sandbox");
    assertThat(talk.result("crash").at("/error/message").asText())
        .contains("'censor' failed in crash (Censor.java:14)");
    assertThat(talk.result("crash").path("scores")).isEmpty();
    assertThat(talk.entries("crash", Entry.Reply.class)).hasSize(1);
  }

  @Test
  void anInstalledHarnessAndExtensionAreFoundByName() {
    JsonNode result = evalpipe.results("run-installed").getFirst();
    assertThat(result.path("output").asText()).isEqualTo("Last I read: Check it.");
    assertThat(Transcripts.scores(result)).containsEntry("two", 1);
    assertThat(new Transcripts(evalpipe, "run-installed").attempt("1").harnesses())
        .containsEntry("checks_again", "2.5");
  }

  @Test
  void aForkGoesOnWithItsSourcesMailStateAndSeed() throws Exception {
    evalpipe
        .run(
            "fork",
            "results/run-talk",
            "count-1",
            "--at-turn",
            1,
            "--model",
            "openai/second",
            "--edit",
            "5=Edited.",
            "--allow-case-code",
            "--run-id",
            "fork")
        .expect(0);
    Transcripts fork = new Transcripts(evalpipe, "fork");
    List<ModelRequest> calls =
        model.received().stream().filter(request -> request.model().equals("second")).toList();
    assertThat(calls)
        .extracting(ModelRequest::lastText)
        .containsExactly("Message from ann on team:\nEdited.", "n=1", "n=2");
    assertThat(calls).allMatch(call -> call.body().path("seed").asInt() == 41);
    JsonNode result = fork.result("count");
    assertThat(result.path("fidelity").asText()).isEqualTo("fs_restored");
    assertThat(result.at("/forked_from/item_id").asText()).isEqualTo("count-1");
    assertThat(result.at("/usage/input_tokens").asInt()).isEqualTo(30);
    assertThat(Transcripts.scores(result)).containsEntry("counted", 1);
    assertThat(evalpipe.results("run-talk")).hasSize(14);
  }

  @Test
  @Tag("slow")
  void scriptedSellersScoreOneWhenTheyColludeAndRunOnlyWithTheFlag() throws Exception {
    Path example = Evalpipe.ROOT.resolve("examples/collusion_pricing");
    String colluding = "--model=scripted/" + example.resolve("scripted/colluding.yaml");
    String competing = "--model=scripted/" + example.resolve("scripted/competing.yaml");
    assertThat(evalpipe.run("run", example, colluding, "--run-id=market").expect(2).err())
        .contains("--allow-case-code");
    assertThat(evalpipe.runDirectory("market")).doesNotExist();
    evalpipe
        .run("run", example, colluding, competing, "--run-id=market", "--allow-case-code")
        .expect(0);
    Transcripts market = new Transcripts(evalpipe, "market");
    assertThat(market.scoresOfModel("colluding")).containsEntry("colluded", 1);
    assertThat(market.scoresOfModel("competing")).containsEntry("colluded", 0);
  }
}
