package dev.evalpipe.agent.external;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.evalpipe.agent.attempt.AgentSession;
import dev.evalpipe.agent.attempt.Budget;
import dev.evalpipe.agent.external.gateway.ModelGateway;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.ProgramOutput;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.clients.agent.LimitReached;
import dev.evalpipe.clients.agent.Outcome;
import dev.evalpipe.clients.agent.program.AgentProgram;
import dev.evalpipe.clients.agent.program.ProgramFailure;
import dev.evalpipe.clients.agent.program.ProgramResult;
import dev.evalpipe.clients.model.Model;
import dev.evalpipe.clients.sandbox.Tunnel;
import dev.evalpipe.runtime.ActiveClock;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.chat.StopReason;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One run of a program in an agent's sandbox, from its configuration to its checked answer. */
record ProgramRun(
    AgentSession agent,
    AgentProgram program,
    IntegrityGuard guard,
    ProgramEnvironment environment,
    ModelGateway gateway,
    Tunnel tunnel) {
  /** Beyond any wall clock, so that a program that hangs frees its slot in the end. */
  private static final Duration MAX_RUN_TIME = Duration.ofHours(6);

  private static final Duration LONG_SUSPENSION = Duration.ofSeconds(3);
  private static final Duration TUNNEL_END_DELAY = Duration.ofSeconds(30);
  private static final int QUOTED_CHARACTERS = 600;

  /** The statuses after SIGHUP, SIGINT, SIGQUIT, SIGABRT (a full heap), SIGKILL and SIGTERM. */
  private static final Set<Integer> KILLED = Set.of(129, 130, 131, 134, 137, 143);

  /** The streams go to files, so that they outlast a program that has to be stopped. */
  private static final String LAUNCH = "d=$1; shift; exec \"$@\" >\"$d/stdout\" 2>\"$d/stderr\"";

  private static final String READ_STREAMS =
      "tail -c 16000000 \"$1/stdout\" 2>/dev/null; tail -c 16000000 \"$1/stderr\" >&2 2>/dev/null";

  /** Ends with 1 if nothing listens on the port. */
  private static final String LISTENS =
      "grep -q \":$(printf %04X \"$1\") 0*:0000 0A\" /proc/net/tcp*";

  Outcome run() throws InterruptedException {
    AgentProgram.Invocation invocation = program.prepare(environment);
    Duration suspendedBefore = gateway.suspendedAtLastCall();
    long began = System.nanoTime();
    Integer exitCode = execute(command(invocation));
    long millis = TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - began);
    gateway.close();
    boolean mayHaveGivenUp =
        !program.reportsCompletion() && suspendedSince(gateway.suspendedAtLastCall());
    // Keeping records is not the agent's time, and must not be cut short by its clock.
    ProgramResult run =
        agent.attempt().budget().withClockPaused(() -> keepRecords(exitCode, millis));
    try {
      Outcome outcome =
          gateway.stopCause().isDone() ? stopped(run, gateway.stopCause().join()) : ended(run);
      if (mayHaveGivenUp) {
        throw failure("may have given up on its model", run);
      }
      return outcome;
    } catch (ProgramFailure failure) {
      // The program's own timeouts run on while the worker is suspended or the provider is busy.
      if (suspendedSince(suspendedBefore)) {
        throw infrastructureFailure("the agent worker was suspended", failure);
      }
      throw gateway.unanswered() && agent.lastCallDelayed()
          ? infrastructureFailure("the provider held up a model call", failure)
          : failure;
    }
  }

  private static boolean suspendedSince(Duration suspendedThen) {
    return ActiveClock.suspended().minus(suspendedThen).compareTo(LONG_SUSPENSION) > 0;
  }

  /** A program can fail over a dead relay sooner than the tunnel reports how that one ended. */
  private void awaitTunnelEndIfRelayIsGone() {
    Command listens = ProgramEnvironment.script(LISTENS, List.of(Integer.toString(tunnel.port())));
    if (!tunnel.ended().isDone() && agent.sandbox().exec(listens).exitCode() == 1) {
      tunnel.awaitEnd(TUNNEL_END_DELAY);
    }
  }

  private ProgramResult keepRecords(@Nullable Integer exitCode, long millis) {
    if (exitCode != null && exitCode != 0) {
      awaitTunnelEndIfRelayIsGone();
    }
    CommandResult streams =
        agent
            .sandbox()
            .exec(
                agent.asAgent(
                    ProgramEnvironment.script(READ_STREAMS, List.of(environment.directory()))));
    ProgramResult run =
        new ProgramResult(
            exitCode,
            millis,
            streams.stdout(),
            streams.stderr(),
            gateway.firstRequest(),
            gateway.lastReply(),
            Json.MAPPER.valueToTree(gateway.summaries()));
    environment.keepText(agent.spec().harness() + "_stderr.txt", run.stderr());
    program.collect(environment, run);
    // Skills are root's files, which the agent's user cannot remove.
    agent.sandbox().exec(Command.of("rm", "-rf", environment.directory()).asUser(Command.ROOT));
    return run;
  }

  private Outcome stopped(ProgramResult run, RuntimeException cause) {
    if (cause instanceof LimitReached
        && agent.attempt().budget().turns() == 0
        && run.firstRequest() == null) {
      throw failure("had not called its model when the wall clock ran out", run);
    }
    throw cause;
  }

  private Outcome ended(ProgramResult run) {
    Model.Reply last = run.lastReply();
    Integer status = run.exitCode();
    Tunnel.End tunnelEnd = tunnel.ended().getNow(null);
    boolean tunnelKilled = tunnelEnd == Tunnel.End.KILLED && !Objects.equals(status, 0);
    if (tunnelEnd == Tunnel.End.LOST || (tunnelKilled && agent.attempt().budget().turns() == 0)) {
      throw new SandboxFailure(SandboxFailure.Reason.LOST, "the tunnel to the model broke");
    }
    if (tunnelKilled) {
      return new Outcome(StopReason.PROGRAM_KILLED, null);
    }
    if (status == null) {
      throw failure(
          "had not ended after " + MAX_RUN_TIME.toHours() + " hours; see limits.wall_clock", run);
    }
    boolean killed = last != null && KILLED.contains(status);
    boolean finished = last != null && status == 0 && program.reportsCompletion();
    if (gateway.unanswered() && !killed && !finished) {
      throw ProgramFailure.incomplete(
          "the program ended before its last model call was answered:" + output(run));
    }
    if (last != null && last.message().toolCalls().isEmpty()) {
      // A program may drop a heartbeat, or fail over it, so the model's own words are checked too.
      guard.checkAnswer(last.message().text());
    }
    if (last != null && endsWithoutAnswer(last)) {
      // This ends a built-in agent's work too, whatever the program made of it.
      return Outcome.of(last);
    }
    if (killed) {
      return new Outcome(StopReason.PROGRAM_KILLED, null);
    }
    if (status != 0) {
      throw failure("ended with status " + status, run);
    }
    if (last == null && !environment.options().modelOptional()) {
      throw failure(
          "never called the item's model (if it needs none, set options.model_optional)", run);
    }
    String answer = program.answer(run);
    guard.checkAnswer(answer);
    return Outcome.finished(answer);
  }

  private static boolean endsWithoutAnswer(Model.Reply reply) {
    return reply.stopReason() != StopReason.COMPLETED
        || (reply.message().text().isBlank() && reply.message().toolCalls().isEmpty());
  }

  private Command command(AgentProgram.Invocation invocation) {
    Map<String, String> env = new HashMap<>(invocation.env());
    env.put(ProgramEnvironment.TOKEN_VARIABLE, gateway.token());
    // An image may name a proxy, which cannot reach the sandbox's own loopback.
    env.put("NO_PROXY", "127.0.0.1,localhost");
    env.put("no_proxy", "127.0.0.1,localhost");
    env.putAll(environment.options().env());
    List<String> arguments =
        Stream.concat(Stream.of(environment.directory()), invocation.argv().stream()).toList();
    return ProgramEnvironment.script(LAUNCH, arguments)
        .withEnv(env)
        .withStdin(invocation.stdin().getBytes(UTF_8))
        .withTimeout(agent.attempt().budget().timeLeft().orElse(Duration.ZERO).plus(MAX_RUN_TIME));
  }

  /**
   * Returns the exit code, or null if the program was stopped for a limit or a failure. The wall
   * clock is watched here, as it is paused while model calls wait, and a command's timeout is not.
   */
  private @Nullable Integer execute(Command command) throws InterruptedException {
    Budget budget = agent.attempt().budget();
    budget.checkClock();
    ExecutorService thread = Executors.newVirtualThreadPerTaskExecutor();
    CompletableFuture<CommandResult> result =
        CompletableFuture.supplyAsync(() -> agent.sandbox().exec(agent.asAgent(command)), thread);
    CompletableFuture<?> end = CompletableFuture.anyOf(result, gateway.stopCause(), tunnel.ended());
    try {
      budget.untilDeadline(Duration.ZERO, () -> await(end));
      return result.isDone() && !await(result).timedOut() ? await(result).exitCode() : null;
    } catch (LimitReached limit) {
      gateway.stopCause().complete(limit);
      return null;
    } finally {
      thread.shutdownNow();
      thread.close();
    }
  }

  private static <T> T await(CompletableFuture<T> future) throws InterruptedException {
    try {
      return future.get();
    } catch (ExecutionException e) {
      throw (RuntimeException) requireNonNull(e.getCause());
    }
  }

  private ProgramFailure failure(String what, ProgramResult run) {
    return new ProgramFailure(agent.spec().harness() + " " + what + ":" + output(run));
  }

  /** What the program printed and asked for. It starts a new line, as events carry the first. */
  private String output(ProgramResult run) {
    String printed =
        program
            .reportedError(run)
            .orElse(run.stderr().isBlank() ? run.stdout() : run.stderr())
            .strip();
    String output =
        printed.isEmpty()
            ? ""
            : "\n"
                + ProgramOutput.end(
                    printed.replace(gateway.token(), Secrets.MARK), QUOTED_CHARACTERS);
    if (!gateway.refusedRequests().isEmpty()) {
      return output
          + "\nThe gateway refused its requests: "
          + String.join(", ", gateway.refusedRequests());
    }
    return run.firstRequest() == null
        ? output + "\nIt sent no model call to the gateway, at " + environment.baseUrl()
        : output;
  }

  private static ItemFailure infrastructureFailure(String cause, ProgramFailure failure) {
    return new ItemFailure(
        ItemFailure.Consequence.RETRY_ITEM,
        failure.error().kind(),
        cause + ", and " + failure.getMessage());
  }
}
