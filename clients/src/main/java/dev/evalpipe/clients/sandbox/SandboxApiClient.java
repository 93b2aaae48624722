package dev.evalpipe.clients.sandbox;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.clients.sandbox.SandboxProtocol.FailureReply;
import dev.evalpipe.clients.sandbox.SandboxProtocol.Operation;
import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * A sandbox worker's API, with the headers that say who calls and about what.
 *
 * @param pending the calls that await an answer, of this client and all that {@link #with} made
 */
record SandboxApiClient(
    String address, Map<String, String> headers, Set<HttpURLConnection> pending) {
  /** Longer than any deadline that the worker sets itself, so only a frozen worker reaches it. */
  static final Duration CALL_TIMEOUT = Duration.ofMinutes(12);

  static SandboxApiClient of(String address, String token) {
    return new SandboxApiClient(
        address, Map.of("Authorization", "Bearer " + token), ConcurrentHashMap.newKeySet());
  }

  SandboxApiClient with(String header, String value) {
    Map<String, String> more = new HashMap<>(headers);
    more.put(header, value);
    return new SandboxApiClient(address, more, pending);
  }

  void call(Operation operation) {
    call(operation, Map.of(), JsonNode.class);
  }

  <T> T call(Operation operation, Object request, Class<T> answer) {
    return call(operation, request, answer, CALL_TIMEOUT);
  }

  <T> T call(Operation operation, Object request, Class<T> answer, Duration timeout) {
    byte[] json = Json.bytes(request);
    try {
      return DirectWorkers.call(this, operation, json, timeout)
          .map(bytes -> Json.read(bytes, answer))
          .orElseGet(() -> send(operation, out -> out.write(json), answer, timeout));
    } catch (IOException e) {
      throw lost(e);
    }
  }

  /** Sends a request whose body is not JSON. */
  void send(Operation operation, BlobStore.Content request) {
    send(operation, request, JsonNode.class, CALL_TIMEOUT);
  }

  private <T> T send(
      Operation operation, BlobStore.Content request, Class<T> answer, Duration timeout) {
    try (InputStream in = open(operation, request, timeout)) {
      return Json.read(in.readAllBytes(), answer);
    } catch (IOException e) {
      throw lost(e);
    }
  }

  /** Sends the request and returns the answer's body. A zero timeout waits for ever. */
  InputStream open(Operation operation, BlobStore.Content request, Duration timeout)
      throws IOException {
    URI uri = URI.create(address + "/" + operation.name().toLowerCase(Locale.ROOT));
    HttpURLConnection connection = (HttpURLConnection) uri.toURL().openConnection(Proxy.NO_PROXY);
    headers.forEach(connection::setRequestProperty);
    connection.setRequestProperty("Content-Type", "application/octet-stream");
    connection.setConnectTimeout(10_000);
    connection.setReadTimeout(Math.clamp(timeout.toMillis(), 0, Integer.MAX_VALUE));
    connection.setDoOutput(true);
    // Before a streamed POST, the JDK waits a millisecond to see whether a kept connection is open.
    connection.setRequestMethod("PUT");
    // A streamed request is also one that the JDK never sends twice.
    connection.setChunkedStreamingMode(64 << 10);
    try {
      OutputStream out = connection.getOutputStream();
      request.writeTo(out);
      out.close();
    } catch (IOException | RuntimeException e) {
      connection.disconnect();
      throw e;
    }
    if (awaitStatus(connection) == HttpURLConnection.HTTP_OK) {
      return connection.getInputStream();
    }
    try (InputStream in = connection.getErrorStream()) {
      FailureReply refusal = Json.MAPPER.readValue(in, FailureReply.class);
      throw new SandboxFailure(refusal.reason(), refusal.message());
    }
  }

  /** Fails the calls that wait for an answer. */
  void abortPending() {
    pending.forEach(HttpURLConnection::disconnect);
  }

  private int awaitStatus(HttpURLConnection connection) throws IOException {
    pending.add(connection);
    try {
      return connection.getResponseCode();
    } finally {
      pending.remove(connection);
    }
  }

  SandboxFailure lost(Exception cause) {
    return new SandboxFailure(
        Reason.LOST, "a call to the sandbox worker at " + address + " failed: " + cause, cause);
  }
}
