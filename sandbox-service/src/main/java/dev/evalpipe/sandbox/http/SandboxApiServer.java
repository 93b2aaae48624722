package dev.evalpipe.sandbox.http;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.clients.sandbox.DirectWorkers;
import dev.evalpipe.clients.sandbox.SandboxProtocol;
import dev.evalpipe.clients.sandbox.SandboxProtocol.Operation;
import dev.evalpipe.clients.sandbox.SandboxProtocol.ScorerLease;
import dev.evalpipe.clients.sandbox.SandboxProtocol.ScorerLeaseRequest;
import dev.evalpipe.clients.sandbox.SandboxProtocol.WorkerAddress;
import dev.evalpipe.clients.sandbox.Snapshot;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.sandbox.SandboxSettings;
import dev.evalpipe.sandbox.lease.LeaseState;
import dev.evalpipe.sandbox.lease.LeaseTable;
import dev.evalpipe.sandbox.lease.Provisioner;
import dev.evalpipe.sandbox.lease.SandboxKeeper;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.sandbox.running.SelfCheck;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.SandboxSpec;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Serves each call on a virtual thread, which is interrupted if the caller disconnects. */
public final class SandboxApiServer implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(SandboxApiServer.class);
  private static final int FORBIDDEN = 403;
  private static final int NOT_FOUND = 404;
  private static final int CONFLICT = 409;
  private static final Object DONE = Map.of();

  private final Supplier<Vertx> vertx;
  private final SandboxSettings settings;
  private final LeaseTable leases;
  private final SandboxKeeper keeper;
  private final Provisioner provisioner;
  private final Runs runs;
  private final Payloads payloads;
  private final Events events;
  private final String secret = Tokens.secret();
  private volatile String address = "";
  private volatile @Nullable HttpServer server;

  public SandboxApiServer(
      Supplier<Vertx> vertx,
      SandboxSettings settings,
      LeaseTable leases,
      Provisioner provisioner,
      Runs runs,
      Payloads payloads,
      Events events) {
    this.vertx = vertx;
    this.settings = settings;
    this.leases = leases;
    this.keeper = new SandboxKeeper(settings.keptCapacity());
    this.provisioner = provisioner;
    this.runs = runs;
    this.payloads = payloads;
    this.events = events;
  }

  /** Once it listens, lets this process call it without HTTP until the result is closed. */
  public Service takeDirectCalls() {
    return DirectWorkers.add(
        address,
        (operation, headers, request) -> {
          DirectCall call = new DirectCall(operation, headers, request);
          serve(call);
          return call.answer();
        });
  }

  /** Does nothing if it listens already. */
  public void listen() {
    if (server != null) {
      return;
    }
    try {
      String host = host();
      HttpServer started =
          vertx
              .get()
              .createHttpServer(new HttpServerOptions().setHttp2ClearTextEnabled(false))
              .requestHandler(this::accept)
              .listen(settings.port(), settings.bind())
              .toCompletionStage()
              .toCompletableFuture()
              .join();
      server = started;
      address =
          host.contains("://")
              ? host.replaceFirst("/$", "")
              : "http://"
                  + (host.contains(":") ? "[" + host + "]" : host)
                  + ":"
                  + started.actualPort();
    } catch (CompletionException | IOException e) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "the sandbox service cannot listen on %s:%d (%s): change the settings sandbox.bind and sandbox.port"
              .formatted(settings.bind(), settings.port(), e.getMessage()),
          e);
    }
  }

  public WorkerAddress worker() {
    return new WorkerAddress(address, secret);
  }

  @Override
  public void close() {
    if (server != null) {
      server.close().toCompletionStage().toCompletableFuture().join();
    }
  }

  private String host() throws IOException {
    if (settings.advertise() != null) {
      return settings.advertise();
    }
    InetAddress bound = InetAddress.getByName(settings.bind());
    return (bound.isAnyLocalAddress() ? machineAddress() : bound).getHostAddress();
  }

  /** Debian and Ubuntu give the machine's own name a loopback address. */
  private static InetAddress machineAddress() throws IOException {
    InetAddress named = InetAddress.getLocalHost();
    return !named.isLoopbackAddress()
        ? named
        : NetworkInterface.networkInterfaces()
            .sorted(Comparator.comparingInt(NetworkInterface::getIndex))
            .flatMap(NetworkInterface::inetAddresses)
            .filter(address -> address instanceof Inet4Address && !address.isLoopbackAddress())
            .findFirst()
            .orElse(named);
  }

  private void accept(HttpServerRequest request) {
    BlockingExchange exchange = new BlockingExchange(request);
    Thread thread = Thread.ofVirtual().unstarted(() -> serve(exchange));
    request.response().closeHandler(_ -> thread.interrupt());
    thread.start();
  }

  private void serve(ApiCall exchange) {
    int failureStatus = NOT_FOUND;
    try {
      Operation operation = Operation.valueOf(exchange.operation().toUpperCase(Locale.ROOT));
      failureStatus = FORBIDDEN;
      if (operation == Operation.NEW_LEASE) {
        if (!Tokens.matches(secret, exchange.bearer())) {
          throw new SandboxFailure(Reason.LOST, "that is not this worker's secret");
        }
        failureStatus = CONFLICT;
        exchange.succeed(leaseForScorer(exchange.read(ScorerLeaseRequest.class)));
      } else {
        LeaseState lease = leases.find(exchange.header(SandboxProtocol.LEASE), exchange.bearer());
        failureStatus = CONFLICT;
        exchange.succeed(handleLeaseCall(operation, lease, exchange));
      }
    } catch (SandboxFailure e) {
      exchange.fail(failureStatus, e);
    } catch (SelfCheck.IsolationLeak e) {
      exchange.fail(
          failureStatus, new SandboxFailure(Reason.UNAVAILABLE, String.valueOf(e.getMessage())));
    } catch (IOException | InterruptedException | RuntimeException e) {
      LOG.debug("{} failed", exchange.operation(), e);
      exchange.fail(
          failureStatus, new SandboxFailure(Reason.LOST, "the sandbox worker gave up: " + e));
    }
  }

  private ScorerLease leaseForScorer(ScorerLeaseRequest request) throws InterruptedException {
    Launch launch = runs.launch(request.launchId());
    SandboxSpec spec = new SandboxSpec(request.profile().name(), request.profile());
    Plan plan = payloads.plan(request.planHash());
    Events about = events.about(launch).at(null, spec.name());
    try (Service _ = launch.interruptOnStop()) {
      return provisioner
          .forScorer(launch, SandboxRequests.of(spec, List.of(), plan), request.shared(), about)
          .map(lease -> new ScorerLease(lease.id(), lease.token()))
          .orElse(new ScorerLease(null, null));
    } catch (SandboxFailure e) {
      // The scorer's profile is the same for every item.
      throw e.reason() == Reason.LOST
          ? e
          : new SandboxFailure(
              Reason.UNAVAILABLE, "a scorer's sandbox could not be set up: " + e.getMessage(), e);
    }
  }

  private @Nullable Object handleLeaseCall(Operation operation, LeaseState lease, ApiCall exchange)
      throws IOException, InterruptedException {
    String attempt = exchange.header(SandboxProtocol.ATTEMPT);
    switch (operation) {
      case CLAIM -> lease.claim(attempt);
      case RESUME -> lease.resume(attempt);
      case RENEW -> lease.renew(attempt);
      case HAND_OVER -> lease.handOver(attempt);
      case RELEASE -> lease.release(attempt);
      default -> {
        try (Service _ = lease.enter(attempt)) {
          return operation == Operation.KEEP
              ? keeper.keep(lease)
              : handleSandboxCall(operation, lease, exchange);
        } finally {
          // The call's result is void if the lease ended meanwhile.
          lease.requireHolder(attempt);
        }
      }
    }
    return operation == Operation.CLAIM || operation == Operation.RESUME ? lease.grant() : DONE;
  }

  private static @Nullable Object handleSandboxCall(
      Operation operation, LeaseState lease, ApiCall exchange)
      throws IOException, InterruptedException {
    if (operation == Operation.FINISH) {
      return lease.finish();
    }
    if (operation == Operation.BASELINE) {
      boolean forSnapshots = exchange.read(Boolean.class);
      for (RunningSandbox sandbox : lease.sandboxes()) {
        sandbox.takeBaseline(forSnapshots);
      }
      return DONE;
    }
    RunningSandbox main =
        lease.sandboxes().get(Integer.parseInt(exchange.header(SandboxProtocol.SANDBOX)));
    String service = exchange.header(SandboxProtocol.SIDE_CAR);
    RunningSandbox sandbox =
        service.isEmpty() ? main : requireNonNull(main.sideCars().get(service));
    switch (operation) {
      case EXEC -> {
        return sandbox.exec(exchange.read(Command.class));
      }
      case SNAPSHOT -> {
        return sandbox.snapshot();
      }
      case DOWNLOAD -> {
        sandbox.download(List.of(exchange.read(String[].class)), exchange.stream());
        return null;
      }
      case OPEN_TUNNEL -> {
        List<String> target = List.of(exchange.read(String[].class));
        ProcessHandler.serve(
            "the tunnel's relay",
            sandbox,
            (frames, listener) -> sandbox.relay(target, frames, listener),
            lease.processInputs(),
            exchange);
        return null;
      }
      case START_COMMAND -> {
        Command command = exchange.read(Command.class);
        ProcessHandler.serve(
            "the command",
            sandbox,
            (stdin, listener) -> sandbox.start(command, stdin, listener),
            lease.processInputs(),
            exchange);
        return null;
      }
      case TAKE_REFUSALS -> {
        // Jackson writes no type for the entries of a list whose element type it is not told.
        return sandbox.network().takeRefusals().toArray(Entry[]::new);
      }
      case ALLOW_HOSTS -> sandbox.network().allow(List.of(exchange.read(String[].class)));
      case WRITE_STDIN -> ProcessHandler.write(lease.processInputs(), exchange);
      case UPLOAD -> sandbox.upload(exchange.body());
      case RESTORE -> sandbox.restore(exchange.read(Snapshot.class));
      default -> throw new IllegalArgumentException(operation + " is not about one sandbox");
    }
    return DONE;
  }
}
