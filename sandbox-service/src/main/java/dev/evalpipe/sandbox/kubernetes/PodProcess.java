package dev.evalpipe.sandbox.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.schemas.Json;
import io.fabric8.kubernetes.client.http.WebSocket;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.OptionalInt;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * A process in a container, over the WebSocket protocol {@code v5.channel.k8s.io}, in which each
 * message starts with the number of its stream. The library's own exec speaks version 4, which
 * cannot end a process's input, and buffers input without limit.
 */
final class PodProcess implements SandboxProcess, WebSocket.Listener {
  private static final String RUN_AS = ShellCode.resource(PodProcess.class, "run-as.sh");

  private static final byte STDIN = 0;
  private static final byte STDOUT = 1;
  private static final byte STDERR = 2;
  private static final byte STATUS = 3;
  private static final byte END_OF_STREAM = -1;

  /** Load balancers cut a connection that is idle, some after a minute. */
  private static final Duration KEEP_ALIVE = Duration.ofSeconds(20);

  /** How long output is awaited after the exit, if background processes keep the streams open. */
  private static final Duration DRAIN = Duration.ofSeconds(2);

  private static final ByteBuffer DISCONNECTED = ByteBuffer.wrap(new byte[] {END_OF_STREAM});

  private final OutputListener listener;
  private final ExitMarker marker;

  /** Holds one message at a time, since the next is asked for when the listener has taken this. */
  private final BlockingQueue<ByteBuffer> received = new LinkedBlockingQueue<>();

  private final ReentrantLock sending = new ReentrantLock();
  private final CompletableFuture<OptionalInt> exitCode = new CompletableFuture<>();
  private volatile boolean closed;
  private volatile boolean inputFailed;
  private volatile boolean connectionBroke;

  private PodProcess(OutputListener listener) {
    this.listener = listener;
    this.marker = new ExitMarker(listener::stderr);
  }

  /** Runs a script with the pod's tools, as root. */
  static PodProcess withTools(
      PodConnection pod,
      String container,
      String script,
      InputStream stdin,
      OutputListener listener) {
    PodProcess process = new PodProcess(listener);
    return process.attach(pod, container, PodSpecs.withTools(script), stdin);
  }

  /**
   * Runs a script with the sandbox's own shell. It is sent as input: a command is part of a URL,
   * whose length proxies limit, and which the cluster's audit log keeps.
   */
  static PodProcess asUser(
      PodConnection pod, String user, String script, InputStream stdin, OutputListener listener) {
    PodProcess process = new PodProcess(listener);
    List<String> command = List.of(PodSpecs.SHELL, "-c", RUN_AS, "sh", user, process.marker.id());
    String line = script.replace("\\", "\\\\").replace("\n", "\\n") + "\n";
    return process.attach(
        pod,
        PodSpecs.SANDBOX,
        command,
        new SequenceInputStream(new ByteArrayInputStream(line.getBytes(UTF_8)), stdin));
  }

  private PodProcess attach(
      PodConnection pod, String container, List<String> command, InputStream stdin) {
    Thread.startVirtualThread(
        () -> {
          OptionalInt code = OptionalInt.empty();
          try {
            code = converse(pod.open(container, command, this), stdin);
          } catch (SandboxFailure e) {
            listener.stderr(String.valueOf(e.getMessage()).getBytes(UTF_8));
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          } finally {
            exitCode.complete(inputFailed ? OptionalInt.empty() : code);
            listener.ended();
          }
        });
    return this;
  }

  private OptionalInt converse(WebSocket socket, InputStream stdin) throws InterruptedException {
    Thread.startVirtualThread(() -> copyInput(socket, stdin));
    try {
      return copyOutput(socket);
    } finally {
      closed = true;
      socket.sendClose(1000, "");
      marker.flush();
    }
  }

  private OptionalInt copyOutput(WebSocket socket) throws InterruptedException {
    for (long drainNanos = DRAIN.toNanos(); drainNanos > 0 && !closed; ) {
      boolean exited = marker.exitCode().isPresent();
      long start = System.nanoTime();
      ByteBuffer message =
          received.poll(exited ? drainNanos : KEEP_ALIVE.toNanos(), TimeUnit.NANOSECONDS);
      drainNanos -= exited ? System.nanoTime() - start : 0;
      if (message == null) {
        keepAlive(socket);
        continue;
      }
      byte[] data = new byte[message.remaining() - 1];
      message.get(message.position() + 1, data);
      switch (message.get(message.position())) {
        case STDOUT -> listener.stdout(data);
        case STDERR -> marker.accept(data);
        case STATUS -> {
          return exitCodeIn(Json.read(data, JsonNode.class));
        }
        default -> {
          connectionBroke = !closed && !exited;
          return OptionalInt.empty();
        }
      }
      socket.request();
    }
    return closed ? OptionalInt.empty() : marker.exitCode();
  }

  private OptionalInt exitCodeIn(JsonNode status) {
    if (status.path("status").asText().equals("Success")) {
      return OptionalInt.of(0);
    } else if (status.path("reason").asText().equals("NonZeroExitCode")) {
      return OptionalInt.of(status.at("/details/causes/0/message").asInt());
    }
    marker.accept(status.path("message").asText().getBytes(UTF_8));
    return OptionalInt.empty();
  }

  private void copyInput(WebSocket socket, InputStream stdin) {
    byte[] message = new byte[32 << 10];
    message[0] = STDIN;
    try {
      int count = stdin.read(message, 1, message.length - 1);
      while (count >= 0 && send(socket, ByteBuffer.wrap(message, 0, count + 1))) {
        count = stdin.read(message, 1, message.length - 1);
      }
    } catch (IOException e) {
      inputFailed = true;
    }
    send(socket, ByteBuffer.wrap(new byte[] {END_OF_STREAM, STDIN}));
  }

  /** The JDK takes one message at a time, and the library has no callback for its departure. */
  private boolean send(WebSocket socket, ByteBuffer message) {
    sending.lock();
    try {
      for (long micros = 50;
          socket.queueSize() > 0 && !closed;
          micros = Math.min(2 * micros, 50_000)) {
        LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(micros));
      }
      return !closed && socket.send(message);
    } finally {
      sending.unlock();
    }
  }

  /** The server ignores a message for a stream that it only writes to. */
  private void keepAlive(WebSocket socket) {
    if (!sending.isLocked()) {
      Thread.startVirtualThread(() -> send(socket, ByteBuffer.wrap(new byte[] {STDOUT})));
    }
  }

  @Override
  public void onMessage(WebSocket socket, ByteBuffer message) {
    if (closed || message.remaining() < 2) {
      socket.request();
    } else {
      received.add(message);
    }
  }

  @Override
  public void onClose(WebSocket socket, int code, String reason) {
    received.add(DISCONNECTED);
  }

  @Override
  public void onError(WebSocket socket, Throwable error) {
    received.add(DISCONNECTED);
  }

  @Override
  public OptionalInt exitCode() {
    return exitCode.copy().completeOnTimeout(OptionalInt.empty(), 30, TimeUnit.SECONDS).join();
  }

  @Override
  public boolean connectionBroke() {
    return connectionBroke;
  }

  void whenEnded(Runnable action) {
    CompletableFuture<Void> _ = exitCode.thenRun(action);
  }

  @Override
  public void close() {
    closed = true;
    received.add(DISCONNECTED);
  }
}
