package dev.evalpipe.runtime.bus;

import dev.evalpipe.runtime.Service;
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
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Hands records to the producer in order, and under load in bursts that share a request. The
 * producer's own {@code linger.ms} would delay a quiet run just as much.
 */
final class Outbox implements Service {
  private static final int MOST_BYTES = 16 << 20;
  private static final int FULL_BURST = 3000;
  private static final Duration CLOSING_TIME = Duration.ofSeconds(3);

  private record Letter(ProducerRecord<String, byte[]> record, CompletableFuture<Void> sent) {
    int bytes() {
      return record.value() == null ? 0 : Math.min(record.value().length, MOST_BYTES);
    }
  }

  private final KafkaProducer<String, byte[]> producer;
  private final BlockingQueue<Letter> waiting = new LinkedBlockingQueue<>();
  private final Semaphore room = new Semaphore(MOST_BYTES);
  private final Gathering gathering;
  private final boolean flushing;
  private final Thread carrier;

  /**
   * With {@code embedded}, bursts are longer, since the loader reads ahead there, and each is
   * flushed whole. Among many brokers that would let one that is down hold up all records.
   */
  Outbox(KafkaSettings settings, boolean embedded) {
    this.producer =
        new KafkaProducer<>(
            settings.clientProperties(
                Map.ofEntries(
                    Map.entry("linger.ms", embedded ? 100 : 2),
                    Map.entry("batch.size", (embedded ? 512 : 128) << 10),
                    Map.entry("max.block.ms", Long.MAX_VALUE),
                    Map.entry("delivery.timeout.ms", Integer.MAX_VALUE))),
            new StringSerializer(),
            new ByteArraySerializer());
    this.gathering = new Gathering(2000, Duration.ofMillis(embedded ? 100 : 15));
    this.flushing = embedded;
    this.carrier = Thread.ofPlatform().daemon().name("outbox").start(this::carry);
  }

  /** Ignores interrupts: a stopping run interrupts its items, whose last records must go out. */
  CompletableFuture<Void> send(ProducerRecord<String, byte[]> record) {
    Letter letter = new Letter(record, new CompletableFuture<>());
    room.acquireUninterruptibly(letter.bytes());
    waiting.add(letter);
    if (waiting.size() == FULL_BURST) {
      LockSupport.unpark(carrier);
    }
    return letter.sent();
  }

  /** Waits a little for what is unsent. Later sends fail. */
  @Override
  public void close() {
    try {
      if (room.tryAcquire(MOST_BYTES, CLOSING_TIME.toMillis(), TimeUnit.MILLISECONDS)) {
        room.release(MOST_BYTES);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    producer.close(CLOSING_TIME);
  }

  private void carry() {
    List<Letter> burst = new ArrayList<>();
    try {
      while (true) {
        burst.add(waiting.take());
        waiting.drainTo(burst);
        burst.forEach(this::produce);
        if (flushing) {
          producer.flush();
        }
        gathering.after(burst.size());
        burst.clear();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The callback reports the outcome.
  private void produce(Letter letter) {
    CompletableFuture<Void> sent = letter.sent();
    try {
      producer.send(
          letter.record(),
          (_, failure) -> {
            if (failure == null) {
              sent.complete(null);
            } else {
              sent.completeExceptionally(failure);
            }
          });
    } catch (RuntimeException e) {
      sent.completeExceptionally(e);
    } finally {
      room.release(letter.bytes());
    }
  }
}
