package dev.evalpipe.sandbox;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.evalpipe.api.sandbox.HostProcess;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/**
 * Answers as the admin server of ROCK 1.11 does, from real containers of the tests' Docker. As in
 * ROCK, a Python server in each container runs the commands, and the container ends with it.
 *
 * <p>It has ROCK's traps. Every answer is HTTP 200. A cut call, a missing program and a failed
 * upload are successes. A call has no input and no user, waits for children that hold its pipes,
 * and mangles bytes that are not UTF-8. A second stop fails. Every call restarts the idle timer.
 *
 * <p>Unlike ROCK's, its containers have no network and only one extra capability.
 */
final class RockStandIn implements AutoCloseable {
  /** In the place of ROCK's 85. */
  static final int CUT_SECONDS = 5;

  static final String KEY = "k7Qw2Zr9LmX4vB8n";
  private static final String SERVER = ShellCode.resource(RockStandIn.class, "rock_stand_in.py");
  private static final Pattern PART =
      Pattern.compile("(?s).*?; name=\"(\\w+)\".*?\r\n\r\n(.*)\r\n");

  /** What becomes of a call. */
  enum CallFate {
    ANSWERED,
    /** It has no effect, and a gateway answers 503. */
    REJECTED,
    /** It takes effect, and the connection then breaks. */
    ANSWER_LOST
  }

  /** The name and the request of every call. */
  final List<Map.Entry<String, JsonNode>> calls = new CopyOnWriteArrayList<>();

  volatile Function<String, CallFate> fate = _ -> CallFate.ANSWERED;
  volatile boolean privileged = true;

  private final String dockerHost;
  private final Path directory;
  private final HttpServer http;
  private final Map<String, StartedContainer> containers = new ConcurrentHashMap<>();
  private final AtomicInteger clockMinutes = new AtomicInteger();

  private final class StartedContainer {
    final Path shared;
    final int idleMinutes;
    final CompletableFuture<String> run;
    volatile int lastUsed = clockMinutes.get();
    volatile boolean stopped;

    StartedContainer(String id, JsonNode request) throws IOException {
      shared = Files.createTempDirectory(directory, "");
      Files.setPosixFilePermissions(shared, PosixFilePermissions.fromString("rwxrwxrwx"));
      idleMinutes = request.path("auto_clear_time_minutes").intValue();
      String memory = request.path("memory").asText("8g");
      List<String> words = new ArrayList<>(List.of("run", "-d", "--rm", "--name=" + id));
      if (privileged) {
        words.addAll(List.of("--cap-add=SYS_ADMIN", "--security-opt=apparmor=unconfined"));
      }
      words.addAll(List.of("--network=none", "--pull=never", "--entrypoint="));
      words.addAll(List.of("--memory=" + memory, "--memory-swap=" + memory));
      words.addAll(List.of("-v", shared + ":/tmp/local_files", request.path("image").asText()));
      words.addAll(
          List.of("/bin/sh", "-c", "python3 -IBSc \"$0\" " + CUT_SECONDS + "; exit", SERVER));
      run = CompletableFuture.supplyAsync(() -> docker(words), Thread::startVirtualThread);
    }

    SocketChannel connect() throws IOException {
      return SocketChannel.open(UnixDomainSocketAddress.of(shared.resolve("socket")));
    }
  }

  RockStandIn(String dockerHost) {
    this.dockerHost = dockerHost;
    try {
      directory = Files.createTempDirectory("rock");
      http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    http.setExecutor(Thread::startVirtualThread);
    http.createContext("/apis/envs/sandbox/v1/", this::handle);
    http.start();
  }

  String settings(String key) {
    return "sandbox:\n  rock: { url: 'http://127.0.0.1:%d', headers: { X-Key: %s } }\n"
        .formatted(http.getAddress().getPort(), key);
  }

  List<String> running() {
    return containers.keySet().stream().filter(id -> !containers.get(id).stopped).toList();
  }

  void passMinutes(int minutes) {
    int now = clockMinutes.addAndGet(minutes);
    running().stream()
        .filter(id -> now - containers.get(id).lastUsed >= containers.get(id).idleMinutes)
        .forEach(this::stop);
  }

  /** As when its machine fails: ROCK goes on listing it as running. */
  void kill(String id) {
    docker(List.of("rm", "--force", id));
  }

  private void handle(HttpExchange exchange) throws IOException {
    try (exchange) {
      String name = exchange.getRequestURI().getPath().replaceFirst(".*/", "");
      JsonNode request = read(name, exchange);
      calls.add(Map.entry(name, request));
      CallFate decided = fate.apply(name);
      if (!KEY.equals(exchange.getRequestHeaders().getFirst("X-Key"))) {
        exchange.sendResponseHeaders(401, -1);
      } else if (decided == CallFate.REJECTED) {
        exchange.sendResponseHeaders(503, -1);
      } else {
        byte[] answer = Json.bytes(answer(name, request));
        exchange.getResponseHeaders().set("Connection", "close");
        exchange.sendResponseHeaders(200, answer.length);
        exchange
            .getResponseBody()
            .write(answer, 0, decided == CallFate.ANSWERED ? answer.length : 1);
      }
    }
  }

  private static JsonNode read(String name, HttpExchange exchange) throws IOException {
    byte[] body = exchange.getRequestBody().readAllBytes();
    if (name.equals("get_status")) {
      return Json.object()
          .put("sandbox_id", exchange.getRequestURI().getQuery().replace("sandbox_id=", ""));
    }
    if (!name.equals("upload")) {
      return Json.MAPPER.readTree(body);
    }
    String boundary =
        exchange.getRequestHeaders().getFirst("Content-Type").replaceFirst(".*=", "--");
    ObjectNode fields = Json.object();
    for (String text : new String(body, ISO_8859_1).split(Pattern.quote(boundary), -1)) {
      Matcher part = PART.matcher(text);
      if (part.matches() && part.group(1).equals("file")) {
        fields.put("file", part.group(2).getBytes(ISO_8859_1));
      } else if (part.matches()) {
        fields.put(part.group(1), part.group(2));
      }
    }
    return fields;
  }

  private JsonNode answer(String name, JsonNode request) throws IOException {
    String id = request.path("sandbox_id").asText();
    StartedContainer container = containers.get(id);
    if (name.equals("start_async")) {
      return start(id, request);
    }
    if (container == null && name.equals("stop")) {
      return success(id + " stopped");
    }
    if (container == null || container.stopped) {
      return name.equals("get_status")
          ? failure("Sandbox " + id + " not found", 4000)
          : failure("sandbox " + id + " not started", null);
    }
    container.lastUsed = clockMinutes.get();
    return switch (name) {
      case "stop" -> stop(id);
      case "get_status" -> status(container);
      case "execute", "upload" -> forward(container, request);
      default -> throw new IOException("no such call: " + name);
    };
  }

  private synchronized JsonNode start(String id, JsonNode request) throws IOException {
    if (!request.path("auto_clear_time_minutes").isInt()) {
      return failure("auto_clear_time_minutes: Input should be a valid integer", null);
    }
    if (request.path("cpus").asDouble() > 16) {
      return failure("Requested CPUs exceed the maximum allowed 16", 4000);
    }
    if (containers.containsKey(id)) {
      return failure("Sandbox " + id + " already exists", 4000);
    }
    containers.put(id, new StartedContainer(id, request));
    return success(Map.of("sandbox_id", id));
  }

  private static JsonNode status(StartedContainer container) {
    ObjectNode probe = Json.object().put("timeout", 1);
    probe.putArray("command").add("");
    boolean alive = forward(container, probe).hasNonNull("result");
    Map<String, String> pull =
        container.run.isCompletedExceptionally()
            ? Map.of("status", "failed", "message", "Failed to pull image")
            : Map.of("status", "success", "message", "use cached image");
    String state = Files.exists(container.shared.resolve("socket")) ? "running" : "pending";
    return success(Map.of("is_alive", alive, "state", state, "status", Map.of("image_pull", pull)));
  }

  private static JsonNode forward(StartedContainer container, JsonNode request) {
    try (SocketChannel socket = container.connect()) {
      Channels.newOutputStream(socket).write(Json.bytes(request));
      socket.shutdownOutput();
      return success(Json.MAPPER.readValue(Channels.newInputStream(socket), ObjectNode.class));
    } catch (IOException e) {
      return failure("Service unavailable: Upstream server is not reachable.", null);
    }
  }

  private JsonNode stop(String id) {
    containers.get(id).stopped = true;
    try {
      containers.get(id).run.exceptionally(_ -> "").join();
      kill(id);
    } catch (SandboxFailure removedAlready) {
      // ROCK does not report that either.
    }
    return success(id + " stopped");
  }

  private static JsonNode success(Object result) {
    return Json.object().put("status", "Success").putNull("error").putPOJO("result", result);
  }

  private static JsonNode failure(String error, @Nullable Integer code) {
    ObjectNode answer =
        Json.object().put("status", "Failed").put("message", "failed").put("error", error);
    return code == null ? answer.putNull("result") : answer.putPOJO("result", Map.of("code", code));
  }

  private String docker(List<String> words) {
    ProcessBuilder command = new ProcessBuilder("docker", "--host", dockerHost);
    command.command().addAll(words);
    return HostProcess.run(command, InputStream.nullInputStream());
  }

  @Override
  public void close() {
    running().forEach(this::stop);
    http.stop(0);
    FileUtils.deleteQuietly(directory.toFile());
  }
}
