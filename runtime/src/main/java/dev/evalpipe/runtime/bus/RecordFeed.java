package dev.evalpipe.runtime.bus;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/**
 * A consumer's records, each once and in order. Those that this process has just published come
 * from memory, which saves the broker and the consumer a fetch. Any that did not fit there, or that
 * came from elsewhere, are fetched.
 */
public final class RecordFeed {
  private static final long MAX_HELD_BYTES =
      Math.min(16 << 20, Runtime.getRuntime().maxMemory() / 64);

  /** Roughly what a record takes beyond its value. */
  private static final int RECORD_BYTES = 300;

  private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final KafkaConsumer<String, byte[]> consumer;
  private final Map<TopicPartition, Long> positions;
  private final @Nullable Map<TopicPartition, Long> ends;
  private final Consumer<RecordFeed> onClose;
  private final Map<TopicPartition, List<ConsumerRecord<String, byte[]>>> held = new HashMap<>();
  private long heldBytes;
  private volatile boolean woken;
  private long takenNanos = System.nanoTime() - QUIET_NANOS;
  private long fetchedNanos = takenNanos;

  /** {@code ends} has each partition's end as this process knows it; with null all is fetched. */
  RecordFeed(
      KafkaConsumer<String, byte[]> consumer,
      Map<TopicPartition, Long> from,
      @Nullable Map<TopicPartition, Long> ends,
      Consumer<RecordFeed> onClose) {
    this.consumer = consumer;
    this.positions = new ConcurrentHashMap<>(from);
    this.ends = ends;
    this.onClose = onClose;
    from.forEach(consumer::seek);
  }

  public ConsumerRecords<String, byte[]> poll(Duration timeout) {
    if (ends == null || !consumer.paused().isEmpty()) {
      return fetch(timeout);
    }
    boolean behind = lag() > 0;
    ConsumerRecords<String, byte[]> local = take(behind ? Duration.ZERO : timeout);
    long now = System.nanoTime();
    if (!local.isEmpty()) {
      takenNanos = now;
      return local;
    }
    // The broker would answer a fetch with the next record that comes from memory anyway. So while
    // those trickle in, it is asked for others' records only now and then.
    if (!behind && !woken && now - takenNanos < QUIET_NANOS && now - fetchedNanos < QUIET_NANOS) {
      return local;
    }
    fetchedNanos = now;
    return fetch(behind ? timeout : Duration.ZERO);
  }

  /** The offset of the partition's next record, or the largest long if it is not read here. */
  long position(TopicPartition partition) {
    return positions.getOrDefault(partition, Long.MAX_VALUE);
  }

  /** How many of the records that this process has published it has not returned yet. */
  public long lag() {
    long lag = 0;
    for (Map.Entry<TopicPartition, Long> next : positions.entrySet()) {
      lag += ends == null ? 0 : Math.max(0, ends.getOrDefault(next.getKey(), 0L) - next.getValue());
    }
    return lag;
  }

  /** Makes a poll on another thread throw the consumer's {@code WakeupException}. */
  synchronized void wakeup() {
    consumer.wakeup();
    woken = true;
    notifyAll();
  }

  /** Closes the consumer too. */
  public void close() {
    onClose.accept(this);
    consumer.close(CloseOptions.timeout(Duration.ZERO));
  }

  synchronized void offer(TopicPartition partition, ConsumerRecord<String, byte[]> record) {
    if (heldBytes < MAX_HELD_BYTES && positions.containsKey(partition)) {
      held.computeIfAbsent(partition, _ -> new ArrayList<>()).add(record);
      heldBytes += record.serializedValueSize() + RECORD_BYTES;
      notifyAll();
    }
  }

  /** The held records that come next. Those behind a gap are dropped, and will be fetched. */
  private synchronized ConsumerRecords<String, byte[]> take(Duration timeout) {
    try {
      if (held.isEmpty() && !woken) {
        TimeUnit.MILLISECONDS.timedWait(this, timeout.toMillis());
      }
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
    Map<TopicPartition, List<ConsumerRecord<String, byte[]>>> taken = new HashMap<>();
    Map<TopicPartition, OffsetAndMetadata> next = new HashMap<>();
    held.forEach(
        (partition, records) -> {
          List<ConsumerRecord<String, byte[]>> run = new ArrayList<>();
          long first = position(partition);
          for (ConsumerRecord<String, byte[]> record : records) {
            if (record.offset() == first + run.size() && !woken) {
              run.add(record);
            }
          }
          if (!run.isEmpty()) {
            taken.put(partition, run);
            next.put(partition, new OffsetAndMetadata(first + run.size()));
            positions.put(partition, first + run.size());
          }
        });
    held.clear();
    heldBytes = 0;
    return new ConsumerRecords<>(taken, next);
  }

  private ConsumerRecords<String, byte[]> fetch(Duration timeout) {
    positions.forEach(
        (partition, position) -> {
          if (ends != null && consumer.position(partition) != position) {
            consumer.seek(partition, position);
          }
        });
    ConsumerRecords<String, byte[]> records = consumer.poll(timeout);
    records.nextOffsets().forEach((partition, next) -> positions.put(partition, next.offset()));
    return records;
  }
}
