package dev.evalpipe.cli.launch;

import dev.evalpipe.agent.AgentService;
import dev.evalpipe.broker.Broker;
import dev.evalpipe.cli.Failures;
import dev.evalpipe.clients.model.Models;
import dev.evalpipe.clients.model.RunModels;
import dev.evalpipe.exporter.RunDirectories;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.blob.EmbeddedBlobStore;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.bus.ConsumedRecordCleaner;
import dev.evalpipe.runtime.capacity.Ballast;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.runtime.capacity.OpenFiles;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.BrokerDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.plan.ModelRef;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.wiring.Services;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;

/**
 * A broker and the five services in this process. Everything that it writes, except the run
 * directory, is deleted at the end.
 */
final class EmbeddedPipeline implements Pipeline {
  private static final Duration LINGER_FOR_WATCHERS = Duration.ofMillis(500);
  private static final Duration TRIM_EVERY = Duration.ofMillis(250);
  private static final long MIN_SEGMENT_BYTES = 1 << 20;
  private static final long MAX_SEGMENT_BYTES = 16 << 20;

  /**
   * Both ends of the connections to the sandbox service, and the pipes or sockets of its shells.
   */
  private static final int FILES_PER_SANDBOX = 12;

  private final Settings settings;
  private final RunOptions options;
  private final BrokerDirectory directory;
  private final FileChannel lock;
  private final DiskSpace disk;
  private final EmbeddedBlobStore blobs;
  private final long segmentBytes;
  private final Thread brokerStart;
  private final FutureTask<BrokerDirectory.BrokerAccess> broker =
      new FutureTask<>(this::startBroker);
  private final List<Service> running = new ArrayList<>();

  /** The broker starts now, on a thread of its own, while the caller plans its runs. */
  EmbeddedPipeline(Settings settings, RunOptions options) {
    this.settings = settings;
    this.options = options;
    this.directory = BrokerDirectory.embedded(settings);
    this.lock = directory.lock();
    this.disk = DiskSpace.of(settings.stateDirectory(), System.err::println);
    this.blobs = new EmbeddedBlobStore(directory.blobs(), disk);
    disk.claim(0, DiskSpace.Writer.BLOBS).close();
    this.segmentBytes = Math.clamp(disk.free() / 32, MIN_SEGMENT_BYTES, MAX_SEGMENT_BYTES);
    this.brokerStart = Thread.ofPlatform().daemon().name("broker-start").start(broker);
  }

  @Override
  public SharedBlobStore blobs() {
    return blobs;
  }

  @Override
  public void check(Plan plan, Path runDirectory) {
    plan.modelsCalled().forEach(model -> Models.check(settings, model));
    RunModels.checkPrices(settings, plan, options.maxCost != null);
    AgentService.check(plan, blobs, options.allowCaseCode);
    RunDirectories.checkResumable(runDirectory, plan, options.redoAll);
  }

  @Override
  public Map<String, String> endpoints(Plan plan) {
    Map<String, String> endpoints = new HashMap<>();
    for (ModelRef model : plan.modelsCalled()) {
      Models.fingerprint(settings, model)
          .ifPresent(found -> endpoints.put(model.toString(), found));
    }
    return endpoints;
  }

  /** An item holds a connection to each model that it calls, since idle ones stay in their pool. */
  @Override
  public int concurrencyFor(List<Plan> plans, int wanted) {
    long models =
        plans.stream()
            .flatMap(plan -> plan.modelsCalled().stream())
            .filter(model -> model.blob() == null)
            .distinct()
            .count();
    int sandboxes =
        plans.stream()
            .flatMap(plan -> plan.cells().stream())
            .mapToInt(cell -> cell.scenario().mostSandboxes())
            .max()
            .orElse(0);
    int needed = (int) Math.min(wanted, plans.stream().mapToLong(Plan::itemCount).sum());
    int fitting =
        OpenFiles.fit(needed, (int) models + FILES_PER_SANDBOX * sandboxes, System.err::println);
    return fitting < needed ? fitting : wanted;
  }

  @Override
  public Services start(int concurrency) throws Exception {

    try {
      directory.publish(broker.get());
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Exception cause ? cause : e;
    }
    Services services =
        Services.embedded(
            WorkerSettings.sizedFor(directory.clientSettings(settings), concurrency),
            blobs,
            disk,
            options.cache);
    running.add(services.startSandbox());
    running.add(services.startAgent(options.allowCaseCode));
    running.add(services.startScorer());
    running.add(services.startExporter(options.out, resultsDisk()));
    running.add(services.startLoader());
    BrokerConnection connection = services.connection();
    running.add(ConsumedRecordCleaner.start(connection.kafka(), connection.reader(), disk.free()));
    running.add(Threads.every(TRIM_EVERY, blobs::trim));
    running.add(Ballast.keep(directory.path().resolve("ballast"), disk));
    return services;
  }

  /** On the broker's own disk, the exporter must wait before a write fails. */
  private DiskSpace resultsDisk() throws IOException {
    Object device = Files.getAttribute(DiskSpace.existingPart(options.out), "unix:dev");
    return device.equals(Files.getAttribute(directory.path(), "unix:dev"))
        ? disk
        : DiskSpace.UNWATCHED;
  }

  @Override
  public boolean needsDelivery() {
    return false;
  }

  /** The broker is not shut down, which takes seconds: the process is about to end. */
  @Override
  public void close() {
    Threads.join(brokerStart);
    running.stream()
        .map(service -> Thread.startVirtualThread(service::close))
        .toList()
        .forEach(Threads::join);
    if (Files.exists(directory.watchedMarker())) {
      LockSupport.parkNanos(LINGER_FOR_WATCHERS.toNanos());
    }
    Broker.neverHaltProcess();
    // The broker may write a checkpoint into a directory that is being emptied.
    for (int tries = 0; tries < 3 && Files.exists(directory.path()); tries++) {
      PrivateFiles.remove(directory.path());
    }
    try {
      lock.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private BrokerDirectory.BrokerAccess startBroker() throws Exception {
    Broker.onFatalError(() -> Failures.brokerFailed(directory.data()));
    Broker.Address address = Broker.Address.loopback(Broker.freePort());
    String secret = Tokens.secret();
    Broker _ = Broker.disposable(address, secret, directory.data(), segmentBytes);
    return new BrokerDirectory.BrokerAccess(address.bootstrap(), address.port(), secret);
  }
}
