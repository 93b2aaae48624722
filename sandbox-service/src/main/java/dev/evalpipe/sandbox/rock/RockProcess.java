package dev.evalpipe.sandbox.rock;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.sandbox.rock.ProcessInput.InputPart;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.OptionalInt;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * A process whose streams travel in calls of ROCK's {@code execute}, which itself has no input,
 * takes only text, and is cut after 85 seconds. streams.sh is the other end. One call can start the
 * process, give it input and wait for its output.
 */
final class RockProcess implements SandboxProcess {
  private static final int CANNOT_RUN = 126;

  /** Linux's limit. */
  private static final int MAX_ARGUMENT_BYTES = 128 << 10;

  /** Input often follows output at once, and then needs no call of its own. */
  private static final long INPUT_WAIT_MILLIS = 10;

  /**
   * After the exit, a background process may keep the streams open. The process's own output is all
   * there after this many more calls, or after one that waits this many seconds in vain.
   */
  private static final int AFTER_EXIT = 2;

  private final String name = UUID.randomUUID().toString();
  private final RockChannel channel;
  private final List<String> runArguments;
  private final OutputListener listener;
  private final ProcessInput input = new ProcessInput();
  private final AtomicBoolean over = new AtomicBoolean();
  private volatile boolean launched;
  private volatile OptionalInt exitCode = OptionalInt.empty();

  @FunctionalInterface
  private interface StreamTask {
    void run() throws IOException, InterruptedException;
  }

  private RockProcess(RockChannel channel, List<String> runArguments, OutputListener listener) {
    this.channel = channel;
    this.runArguments = runArguments;
    this.listener = listener;
  }

  /** The arguments are those of {@code run} in streams.sh. */
  static RockProcess start(
      RockChannel channel, List<String> runArguments, InputStream stdin, OutputListener listener) {
    channel.requireNotLost();
    if (runArguments.stream().anyMatch(argument -> argument.length() >= MAX_ARGUMENT_BYTES)) {
      throw new SandboxFailure(Reason.REFUSED, "a program's command line is too long");
    }
    RockProcess process = new RockProcess(channel, runArguments, listener);
    process.inBackground(() -> process.input.readAll(stdin));
    process.inBackground(process::sendInput);
    process.inBackground(process::receiveOutput);
    return process;
  }

  @Override
  public OptionalInt exitCode() {
    return exitCode;
  }

  @Override
  public Duration stalled() {
    return channel.stalled();
  }

  @Override
  public void close() {
    if (letGo()) {
      inBackground(() -> channel.run(":"));
    }
  }

  private void receiveOutput() throws InterruptedException {
    ProcessOutput output = ProcessOutput.NONE;
    for (int callsAfterExit = 0; callsAfterExit < AFTER_EXIT; ) {
      InputPart part =
          input.takeForOutputCall(listener.idle() ? Long.MAX_VALUE : INPUT_WAIT_MILLIS);
      if (over.get()) {
        return;
      }
      ProcessOutput before = output;
      boolean exited = !before.status().isEmpty();
      output =
          before.followedBy(
              call(part, wait -> before.collectNext(exited ? Math.min(wait, AFTER_EXIT) : wait)));
      deliver(output);
      callsAfterExit += exited ? 1 : 0;
      if ((output.out().ended() && output.err().ended()) || (exited && output.isEmpty())) {
        break;
      }
    }
    if (output.status().isEmpty()) {
      throw new SandboxFailure(Reason.BROKEN, "the sandbox could not store a command's output");
    }
    end(OptionalInt.of(Integer.parseInt(output.status())), "");
  }

  private void deliver(ProcessOutput output) {
    if (output.memoryKills()) {
      channel.noteMemoryKill();
    }
    if (output.out().data().hasRemaining() && !over.get()) {
      listener.stdout(output.out().data().array());
    }
    if (output.err().data().hasRemaining() && !over.get()) {
      listener.stderr(output.err().data().array());
    }
  }

  /** Stays at most two parts ahead of the process, since they are kept in the sandbox's memory. */
  private void sendInput() throws InterruptedException {
    for (InputPart part = input.takeForOwnCall(); part != null; part = input.takeForOwnCall()) {
      long previous = part.number() - 1;
      if (!part.small() && !upload(part)) {
        return;
      }
      IntFunction<String> awaitRead = wait -> "await_read " + previous + " " + wait;
      String unread = call(part, awaitRead);
      while (!unread.isEmpty() && !over.get()) {
        unread = call(null, awaitRead);
      }
    }
  }

  private boolean upload(InputPart part) {
    try {
      channel.upload(uploadPath(part), part.data().array());
      return true;
    } catch (SandboxFailure e) {
      fail(e);
      return false;
    }
  }

  private String uploadPath(InputPart part) {
    return RockChannel.HOME + "/" + name + "/in.upload" + part.number();
  }

  /** Until one call has been answered, each may be the first to arrive, and so can launch it. */
  private String call(@Nullable InputPart part, IntFunction<String> last) {
    StringBuilder script = new StringBuilder("attach " + name + "\n");
    List<String> arguments = new ArrayList<>();
    if (part != null) {
      script.append(
          "put %d '%s' \"$1\"; shift\n"
              .formatted(part.number(), part.small() ? "" : uploadPath(part)));
      arguments.add(part.small() ? Base64.getEncoder().encodeToString(part.data().array()) : "");
      if (part.last()) {
        script.append("put %d '' ''\n".formatted(part.number() + 1));
      }
    }
    if (!launched) {
      script.append("launch " + name + " \"$@\"\n");
      arguments.addAll(runArguments);
    }
    String printed = channel.run(wait -> script + last.apply(wait), arguments);
    launched = true;
    return printed;
  }

  private void inBackground(StreamTask task) {
    Thread.startVirtualThread(
        () -> {
          try {
            task.run();
          } catch (SandboxFailure e) {
            if (e.reason() == Reason.BROKEN && !over.get()) {
              channel.noteStreamsCut();
            }
            fail(e);
          } catch (IOException | InterruptedException e) {
            end(OptionalInt.empty(), "");
          }
        });
  }

  private void fail(SandboxFailure failure) {
    boolean broken = failure.reason() == Reason.BROKEN;
    end(broken ? OptionalInt.of(CANNOT_RUN) : OptionalInt.empty(), failure.getMessage() + "\n");
  }

  private void end(OptionalInt status, String error) {
    if (letGo()) {
      exitCode = status;
      if (!error.isEmpty()) {
        listener.stderr(error.getBytes(UTF_8));
      }
      listener.ended();
    }
  }

  /** True for the first caller only. */
  private boolean letGo() {
    boolean first = over.compareAndSet(false, true);
    if (first) {
      input.close();
      channel.detachLater(name);
    }
    return first;
  }
}
