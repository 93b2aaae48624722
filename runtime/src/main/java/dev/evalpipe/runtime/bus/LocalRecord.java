package dev.evalpipe.runtime.bus;

import java.util.Optional;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.record.TimestampType;

/**
 * A record that this process has published. It keeps the value as it was before encoding, so that
 * its readers share one copy of each payload and decode nothing. Nobody may alter that value.
 */
final class LocalRecord extends ConsumerRecord<String, byte[]> {
  private final SpecificRecord decoded;
  private final WireFormat wire;

  LocalRecord(
      ProducerRecord<String, byte[]> sent,
      RecordMetadata stored,
      SpecificRecord decoded,
      WireFormat wire) {
    super(
        stored.topic(),
        stored.partition(),
        stored.offset(),
        stored.timestamp(),
        TimestampType.LOG_APPEND_TIME,
        stored.serializedKeySize(),
        stored.serializedValueSize(),
        sent.key(),
        null,
        sent.headers(),
        Optional.empty());
    this.decoded = decoded;
    this.wire = wire;
  }

  SpecificRecord decoded() {
    return decoded;
  }

  @Override
  public byte[] value() {
    return wire.encode(decoded);
  }
}
