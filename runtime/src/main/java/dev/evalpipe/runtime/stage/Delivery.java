package dev.evalpipe.runtime.stage;

import static java.util.Objects.requireNonNull;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** An unfinished record of a partition. The stage loop's lock guards its fields. */
final class Delivery {
  final Ledger ledger;
  final long offset;

  /** How often a worker has started on it, over crashes too. */
  int starts;

  /** Whether an earlier owner of the partition is still working on it. */
  boolean held;

  boolean running;

  /** Null until the consumer has read it, when it is known only from the last commit. */
  @Nullable ConsumerRecord<String, byte[]> record;

  Delivery(Ledger ledger, long offset) {
    this.ledger = ledger;
    this.offset = offset;
  }

  ConsumerRecord<String, byte[]> record() {
    return requireNonNull(record);
  }

  /** Roughly the memory that the record takes. */
  int bytes() {
    return record().serializedValueSize() + 300;
  }
}
