package dev.evalpipe.sandbox.http;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.clients.sandbox.SandboxProtocol.FailureReply;
import dev.evalpipe.sandbox.running.QueuedInputStream;
import dev.evalpipe.schemas.Json;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** One HTTP request and its response as blocking streams, with back-pressure in both directions. */
final class BlockingExchange implements ApiCall {
  private static final Duration WRITE_TIMEOUT = Duration.ofMinutes(10);

  private final HttpServerRequest request;
  private final HttpServerResponse response;
  private final QueuedInputStream body;
  private final CompletableFuture<Boolean> received = new CompletableFuture<>();
  private volatile boolean discarding;

  /** Must be made on the event loop, before any of the body has arrived. */
  BlockingExchange(HttpServerRequest request) {
    this.request = request;
    this.response = request.response().setChunked(true);
    this.body =
        new QueuedInputStream(
            () -> {
              if (!received.isDone()) {
                request.fetch(1);
              }
            });
    request.pause();
    request.handler(
        chunk -> {
          if (!discarding) {
            body.add(chunk.getBytes());
          }
        });
    request.endHandler(
        _ -> {
          received.complete(true);
          body.end();
        });
    request.exceptionHandler(
        failure -> {
          received.complete(false);
          body.fail(failure);
        });
    // Most bodies are one chunk and an end, which then need no further trip to the event loop.
    request.fetch(2);
  }

  @Override
  public String operation() {
    return Objects.requireNonNullElse(request.path(), "/").substring(1);
  }

  @Override
  public String header(String name) {
    return Objects.requireNonNullElse(request.getHeader(name), "");
  }

  @Override
  public InputStream body() {
    return body;
  }

  @Override
  public OutputStream stream() {
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
      }

      @Override
      public void write(byte[] data, int offset, int length) throws IOException {
        await(response.write(Buffer.buffer(length).appendBytes(data, offset, length)));
      }
    };
  }

  @Override
  public void succeed(@Nullable Object answer) {
    discardBody();
    response.end(answer == null ? Buffer.buffer() : Buffer.buffer(Json.bytes(answer)));
  }

  /**
   * If the response has begun, closes the connection, so that the caller sees that it is
   * incomplete.
   */
  @Override
  public void fail(int status, SandboxFailure failure) {
    discardBody();
    if (response.headWritten()) {
      request.connection().close();
    } else {
      FailureReply refusal =
          new FailureReply(failure.reason(), String.valueOf(failure.getMessage()));
      response.setStatusCode(status).end(Buffer.buffer(Json.bytes(refusal)));
    }
  }

  private void discardBody() {
    discarding = true;
    if (!received.isDone()) {
      request.resume();
    }
  }

  private static void await(Future<Void> written) throws IOException {
    try {
      written
          .toCompletionStage()
          .toCompletableFuture()
          .get(WRITE_TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IOException("interrupted", e);
    } catch (ExecutionException | TimeoutException e) {
      throw new IOException("the caller reads no further", e);
    }
  }
}
