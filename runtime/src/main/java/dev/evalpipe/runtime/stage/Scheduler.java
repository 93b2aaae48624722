package dev.evalpipe.runtime.stage;

import dev.evalpipe.runtime.bus.MembershipLease;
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
  /**
   * A record with this many starts is suspected of crashing workers. Suspects run one at a time, so
   * that the next crash counts against only one of them.
   */
  private static final int SUSPECT_STARTS = 3;

  /** For this long after an assignment, an older record's start is committed before it runs. */
  private static final long COMMIT_FIRST_MILLIS = 3000;

  /**
   * Bounds the records that wait for a slot. The five stages of an embedded run share one heap, and
   * a slow disk can fill them all.
   */
  private static final long READ_AHEAD_BYTES =
      Math.min(32 << 20, Runtime.getRuntime().maxMemory() / 16);

  /** How busy a stage is on one worker. */
  record RecordCounts(int running, int waiting, long finished) {}

  private final Stage<?> stage;
  private final RebalanceHandoff handoff;
  private final MembershipLease lease;
  private final Consumer<PendingRecord> start;
  private final Map<TopicPartition, PartitionProgress> partitions = new HashMap<>();
  private final FairQueue waiting = new FairQueue();
  private final Queue<PendingRecord> suspects = new ArrayDeque<>();
  private final List<PendingRecord> held = new ArrayList<>();
  private final List<PendingRecord> startAfterCommit = new ArrayList<>();
  private @Nullable PendingRecord runningSuspect;
  private int busySlots;
  private long busyBytes;
  private int running;
  private long finished;
  private boolean draining;

  Scheduler(
      Stage<?> stage,
      RebalanceHandoff handoff,
      MembershipLease lease,
      Consumer<PendingRecord> start) {
    this.lease = lease;
    this.stage = stage;
    this.handoff = handoff;
    this.start = start;
  }

  synchronized void assign(TopicPartition partition, @Nullable OffsetAndMetadata committed) {
    PartitionProgress progress = new PartitionProgress(partition, committed);
    partitions.put(partition, progress);
    progress.unfinished().stream().filter(pending -> pending.held).forEach(held::add);
  }

  /**
   * Gives partitions up, and returns their last commits.
   *
   * @param finishing whether this worker goes on with their running records
   */
  synchronized Map<TopicPartition, OffsetAndMetadata> revoke(
      Collection<TopicPartition> revoked, boolean finishing) {
    List<PartitionProgress> lost =
        revoked.stream().map(partitions::remove).filter(Objects::nonNull).toList();
    for (PartitionProgress progress : lost) {
      progress.owned = false;
      for (PendingRecord pending : progress.unfinished()) {
        if (pending.running && draining) {
          pending.starts--; // A worker that was told to stop is no sign of a bad record.
        }
        if (pending.running && finishing) {
          pending.held = true;
          handoff.keepRunning(pending);
        }
      }
    }
    waiting.removeRevoked();
    suspects.removeIf(pending -> !pending.progress.owned);
    held.removeIf(pending -> !pending.progress.owned);
    return commits(lost);
  }

  synchronized void admit(ConsumerRecords<String, byte[]> records) {
    for (TopicPartition partition : records.partitions()) {
      PartitionProgress progress =
          partitions.computeIfAbsent(partition, _ -> new PartitionProgress(partition, null));
      for (ConsumerRecord<String, byte[]> record : records.records(partition)) {
        PendingRecord pending = progress.admit(record);
        if (pending != null && !pending.held) {
          enqueue(pending);
        }
      }
    }
    dispatch();
  }

  /**
   * Of the records that a partition's earlier owner was still running, marks those finished that it
   * finished, and queues those whose worker is dead.
   */
  synchronized void resolveHeld() {
    if (held.isEmpty()) {
      return;
    }
    RebalanceHandoff.HandoffState others = handoff.allWorkers();
    long now = System.currentTimeMillis();
    for (PendingRecord pending : List.copyOf(held)) {
      String name = RebalanceHandoff.recordName(pending);
      if (others.finished().contains(name)) {
        pending.progress.finish(pending);
        held.remove(pending);
      } else if (!others.running().contains(name)
          && handoff.canDetectDeadWorkers()
          && now - pending.progress.assignedMillis > Peers.TIMEOUT.toMillis()) {
        pending.held = false;
        held.remove(pending);
        if (pending.record != null) {
          enqueue(pending);
        }
      }
    }
    dispatch();
  }

  /** The record's handler has returned, though its output may not be at the broker yet. */
  synchronized void freeSlot(PendingRecord pending) {
    busySlots--;
    busyBytes -= pending.bytes();
    if (pending.equals(runningSuspect)) {
      runningSuspect = null;
    }
    dispatch();
  }

  /** The record's output is at the broker. */
  synchronized void finish(PendingRecord pending) {
    running--;
    finished++;
    pending.progress.finish(pending);
    if (!pending.progress.owned) {
      handoff.finish(pending);
    }
  }

  /** The record stays unfinished, and its start is no sign of a bad record. */
  synchronized void abandon(PendingRecord pending) {
    running--;
    pending.running = false;
    pending.starts--;
  }

  /** Records that have their slot, and may start once their start is committed. */
  synchronized List<PendingRecord> takeAwaitingCommit() {
    List<PendingRecord> awaiting = List.copyOf(startAfterCommit);
    startAfterCommit.clear();
    return awaiting;
  }

  synchronized Map<TopicPartition, OffsetAndMetadata> commits() {
    return commits(partitions.values());
  }

  /** The partitions that have used up their share of the read-ahead. */
  synchronized Set<TopicPartition> fullPartitions() {
    return partitions.values().stream()
        .filter(
            progress -> draining || progress.waitingBytes > READ_AHEAD_BYTES / partitions.size())
        .map(progress -> progress.partition)
        .collect(Collectors.toSet());
  }

  /** Starts nothing more. */
  synchronized void drain() {
    draining = true;
  }

  synchronized int partitionCount() {
    return partitions.size();
  }

  synchronized RecordCounts counts() {
    return new RecordCounts(running, waiting.size() + suspects.size(), finished);
  }

  private void enqueue(PendingRecord pending) {
    if (pending.starts >= SUSPECT_STARTS) {
      suspects.add(pending);
    } else {
      waiting.add(pending);
    }
  }

  private void dispatch() {
    while (busySlots < stage.slots()
        && busyBytes < stage.maxBytes()
        && !draining
        && lease.isValid()) {
      PendingRecord pending;
      if (runningSuspect == null && !suspects.isEmpty()) {
        pending = suspects.remove();
        runningSuspect = pending;
      } else {
        pending = waiting.poll();
      }
      if (pending == null) {
        return;
      }
      busySlots++;
      busyBytes += pending.bytes();
      running++;
      pending.running = true;
      pending.starts++;
      if (needsCommitFirst(pending)) {
        startAfterCommit.add(pending);
      } else {
        start.accept(pending);
      }
    }
  }

  /** A record that kills its worker at once would otherwise never have a start on record. */
  private static boolean needsCommitFirst(PendingRecord pending) {
    long assigned = pending.progress.assignedMillis;
    return pending.starts > 1
        || (pending.record().timestamp() < assigned
            && System.currentTimeMillis() < assigned + COMMIT_FIRST_MILLIS);
  }

  private static Map<TopicPartition, OffsetAndMetadata> commits(
      Collection<PartitionProgress> partitions) {
    Map<TopicPartition, OffsetAndMetadata> commits = new HashMap<>();
    for (PartitionProgress progress : partitions) {
      OffsetAndMetadata commit = progress.commit();
      if (commit != null) {
        commits.put(progress.partition, commit);
      }
    }
    return commits;
  }
}
