package dev.evalpipe.sandbox;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.clients.sandbox.SandboxProtocol;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.bus.ItemKey;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stage.Stage;
import dev.evalpipe.runtime.stage.Stages;
import dev.evalpipe.sandbox.http.SandboxApiServer;
import dev.evalpipe.sandbox.lease.LeaseState;
import dev.evalpipe.sandbox.lease.LeaseTable;
import dev.evalpipe.sandbox.lease.Provisioner;
import dev.evalpipe.sandbox.network.SandboxNetwork;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.sandbox.running.SelfCheck;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.avro.Failure;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Lease;
import dev.evalpipe.schemas.avro.Readiness;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.avro.WorkItem;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.Task;
import io.micrometer.core.instrument.MeterRegistry;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes a work item, makes its sandboxes if it has any, and tells the agents how that went. */
public final class SandboxService implements Service {
  private static final Pattern TOKEN = Pattern.compile("[0-9a-f]{32}");

  private final BlobStore blobs;
  private final Payloads payloads;
  private final Runs runs;
  private final Peers peers;
  private final TopicReader reader;
  private final Redactor redactor;
  private final MeterRegistry metrics;
  private final Events events;
  private final Duration drainTime;
  private final BackendConnections backends;
  private final LeaseTable leases = new LeaseTable();
  private final Provisioner provisioner;
  private final SandboxApiServer server;

  /** The threads of the items that wait for sandboxes. */
  private final Set<Thread> waiting = new HashSet<>();

  private Service running = () -> {};
  private Service announcement = () -> {};
  private Service results = () -> {};
  private Service directCalls = () -> {};
  private volatile boolean takesDirectCalls;
  private volatile boolean listening;
  private volatile boolean closing;

  /** Takes no item until it is started, and nothing listens until a sandbox is needed. */
  public SandboxService(
      Settings settings,
      BlobStore blobs,
      Payloads payloads,
      Redactor redactor,
      MeterRegistry metrics,
      Runs runs,
      Peers peers,
      TopicReader reader,
      Events events,
      Supplier<Vertx> vertx) {
    SandboxSettings own = SandboxSettings.of(settings);
    this.blobs = blobs;
    this.payloads = payloads;
    this.runs = runs;
    this.peers = peers;
    this.reader = reader;
    this.redactor = redactor;
    this.metrics = metrics;
    this.events = events;
    this.drainTime =
        Duration.ofSeconds(settings.section("workers", WorkerSettings.class).drainSeconds());
    this.backends = new BackendConnections(settings, blobs, peers.workerId());
    this.provisioner =
        new Provisioner(
            own,
            backends::prepare,
            leases,
            blobs,
            new SandboxNetwork.WorkerNetwork(vertx, settings),
            metrics);
    this.server = new SandboxApiServer(vertx, own, leases, provisioner, runs, payloads, events);
  }

  /** For a process whose other services are this worker's callers. Call it before the start. */
  public SandboxService takingDirectCalls() {
    takesDirectCalls = true;
    return this;
  }

  public SandboxService start(Stages stages) {
    Service watching = Threads.every(Duration.ofMillis(100), this::listenIfScorersAsk);
    // The loader's window bounds the items. A bound here would make those that need no sandbox
    // wait behind those that wait for capacity.
    Service stage =
        stages.start(new Stage<>("sandbox", Topic.WORK_ITEMS, Integer.MAX_VALUE, this::handle));
    running = Service.of(watching, () -> drain(stage), backends);
    return this;
  }

  /** Removes dead workers' sandboxes now, and not only when a run first uses their backend. */
  public SandboxService removingLeftovers() {
    Thread.startVirtualThread(backends::removeLeftovers);
    return this;
  }

  @Override
  public void close() {
    running.close();
  }

  private Optional<Outgoing> handle(WorkItem work) {
    Item item = work.getItem();
    Events about = events.about(item);
    if (payloads.cell(item).scenario().sandboxes().isEmpty()) {
      about.emit(EventType.SANDBOX_SKIPPED);
      return status(work, Readiness.SKIPPED, null, null);
    }
    Launch launch = runs.launch(item.getLaunchId());
    if (launch.stopped()) {
      return Optional.empty();
    }
    about.emit(EventType.SANDBOX_PENDING);
    Task task = payloads.read(work.getTask(), Task.class);
    try {
      return status(
          work, Readiness.READY, provide(launch, item, launch.withVariables(task), about), null);
    } catch (InterruptedException | RuntimeException e) {
      if (launch.stopped()) {
        return Optional.empty();
      }
      if (closing) {
        // The item goes back on the topic for another worker, at no cost to its attempts.
        return Optional.of(Outgoing.of(work));
      }
      return status(work, Readiness.FAILED, null, failure(item, task, e, about));
    }
  }

  /** Interrupted if the launch stops or this worker closes. */
  private Lease provide(Launch launch, Item item, Task task, Events about)
      throws InterruptedException {
    Plan plan = payloads.plan(item.getPlanHash());
    Scenario scenario = payloads.cell(item).scenario();
    List<SandboxRequest> requests =
        scenario.sandboxesFor(task).stream()
            .map(spec -> SandboxRequests.of(spec, scenario.agents(), plan))
            .toList();
    Provisioner.ItemRequest wanted =
        new Provisioner.ItemRequest(item, requests, forkTokens(plan), plan.strictIsolation());
    listen();
    LeaseState lease;
    try (Service _ = launch.interruptOnStop();
        Service _ = interruptOnClosing()) {
      lease = provisioner.forItem(launch, wanted, about);
    }
    Sandboxing sandboxing = lease.grant().sandboxing();
    for (Sandboxing.Realized sandbox : sandboxing.sandboxes()) {
      ObjectNode data = Json.MAPPER.valueToTree(sandbox);
      data.remove("changes");
      data.set("isolation_mode", Json.MAPPER.valueToTree(sandboxing.mode()));
      about.at(null, sandbox.name()).emit(EventType.SANDBOX_READY, data);
    }
    return new Lease(lease.id(), server.worker().address(), lease.token());
  }

  private Map<String, String> forkTokens(Plan plan) {
    Map<String, String> tokens = new HashMap<>();
    if (plan.origin() != null && plan.origin().forkBlob() != null) {
      JsonNode fork = Json.read(blobs.read(plan.origin().forkBlob()), JsonNode.class);
      fork.path("sandbox_tokens").forEachEntry((name, token) -> tokens.put(name, token.asText()));
    }
    if (!tokens.values().stream().allMatch(TOKEN.asMatchPredicate())) {
      throw new SandboxFailure(Reason.REFUSED, "the fork's source holds a damaged sandbox token");
    }
    return tokens;
  }

  /** Under strict isolation, a failure that the next item would meet too stops the run. */
  private Failure failure(Item item, Task task, Exception cause, Events about) {
    ItemFailure failure =
        cause instanceof ItemFailure known
            ? known
            : new SandboxFailure(SandboxFailure.Reason.LOST, cause.toString(), cause);
    boolean retryable = failure.consequence() == ItemFailure.Consequence.RETRY_ITEM;
    ItemError error =
        failure instanceof SelfCheck.IsolationLeak
            ? failure.error()
            : new ItemError(
                ErrorKind.SANDBOX_SETUP, "a sandbox could not be set up: " + failure.getMessage());
    about.emit(EventType.SANDBOX_FAILED, Json.MAPPER.valueToTree(error));
    metrics.counter("evalpipe.sandbox.failures", "kind", failure.error().kind().name()).increment();
    // The failure of a task's own image says nothing of the other tasks.
    boolean general =
        failure.consequence() == ItemFailure.Consequence.STOP_RUN
            || (!retryable
                && !payloads.cell(item).scenario().hasOwnSandbox(task)
                && failure instanceof SandboxFailure);
    if (general && payloads.plan(item.getPlanHash()).strictIsolation()) {
      runs.stop(item, new ItemError(error.kind(), redactor.redact(error.message())));
    }
    return new Failure(error.kind().name(), redactor.redact(error.message()), retryable);
  }

  private void listenIfScorersAsk() {
    if (!listening && !peers.live(SandboxProtocol.WANTED, Boolean.class).isEmpty()) {
      listen();
    }
  }

  /** Starts the HTTP server, once, and tells scorers where it is. */
  private synchronized void listen() {
    if (!listening && !closing) {
      server.listen();
      if (takesDirectCalls) {
        directCalls = server.takeDirectCalls();
      }
      results =
          reader.follow(
              Map.of(Topic.RESULTS.name(), TopicReader.END),
              record -> leases.itemFinished(ItemKey.parse(record.key())));
      announcement = peers.announce(SandboxProtocol.WORKERS, server::worker);
      listening = true;
    }
  }

  private synchronized Service interruptOnClosing() throws InterruptedException {
    if (closing) {
      throw new InterruptedException();
    }
    Thread thread = Thread.currentThread();
    waiting.add(thread);
    return () -> {
      synchronized (this) {
        waiting.remove(thread);
        Thread.interrupted();
      }
    };
  }

  /** Lets the leases under way run for workers.drain_seconds, and then removes every sandbox. */
  private void drain(Service stage) {
    // The stage must stop taking records first, or it would take back those that it republishes.
    Thread stopping = Thread.startVirtualThread(stage::close);
    synchronized (this) {
      closing = true;
      announcement.close();
      waiting.forEach(Thread::interrupt);
    }
    leases.drain(drainTime);
    Service.of(results, provisioner, directCalls, server).close();
    Threads.join(stopping);
  }

  private static Optional<Outgoing> status(
      WorkItem work, Readiness readiness, @Nullable Lease lease, @Nullable Failure failure) {
    return Optional.of(
        Outgoing.of(new SandboxStatus(work.getItem(), work.getTask(), readiness, lease, failure)));
  }
}
