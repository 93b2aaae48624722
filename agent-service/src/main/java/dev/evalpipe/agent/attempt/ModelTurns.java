package dev.evalpipe.agent.attempt;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.clients.model.Model;
import dev.evalpipe.clients.model.PlainPrompt;
import dev.evalpipe.clients.model.ProgramRequest;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.chat.ChoiceLikelihood;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.live.RunningItem.Kind;
import dev.evalpipe.schemas.plan.Sampling;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** One agent's calls to its model, each counted as a turn and recorded. */
final class ModelTurns {
  private final AgentSession agent;
  private final AttemptContext attempt;
  private final RowTools rowTools;
  private final AtomicInteger calls = new AtomicInteger();
  private volatile boolean lastCallDelayed;

  ModelTurns(AgentSession agent, AttemptContext attempt, RowTools rowTools) {
    this.agent = agent;
    this.attempt = attempt;
    this.rowTools = rowTools;
  }

  boolean lastCallDelayed() {
    return lastCallDelayed;
  }

  /** Numbers the next call as if that many had come before. */
  void continueAfter(int earlierCalls) {
    calls.set(earlierCalls);
  }

  Model.Reply complete(
      @Nullable Model server,
      List<Message> messages,
      List<Model.Tool> offered,
      Sampling sampling,
      @Nullable ProgramRequest program)
      throws InterruptedException {
    attempt.budget().checkTurn();
    attempt.offered(agent.agentId(), offered);
    Model.Caller caller = attempt.caller(agent.agentId(), calls.getAndIncrement());
    CallClock clock = new CallClock(attempt.budget());
    Model.Reply reply =
        ask(server, new Model.Request(caller, messages, offered, sampling, program), clock);
    return recordTurn(reply, clock.tryMillis(), null);
  }

  Model.Reply pickChoice(String delimiter) throws InterruptedException {
    attempt.budget().checkTurn();
    AtomicLong millis = new AtomicLong();
    Model model =
        request -> {
          CallClock clock = new CallClock(attempt.budget());
          Model.Reply reply = ask(null, request, clock);
          millis.addAndGet(clock.tryMillis());
          return reply;
        };
    Model.Caller caller = attempt.caller(agent.agentId(), calls.getAndIncrement());
    ChoiceWeigher weigher = new ChoiceWeigher(model, caller, agent.sampling());
    List<String> choices =
        requireNonNull(agent.spec().needs().choices(), "the harness's needs name no choices")
            .of(attempt.task().choices());
    Model.Reply reply =
        weigher.pick(
            PlainPrompt.of(
                agent.conversation(), attempt.task().examples().isEmpty() ? null : delimiter),
            delimiter,
            choices);
    return recordTurn(reply, millis.get(), weigher.likelihoods());
  }

  private Model.Reply ask(@Nullable Model server, Model.Request request, CallClock clock)
      throws InterruptedException {
    try (clock;
        Service _ =
            attempt.activities().begin(Kind.MODEL, agent.agentId(), agent.model().toString())) {
      Model model =
          server == null
              ? attempt.models().model(agent.model(), agent.events(), clock)
              : attempt.models().server(agent.model(), agent.events(), server);
      try {
        return attempt
            .budget()
            .untilDeadline(Duration.ZERO, () -> rowTools.around(model).complete(request));
      } finally {
        lastCallDelayed = clock.delayed();
      }
    }
  }

  private Model.Reply recordTurn(
      Model.Reply reply, long millis, @Nullable List<ChoiceLikelihood> likelihoods) {
    int turn = attempt.budget().countTurn(reply.usage());
    String name = agent.model().toString();
    if (attempt.sandboxes().held()
        && (attempt.resources().secrets().occurIn(reply.message())
            || attempt
                .resources()
                .secrets()
                .occurIn(Objects.requireNonNullElse(reply.serverReply(), "")))) {
      // A reply reaches the sandbox as a tool call or through the gateway, and may not be altered.
      throw new ItemFailure(
          ItemFailure.Consequence.END_ITEM,
          ErrorKind.MODEL_ERROR,
          "a reply of "
              + name
              + " holds a configured key, which must not reach a sandbox. Find out why its server repeats the key");
    }
    attempt.record(
        new Entry.Reply(
            System.currentTimeMillis(),
            agent.agentId(),
            turn,
            name,
            reply.message(),
            reply.stopReason(),
            reply.usage(),
            millis,
            reply.logprobs(),
            likelihoods));
    agent
        .events()
        .emit(
            EventType.MODEL_CALL,
            Json.object()
                .put("model", name)
                .put("turn", turn)
                .put("input_tokens", reply.usage().inputTokens())
                .put("output_tokens", reply.usage().outputTokens())
                .put("duration_millis", millis));
    return reply;
  }
}
