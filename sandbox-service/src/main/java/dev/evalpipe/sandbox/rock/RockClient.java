package dev.evalpipe.sandbox.rock;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.schemas.Json;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * ROCK's HTTP API. Each method makes one call. After an {@link IOException}, nobody knows whether
 * that call took effect.
 *
 * @param timeout how long the server may be out of reach before its sandboxes count as lost
 */
record RockClient(RockServer server, Duration timeout) {
  /** Above the largest reply that streams.sh gives. */
  private static final int MAX_REPLY_BYTES = 16 << 20;

  /** ROCK's own answer. It comes with HTTP 200, whether the call succeeded or not. */
  record RockReply(boolean succeeded, String error, JsonNode result) {
    /** Whether ROCK blames the request, which its codes from 4000 to 4999 do. */
    boolean badRequest() {
      return result.path("code").asInt() / 1000 == 4 || error.startsWith("invalid parameter");
    }

    /** Of a status: whether the sandbox is unknown or has been stopped. */
    boolean gone() {
      return succeeded
          ? List.of("stopped", "deleted", "archived").contains(result.path("state").asText())
          : badRequest() || error.contains("not found");
    }

    /** Of a status: whether ROCK's server in the container answers. */
    boolean alive() {
      return succeeded && result.path("is_alive").asBoolean();
    }
  }

  /** The longest that a call should wait in a sandbox. ROCK cuts every call at 85 seconds. */
  int longestWaitSeconds() {
    return Math.clamp(timeout.toSeconds() / 3, 1, 20);
  }

  /** ROCK answers once it has placed the sandbox, which it tries for a minute. */
  RockReply start(Map<String, Object> request) throws IOException, InterruptedException {
    return post("start_async", request, timeout.plusMinutes(1));
  }

  /** Like every call about a sandbox, this starts its idle timer afresh. */
  RockReply status(String id) throws IOException, InterruptedException {
    return call(
        "get_status?sandbox_id=" + URLEncoder.encode(id, UTF_8), "", new byte[0], deadline());
  }

  RockReply execute(String id, List<String> argv, Map<String, Object> more)
      throws IOException, InterruptedException {
    JsonNode request =
        Json.MAPPER
            .<ObjectNode>valueToTree(more)
            .put("sandbox_id", id)
            .put("timeout", deadline().toSeconds())
            .putPOJO("command", argv);
    return post("execute", request, deadline());
  }

  RockReply upload(String id, String path, byte[] content)
      throws IOException, InterruptedException {
    String boundary = UUID.randomUUID().toString();
    String part = "--" + boundary + "\r\nContent-Disposition: form-data; name=";
    ByteArrayOutputStream body = new ByteArrayOutputStream(content.length + 1024);
    body.writeBytes((part + "\"sandbox_id\"\r\n\r\n" + id + "\r\n").getBytes(UTF_8));
    body.writeBytes((part + "\"target_path\"\r\n\r\n" + path + "\r\n").getBytes(UTF_8));
    body.writeBytes((part + "\"file\"; filename=\"input\"\r\n").getBytes(UTF_8));
    body.writeBytes("Content-Type: application/octet-stream\r\n\r\n".getBytes(UTF_8));
    body.writeBytes(content);
    body.writeBytes(("\r\n--" + boundary + "--\r\n").getBytes(UTF_8));
    return call(
        "upload", "multipart/form-data; boundary=" + boundary, body.toByteArray(), deadline());
  }

  RockReply stop(String id) throws IOException, InterruptedException {
    return post("stop", Map.of("sandbox_id", id), timeout);
  }

  /** Shorter than the timeout, so that a call that hangs is tried again within it. */
  private Duration deadline() {
    return timeout.dividedBy(2).plusSeconds(longestWaitSeconds());
  }

  private RockReply post(String path, Object request, Duration deadline)
      throws IOException, InterruptedException {
    return call(path, "application/json", Json.bytes(request), deadline);
  }

  /** Sending has no timeout of its own, but interrupting a virtual thread closes its socket. */
  private RockReply call(String path, String type, byte[] body, Duration deadline)
      throws IOException, InterruptedException {
    FutureTask<RockReply> call = new FutureTask<>(() -> send(path, type, body));
    Thread.startVirtualThread(call);
    try {
      return call.get(deadline.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      throw new IOException("no answer within " + deadline.toSeconds() + " s", e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof SandboxFailure refusal) {
        throw refusal;
      }
      throw new IOException(e.getCause() == null ? null : e.getCause().getMessage(), e);
    } finally {
      call.cancel(true);
    }
  }

  private RockReply send(String path, String type, byte[] body) throws IOException {
    URI uri = URI.create(server.url() + RockServer.API_PATH + "/" + path);
    HttpURLConnection connection = (HttpURLConnection) uri.toURL().openConnection();
    // A redirect would take the headers to another server.
    connection.setInstanceFollowRedirects(false);
    server.headers().forEach(connection::setRequestProperty);
    connection.setRequestProperty("Accept", "application/json");
    if (body.length > 0) {
      connection.setRequestProperty("Content-Type", type);
      connection.setDoOutput(true);
      try (OutputStream out = connection.getOutputStream()) {
        out.write(body);
      }
    }
    int status = connection.getResponseCode();
    if (status != HttpURLConnection.HTTP_OK) {
      connection.disconnect();
      if (status == 401 || status == 403) {
        throw new SandboxFailure(
            Reason.UNAVAILABLE,
            server + " answered HTTP " + status + ": check the setting sandbox.rock.headers");
      }
      throw new IOException("it answered HTTP " + status);
    }
    try (InputStream in = connection.getInputStream()) {
      return parse(in.readNBytes(MAX_REPLY_BYTES));
    }
  }

  /** A parser's error is dropped, since it quotes the reply, which may echo a header. */
  private static RockReply parse(byte[] body) throws IOException {
    JsonNode reply;
    try {
      reply = Json.MAPPER.readTree(body);
    } catch (IOException e) {
      reply = Json.object();
    }
    String status = reply.path("status").asText();
    if (!status.equals("Success") && !status.equals("Failed")) {
      throw new IOException("its answer is not one of ROCK's");
    }
    String error = reply.path("message").asText("") + ": " + reply.path("error").asText("");
    return new RockReply(status.equals("Success"), error, reply.path("result"));
  }
}
