package dev.evalpipe.runtime.stage;

import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes one record through a stage: decode, handle, publish, or else make it a dead letter. */
public final class RecordRunner<T extends SpecificRecord> {
  private static final Logger LOG = LoggerFactory.getLogger(RecordRunner.class);
  private static final int MAX_STARTS = 5;
  private static final int TRIES = 3;

  private final Stage<T> stage;
  private final TopicReader reader;
  private final Publisher publisher;
  private final Redactor redactor;
  private final Events events;
  private final Counter deadLetters;
  private final Timer latency;

  public RecordRunner(
      Stage<T> stage,
      TopicReader reader,
      Publisher publisher,
      Redactor redactor,
      Events events,
      MeterRegistry metrics) {
    this.stage = stage;
    this.reader = reader;
    this.publisher = publisher;
    this.redactor = redactor;
    this.events = events;
    // Registered at 0, or an alert on its increase would miss the first.
    this.deadLetters = metrics.counter("evalpipe.dead.letters", "stage", stage.name());
    this.latency =
        Timer.builder("evalpipe.stage.latency")
            .tag("stage", stage.name())
            .serviceLevelObjectives(
                LongStream.of(5, 25, 100, 500, 2_000, 10_000, 60_000, 300_000, 1_800_000)
                    .mapToObj(Duration::ofMillis)
                    .toArray(Duration[]::new))
            .register(metrics);
  }

  /**
   * Blocks for the work. The result completes when the broker has the output or the dead letter.
   */
  CompletableFuture<Void> run(ConsumerRecord<String, byte[]> record, int starts) {
    if (starts > MAX_STARTS) {
      return deadLetter(record, "it was under way in " + MAX_STARTS + " workers when they died");
    }
    long began = System.nanoTime();
    String failure = "it cannot be decoded";
    for (int tries = 1; ; tries++) {
      try {
        T input = reader.decode(stage.input(), record);
        failure = "its work failed";
        Optional<Outgoing> output = stage.handler().handle(input);
        latency.record(System.nanoTime() - began, TimeUnit.NANOSECONDS);
        if (output.isEmpty()) {
          return CompletableFuture.completedFuture(null);
        }
        return publisher
            .send(output.get())
            .exceptionallyComposeAsync(
                refusal -> deadLetter(record, "its output was refused: " + refusal),
                Thread::startVirtualThread);
      } catch (RecordAbandonedException e) {
        throw e;
      } catch (Throwable e) {
        LOG.debug("Stage {} failed on {}", stage.name(), record.key(), e);
        if (tries == TRIES) {
          return deadLetter(record, failure + ": " + e);
        }
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(tries));
      }
    }
  }

  private CompletableFuture<Void> deadLetter(ConsumerRecord<String, byte[]> record, String why) {
    if (publisher.isClosed()) {
      // The record is not at fault, and stays uncommitted for the next worker.
      return CompletableFuture.failedFuture(new RecordAbandonedException());
    }
    String reason =
        redactor.redact("the " + stage.name() + " stage gave up on a record because " + why);
    String bounded = reason.substring(0, Math.min(reason.length(), 2000));
    LOG.warn(
        "Offset {} of {}-{}: {}", record.offset(), record.topic(), record.partition(), bounded);
    deadLetters.increment();
    events.emit(
        EventType.DEAD_LETTER,
        Json.object().put("topic", record.topic()).put("key", record.key()).put("reason", bounded));
    return publisher.deadLetter(record, stage.name(), bounded);
  }
}
