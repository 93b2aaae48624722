package dev.evalpipe.runtime.stage;

import dev.evalpipe.runtime.Node;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.bus.Gathering;
import dev.evalpipe.runtime.bus.Tenure;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import io.micrometer.core.instrument.Gauge;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a stage as one worker of its consumer group. All use of the consumer is on one thread. */
public final class StageLoop implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(StageLoop.class);
  private static final Duration POLL = Duration.ofMillis(100);

  private static final Duration JOINING_PAUSE = Duration.ofMillis(10);
  private static final Duration JOINING = Duration.ofSeconds(1);
  private static final Duration COMMIT_EVERY = Duration.ofMillis(250);
  private static final Duration STATUS_EVERY = Duration.ofSeconds(1);
  private static final Duration BROKER_WAIT = Duration.ofSeconds(5);

  /** Quick records finish within this, and workers that were told to stop together hear of it. */
  private static final Duration DRAIN_IN_PLACE = Duration.ofSeconds(2);

  private final Node node;
  private final Stage<?> stage;
  private final RecordRunner<?> runner;
  private final Handovers handovers;
  private final Tenure tenure = new Tenure();
  private final Scheduler scheduler;
  private final List<Gauge> gauges;
  private final KafkaConsumer<String, byte[]> consumer;
  private final Thread thread;
  private Map<TopicPartition, OffsetAndMetadata> committed = Map.of();
  private @Nullable Set<TopicPartition> paused;
  private volatile long lag;
  private volatile long closedNanos;
  private volatile boolean closing;

  public StageLoop(Node node, Stage<?> stage) {
    this.node = node;
    this.stage = stage;
    this.runner = new RecordRunner<>(node, stage);
    this.handovers = new Handovers(node.peers(), stage.name());
    this.scheduler = new Scheduler(stage, handovers, tenure, this::start);
    this.consumer =
        node.embedded() ? node.bus().soleReader(stage.name()) : node.bus().member(stage.name());
    this.gauges =
        List.of(
            gauge("evalpipe.stage.in.flight", () -> scheduler.load().running()),
            gauge("evalpipe.stage.lag", () -> lag),
            gauge("evalpipe.stage.partitions", scheduler::partitions));
    this.thread = Thread.ofPlatform().daemon().name(stage.name() + "-loop").start(this::loop);
  }

  /** Starts no more records, lets running ones finish for workers.drain_seconds, and commits. */
  @Override
  public void close() {
    scheduler.drain();
    handovers.leave();
    closedNanos = System.nanoTime();
    closing = true;
    // An embedded broker is discarded, so a stage with nothing running has nothing to wait for.
    if (!node.embedded() || scheduler.load().running() > 0) {
      Threads.join(thread);
    }
    gauges.forEach(node.metrics()::remove);
  }

  private Gauge gauge(String name, Supplier<Number> value) {
    return Gauge.builder(name, value).tag("stage", stage.name()).register(node.metrics());
  }

  private void loop() {
    takeInput();
    long nextCommit = System.nanoTime();
    long nextStatus = nextCommit;
    long joined = nextCommit + (node.embedded() ? 0 : JOINING.toNanos());
    // An item has left the loader's window once it is attempted, so a delay then idles no agent.
    boolean pastWindow = List.of(Topic.ATTEMPTS, Topic.RESULTS).contains(stage.input());
    Gathering gathering = new Gathering(200, Duration.ofMillis(50));
    while (!closing || (draining() && !worthHandingOver())) {
      try {
        ConsumerRecords<String, byte[]> records =
            System.nanoTime() < joined ? pollWhileJoining() : consumer.poll(POLL);
        if (!tenure.renew() && commitNow(scheduler.commits())) {
          tenure.grant();
        }
        scheduler.admit(records);
        startWary();
        pauseFull();
        long now = System.nanoTime();
        if (now >= nextCommit) {
          nextCommit = now + COMMIT_EVERY.toNanos();
          scheduler.settleHeld();
          commit();
        }
        if (now >= nextStatus) {
          nextStatus = now + STATUS_EVERY.toNanos();
          reportStatus();
        }
        if (pastWindow) {
          gathering.after(records.count());
        }
      } catch (RuntimeException e) {
        node.bus().refusal().consider(node.bus().name(stage.name()), e);
        LOG.warn("The {} stage cannot reach Kafka: {}", stage.name(), e.toString());
        LockSupport.parkNanos(COMMIT_EVERY.toNanos());
      }
    }
    Map<TopicPartition, OffsetAndMetadata> last =
        scheduler.revoke(consumer.assignment(), draining());
    // On an embedded broker no worker comes after this one.
    if (!node.embedded()) {
      commitNow(last);
    }
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(node.embedded() ? 0 : 2)));
    while (draining()) {
      LockSupport.parkNanos(POLL.toNanos());
    }
    handovers.close();
  }

  /** An embedded broker is new, and has one partition of the topic and no other reader for it. */
  private void takeInput() {
    String topic = node.bus().name(stage.input());
    if (node.embedded()) {
      TopicPartition only = new TopicPartition(topic, 0);
      consumer.assign(List.of(only));
      consumer.seek(only, 0);
      scheduler.assign(only, null);
    } else {
      consumer.subscribe(List.of(topic), new Rebalances());
    }
  }

  /**
   * Each step of joining a group waits for the end of a poll, so these are short. Until the group
   * has answered, a poll that waits does so by spinning.
   */
  private ConsumerRecords<String, byte[]> pollWhileJoining() {
    if (scheduler.partitions() > 0) {
      return consumer.poll(JOINING_PAUSE);
    }
    LockSupport.parkNanos(JOINING_PAUSE.toNanos());
    return consumer.poll(Duration.ZERO);
  }

  private boolean draining() {
    return scheduler.load().running() > 0
        && System.nanoTime() - closedNanos
            < TimeUnit.SECONDS.toNanos(node.workers().drainSeconds());
  }

  /** Partitions kept through a long drain would fill every run's window with items that wait. */
  private boolean worthHandingOver() {
    return System.nanoTime() - closedNanos > DRAIN_IN_PLACE.toNanos() && handovers.anyStays();
  }

  private void start(Delivery delivery) {
    ConsumerRecord<String, byte[]> record = delivery.record();
    int starts = delivery.starts;
    Thread.startVirtualThread(
        () -> {
          CompletableFuture<Void> published;
          try {
            published = runner.run(record, starts);
          } finally {
            scheduler.freeSlot(delivery);
          }
          CompletableFuture<Void> _ = published.thenRun(() -> scheduler.finish(delivery));
        });
  }

  private void startWary() {
    List<Delivery> wary = scheduler.takeWary();
    if (!wary.isEmpty()) {
      commitNow(scheduler.commits());
      wary.forEach(this::start);
    }
  }

  private void pauseFull() {
    Set<TopicPartition> full = scheduler.full();
    if (!full.equals(paused)) {
      Set<TopicPartition> assigned = consumer.assignment();
      consumer.pause(assigned.stream().filter(full::contains).toList());
      consumer.resume(assigned.stream().filter(partition -> !full.contains(partition)).toList());
      paused = full;
    }
  }

  private void commit() {
    Map<TopicPartition, OffsetAndMetadata> commits = scheduler.commits();
    if (!commits.equals(committed)) {
      committed = commits;
      consumer.commitAsync(
          commits,
          (_, failure) -> {
            if (failure != null) {
              committed = Map.of();
            }
          });
    }
  }

  /** Returns whether the broker took the commit, which it does only from a member of the group. */
  private boolean commitNow(Map<TopicPartition, OffsetAndMetadata> commits) {
    try {
      consumer.commitSync(commits, BROKER_WAIT);
      return true;
    } catch (KafkaException e) {
      LOG.warn(
          "The {} stage could not commit, so some work may be repeated: {}",
          stage.name(),
          e.toString());
      return false;
    }
  }

  private void reportStatus() {
    Scheduler.Load load = scheduler.load();
    Set<TopicPartition> assigned = consumer.assignment();
    lag =
        load.waiting()
            + assigned.stream()
                .mapToLong(partition -> consumer.currentLag(partition).orElse(0))
                .sum();
    node.events(stage.name())
        .emit(
            EventType.WORKER_STATUS,
            Json.object()
                .put("slots", stage.slots())
                .put("partitions", assigned.size())
                .put("in_flight", load.running())
                .put("backlog", lag)
                .put("finished", load.finished()));
  }

  private final class Rebalances implements ConsumerRebalanceListener {
    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      Map<TopicPartition, OffsetAndMetadata> last = consumer.committed(Set.copyOf(partitions));
      partitions.forEach(partition -> scheduler.assign(partition, last.get(partition)));
      paused = null;
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      commitNow(scheduler.revoke(partitions, true));
    }

    @Override
    public void onPartitionsLost(Collection<TopicPartition> partitions) {
      scheduler.revoke(partitions, true);
    }
  }
}
