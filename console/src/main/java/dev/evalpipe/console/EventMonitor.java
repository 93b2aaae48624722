package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Event;
import dev.evalpipe.schemas.run.Progress;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Follows {@code events} for the progress of live runs and the load of workers, while a page is
 * open.
 */
final class EventMonitor implements Service {
  private static final List<String> STAGES = List.of("sandbox", "agent", "scorer", "exporter");
  private static final Duration LOOK_BACK = Duration.ofSeconds(5);
  private static final Duration IDLE = Duration.ofSeconds(30);
  private static final int SAMPLES = 4;

  /**
   * One stage over all its workers and all live runs.
   *
   * @param rate records finished in a second
   * @param held the fewest records that it held, waiting or in flight, in the last few seconds
   * @param scalable whether workers can be added, which they cannot to an embedded run
   */
  record StageLoad(
      String name,
      double rate,
      long backlog,
      int inFlight,
      long held,
      int workers,
      boolean scalable) {}

  private record WorkerLoad(int inFlight, long backlog, long finished) {}

  private record LoadSample(long millis, long receivedNanos, WorkerLoad status) {}

  private final TopicReader reader;
  private final Peers peers;
  private final Deployment deployment;

  private final Map<String, Progress> progress = new ConcurrentHashMap<>();
  private final Map<String, Boolean> madeSandbox = new ConcurrentHashMap<>();

  /** The last few samples, by stage and worker. */
  private final Map<String, Map<String, List<LoadSample>>> samples = new ConcurrentHashMap<>();

  private final AtomicLong queued = new AtomicLong();
  private final Service idling = Threads.every(IDLE, this::stopIfIdle);
  private @Nullable Service subscription;
  private long lastRequestNanos;

  EventMonitor(TopicReader reader, Peers peers, Deployment deployment) {
    this.reader = reader;
    this.peers = peers;
    this.deployment = deployment;
  }

  @Nullable Progress progress(Launch launch) {
    ensureFollowing();
    return progress.get(launch.id());
  }

  List<StageLoad> stages() {
    ensureFollowing();
    StageLoad loader = stage("loader");
    int loaders = (int) deployment.workerCount(peers, "loader");
    return Stream.concat(
            Stream.of(new StageLoad("loader", loader.rate(), 0, 0, 0, loaders, false)),
            STAGES.stream().map(this::stage))
        .toList();
  }

  /** The first call for a launch reads its events so far, in case the page was opened late. */
  boolean madeSandbox(Launch launch) {
    ensureFollowing();
    if (madeSandbox.putIfAbsent(launch.id(), false) == null) {
      reader.readExisting(Topic.EVENTS, launch.requestedMillis(), this::recordSandboxReady);
    }
    return madeSandbox.getOrDefault(launch.id(), false);
  }

  @Override
  public void close() {
    idling.close();
    stop();
  }

  private synchronized void ensureFollowing() {
    lastRequestNanos = System.nanoTime();
    if (subscription == null) {
      long since = System.currentTimeMillis() - LOOK_BACK.toMillis();
      subscription = reader.follow(Map.of(Topic.EVENTS.name(), since), this::accept);
    }
  }

  private synchronized void stopIfIdle() {
    if (System.nanoTime() - lastRequestNanos > IDLE.toNanos()) {
      stop();
    }
  }

  private synchronized void stop() {
    if (subscription != null) {
      subscription.close();
      subscription = null;
      Stream.of(progress, madeSandbox, samples).forEach(Map::clear);
    }
  }

  /** The key is the event's type, so the many events about items are never decoded. */
  private void accept(ConsumerRecord<String, byte[]> record) {
    if (is(EventType.ITEM_QUEUED, record)) {
      queued.incrementAndGet();
    } else if (is(EventType.RUN_PROGRESS, record)) {
      Event event = reader.decode(Topic.EVENTS, record);
      progress.put(event.getLaunchId(), Json.read(event.getData(), Progress.class));
    } else if (is(EventType.WORKER_STATUS, record)) {
      Event event = reader.decode(Topic.EVENTS, record);
      sample(
          event.getService(),
          event.getWorkerId(),
          record,
          Json.read(event.getData(), WorkerLoad.class));
      if (event.getService().equals("exporter")) {
        // The loader reports no status, so its count is sampled whenever the exporter reports.
        sample("loader", "", record, new WorkerLoad(0, 0, queued.get()));
      }
    } else {
      recordSandboxReady(record);
    }
  }

  private void recordSandboxReady(ConsumerRecord<String, byte[]> record) {
    if (is(EventType.SANDBOX_READY, record)) {
      madeSandbox.put(reader.decode(Topic.EVENTS, record).getLaunchId(), true);
    }
  }

  private void sample(
      String stage, String worker, ConsumerRecord<String, byte[]> record, WorkerLoad status) {
    samples
        .computeIfAbsent(stage, _ -> new ConcurrentHashMap<>())
        .merge(
            worker,
            List.of(new LoadSample(record.timestamp(), System.nanoTime(), status)),
            (earlier, latest) ->
                Stream.concat(
                        earlier.stream().skip(earlier.size() < SAMPLES ? 0 : 1), latest.stream())
                    .toList());
  }

  private StageLoad stage(String name) {
    Collection<List<LoadSample>> workers = samples.getOrDefault(name, new HashMap<>()).values();
    workers.removeIf(
        worker -> System.nanoTime() - worker.getLast().receivedNanos() > LOOK_BACK.toNanos());
    List<WorkerLoad> now = workers.stream().map(worker -> worker.getLast().status()).toList();
    return new StageLoad(
        name,
        workers.stream().mapToDouble(EventMonitor::rate).sum(),
        now.stream().mapToLong(WorkerLoad::backlog).sum(),
        now.stream().mapToInt(WorkerLoad::inFlight).sum(),
        workers.stream().mapToLong(EventMonitor::held).sum(),
        now.size(),
        deployment.scalable);
  }

  private static long held(List<LoadSample> worker) {
    return worker.stream()
        .map(LoadSample::status)
        .mapToLong(status -> status.backlog() + status.inFlight())
        .min()
        .orElse(0);
  }

  private static double rate(List<LoadSample> worker) {
    long millis = worker.getLast().millis() - worker.getFirst().millis();
    long finished = worker.getLast().status().finished() - worker.getFirst().status().finished();
    return millis <= 0 ? 0 : Math.max(0, finished) * 1000.0 / millis;
  }

  private static boolean is(EventType type, ConsumerRecord<String, byte[]> record) {
    return type.wireName().equals(record.key());
  }
}
