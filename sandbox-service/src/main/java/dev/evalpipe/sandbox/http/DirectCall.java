package dev.evalpipe.sandbox.http;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.clients.sandbox.SandboxProtocol.Operation;
import dev.evalpipe.schemas.Json;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A call from the worker's own process, whose request and answer are held whole. */
final class DirectCall implements ApiCall {
  private final Operation operation;
  private final Map<String, String> headers;
  private final InputStream body;
  private final ByteArrayOutputStream answer = new ByteArrayOutputStream();
  private @Nullable SandboxFailure failure;

  DirectCall(Operation operation, Map<String, String> headers, byte[] request) {
    this.operation = operation;
    this.headers = headers;
    this.body = new ByteArrayInputStream(request);
  }

  /** Throws if the call failed. */
  byte[] answer() {
    if (failure != null) {
      throw failure;
    }
    return answer.toByteArray();
  }

  @Override
  public String operation() {
    return operation.name();
  }

  @Override
  public String header(String name) {
    return headers.getOrDefault(name, "");
  }

  @Override
  public InputStream body() {
    return body;
  }

  @Override
  public OutputStream stream() {
    return answer;
  }

  @Override
  public void succeed(@Nullable Object json) {
    if (json != null) {
      answer.writeBytes(Json.bytes(json));
    }
  }

  @Override
  public void fail(int status, SandboxFailure cause) {
    failure = cause;
  }
}
