package dev.evalpipe.sandbox.rock;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.api.NoOptions;
import dev.evalpipe.api.sandbox.SandboxBackend.BackendConnection;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.rock.RockClient.RockReply;
import dev.evalpipe.sandbox.rock.RockSandbox.RockOrigin;
import dev.evalpipe.schemas.plan.Compose;
import dev.evalpipe.schemas.plan.SandboxProfile.Resources;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Starts and stops one worker's containers. */
final class RockConnection implements BackendConnection<NoOptions> {
  /** ROCK's server in the container counts against its memory, and needs room to start. */
  private static final long MIN_MEMORY_MIB = 256;

  /** A wrong address should be reported soon, so the first call is not tried for long. */
  private static final Duration FIRST_CONTACT = Duration.ofSeconds(5);

  private final RockClient client;
  private final String workerId;
  private final Set<String> started = ConcurrentHashMap.newKeySet();

  @FunctionalInterface
  private interface RockCall {
    RockReply make() throws IOException, InterruptedException;
  }

  private RockConnection(RockClient client, String workerId) {
    this.client = client;
    this.workerId = workerId;
  }

  static RockConnection open(RockClient client, String workerId) {
    RockConnection connection = new RockConnection(client, workerId);
    try {
      connection.repeat(() -> client.status("evalpipe-none"), FIRST_CONTACT);
      return connection;
    } catch (SandboxFailure e) {
      throw e.reason() == Reason.LOST
          ? new SandboxFailure(
              Reason.UNAVAILABLE, e.getMessage() + ". Check the setting sandbox.rock.url", e)
          : e;
    } catch (InterruptedException e) {
      throw RockChannel.interrupted(e);
    }
  }

  @Override
  public String description() {
    return client.server().toString();
  }

  @Override
  public SandboxFactory prepare(
      SandboxRequest request, NoOptions options, Consumer<String> progress) {
    return token -> start(request, token);
  }

  /**
   * ROCK's admin server cannot list sandboxes, so a dead worker's are left to their idle timers.
   */
  @Override
  public void removeSandboxesOf(String worker) {
    if (worker.equals(workerId)) {
      started.forEach(id -> stop(id, Duration.ZERO));
    }
  }

  private SandboxInstance start(SandboxRequest request, String token) throws InterruptedException {
    // With an id of our own, a repeated request makes no second container.
    String id = "evalpipe-" + UUID.randomUUID().toString().replace("-", "");
    started.add(id);
    RockReply reply;
    try {
      reply = repeat(() -> client.start(startRequest(request, id)), client.timeout());
    } catch (SandboxFailure | InterruptedException e) {
      abandon(id, e);
      throw e;
    }
    if (!reply.succeeded() && !reply.error().contains(id + " already exists")) {
      started.remove(id);
      throw new SandboxFailure(
          reply.badRequest() ? Reason.REFUSED : Reason.LOST,
          "ROCK did not start a sandbox: " + reply.error());
    }
    String given = reply.succeeded() ? reply.result().path("sandbox_id").asText(id) : id;
    started.remove(id);
    started.add(given);
    try {
      awaitAlive(given, request);
      return RockSandbox.setUp(
          new RockChannel(client, given),
          new RockOrigin(
              request, token, other -> start(request, other), () -> stop(given, client.timeout())));
    } catch (SandboxFailure | InterruptedException e) {
      abandon(given, e);
      throw e;
    }
  }

  /** Stops a sandbox whose start failed, also if an interrupt is why. */
  private void abandon(String id, Exception cause) {
    boolean interrupted = Thread.interrupted();
    try {
      stop(id, Duration.ZERO);
    } catch (SandboxFailure notStopped) {
      cause.addSuppressed(notStopped);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static Map<String, Object> startRequest(SandboxRequest request, String id) {
    Resources limits = request.limitsOf(Compose.MAIN);
    Map<String, Object> fields = new HashMap<>();
    fields.put("sandbox_id", id);
    fields.put("image", requireNonNull(request.profile().image()));
    fields.put("auto_clear_time_minutes", Math.ceilDiv(request.profile().autoClearSeconds(), 60));
    if (limits.memoryBytes() != null) {
      fields.put("memory", Math.max(limits.memoryBytes() >> 20, MIN_MEMORY_MIB) + "m");
    }
    if (limits.cpu() != null) {
      fields.put("cpus", limits.cpu());
    }
    if (limits.storageBytes() != null) {
      fields.put("disk", (limits.storageBytes() >> 20) + "m");
    }
    return fields;
  }

  private void awaitAlive(String id, SandboxRequest request) throws InterruptedException {
    String image = request.profile().image();
    int seconds = request.profile().buildTimeoutSeconds();
    Backoff backoff = new Backoff(Duration.ofSeconds(seconds));
    do {
      RockReply status = repeat(() -> client.status(id), client.timeout());
      if (status.alive()) {
        return;
      }
      for (JsonNode phase : status.result().path("status")) {
        if (List.of("failed", "timeout").contains(phase.path("status").asText())) {
          throw new SandboxFailure(
              Reason.REFUSED,
              "ROCK could not run the image "
                  + image
                  + ": "
                  + phase.path("message").asText().strip());
        }
      }
      if (status.gone()) {
        throw new SandboxFailure(Reason.LOST, "ROCK removed a sandbox while it started");
      }
    } while (backoff.pause());
    throw new SandboxFailure(
        Reason.REFUSED,
        "ROCK did not start the image %s within %d s. Check that it has glibc, or raise build_timeout_seconds"
            .formatted(image, seconds));
  }

  private void stop(String id, Duration patience) {
    try {
      RockReply reply = repeat(() -> client.stop(id), patience);
      // ROCK fails a second stop.
      if (!reply.succeeded() && repeat(() -> client.status(id), patience).alive()) {
        throw new SandboxFailure(Reason.LOST, "ROCK did not stop " + id + ": " + reply.error());
      }
      started.remove(id);
    } catch (InterruptedException e) {
      throw RockChannel.interrupted(e);
    }
  }

  /** Makes the call until ROCK answers it. Fails as LOST if that takes longer than the patience. */
  private RockReply repeat(RockCall call, Duration patience) throws InterruptedException {
    Backoff backoff = new Backoff(patience);
    while (true) {
      try {
        return call.make();
      } catch (IOException e) {
        if (!backoff.pause()) {
          throw new SandboxFailure(
              Reason.LOST, client.server() + " cannot be reached: " + e.getMessage(), e);
        }
      }
    }
  }
}
