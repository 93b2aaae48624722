package dev.evalpipe.schemas;

import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Event;
import dev.evalpipe.schemas.avro.Heartbeat;
import dev.evalpipe.schemas.avro.RunUpdate;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.avro.Scored;
import dev.evalpipe.schemas.avro.WorkItem;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;

/**
 * A Kafka topic and the record that it carries.
 *
 * @param name the name before the deployment's prefix
 * @param ordered whether the topic has one partition, so that every reader sees one order
 */
public record Topic<T extends SpecificRecord>(String name, Class<T> type, boolean ordered) {
  public static final Topic<WorkItem> WORK_ITEMS = new Topic<>("work-items", WorkItem.class, false);
  public static final Topic<SandboxStatus> SANDBOX_STATUS =
      new Topic<>("sandbox-status", SandboxStatus.class, false);
  public static final Topic<Attempted> ATTEMPTS = new Topic<>("attempts", Attempted.class, false);
  public static final Topic<Scored> RESULTS = new Topic<>("results", Scored.class, false);
  public static final Topic<RunUpdate> RUNS = new Topic<>("runs", RunUpdate.class, true);
  public static final Topic<Heartbeat> WORKERS = new Topic<>("workers", Heartbeat.class, true);
  public static final Topic<Event> EVENTS = new Topic<>("events", Event.class, true);

  /**
   * Holds the records that a stage gave up on, byte for byte if they fit. Headers: topic, stage,
   * reason.
   */
  public static final String DEAD_LETTERS = "dead-letters";

  public static final List<Topic<?>> ALL =
      List.of(WORK_ITEMS, SANDBOX_STATUS, ATTEMPTS, RESULTS, RUNS, WORKERS, EVENTS);
}
