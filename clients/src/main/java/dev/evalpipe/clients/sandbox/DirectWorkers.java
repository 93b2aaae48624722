package dev.evalpipe.clients.sandbox;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.clients.sandbox.SandboxProtocol.Operation;
import dev.evalpipe.runtime.Service;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** The sandbox workers of this process that take its calls with no trip through HTTP. */
public final class DirectWorkers {
  private static final Map<String, DirectWorker> BY_ADDRESS = new ConcurrentHashMap<>();

  /** Answers as it would over HTTP, or throws the {@link SandboxFailure}. */
  @FunctionalInterface
  public interface DirectWorker {
    byte[] answer(Operation operation, Map<String, String> headers, byte[] request);
  }

  private DirectWorkers() {}

  /** Takes the calls to that address until the result is closed. */
  public static Service add(String address, DirectWorker worker) {
    BY_ADDRESS.put(address, worker);
    return () -> BY_ADDRESS.remove(address, worker);
  }

  /**
   * Empty if the worker is not one of these. Its side has a thread of its own, which is interrupted
   * if the caller stops waiting, as when a connection closes.
   */
  static Optional<byte[]> call(
      SandboxApiClient client, Operation operation, byte[] request, Duration timeout)
      throws IOException {
    DirectWorker worker = BY_ADDRESS.get(client.address());
    if (worker == null) {
      return Optional.empty();
    }
    FutureTask<byte[]> answer =
        new FutureTask<>(() -> worker.answer(operation, client.headers(), request));
    Thread.startVirtualThread(answer);
    try {
      return Optional.of(answer.get(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted", e);
    } catch (TimeoutException e) {
      throw new IOException("no answer in time", e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SandboxFailure failure) {
        throw new SandboxFailure(failure.reason(), String.valueOf(failure.getMessage()));
      }
      throw new IOException(e.getCause());
    } finally {
      answer.cancel(true);
    }
  }
}
