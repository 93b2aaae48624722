package dev.evalpipe.runtime.stage;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.bus.BatchDelay;
import dev.evalpipe.runtime.bus.MembershipLease;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;

/** Runs a stage on one worker: one thread polls and commits, and each record gets a virtual one. */
public final class StageLoop implements Service {
  private static final Duration COMMIT_EVERY = Duration.ofMillis(250);
  private static final Duration STATUS_EVERY = Duration.ofSeconds(1);

  /**
   * How long a closing worker keeps its partitions in any case. Quick records finish within this,
   * and workers that were told to stop together learn of each other.
   */
  private static final Duration MIN_DRAIN = Duration.ofSeconds(2);

  private final Stage<?> stage;
  private final StageConsumer consumer;
  private final RecordRunner<?> runner;
  private final Peers peers;
  private final Events events;
  private final MeterRegistry metrics;
  private final Duration drainTimeout;
  private final RebalanceHandoff handoff;
  private final MembershipLease lease = new MembershipLease();
  private final Scheduler scheduler;
  private final List<Gauge> gauges;
  private final Service load;
  private final Thread thread;
  private volatile long lag;
  private volatile long closedNanos;
  private volatile boolean closing;

  public StageLoop(
      Stage<?> stage,
      StageConsumer consumer,
      RecordRunner<?> runner,
      Peers peers,
      Events events,
      MeterRegistry metrics,
      Duration drainTimeout) {
    this.stage = stage;
    this.consumer = consumer;
    this.runner = runner;
    this.peers = peers;
    this.events = events;
    this.metrics = metrics;
    this.drainTimeout = drainTimeout;
    this.handoff = new RebalanceHandoff(peers, stage.name());
    this.scheduler = new Scheduler(stage, handoff, lease, this::start);
    this.gauges =
        List.of(
            gauge("evalpipe.stage.in.flight", () -> scheduler.counts().running()),
            gauge("evalpipe.stage.lag", () -> lag),
            gauge("evalpipe.stage.unfinished", () -> lag + scheduler.counts().running()),
            gauge("evalpipe.stage.partitions", scheduler::partitionCount));
    this.load = WorkerLoad.announce(peers, stage.name(), this::loadSample);
    this.thread = Thread.ofPlatform().daemon().name(stage.name() + "-loop").start(this::run);
  }

  @Override
  public void close() {
    scheduler.drain();
    handoff.announceLeaving();
    closedNanos = System.nanoTime();
    closing = true;
    if (consumer.hasSuccessor() || scheduler.counts().running() > 0) {
      Threads.join(thread);
    }
    gauges.forEach(metrics::remove);
    load.close();
  }

  private WorkerLoad.LoadSample loadSample() {
    Scheduler.RecordCounts counts = scheduler.counts();
    return new WorkerLoad.LoadSample(System.nanoTime(), counts.finished(), lag, counts.running());
  }

  private Gauge gauge(String name, Supplier<Number> value) {
    return Gauge.builder(name, value).tag("stage", stage.name()).register(metrics);
  }

  private void run() {
    consumer.subscribe(scheduler);
    pollUntilClosed();
    consumer.close(scheduler.revoke(consumer.assignment(), draining()));
    while (draining()) {
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(100));
    }
    handoff.close();
  }

  private void pollUntilClosed() {
    long nextCommit = System.nanoTime();
    long nextStatus = nextCommit;
    // An attempted item has left the loader's window, so delaying it idles no agent.
    boolean mayDelay = List.of(Topic.ATTEMPTS, Topic.RESULTS).contains(stage.input());
    BatchDelay delay = new BatchDelay(200, Duration.ofMillis(50));
    while (!closing || (draining() && !shouldHandOver())) {
      try {
        ConsumerRecords<String, byte[]> records = consumer.poll();
        lease.renew(() -> consumer.commitSync(scheduler.commits()));
        scheduler.admit(records);
        commitAndStartAwaiting();
        consumer.pauseOnly(scheduler.fullPartitions());
        long now = System.nanoTime();
        if (now >= nextCommit) {
          nextCommit = now + COMMIT_EVERY.toNanos();
          scheduler.resolveHeld();
          consumer.commitAsync(scheduler.commits());
        }
        if (now >= nextStatus) {
          nextStatus = now + STATUS_EVERY.toNanos();
          reportStatus();
        }
        // A fetch has at most 1 MB, so a delay while more waits would cap the rate of long records.
        if (mayDelay && consumer.lag() == 0) {
          delay.afterBatch(records.count());
        }
      } catch (RuntimeException e) {
        consumer.reportFailure(e);
        LockSupport.parkNanos(COMMIT_EVERY.toNanos());
      }
    }
  }

  /** With the broker gone, a record that finishes can be neither published nor committed. */
  private boolean draining() {
    return scheduler.counts().running() > 0
        && peers.silence().compareTo(Peers.TIMEOUT) < 0
        && System.nanoTime() - closedNanos < drainTimeout.toNanos();
  }

  /** Partitions kept through a long drain would fill every run's window with items that wait. */
  private boolean shouldHandOver() {
    return System.nanoTime() - closedNanos > MIN_DRAIN.toNanos() && handoff.hasStayingWorker();
  }

  private void start(PendingRecord pending) {
    ConsumerRecord<String, byte[]> record = pending.record();
    int starts = pending.starts;
    Thread.startVirtualThread(
        () -> {
          CompletableFuture<Void> published;
          try {
            published = runner.run(record, starts);
          } catch (RecordAbandonedException e) {
            scheduler.abandon(pending);
            return;
          } finally {
            scheduler.freeSlot(pending);
          }
          CompletableFuture<Void> _ = published.thenRun(() -> scheduler.finish(pending));
        });
  }

  private void commitAndStartAwaiting() {
    List<PendingRecord> awaiting = scheduler.takeAwaitingCommit();
    if (!awaiting.isEmpty()) {
      consumer.commitSync(scheduler.commits());
      awaiting.forEach(this::start);
    }
  }

  private void reportStatus() {
    Scheduler.RecordCounts counts = scheduler.counts();
    lag = counts.waiting() + consumer.lag();
    events.emit(
        EventType.WORKER_STATUS,
        Json.object()
            .put("slots", stage.slots())
            .put("partitions", scheduler.partitionCount())
            .put("in_flight", counts.running())
            .put("backlog", lag)
            .put("finished", counts.finished()));
  }
}
