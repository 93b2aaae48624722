package dev.evalpipe.runtime.stage;

import dev.evalpipe.runtime.bus.Tenure;
import dev.evalpipe.runtime.cluster.Peers;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Decides which record gets a slot. The polling thread feeds it, and a record that finishes starts
 * the next at once, without waiting for a poll.
 */
final class Scheduler {
  /** After this many starts a record runs with no other suspect, so that the guilty one shows. */
  private static final int SUSPECT_STARTS = 3;

  /** How long after taking over a partition the starts of its older records are committed first. */
  private static final long WARY_MILLIS = 3000;

  /** The five stages of an embedded run share one heap, and a slow disk can fill them all. */
  private static final long READ_AHEAD_BYTES =
      Math.min(32 << 20, Runtime.getRuntime().maxMemory() / 16);

  /** How busy a stage is on one worker. */
  record Load(int running, int waiting, long finished) {}

  private final Stage<?> stage;
  private final Handovers handovers;
  private final Tenure tenure;
  private final Consumer<Delivery> start;
  private final Map<TopicPartition, Ledger> ledgers = new HashMap<>();
  private final FairQueue waiting = new FairQueue();
  private final Queue<Delivery> suspects = new ArrayDeque<>();
  private final List<Delivery> held = new ArrayList<>();
  private final List<Delivery> startAfterCommit = new ArrayList<>();
  private @Nullable Delivery runningSuspect;
  private int busySlots;
  private long busyBytes;
  private int running;
  private long finished;
  private boolean draining;

  Scheduler(Stage<?> stage, Handovers handovers, Tenure tenure, Consumer<Delivery> start) {
    this.tenure = tenure;
    this.stage = stage;
    this.handovers = handovers;
    this.start = start;
  }

  synchronized void assign(TopicPartition partition, @Nullable OffsetAndMetadata committed) {
    Ledger ledger = new Ledger(partition, committed);
    ledgers.put(partition, ledger);
    ledger.unfinished().stream().filter(delivery -> delivery.held).forEach(held::add);
  }

  /**
   * Gives partitions up, and returns their last commits.
   *
   * @param finishing whether this worker goes on with their running records
   */
  synchronized Map<TopicPartition, OffsetAndMetadata> revoke(
      Collection<TopicPartition> partitions, boolean finishing) {
    List<Ledger> lost = partitions.stream().map(ledgers::remove).filter(Objects::nonNull).toList();
    for (Ledger ledger : lost) {
      ledger.owned = false;
      for (Delivery delivery : ledger.unfinished()) {
        if (delivery.running && draining) {
          delivery.starts--; // A worker that was told to stop is no sign of a bad record.
        }
        if (delivery.running && finishing) {
          delivery.held = true;
          handovers.keep(delivery);
        }
      }
    }
    waiting.dropDisowned();
    suspects.removeIf(delivery -> !delivery.ledger.owned);
    held.removeIf(delivery -> !delivery.ledger.owned);
    return commits(lost);
  }

  synchronized void admit(ConsumerRecords<String, byte[]> records) {
    for (TopicPartition partition : records.partitions()) {
      Ledger ledger = ledgers.computeIfAbsent(partition, _ -> new Ledger(partition, null));
      for (ConsumerRecord<String, byte[]> record : records.records(partition)) {
        Delivery delivery = ledger.admit(record);
        if (delivery != null && !delivery.held) {
          enqueue(delivery);
        }
      }
    }
    dispatch();
  }

  /** Finishes the held records that their worker finished, and runs those whose worker is gone. */
  synchronized void settleHeld() {
    if (held.isEmpty()) {
      return;
    }
    Handovers.News news = handovers.heard();
    long now = System.currentTimeMillis();
    for (Delivery delivery : List.copyOf(held)) {
      String name = Handovers.name(delivery);
      if (news.finished().contains(name)) {
        delivery.ledger.finish(delivery);
        held.remove(delivery);
      } else if (!news.running().contains(name)
          && handovers.trustsSilence()
          && now - delivery.ledger.assignedMillis > Peers.SILENCE.toMillis()) {
        delivery.held = false;
        held.remove(delivery);
        if (delivery.record != null) {
          enqueue(delivery);
        }
      }
    }
    dispatch();
  }

  /** The record's handler has returned, though its output may not be at the broker yet. */
  synchronized void freeSlot(Delivery delivery) {
    busySlots--;
    busyBytes -= delivery.bytes();
    if (delivery.equals(runningSuspect)) {
      runningSuspect = null;
    }
    dispatch();
  }

  /** The record's output is at the broker. */
  synchronized void finish(Delivery delivery) {
    running--;
    finished++;
    delivery.ledger.finish(delivery);
    if (!delivery.ledger.owned) {
      handovers.finish(delivery);
    }
  }

  /** Records that have their slot, and may start once their start is committed. */
  synchronized List<Delivery> takeWary() {
    List<Delivery> wary = List.copyOf(startAfterCommit);
    startAfterCommit.clear();
    return wary;
  }

  synchronized Map<TopicPartition, OffsetAndMetadata> commits() {
    return commits(ledgers.values());
  }

  /** The partitions to read no further for now. */
  synchronized Set<TopicPartition> full() {
    return ledgers.values().stream()
        .filter(ledger -> draining || ledger.waitingBytes > READ_AHEAD_BYTES / ledgers.size())
        .map(ledger -> ledger.partition)
        .collect(Collectors.toSet());
  }

  /** Starts nothing more. */
  synchronized void drain() {
    draining = true;
  }

  synchronized int partitions() {
    return ledgers.size();
  }

  synchronized Load load() {
    return new Load(running, waiting.size() + suspects.size(), finished);
  }

  private void enqueue(Delivery delivery) {
    if (delivery.starts >= SUSPECT_STARTS) {
      suspects.add(delivery);
    } else {
      waiting.add(delivery);
    }
  }

  private void dispatch() {
    while (busySlots < stage.slots()
        && busyBytes < stage.mostBytes()
        && !draining
        && tenure.holds()) {
      Delivery delivery;
      if (runningSuspect == null && !suspects.isEmpty()) {
        delivery = suspects.remove();
        runningSuspect = delivery;
      } else {
        delivery = waiting.poll();
      }
      if (delivery == null) {
        return;
      }
      busySlots++;
      busyBytes += delivery.bytes();
      running++;
      delivery.running = true;
      delivery.starts++;
      if (needsCommitFirst(delivery)) {
        startAfterCommit.add(delivery);
      } else {
        start.accept(delivery);
      }
    }
  }

  /** A record that kills its worker at once would otherwise never have a start on record. */
  private static boolean needsCommitFirst(Delivery delivery) {
    long assigned = delivery.ledger.assignedMillis;
    return delivery.starts > 1
        || (delivery.record().timestamp() < assigned
            && System.currentTimeMillis() < assigned + WARY_MILLIS);
  }

  private static Map<TopicPartition, OffsetAndMetadata> commits(Collection<Ledger> ledgers) {
    Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
    for (Ledger ledger : ledgers) {
      OffsetAndMetadata commit = ledger.commit();
      if (commit != null) {
        commits.put(ledger.partition, commit);
      }
    }
    return commits;
  }
}
