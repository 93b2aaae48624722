package dev.evalpipe.scorer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.Sandbox;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.clients.sandbox.Frame;
import dev.evalpipe.clients.sandbox.HeldLease;
import dev.evalpipe.clients.sandbox.RemoteProcess;
import dev.evalpipe.clients.sandbox.RemoteSandbox;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One scorer's program that stays loaded for a launch's items. A few copies run, each in a sandbox
 * of its own, and each is sent a share of the waiting requests at once.
 */
final class SharedProgram {
  private static final Logger LOG = LoggerFactory.getLogger(SharedProgram.class);
  private static final int MAX_COPIES = Math.min(8, Runtime.getRuntime().availableProcessors());
  private static final int MAX_BATCH = 64;
  private static final int RESIGNS = -1;
  private static final int MAX_FAILED_STARTS = 3;
  private static final Duration IDLE_LIFE = Duration.ofMinutes(1);

  private final Supplier<Optional<HeldLease>> sandboxes;
  private final Function<Sandbox, Command> install;
  private final Deque<PendingRequest> waiting = new ArrayDeque<>();
  private int copies;
  private int mostCopies = MAX_COPIES;
  private int failedStarts;
  private volatile boolean everStarted;
  private boolean resigned;

  private static final class PendingRequest {
    final byte[] input;
    final BlockingQueue<Optional<String>> reply = new ArrayBlockingQueue<>(1);

    PendingRequest(byte[] input) {
      this.input = input;
    }
  }

  SharedProgram(Supplier<Optional<HeldLease>> sandboxes, Function<Sandbox, Command> install) {
    this.sandboxes = sandboxes;
    this.install = install;
  }

  /** Empty if the program gave no reply to this input, for whatever reason. */
  Optional<String> ask(byte[] input) throws InterruptedException {
    PendingRequest request = new PendingRequest(input);
    synchronized (this) {
      if (resigned) {
        return Optional.empty();
      }
      waiting.add(request);
      if (copies < Math.min(mostCopies, waiting.size())) {
        startCopy();
      }
      notify();
    }
    try {
      return request.reply.take();
    } catch (InterruptedException e) {
      withdraw(request);
      throw e;
    }
  }

  private synchronized void withdraw(PendingRequest request) {
    waiting.remove(request);
  }

  private void startCopy() {
    copies++;
    Thread.startVirtualThread(this::runCopy);
  }

  /** A failure ends the copy, and is put down to the first request that has no reply. */
  private void runCopy() {
    Deque<PendingRequest> batch = new ArrayDeque<>();
    try {
      if (fill(batch)) {
        Optional<HeldLease> lease = sandboxes.get();
        if (lease.isPresent()) {
          serve(lease.get(), batch);
        } else {
          doWithout(batch);
        }
      }
    } catch (IOException | InterruptedException | RuntimeException e) {
      LOG.debug("A scorer's shared program ended", e);
      noteFailure(e);
      Optional.ofNullable(batch.poll()).ifPresent(first -> first.reply.add(Optional.empty()));
    } finally {
      endCopy(batch);
    }
  }

  /** There is no room for this copy. The others take its requests; with none, they get no reply. */
  private synchronized void doWithout(Deque<PendingRequest> batch) {
    mostCopies = Math.max(1, copies - 1);
    while (copies == 1 && !batch.isEmpty()) {
      batch.remove().reply.add(Optional.empty());
    }
  }

  private void serve(HeldLease lease, Deque<PendingRequest> batch)
      throws IOException, InterruptedException {
    try (lease) {
      RemoteSandbox sandbox = lease.sandboxes().getFirst();
      Command command = install.apply(sandbox);
      RemoteProcess program = sandbox.start(command);
      everStarted = true;
      try (DataInputStream replies = new DataInputStream(program.stdout())) {
        int number = 0;
        Optional<String> _ = read(replies, number, command);
        do {
          program.write(frames(batch, number + 1));
          while (!batch.isEmpty()) {
            Optional<String> reply = read(replies, ++number, command);
            batch.remove().reply.add(reply);
          }
        } while (fill(batch));
      }
    }
  }

  /** A program that cannot start would cost each item a second sandbox. */
  private synchronized void noteFailure(Exception failure) {
    if (failure instanceof SandboxFailure known && known.reason() != SandboxFailure.Reason.LOST) {
      resigned |= !everStarted && ++failedStarts >= MAX_FAILED_STARTS;
    }
  }

  /** Takes this copy's share of the waiting requests. False if none came for a while. */
  private synchronized boolean fill(Deque<PendingRequest> batch) throws InterruptedException {
    long deadline = System.nanoTime() + IDLE_LIFE.toNanos();
    while (waiting.isEmpty() && !resigned && System.nanoTime() < deadline) {
      TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
    }
    for (int share = Math.min(MAX_BATCH, Math.ceilDiv(waiting.size(), copies));
        share > 0;
        share--) {
      batch.add(waiting.remove());
    }
    return !batch.isEmpty();
  }

  private synchronized void endCopy(Deque<PendingRequest> unanswered) {
    unanswered.reversed().forEach(waiting::addFirst);
    copies--;
    while (resigned && !waiting.isEmpty()) {
      waiting.remove().reply.add(Optional.empty());
    }
    if (!waiting.isEmpty() && copies < mostCopies) {
      startCopy();
    }
    notifyAll();
  }

  private static byte[] frames(Deque<PendingRequest> batch, int firstNumber) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();

    int number = firstNumber;
    for (PendingRequest request : batch) {
      bytes.writeBytes(new Frame(number++, request.input).bytes());
    }
    return bytes.toByteArray();
  }

  /** The number keeps a reply from ever being taken for that to another request. */
  private Optional<String> read(DataInputStream replies, int number, Command command)
      throws IOException {
    Frame reply = Frame.read(replies, command.outputLimit());
    if (reply.number() != number) {
      synchronized (this) {
        resigned |= reply.number() == RESIGNS;
      }
      throw new IOException("the program's output is not the reply to request " + number);
    }
    return reply.data().length == 0
        ? Optional.empty()
        : Optional.of(new String(reply.data(), UTF_8));
  }
}
