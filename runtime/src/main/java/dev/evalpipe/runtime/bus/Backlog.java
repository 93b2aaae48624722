package dev.evalpipe.runtime.bus;

import dev.evalpipe.schemas.Topic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;

/** The records that a topic held at one moment, and how many of them a group has yet to finish. */
public final class Backlog {
  private final Admin admin;
  private final String group;
  private final Map<TopicPartition, Long> ends = new HashMap<>();

  public Backlog(Bus bus, Admin admin, Topic<?> topic, String group) {
    this.admin = admin;
    this.group = bus.name(group);
    Map<TopicPartition, OffsetSpec> wanted = new HashMap<>();
    for (TopicDescription found :
        await(admin.describeTopics(List.of(bus.name(topic))).allTopicNames()).values()) {
      for (int partition = 0; partition < found.partitions().size(); partition++) {
        wanted.put(new TopicPartition(found.name(), partition), OffsetSpec.latest());
      }
    }
    await(admin.listOffsets(wanted).all())
        .forEach((partition, end) -> ends.put(partition, end.offset()));
  }

  /** At most this many: records that were finished behind an unfinished one count too. */
  public long remaining() {
    Map<TopicPartition, OffsetAndMetadata> committed =
        await(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata());
    return ends.entrySet().stream()
        .mapToLong(
            end -> {
              OffsetAndMetadata done = committed.get(end.getKey());
              return Math.max(0, end.getValue() - (done == null ? 0 : done.offset()));
            })
        .sum();
  }

  private static <T> T await(KafkaFuture<T> future) {
    return future.toCompletionStage().toCompletableFuture().join();
  }
}
