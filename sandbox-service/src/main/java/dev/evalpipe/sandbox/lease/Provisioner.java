package dev.evalpipe.sandbox.lease;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.sandbox.SandboxSettings;
import dev.evalpipe.sandbox.network.SandboxNetwork;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.sandbox.running.SelfCheck;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.plan.SandboxProfile;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Makes sandboxes within the worker's capacity: all that a caller needs, or none. */
public final class Provisioner implements Service {

  private static final Duration SCORER_WAIT = Duration.ofSeconds(20);

  /**
   * A shared program keeps its sandbox while it idles, so there is room for those of several
   * scorers.
   */
  private static final int SHARED_CAPACITY_FACTOR = 4;

  private final BlobStore blobs;
  private final SandboxNetwork.WorkerNetwork network;
  private final SandboxSettings settings;
  private final FactorySource backends;
  private final LeaseTable leases;
  private final SandboxCapacity forItems;
  private final SandboxCapacity forScorers;
  private final SandboxCapacity forSharedPrograms;
  private final Timer setupTimer;
  private final Map<Launch, LaunchResources> resources = new ConcurrentHashMap<>();
  private final Service cleanup;
  private volatile @Nullable String leak;

  /**
   * What an item needs.
   *
   * @param tokens for a fork, the tokens that its sandboxes had in the source, by name
   */
  public record ItemRequest(
      Item item, List<SandboxRequest> requests, Map<String, String> tokens, boolean strict) {}

  /** Asks the request's backend to prepare for it. */
  @FunctionalInterface
  public interface FactorySource {
    SandboxFactory prepare(SandboxRequest request, Consumer<String> progress)
        throws InterruptedException;
  }

  public Provisioner(
      SandboxSettings settings,
      FactorySource backends,
      LeaseTable leases,
      BlobStore blobs,
      SandboxNetwork.WorkerNetwork network,
      MeterRegistry metrics) {
    this.network = network;
    this.blobs = blobs;
    this.settings = settings;
    this.backends = backends;
    this.leases = leases;
    this.forItems = new SandboxCapacity(settings.capacity(), metrics, "items");
    this.forScorers = new SandboxCapacity(settings.scorerCapacity(), metrics, "scorers");
    this.forSharedPrograms =
        new SandboxCapacity(
            SHARED_CAPACITY_FACTOR * settings.scorerCapacity(), metrics, "shared_programs");
    this.setupTimer = metrics.timer("evalpipe.sandbox.setup");
    this.cleanup = Threads.every(Duration.ofMillis(200), () -> closeResources(Launch::stopped));
  }

  /** Waits for capacity, however long that takes. */
  public LeaseState forItem(Launch launch, ItemRequest wanted, Events events)
      throws InterruptedException {
    int count = wanted.requests().stream().mapToInt(SandboxRequest::places).sum();
    if (count > forItems.size()) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "an item needs %d sandboxes and side-cars at once and this worker holds %d: raise the setting sandbox.capacity"
              .formatted(count, forItems.size()));
    }
    leases.supersede(wanted.item());
    LaunchResources shared = resources.computeIfAbsent(launch, _ -> new LaunchResources());
    SandboxAllocation allocation = new SandboxAllocation(forItems);
    try {
      Map<SandboxRequest, SandboxCapacity.Starter> starters = new LinkedHashMap<>();
      Map<SandboxRequest, SandboxPool> pools =
          new TreeMap<>(Comparator.comparing(SandboxRequest::name));
      for (SandboxRequest request : wanted.requests()) {
        String token = wanted.tokens().get(request.name());
        SandboxCapacity.Starter starter = starter(shared, request, token, events);
        starters.put(request, starter);
        SandboxProfile.Pool spec = request.profile().pool();
        if (spec != null && token == null) {
          pools.put(
              request,
              shared.pool(
                  request,
                  () -> new SandboxPool(spec, forItems, starter),
                  wanted.strict(),
                  events::notice));
        }
      }
      for (SandboxPool pool : pools.values()) {
        allocation.awaitSlot(pool);
      }
      if (!allocation.awaitPermits(count, Duration.ofSeconds(5))) {
        if (shared.firstToWait()) {
          events.notice(
              "Items are waiting for sandboxes: this worker holds "
                  + forItems.size()
                  + " at once (the setting sandbox.capacity)");
        }
        allocation.awaitPermits(count, ChronoUnit.FOREVER.getDuration());
      }
      requireNoLeak();
      for (Map.Entry<SandboxRequest, SandboxCapacity.Starter> entry : starters.entrySet()) {
        SandboxPool pool = pools.get(entry.getKey());
        allocation.add(pool == null ? forItems.start(entry.getValue()) : pool.take(), pool);
      }
      SelfCheck.checkAgainstEachOther(allocation.sandboxes());
      return leases.add(new LeaseState(launch, wanted.item(), allocation, events));
    } catch (RuntimeException | InterruptedException e) {
      noteLeak(e);
      allocation.release(false);
      throw e;
    }
  }

  /**
   * Empty if the capacity kept for scorers stays full for a while. A shared program does not wait,
   * since others may keep their sandboxes for a whole run.
   */
  public Optional<LeaseState> forScorer(
      Launch launch, SandboxRequest request, boolean forManyItems, Events events)
      throws InterruptedException {
    SandboxCapacity capacity = forManyItems ? forSharedPrograms : forScorers;
    LaunchResources shared = resources.computeIfAbsent(launch, _ -> new LaunchResources());
    SandboxCapacity.Starter starter = starter(shared, request, null, events);
    SandboxAllocation allocation = new SandboxAllocation(capacity);
    try {
      if (!allocation.awaitPermits(
          capacity.placesOf(request), forManyItems ? Duration.ZERO : SCORER_WAIT)) {
        return Optional.empty();
      }
      allocation.add(capacity.start(starter), null);
      return Optional.of(leases.add(new LeaseState(launch, null, allocation, events)));
    } catch (RuntimeException | InterruptedException e) {
      allocation.release(false);
      throw e;
    }
  }

  /** Ends the pools, and waits for every sandbox to be gone. */
  @Override
  public void close() {
    cleanup.close();
    closeResources(_ -> true);
    leases.close();
    try {
      forItems.awaitEmpty(settings.engineTimeout());
      forScorers.awaitEmpty(settings.engineTimeout());
      forSharedPrograms.awaitEmpty(settings.engineTimeout());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Waits until the backend has prepared for the request, as by pulling its image. */
  private SandboxCapacity.Starter starter(
      LaunchResources shared, SandboxRequest request, @Nullable String token, Events events)
      throws InterruptedException {
    Callable<SandboxFactory> prepare = () -> backends.prepare(request, events::notice);
    shared.factory(request, prepare);
    SandboxCapacity.Start begin =
        () -> {
          requireNoLeak();
          SandboxFactory factory = shared.factory(request, prepare);
          long start = System.nanoTime();
          try {
            RunningSandbox sandbox =
                RunningSandbox.start(
                    factory,
                    request,
                    token == null ? RunningSandbox.newToken() : token,
                    blobs,
                    settings.engineTimeout());
            sandbox.connect(network);
            setupTimer.record(System.nanoTime() - start, TimeUnit.NANOSECONDS);
            shared.markStarted(request);
            return sandbox;
          } catch (SelfCheck.IsolationLeak e) {
            noteLeak(e);
            throw e;
          } catch (SandboxFailure e) {
            shared.forgetFactory(request);
            // If such a sandbox has started before, the failure is not the case's, so it is
            // retried.
            throw e.reason() != Reason.UNAVAILABLE && shared.hasStarted(request)
                ? new SandboxFailure(Reason.LOST, String.valueOf(e.getMessage()), e)
                : e;
          }
        };
    return new SandboxCapacity.Starter(request, begin);
  }

  /** After one leak, nothing that this worker makes can be trusted. */
  private void requireNoLeak() {
    if (leak != null) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE, "this sandbox worker takes no more work, because " + leak);
    }
  }

  private void noteLeak(Exception failure) {
    if (failure instanceof SelfCheck.IsolationLeak) {
      leak = failure.getMessage();
    }
  }

  private void closeResources(Predicate<Launch> which) {
    for (Launch launch : List.copyOf(resources.keySet())) {
      if (which.test(launch)) {
        Optional.ofNullable(resources.remove(launch)).ifPresent(LaunchResources::close);
      }
    }
  }
}
