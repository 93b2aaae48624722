package dev.evalpipe.runtime.bus;

import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.avro.Scored;
import dev.evalpipe.schemas.avro.WorkItem;
import java.util.List;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.common.header.Header;

/** A record to publish. */
public record Outgoing(Topic<?> topic, String key, SpecificRecord value, List<Header> headers) {
  private static final int MAX_ATTEMPTS = 3;

  public Outgoing(Topic<?> topic, String key, SpecificRecord value) {
    this(topic, key, value, List.of());
  }

  public static Outgoing of(WorkItem value) {
    return about(value.getItem(), Topic.WORK_ITEMS, value);
  }

  public static Outgoing of(SandboxStatus value) {
    return about(value.getItem(), Topic.SANDBOX_STATUS, value);
  }

  public static Outgoing of(Attempted value) {
    return about(value.getItem(), Topic.ATTEMPTS, value);
  }

  public static Outgoing of(Scored value) {
    return about(value.getItem(), Topic.RESULTS, value);
  }

  /** The work item for a new attempt with fresh sandboxes. Empty after the last attempt. */
  public static Optional<Outgoing> retry(Item item, Payload task) {
    if (item.getAttempt() >= MAX_ATTEMPTS) {
      return Optional.empty();
    }
    return Optional.of(
        of(new WorkItem(Item.newBuilder(item).setAttempt(item.getAttempt() + 1).build(), task)));
  }

  private static Outgoing about(Item item, Topic<?> topic, SpecificRecord value) {
    return new Outgoing(topic, ItemKey.of(item).toString(), value);
  }
}
