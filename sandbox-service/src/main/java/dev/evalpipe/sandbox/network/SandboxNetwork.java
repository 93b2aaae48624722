package dev.evalpipe.sandbox.network;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.clients.sandbox.Tunnel;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.plan.Compose;
import io.vertx.core.Vertx;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** An allowlisted sandbox's way out: its proxy, the tunnel to it, and the hosts it was refused. */
public final class SandboxNetwork implements AutoCloseable {
  /** How many different hosts are kept between two calls of {@link #takeRefusals}. */
  private static final int MOST_REFUSALS = 200;

  private final SandboxRequest request;
  private final String ownHosts;
  private final BiFunction<InputStream, SandboxProcess.OutputListener, SandboxProcess> startRelay;
  private final AllowlistProxy proxy;
  private final Map<String, Entry.HostRefused> refusals = new LinkedHashMap<>();
  private final AtomicInteger breaks = new AtomicInteger();
  private volatile @Nullable Tunnel tunnel;

  /** The worker's own access to the network, with the proxy that its environment may name. */
  public record WorkerNetwork(Supplier<Vertx> vertx, Settings settings) {}

  public SandboxNetwork(
      WorkerNetwork outside,
      SandboxRequest request,
      String hostname,
      BiFunction<InputStream, SandboxProcess.OutputListener, SandboxProcess> startRelay) {
    this.request = request;
    this.ownHosts =
        Stream.concat(
                Stream.of("localhost", "127.0.0.1", "::1", hostname),
                serviceNames(request.profile().container().compose()))
            .distinct()
            .collect(Collectors.joining(","));
    this.startRelay = startRelay;
    this.proxy = new AllowlistProxy(outside.vertx().get(), outside.settings(), this::refuse);
    reset();
  }

  private static Stream<String> serviceNames(@Nullable Compose compose) {
    return compose == null
        ? Stream.empty()
        : Stream.concat(
            compose.services().keySet().stream(),
            compose.services().values().stream()
                .flatMap(service -> service.networking().networks().values().stream())
                .flatMap(List::stream));
  }

  /** Goes back to the profile's list, with no refusal on record. */
  public void reset() {
    allow(request.profile().allowedHosts());
    takeRefusals();
  }

  /** Replaces the list, for connections from now on. */
  public void allow(List<String> hosts) {
    proxy.allow(hosts);
  }

  /** Starts the relay unless it runs. Throws {@link SandboxFailure} if it cannot start. */
  public synchronized Tunnel open() {
    Tunnel open = tunnel;
    if (open == null || open.ended().isDone()) {
      RelayStreams relay = new RelayStreams(startRelay);
      try {
        open = new Tunnel(relay.stdout(), relay::write, proxy.address());
      } catch (IOException e) {
        relay.close();
        throw new SandboxFailure(
            SandboxFailure.Reason.REFUSED,
            "the network allowlist needs a relay in the sandbox: " + relay.lastError(),
            e);
      }
      CompletableFuture<Void> _ =
          open.ended()
              .thenRun(
                  () -> {
                    if (relay.connectionBroke()) {
                      breaks.incrementAndGet();
                    }
                    relay.close();
                  });
      tunnel = open;
    }
    return open;
  }

  /** How often the backend has lost its connection to the relay, through no fault of an agent. */
  public int breaks() {
    return breaks.get();
  }

  /** The command with the variables that name the proxy. */
  public Command withProxy(Command command) {
    String url;
    try {
      url = "http://127.0.0.1:" + open().port();
    } catch (SandboxFailure e) {
      if (e.reason() != SandboxFailure.Reason.REFUSED) {
        throw e;
      }
      // The relay ran when the sandbox was made, so it is the agent who has cut itself off.
      return command;
    }

    Map<String, String> variables = new HashMap<>(command.env());
    variables.put("NODE_USE_ENV_PROXY", "1");
    Map.of("http_proxy", url, "https_proxy", url, "no_proxy", ownHosts)
        .forEach(
            (name, value) -> {
              variables.put(name, value);
              variables.put(name.toUpperCase(Locale.ROOT), value);
            });

    return command.withEnv(variables);
  }

  /** Each host and port that was refused since the last call, once. */
  public List<Entry.HostRefused> takeRefusals() {
    synchronized (refusals) {
      List<Entry.HostRefused> taken = List.copyOf(refusals.values());
      refusals.clear();
      return taken;
    }
  }

  @Override
  public void close() {
    Tunnel open = tunnel;
    if (open != null) {
      open.close();
    }
    proxy.close();
  }

  private void refuse(String host, int port) {
    synchronized (refusals) {
      if (refusals.size() < MOST_REFUSALS) {
        refusals.putIfAbsent(
            host + ":" + port,
            new Entry.HostRefused(System.currentTimeMillis(), request.name(), host, port));
      }
    }
  }
}
