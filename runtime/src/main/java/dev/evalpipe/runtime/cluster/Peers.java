package dev.evalpipe.runtime.cluster;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.bus.Bus;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Heartbeat;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** What live workers say about themselves on the topic {@code workers}, by subject. */
public final class Peers implements Service {
  /** A worker that has been silent this long counts as gone. */
  public static final Duration SILENCE = Duration.ofSeconds(10);

  /** How often a worker repeats itself. */
  public static final Duration PERIOD = Duration.ofSeconds(2);

  /** With no word from anyone for this long, itself included, a worker has lost the broker. */
  private static final Duration GAP = Duration.ofSeconds(5);

  private record Heard(String json, long nanos) {}

  private final Bus bus;
  private final String workerId;
  private final Map<String, Supplier<?>> own = new ConcurrentHashMap<>();
  private final Map<String, Map<String, Heard>> heard = new ConcurrentHashMap<>();
  private final Service beating;
  private volatile long lastWordNanos = System.nanoTime();
  private volatile long unbrokenSinceNanos = lastWordNanos;

  public Peers(Bus bus, String workerId) {
    this.bus = bus;
    this.workerId = workerId;
    this.beating = Threads.every(PERIOD, () -> own.keySet().forEach(this::repeat));
  }

  /**
   * Publishes the supplier's value as JSON now and every two seconds, until the result is closed.
   */
  public Service announce(String subject, Supplier<?> data) {
    own.put(subject, data);
    repeat(subject);
    return () -> {
      own.remove(subject);
      bus.post(new Outgoing(Topic.WORKERS, workerId, new Heartbeat(subject, workerId, null)));
    };
  }

  /** Publishes an announced subject's value at once. */
  public void repeat(String subject) {
    Supplier<?> data = own.get(subject);
    if (data != null) {
      bus.post(
          new Outgoing(
              Topic.WORKERS, workerId, new Heartbeat(subject, workerId, Json.text(data.get()))));
    }
  }

  /**
   * Each live worker's latest word on the subject, by worker id, this worker's included. A process
   * that has just started hears of the others within two seconds.
   */
  public <T> Map<String, T> live(String subject, Class<T> type) {
    Map<String, Heard> workers = heard.getOrDefault(subject, new HashMap<>());
    workers.values().removeIf(word -> System.nanoTime() - word.nanos() > SILENCE.toNanos());
    Map<String, T> live = new TreeMap<>();
    workers.forEach((worker, word) -> live.put(worker, Json.read(word.json(), type)));
    return live;
  }

  /** Whether this worker has listened for long enough, with no gap, to take silence for absence. */
  public boolean trustsSilence() {
    long now = System.nanoTime();
    return now - lastWordNanos < GAP.toNanos() && now - unbrokenSinceNanos > SILENCE.toNanos();
  }

  /** Takes in the topic's next record. */
  public void accept(ConsumerRecord<String, byte[]> record) {
    long now = System.nanoTime();
    if (now - lastWordNanos >= GAP.toNanos()) {
      unbrokenSinceNanos = now;
    }
    lastWordNanos = now;
    Heartbeat beat = bus.decode(Topic.WORKERS, record);
    Map<String, Heard> workers =
        heard.computeIfAbsent(beat.getSubject(), _ -> new ConcurrentHashMap<>());
    if (beat.getData() == null) {
      workers.remove(beat.getWorkerId());
    } else {
      workers.put(beat.getWorkerId(), new Heard(beat.getData(), System.nanoTime()));
    }
  }

  @Override
  public void close() {
    beating.close();
  }
}
