package dev.evalpipe.runtime.bus;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndTimestamp;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.WakeupException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads every partition of some topics, in no consumer group and with no commits. */
public final class TopicReader {
  /** As a start time: the oldest record that the topic still has. */
  public static final long BEGINNING = 0;

  /** As a start time: only records that arrive later. */
  public static final long END = Long.MAX_VALUE;

  private static final Logger LOG = LoggerFactory.getLogger(TopicReader.class);
  private static final Duration POLL = Duration.ofMillis(500);

  private final KafkaClients kafka;
  private final WireFormat wire;
  private final Set<Subscription> subscriptions = ConcurrentHashMap.newKeySet();

  public TopicReader(KafkaClients kafka, WireFormat wire) {
    this.kafka = kafka;
    this.wire = wire;
  }

  /**
   * Hands over the records that are on the topics now, then returns, and hands over later ones on a
   * thread of its own until the result is closed.
   *
   * @param since for each topic's unprefixed name, the time on the broker's clock to read from
   */
  public Service follow(Map<String, Long> since, Consumer<ConsumerRecord<String, byte[]>> handler) {
    Subscription subscription = new Subscription(since, handler);
    Thread thread =
        Thread.ofPlatform()
            .daemon()
            .name("reader-" + String.join("-", since.keySet()))
            .start(() -> subscription.pollUntilWoken(since.containsKey(Topic.EVENTS.name())));
    return () -> {
      subscription.feed.wakeup();
      Threads.join(thread);
    };
  }

  /** Hands over the records that are on the topic now, from that time on the broker's clock. */
  public void readExisting(
      Topic<?> topic, long since, Consumer<ConsumerRecord<String, byte[]>> handler) {
    new Subscription(Map.of(topic.name(), since), handler).close();
  }

  /** Hands over the records of a one-partition topic that are within that span of its newest. */
  public void readRecent(
      Topic<?> topic, Duration span, Consumer<ConsumerRecord<String, byte[]>> handler) {
    try (TopicOffsets offsets = new TopicOffsets(kafka)) {
      readExisting(
          topic, Math.max(BEGINNING, offsets.newestTimestamp(topic) - span.toMillis()), handler);
    }
  }

  /** The lowest offset of the partition that one of this reader's subscriptions has yet to read. */
  long firstUnread(TopicPartition partition) {
    return subscriptions.stream()
        .mapToLong(subscription -> subscription.feed.position(partition))
        .min()
        .orElse(Long.MAX_VALUE);
  }

  /** Whether a name as the broker gives it, with its prefix, is that of the topic. */
  public boolean isTopic(String prefixedName, Topic<?> topic) {
    return prefixedName.equals(kafka.name(topic.name()));
  }

  /** Throws an unchecked exception if the value is not a record of that topic. */
  public <T extends SpecificRecord> T decode(
      Topic<T> topic, ConsumerRecord<String, byte[]> record) {
    return record instanceof LocalRecord local
        ? topic.type().cast(local.decoded())
        : wire.decode(record.value(), topic.type());
  }

  /** Empty if the value is not a record of that topic. */
  public <T extends SpecificRecord> Optional<T> tryDecode(
      Topic<T> topic, ConsumerRecord<String, byte[]> record) {
    try {
      return Optional.of(decode(topic, record));
    } catch (RuntimeException e) {
      return Optional.empty();
    }
  }

  private final class Subscription {
    private final KafkaConsumer<String, byte[]> consumer = kafka.consumer(Map.of());
    private final Consumer<ConsumerRecord<String, byte[]>> handler;
    private final RecordFeed feed;

    Subscription(Map<String, Long> since, Consumer<ConsumerRecord<String, byte[]>> handler) {
      this.handler = handler;
      Map<TopicPartition, Long> ends = new HashMap<>();
      try {
        this.feed = kafka.localRecords().feed(consumer, assign(since, ends));
      } catch (RuntimeException e) {
        consumer.close(CloseOptions.timeout(Duration.ZERO));
        throw e;
      }
      subscriptions.add(this);
      try {
        while (ends.entrySet().stream()
            .anyMatch(
                end ->
                    Math.max(feed.position(end.getKey()), consumer.position(end.getKey()))
                        < end.getValue())) {
          poll();
        }
      } catch (RuntimeException e) {
        close();
        throw e;
      }
    }

    void close() {
      subscriptions.remove(this);
      feed.close();
    }

    /**
     * No work waits for events, so their readers poll for {@code largeBatches}, which are cheap.
     */
    void pollUntilWoken(boolean largeBatches) {
      BatchDelay delay = new BatchDelay(1000, Duration.ofMillis(100));
      while (true) {
        try {
          int count = poll();
          if (largeBatches) {
            delay.afterBatch(count);
          }
        } catch (WakeupException e) {
          break;
        } catch (KafkaException e) {
          LOG.warn("Cannot read from Kafka: {}", e.toString());
          LockSupport.parkNanos(POLL.toNanos());
        }
      }
      close();
    }

    /** Returns where to start in each partition, and puts where each ends now in {@code ends}. */
    private Map<TopicPartition, Long> assign(
        Map<String, Long> since, Map<TopicPartition, Long> ends) {
      Map<TopicPartition, Long> times = new HashMap<>();
      since.forEach(
          (topic, time) ->
              partitions(kafka.name(topic)).forEach(partition -> times.put(partition, time)));
      consumer.assign(times.keySet());
      ends.putAll(consumer.endOffsets(times.keySet()));
      times.values().removeIf(time -> time == END);
      Map<TopicPartition, OffsetAndTimestamp> starts = consumer.offsetsForTimes(times);
      Map<TopicPartition, Long> positions = new HashMap<>(ends);
      starts.forEach(
          (partition, start) -> {
            if (start != null) {
              positions.put(partition, start.offset());
            }
          });
      return positions;
    }

    /** A topic that was just created takes a moment to show in the broker's metadata. */
    private List<TopicPartition> partitions(String topic) {
      for (int tries = 0; tries < 1000; tries++) {
        List<TopicPartition> found =
            consumer.partitionsFor(topic).stream()
                .map(info -> new TopicPartition(topic, info.partition()))
                .toList();
        if (!found.isEmpty()) {
          return found;
        }
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(10));
      }
      throw new IllegalStateException("the topic " + topic + " does not exist");
    }

    private int poll() {
      ConsumerRecords<String, byte[]> records = feed.poll(POLL);
      for (ConsumerRecord<String, byte[]> record : records) {
        try {
          handler.accept(record);
        } catch (RuntimeException e) {
          LOG.warn("Skipping record {} of {}: {}", record.offset(), record.topic(), e.toString());
        }
      }

      return records.count();
    }
  }
}
