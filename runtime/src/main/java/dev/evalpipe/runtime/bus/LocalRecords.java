package dev.evalpipe.runtime.bus;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** What this process has published, passed to its own readers once the broker has it. */
public final class LocalRecords {
  private final Set<String> topics;
  private final Map<TopicPartition, Long> ends = new ConcurrentHashMap<>();
  private final List<RecordFeed> feeds = new CopyOnWriteArrayList<>();

  /** {@code topics} are those to which no other process writes, by their names on the broker. */
  LocalRecords(Set<String> topics) {
    this.topics = topics;
  }

  /** Reads for a consumer that has no group, from these offsets, in place of its own poll. */
  public RecordFeed feed(KafkaConsumer<String, byte[]> consumer, Map<TopicPartition, Long> from) {
    boolean local =
        from.keySet().stream().allMatch(partition -> topics.contains(partition.topic()));
    RecordFeed feed = new RecordFeed(consumer, from, local ? ends : null, feeds::remove);
    if (local) {
      feeds.add(feed);
    }
    return feed;
  }

  /** Called on the producer's thread, so in the order of each partition's offsets. */
  void acknowledged(
      ProducerRecord<String, byte[]> sent,
      RecordMetadata stored,
      @Nullable SpecificRecord decoded,
      WireFormat wire) {
    if (!topics.contains(sent.topic())) {
      return;
    }
    TopicPartition partition = new TopicPartition(stored.topic(), stored.partition());
    // One that is kept only as bytes, such as a dead letter, is fetched.
    if (decoded != null) {
      LocalRecord record = new LocalRecord(sent, stored, decoded, wire);
      feeds.forEach(feed -> feed.offer(partition, record));
    }
    ends.put(partition, stored.offset() + 1);
  }
}
