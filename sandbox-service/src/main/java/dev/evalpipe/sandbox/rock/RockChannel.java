package dev.evalpipe.sandbox.rock;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.sandbox.rock.RockClient.RockReply;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The calls to one container, and whose failure it is when they fail. Every call can be repeated
 * safely, and is until it succeeds or fails in one of two ways:
 *
 * <ul>
 *   <li>LOST, from then on for every call: the container is gone, or ROCK was out of reach too
 *       long.
 *   <li>BROKEN: the container answers, but cannot do it, as when its C library was removed.
 * </ul>
 */
final class RockChannel {
  static final String HOME = "/dev/evalpipe";

  private static final String OWN_SHELL = HOME + "-tools/sh";
  private static final int EXPIRED = 99;
  private static final String PRELUDE =
      "[ -s %1$s/init ] || exit %2$d; . %1$s/streams.sh\n".formatted(HOME, EXPIRED);

  /** The variable marks the processes that carry streams. */
  private static final Map<String, String> MARK = Map.of("EVALPIPE_STREAMS", "1");

  /**
   * How often a container may fail a call, or be reported as not alive, before that is believed.
   */
  private static final int TRIES = 5;

  private final RockClient client;
  private final String id;
  private final Set<String> toDetach = ConcurrentHashMap.newKeySet();
  private volatile @Nullable SandboxFailure lost;
  private volatile boolean streamsCut;
  private volatile boolean memoryKills;
  private volatile int waitSeconds;
  private int callsRepeating;
  private long repeatingSince;
  private long stalledNanos;

  @FunctionalInterface
  private interface WaitingCall {
    RockReply make(int waitSeconds) throws IOException, InterruptedException;
  }

  RockChannel(RockClient client, String id) {
    this.client = client;
    this.id = id;
    this.waitSeconds = client.longestWaitSeconds();
  }

  static SandboxFailure interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new SandboxFailure(Reason.LOST, "a call to ROCK was interrupted", cause);
  }

  /** Runs a script in the image's own working directory, before streams.sh is installed. */
  String runFirst(String script, List<String> arguments) {
    return output(
        repeat(
            _ -> client.execute(id, argv("/bin/sh", script, arguments), Map.of("env", MARK)),
            RockChannel::exitedWell));
  }

  String run(String script) {
    return run(_ -> script, List.of());
  }

  /** Runs functions of streams.sh. The script is made for the seconds that it may wait. */
  String run(IntFunction<String> script, List<String> arguments) {
    if (streamsCut) {
      execute(_ -> ":", List.of());
      throw lose("ROCK failed for a while under a command");
    }
    return execute(script, arguments);
  }

  private String execute(IntFunction<String> script, List<String> arguments) {
    List<String> detached = List.copyOf(toDetach);
    String start = PRELUDE + "detach " + String.join(" ", detached) + "\n";
    Map<String, Object> more = Map.of("env", MARK, "cwd", "/");
    RockReply reply =
        repeat(
            wait ->
                client.execute(id, argv(OWN_SHELL, start + script.apply(wait), arguments), more),
            RockChannel::exitedWell);
    detached.forEach(toDetach::remove);
    return output(reply);
  }

  void upload(String path, byte[] content) {
    repeat(
        _ -> client.upload(id, path, content), reply -> reply.result().path("success").asBoolean());
  }

  /** The next call, whatever it is for, also detaches from this process. */
  void detachLater(String process) {
    toDetach.add(process);
  }

  /**
   * Notes that a process's streams failed as BROKEN. If the container later works again, that was
   * not the agent's doing. It is then LOST, since nobody knows how far the command got.
   */
  void noteStreamsCut() {
    streamsCut = true;
  }

  boolean streamsCut() {
    return streamsCut;
  }

  void noteMemoryKill() {
    memoryKills = true;
  }

  boolean hadMemoryKill() {
    return memoryKills;
  }

  /** Makes every further call fail, with the first reason that was given. */
  synchronized SandboxFailure lose(String why) {
    SandboxFailure first = lost == null ? new SandboxFailure(Reason.LOST, why) : lost;
    lost = first;
    return first;
  }

  void requireNotLost() {
    SandboxFailure first = lost;
    if (first != null) {
      throw new SandboxFailure(Reason.LOST, String.valueOf(first.getMessage()));
    }
  }

  /** For how long, in all, some call has been failing. */
  synchronized Duration stalled() {
    return Duration.ofNanos(
        stalledNanos + (callsRepeating > 0 ? System.nanoTime() - repeatingSince : 0));
  }

  private synchronized void countRepeating(int change) {
    stalledNanos = stalled().toNanos();
    repeatingSince = System.nanoTime();
    callsRepeating += change;
  }

  private RockReply repeat(WaitingCall call, Predicate<RockReply> done) {
    Tries tries = new Tries(call, done);
    try {
      long start = System.nanoTime();
      RockReply reply = tries.next(waitSeconds);
      if (reply != null) {
        return reply;
      }
      // Something between here and the container may cut calls sooner than ROCK does.
      long lasted = Duration.ofNanos(System.nanoTime() - start).toSeconds();
      waitSeconds = lasted == 0 ? waitSeconds : Math.clamp(lasted / 2, 1, waitSeconds);
      return repeatAfterFailure(tries);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  private RockReply repeatAfterFailure(Tries tries) throws InterruptedException {
    countRepeating(1);
    try {
      for (Backoff backoff = new Backoff(client.timeout()); backoff.pause(); ) {
        RockReply reply = tries.next(1);
        if (reply != null) {
          return reply;
        }
      }
      throw lose(
          "%s failed for %d s: %s"
              .formatted(client.server(), client.timeout().toSeconds(), tries.problem));
    } finally {
      countRepeating(-1);
    }
  }

  /** The tries of one call. */
  private final class Tries {
    private final WaitingCall call;
    private final Predicate<RockReply> done;
    private String problem = "";
    private int faults;
    private int timesNotAlive;

    Tries(WaitingCall call, Predicate<RockReply> done) {
      this.call = call;
      this.done = done;
    }

    /** Null if it is worth trying again. */
    @Nullable RockReply next(int seconds) throws InterruptedException {
      requireNotLost();
      try {
        RockReply reply = call.make(seconds);
        if (!reply.succeeded()) {
          problem = reply.error();
          RockReply status = client.status(id);
          if (status.gone()
              || (status.succeeded() && !status.alive() && ++timesNotAlive == TRIES)) {
            throw lose("ROCK's sandbox " + id + " was stopped or has died");
          }
        } else if (done.test(reply)) {
          return reply;
        } else if (exitCode(reply) == EXPIRED) {
          throw lose("ROCK's sandbox " + id + " was not renewed in time, or was restarted");
        } else if (++faults == TRIES) {
          throw new SandboxFailure(Reason.BROKEN, fault(reply));
        }
      } catch (IOException e) {
        problem = String.valueOf(e.getMessage());
      } catch (SandboxFailure e) {
        throw e.reason() == Reason.UNAVAILABLE ? lose(String.valueOf(e.getMessage())) : e;
      }
      return null;
    }
  }

  /** ROCK reports a missing program, a call that it cut and a failed upload as successes. */
  private static String fault(RockReply reply) {
    if (reply.result().has("success")) {
      return "ROCK could not write a file in the sandbox. "
          + reply.result().path("message").asText();
    }
    return exitCode(reply) == -1
        ? "ROCK could not run a shell in the sandbox"
        : "the sandbox cannot pass on a command's streams: "
            + reply.result().path("stderr").asText();
  }

  private static boolean exitedWell(RockReply reply) {
    return exitCode(reply) == 0;
  }

  private static int exitCode(RockReply reply) {
    return reply.result().path("exit_code").asInt(-1);
  }

  private static String output(RockReply reply) {
    return reply.result().path("stdout").asText();
  }

  private static List<String> argv(String shell, String script, List<String> arguments) {
    List<String> argv = new ArrayList<>(List.of(shell, "-c", script, "sh"));
    argv.addAll(arguments);
    return argv;
  }
}
