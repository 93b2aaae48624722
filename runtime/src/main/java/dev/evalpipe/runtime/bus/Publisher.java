package dev.evalpipe.runtime.bus;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/**
 * A process's one Kafka producer. It sends records in order and retries for as long as it takes.
 *
 * <p>Under load it queues records so that they share a request. Using {@code linger.ms} for that
 * would delay a quiet run just as much as a busy one.
 */
public final class Publisher implements Service {
  private static final int MAX_QUEUED_BYTES = 16 << 20;
  private static final int BUSY_RECORDS_PER_SECOND = 2000;
  private static final int FULL_BATCH_RECORDS = 3000;
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(3);
  private static final Duration EVENT_DELAY = Duration.ofMillis(50);

  /**
   * How records are batched.
   *
   * @param busyPeriodMillis how often the queue is handed to the producer under load
   * @param flush whether the producer is flushed each time
   */
  public record Batching(int lingerMillis, int batchBytes, int busyPeriodMillis, boolean flush) {}

  private record QueuedRecord(
      ProducerRecord<String, byte[]> record,
      @Nullable SpecificRecord decoded,
      CompletableFuture<Void> sent) {
    int bytes() {
      return record.value() == null ? 0 : Math.min(record.value().length, MAX_QUEUED_BYTES);
    }
  }

  private final KafkaClients kafka;
  private final WireFormat wire;
  private final DiskSpace brokerDisk;
  private final KafkaProducer<String, byte[]> producer;
  private final BlockingQueue<QueuedRecord> queue = new LinkedBlockingQueue<>();
  private final Semaphore freeBytes = new Semaphore(MAX_QUEUED_BYTES);
  private final Thread sender;
  private volatile boolean closed;

  public Publisher(KafkaClients kafka, WireFormat wire, Batching batching, DiskSpace brokerDisk) {
    this.brokerDisk = brokerDisk;
    this.kafka = kafka;
    this.wire = wire;
    this.producer =
        kafka.producer(
            Map.ofEntries(
                Map.entry("linger.ms", batching.lingerMillis()),
                Map.entry("batch.size", batching.batchBytes()),
                Map.entry("max.block.ms", Long.MAX_VALUE),
                Map.entry("delivery.timeout.ms", Integer.MAX_VALUE)));
    this.sender = Thread.ofPlatform().daemon().name("publisher").start(() -> drainQueue(batching));
  }

  /**
   * Completes when the broker has the record. While the broker's disk is full, an item's record
   * waits here and an event is dropped.
   */
  public CompletableFuture<Void> send(Outgoing record) {
    String topic = kafka.name(record.topic().name());
    byte[] value = wire.encode(record.value());
    ProducerRecord<String, byte[]> encoded =
        new ProducerRecord<>(topic, null, record.key(), value, record.headers());
    if (record.topic().ordered()) {
      boolean dropped =
          record.topic().equals(Topic.EVENTS) && brokerDisk.isFullFor(DiskSpace.Writer.RECORDS);
      return dropped ? CompletableFuture.completedFuture(null) : enqueue(encoded, null);
    }
    Service space = brokerDisk.claim(value.length, DiskSpace.Writer.RECORDS);
    CompletableFuture<Void> sent = enqueue(encoded, record.value());
    CompletableFuture<Void> _ = sent.whenComplete((_, _) -> space.close());
    return sent;
  }

  /** Sends without waiting. For records whose loss in a crash is harmless or recovered from. */
  public void post(Outgoing record) {
    CompletableFuture<Void> _ = send(record);
  }

  /**
   * Copies a record to the dead-letter topic. If the added headers make it too large, it goes
   * without its value.
   */
  public CompletableFuture<Void> deadLetter(
      ConsumerRecord<String, byte[]> record, String stage, String reason) {
    String topic = kafka.name(Topic.DEAD_LETTERS);
    List<Header> headers =
        List.of(
            new RecordHeader("topic", record.topic().getBytes(UTF_8)),
            new RecordHeader("stage", stage.getBytes(UTF_8)),
            new RecordHeader("reason", reason.getBytes(UTF_8)));
    return enqueue(new ProducerRecord<>(topic, null, record.key(), record.value(), headers), null)
        .exceptionallyComposeAsync(
            failure ->
                failure instanceof RecordTooLargeException
                    ? enqueue(
                        new ProducerRecord<>(topic, null, record.key(), new byte[0], headers), null)
                    : CompletableFuture.failedFuture(failure),
            Thread::startVirtualThread)
        .whenComplete(
            (_, failure) -> {
              if (failure != null) {
                kafka.fatalError().reportRejectedDeadLetter(topic, failure);
              }
            });
  }

  /** Whether sends fail because this process is ending. */
  public boolean isClosed() {
    return closed;
  }

  /** Waits briefly for unsent records. Later sends fail. */
  @Override
  public void close() {
    closed = true;
    try {
      if (freeBytes.tryAcquire(MAX_QUEUED_BYTES, CLOSE_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)) {
        freeBytes.release(MAX_QUEUED_BYTES);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    producer.close(CLOSE_TIMEOUT);
  }

  /** Ignores interrupts: a stopping run interrupts its items, whose last records must go out. */
  private CompletableFuture<Void> enqueue(
      ProducerRecord<String, byte[]> record, @Nullable SpecificRecord decoded) {
    QueuedRecord queued = new QueuedRecord(record, decoded, new CompletableFuture<>());
    freeBytes.acquireUninterruptibly(queued.bytes());
    queue.add(queued);
    if (queue.size() == FULL_BATCH_RECORDS) {
      LockSupport.unpark(sender);
    }
    return queued.sent();
  }

  private void drainQueue(Batching batching) {
    BatchDelay delay =
        new BatchDelay(BUSY_RECORDS_PER_SECOND, Duration.ofMillis(batching.busyPeriodMillis()));
    List<QueuedRecord> batch = new ArrayList<>();
    try {
      while (true) {
        awaitFirst(batch);
        queue.drainTo(batch);
        batch.forEach(this::produce);
        if (batching.flush()) {
          producer.flush();
        }
        delay.afterBatch(batch.size(), queue::size, FULL_BATCH_RECORDS);
        batch.clear();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** No work waits for an event, so events wait a moment for another record to share a request. */
  private void awaitFirst(List<QueuedRecord> batch) throws InterruptedException {
    String events = kafka.name(Topic.EVENTS.name());
    QueuedRecord next = queue.take();
    long deadline = System.nanoTime() + EVENT_DELAY.toNanos();
    while (next != null) {
      batch.add(next);
      boolean mayWait = next.record().topic().equals(events) && batch.size() < FULL_BATCH_RECORDS;
      next = mayWait ? queue.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS) : null;
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The callback reports the outcome.
  private void produce(QueuedRecord queued) {
    CompletableFuture<Void> sent = queued.sent();
    try {
      producer.send(
          queued.record(),
          (stored, failure) -> {
            if (failure == null) {
              kafka.localRecords().acknowledged(queued.record(), stored, queued.decoded(), wire);
              sent.complete(null);
            } else {
              sent.completeExceptionally(failure);
            }
          });
    } catch (RuntimeException e) {
      sent.completeExceptionally(e);
    } finally {
      freeBytes.release(queued.bytes());
    }
  }
}
