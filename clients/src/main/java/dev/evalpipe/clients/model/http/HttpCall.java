package dev.evalpipe.clients.model.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.evalpipe.clients.model.Model;
import dev.evalpipe.clients.model.TransientFailure;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.schemas.attempt.ErrorKind;
import io.netty.buffer.ByteBuf;
import io.vertx.core.Context;
import io.vertx.core.Vertx;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClient;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.RequestOptions;
import io.vertx.core.internal.buffer.BufferInternal;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** One request and its response: read on the event loop, awaited by the caller's thread. */
final class HttpCall {
  /** Bounds a stream that is kept alive but never ends. */
  private static final Duration MAX_DURATION = Duration.ofHours(6);

  private static final int MAX_ERROR_BYTES = 256 << 10;

  private static final long LINGER_MILLIS = 1000;

  private final Vertx vertx;
  private final ReplyBody body;
  private final CompletableFuture<Model.Reply> outcome = new CompletableFuture<>();
  private final Duration idleTimeout;
  private final StreamingPolicy streaming;

  // These belong to the call's event loop.
  private final long beganNanos = System.nanoTime();
  private long lastByteNanos = beganNanos;
  private long timer;
  private boolean responseBegan;
  private boolean ended;
  private @Nullable HttpClientRequest request;
  private @Nullable GrowingBytes kept;

  /** {@code streaming} is told if the call turns out slow. */
  HttpCall(
      Vertx vertx,
      ApiFormat.ReplyBuilder builder,
      Duration idleTimeout,
      StreamingPolicy streaming) {
    this.vertx = vertx;
    this.body = new ReplyBody(builder);
    this.idleTimeout = idleTimeout;
    this.streaming = streaming;
  }

  /** Makes the reply carry the response's own body. */
  void keepBody() {
    kept = new GrowingBytes();
  }

  /**
   * Sends, and waits for the whole reply. However that ends, no connection is left busy.
   *
   * @throws ServerError for an error that the server sent
   */
  Model.Reply send(HttpClient client, RequestOptions options, RequestBytes json)
      throws InterruptedException {
    Context loop = vertx.getOrCreateContext();
    loop.runOnContext(
        _ -> {
          checkClock();
          client.request(options).onSuccess(opened -> write(opened, json)).onFailure(this::fail);
        });
    try {
      // A wait with a timeout would wake a scheduler thread for every call.
      Model.Reply reply = outcome.get();
      return kept == null
          ? reply
          : reply.withServerReply(new String(kept.array(), 0, kept.size(), UTF_8));
    } catch (ExecutionException e) {
      throw (RuntimeException) requireNonNull(e.getCause());
    } catch (InterruptedException e) {
      loop.runOnContext(_ -> fail(e));
      throw e;
    }
  }

  /** Ends a call that is silent or endless, or else sets the timer for the next check. */
  private void checkClock() {
    long now = System.nanoTime();
    Duration taken = Duration.ofNanos(now - beganNanos);
    Duration untilIdle = idleTimeout.minusNanos(now - lastByteNanos);
    Duration untilSlow = streaming.slow().minus(taken);
    if (!untilSlow.isPositive()) {
      streaming.streamForGood();
    }
    if (!untilIdle.isPositive()) {
      fail(broken("silent for " + idleTimeout.toSeconds() + " s (idle_timeout_seconds)"));
    } else if (taken.compareTo(MAX_DURATION) > 0) {
      fail(
          new ItemFailure(
              ItemFailure.Consequence.END_ITEM,
              ErrorKind.MODEL_ERROR,
              "the reply had not ended after " + MAX_DURATION.toHours() + " hours"));
    } else {
      Duration wait =
          untilSlow.isPositive() && untilSlow.compareTo(untilIdle) < 0 ? untilSlow : untilIdle;
      timer = vertx.setTimer(wait.toMillis() + 1, _ -> checkClock());
    }
  }

  private void fail(Throwable cause) {
    if (outcome.isDone()) {
      return;
    }
    boolean explained =
        cause instanceof ServerError
            || cause instanceof TransientFailure
            || cause instanceof ItemFailure;
    outcome.completeExceptionally(
        explained
            ? cause
            : broken(Objects.requireNonNullElse(cause.getMessage(), cause.toString())));
    vertx.cancelTimer(timer);
    abort();
  }

  private TransientFailure broken(String cause) {
    return responseBegan
        ? new TransientFailure(TransientFailure.Kind.FAULT, "the reply broke off: " + cause)
        : new TransientFailure(TransientFailure.Kind.UNREACHABLE, cause);
  }

  private void abort() {
    if (request != null && !ended) {
      request.reset();
    }
  }

  private void write(HttpClientRequest opened, RequestBytes json) {
    request = opened;
    opened.exceptionHandler(this::fail);
    if (outcome.isDone()) {
      abort();
    } else {
      opened.response().onSuccess(this::read).onFailure(this::fail);
      json.sendAs(opened);
    }
  }

  private void read(HttpClientResponse response) {
    responseBegan = true;
    lastByteNanos = System.nanoTime();
    response.exceptionHandler(this::fail);
    if (response.statusCode() / 100 != 2) {
      readError(response);
      return;
    }
    response.handler(this::receive);
    response.endHandler(
        _ -> {
          ended = true;
          if (outcome.isDone()) {
            vertx.cancelTimer(timer);
          } else {
            finish();
          }
        });
  }

  private void receive(Buffer chunk) {
    lastByteNanos = System.nanoTime();
    ByteBuf bytes = ((BufferInternal) chunk).getByteBuf();
    int from = bytes.arrayOffset() + bytes.readerIndex();
    int to = from + bytes.readableBytes();
    try {
      if (kept != null && !outcome.isDone()) {
        kept.add(bytes.array(), from, to);
        ReplyBody.requireSize(kept.size());
      }
      if (!outcome.isDone() && body.accept(bytes.array(), from, to)) {
        finish();
      }
    } catch (RuntimeException e) {
      fail(e);
    }
    ReadBuffer.giveBack(bytes.array());
  }

  private void finish() {
    try {
      outcome.complete(body.finish());
    } catch (RuntimeException e) {
      fail(e);
      return;
    }
    vertx.cancelTimer(timer);
    if (!ended) {
      // The body's end usually follows the reply's at once, and then the connection is reused.
      timer = vertx.setTimer(LINGER_MILLIS, _ -> abort());
    }
  }

  private void readError(HttpClientResponse response) {
    Buffer text = Buffer.buffer();
    Runnable reject =
        () ->
            fail(
                new ServerError(
                    response.statusCode(),
                    text.toString(UTF_8),
                    RetryAfter.of(response.headers())));
    response.handler(
        chunk -> {
          if (!outcome.isDone() && text.appendBuffer(chunk).length() > MAX_ERROR_BYTES) {
            reject.run();
          }
        });
    response.endHandler(
        _ -> {
          ended = true;
          reject.run();
        });
  }
}
