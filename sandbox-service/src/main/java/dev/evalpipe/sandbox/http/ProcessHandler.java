package dev.evalpipe.sandbox.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.clients.sandbox.SandboxProtocol;
import dev.evalpipe.sandbox.running.QueuedInputStream;
import dev.evalpipe.sandbox.running.RunningSandbox;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/** Passes bytes between a process in a sandbox and the worker that started it, unread. */
final class ProcessHandler implements SandboxProcess.OutputListener {
  private final OutputStream caller;
  private final CountDownLatch finished = new CountDownLatch(1);
  private volatile boolean printed;
  private volatile String lastError = "";

  /** Starts the process. */
  @FunctionalInterface
  interface ProcessStart {
    SandboxProcess start(InputStream stdin, SandboxProcess.OutputListener listener);
  }

  private ProcessHandler(OutputStream caller) {
    this.caller = caller;
  }

  /**
   * Answers with all that the process writes, until the caller disconnects. The response ends
   * properly only if the process died.
   */
  static void serve(
      String name,
      RunningSandbox sandbox,
      ProcessStart start,
      Map<String, QueuedInputStream> processInputs,
      ApiCall exchange)
      throws IOException, InterruptedException {
    String id = exchange.header(SandboxProtocol.PROCESS);
    // Vert.x notices a disconnect only once the request has been read.
    exchange.body().transferTo(OutputStream.nullOutputStream());
    ProcessHandler end = new ProcessHandler(exchange.stream());
    QueuedInputStream stdin = new QueuedInputStream();
    processInputs.put(id, stdin);
    try (SandboxProcess process = start.start(stdin, end)) {
      end.finished.await();
      if (!end.printed && !process.connectionBroke()) {
        // A backend that starts processes in the background reports a lost sandbox only by their
        // end.
        sandbox.requireRunning();
        throw new SandboxFailure(Reason.REFUSED, name + " ended: " + end.lastError);
      }
      // A relay that only lost its input exits with 0.
      if (process.exitCode().orElse(0) == 0) {
        throw new SandboxFailure(Reason.LOST, "the connection to " + name + " broke");
      }
    } finally {
      processInputs.remove(id);
      stdin.end();
    }
  }

  static void write(Map<String, QueuedInputStream> processInputs, ApiCall exchange)
      throws IOException {
    QueuedInputStream stdin = processInputs.get(exchange.header(SandboxProtocol.PROCESS));
    if (stdin == null) {
      throw new SandboxFailure(Reason.REFUSED, "the process has ended");
    }
    stdin.add(exchange.body().readAllBytes());
  }

  @Override
  public void stdout(byte[] data) {
    try {
      printed = true;
      caller.write(data);
    } catch (IOException e) {
      ended();
    }
  }

  @Override
  public void stderr(byte[] data) {
    lastError = new String(data, UTF_8).strip();
  }

  @Override
  public void ended() {
    finished.countDown();
  }
}
