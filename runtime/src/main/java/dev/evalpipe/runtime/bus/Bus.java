package dev.evalpipe.runtime.bus;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * A process's connection to Kafka. It creates the topics, and retries a send for as long as it
 * takes.
 */
public final class Bus implements Service {
  private static final int CONNECT_MILLIS = 10_000;

  // All consumers share the settings' properties, and one that is given the other kind's fails.
  private static final List<String> ONLY_FOR_MEMBERS = List.of("group.remote.assignor");
  private static final List<String> NOT_FOR_MEMBERS =
      List.of("session.timeout.ms", "heartbeat.interval.ms", "partition.assignment.strategy");

  private final KafkaSettings settings;
  private final WireFormat wire;
  private final Outbox outbox;
  private final Refusal refusal = new Refusal();

  /**
   * Throws {@link BadInputException} where the broker cannot be reached or refuses the secret.
   *
   * @param embedded whether the broker is this process's own
   */
  public Bus(KafkaSettings settings, boolean embedded) {
    this.settings = settings;
    try (Admin admin = admin()) {
      new Topics(settings).create(admin);
    } catch (KafkaException e) {
      throw unusable(e);
    }
    this.wire = new WireFormat(settings);
    try {
      this.outbox = new Outbox(settings, embedded);
    } catch (KafkaException e) {
      throw unusable(e);
    }
  }

  /** The name of a topic or consumer group in this deployment. */
  public String name(String unprefixed) {
    return settings.topicPrefix().concat(unprefixed);
  }

  public String name(Topic<?> topic) {
    return name(topic.name());
  }

  /** Completes when the broker has the record. */
  public CompletableFuture<Void> send(Outgoing record) {
    String topic = name(record.topic());
    return outbox.send(
        new ProducerRecord<>(topic, record.key(), wire.encode(topic, record.value())));
  }

  /** Sends without waiting. For records whose loss in a crash is harmless or recovered from. */
  @SuppressWarnings("FutureReturnValueIgnored")
  public void post(Outgoing record) {
    send(record);
  }

  /** A record that is too large with the headers added goes without its value. */
  public CompletableFuture<Void> deadLetter(
      ConsumerRecord<String, byte[]> record, String stage, String reason) {
    String topic = name(Topic.DEAD_LETTERS);
    List<Header> headers =
        List.of(
            new RecordHeader("topic", record.topic().getBytes(UTF_8)),
            new RecordHeader("stage", stage.getBytes(UTF_8)),
            new RecordHeader("reason", reason.getBytes(UTF_8)));
    return outbox
        .send(new ProducerRecord<>(topic, null, record.key(), record.value(), headers))
        .exceptionallyComposeAsync(
            failure ->
                failure instanceof RecordTooLargeException
                    ? outbox.send(
                        new ProducerRecord<>(topic, null, record.key(), new byte[0], headers))
                    : CompletableFuture.failedFuture(failure),
            Thread::startVirtualThread)
        .whenComplete(
            (_, failure) -> {
              if (failure != null) {
                refusal.ofDeadLetter(topic, failure);
              }
            });
  }

  public Refusal refusal() {
    return refusal;
  }

  /** The time that long before a one-partition topic's newest record, in the broker's clock. */
  public long beforeNewest(Topic<?> topic, Duration span) {
    TopicPartition only = new TopicPartition(name(topic), 0);
    try (Admin admin = admin()) {
      ListOffsetsResult answer =
          admin.listOffsets(
              Map.of(only, OffsetSpec.maxTimestamp()), new ListOffsetsOptions().timeoutMs(60_000));
      long newest =
          answer.partitionResult(only).toCompletionStage().toCompletableFuture().join().timestamp();
      return Math.max(Tail.BEGINNING, newest - span.toMillis());
    }
  }

  public <T extends SpecificRecord> T decode(
      Topic<T> topic, ConsumerRecord<String, byte[]> record) {
    return wire.decode(record.topic(), record.value(), topic.type());
  }

  /** A consumer in no group, to which the caller assigns partitions. */
  public KafkaConsumer<String, byte[]> reader() {
    return consumer(consuming(Map.of()));
  }

  /** A consumer that shares a topic with the other members of its group. */
  public KafkaConsumer<String, byte[]> member(String group) {
    return member(group, Map.of());
  }

  /** A member that keeps its place however long it is between polls, as while it takes up work. */
  KafkaConsumer<String, byte[]> candidate(String group) {
    return member(group, Map.of("max.poll.interval.ms", Integer.MAX_VALUE));
  }

  private KafkaConsumer<String, byte[]> member(String group, Map<String, Object> fixed) {
    // An idle member's two threads wake at every backoff.
    Map<String, Object> properties =
        consuming(
            Map.of("group.id", name(group), "group.protocol", "consumer", "retry.backoff.ms", 100));
    properties.putAll(fixed);
    return consumer(properties);
  }

  /**
   * A consumer that commits for a group without joining it, and to which the caller assigns
   * partitions. Unlike a member, it needs no second thread.
   */
  public KafkaConsumer<String, byte[]> soleReader(String group) {
    return consumer(consuming(Map.of("group.id", name(group), "group.protocol", "classic")));
  }

  public Admin admin() {
    // Kafka refuses a call's timeout that is shorter than a request's.
    return Admin.create(
        settings.clientProperties(
            settings.properties().containsKey("request.timeout.ms")
                ? Map.of()
                : Map.of(
                    "default.api.timeout.ms",
                    CONNECT_MILLIS,
                    "request.timeout.ms",
                    CONNECT_MILLIS)));
  }

  @Override
  public void close() {
    outbox.close();
  }

  private static BadInputException unusable(KafkaException failure) {
    Throwable cause = failure;
    while (cause.getCause() != null) {
      cause = cause.getCause();
    }
    return new BadInputException(
        "cannot make a Kafka client: " + cause.getMessage(),
        "check --bootstrap, and kafka.properties in the settings");
  }

  private static KafkaConsumer<String, byte[]> consumer(Map<String, Object> properties) {
    try {
      return new KafkaConsumer<>(properties, new StringDeserializer(), new ByteArrayDeserializer());
    } catch (KafkaException e) {
      throw unusable(e);
    }
  }

  private Map<String, Object> consuming(Map<String, Object> own) {
    Map<String, Object> defaults = new HashMap<>(own);
    defaults.putAll(
        Map.of(
            "enable.auto.commit",
            false,
            "auto.offset.reset",
            "earliest",
            "allow.auto.create.topics",
            false,
            "max.poll.records",
            Integer.MAX_VALUE,
            "fetch.max.bytes",
            4 << 20,
            "fetch.max.wait.ms",
            250));
    Map<String, Object> all = settings.clientProperties(defaults);
    ("consumer".equals(own.get("group.protocol")) ? NOT_FOR_MEMBERS : ONLY_FOR_MEMBERS)
        .forEach(all::remove);
    return all;
  }
}
