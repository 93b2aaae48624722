package dev.evalpipe.runtime.bus;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Deletes the records that every stage has committed and every reader has read, so that an embedded
 * broker stays small.
 */
public final class ConsumedRecordCleaner {
  private static final Duration PERIOD = Duration.ofSeconds(2);
  private static final long MAX_EVENTS = 1_000_000;
  private static final long BYTES_PER_EVENT = 160;

  /** A few minutes of {@code workers}, which also carries the transcripts that a console shows. */
  private static final long HEARTBEATS_KEPT = 1000;

  /** Events take at most one part in this many of the disk's free space. */
  private static final long DISK_DIVISOR = 16;

  private static final Map<Topic<?>, List<String>> CONSUMER_GROUPS =
      Map.of(
          Topic.WORK_ITEMS, List.of("sandbox"),
          Topic.SANDBOX_STATUS, List.of("agent"),
          Topic.ATTEMPTS, List.of("scorer", "exporter-attempts"),
          Topic.RESULTS, List.of("exporter"));

  private final KafkaClients kafka;
  private final TopicReader reader;
  private final long eventsKept;

  /** Connected at the first use, which a short run never reaches. */
  private @Nullable TopicOffsets offsets;

  ConsumedRecordCleaner(KafkaClients kafka, TopicReader reader, long freeBytes) {
    this.kafka = kafka;
    this.reader = reader;
    this.eventsKept = Math.min(MAX_EVENTS, freeBytes / DISK_DIVISOR / BYTES_PER_EVENT);
  }

  /** It keeps the last million events, or fewer where the disk has few {@code freeBytes}. */
  public static Service start(KafkaClients kafka, TopicReader reader, long freeBytes) {
    ConsumedRecordCleaner cleaner = new ConsumedRecordCleaner(kafka, reader, freeBytes);
    return Service.of(Threads.every(PERIOD, cleaner::clean), cleaner::disconnect);
  }

  /** A broker that is too busy to answer is no fault: the next round deletes those records too. */
  void clean() {
    try {
      deleteConsumed();
    } catch (CompletionException e) {
      if (!(e.getCause() instanceof RetriableException)) {
        throw e;
      }
      LoggerFactory.getLogger(ConsumedRecordCleaner.class).info("No records were deleted", e);
    }
  }

  private void deleteConsumed() {
    if (offsets == null) {
      offsets = new TopicOffsets(kafka);
    }
    Map<TopicPartition, Long> needed = new HashMap<>();
    for (Map.Entry<Topic<?>, Long> kept :
        Map.<Topic<?>, Long>of(Topic.EVENTS, eventsKept, Topic.WORKERS, HEARTBEATS_KEPT)
            .entrySet()) {
      offsets
          .ends(kept.getKey())
          .forEach((partition, end) -> needed.put(partition, Math.max(0, end - kept.getValue())));
    }
    for (Map.Entry<Topic<?>, List<String>> topic : CONSUMER_GROUPS.entrySet()) {
      TopicPartition only = new TopicPartition(kafka.name(topic.getKey().name()), 0);
      for (String group : topic.getValue()) {
        needed.merge(only, offsets.committed(group).applyAsLong(only), Math::min);
      }
    }
    Map<TopicPartition, RecordsToDelete> due = new HashMap<>();
    needed.forEach(
        (partition, offset) ->
            due.put(
                partition,
                RecordsToDelete.beforeOffset(Math.min(offset, reader.firstUnread(partition)))));
    offsets.delete(due);
  }

  void disconnect() {
    if (offsets != null) {
      offsets.close();
    }
  }
}
