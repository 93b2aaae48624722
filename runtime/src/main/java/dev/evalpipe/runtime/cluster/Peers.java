package dev.evalpipe.runtime.cluster;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Heartbeat;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** The heartbeats on the topic {@code workers}. Each carries one worker's state on one subject. */
public final class Peers implements Service {
  /** A worker with no heartbeat for this long counts as dead. */
  public static final Duration TIMEOUT = Duration.ofSeconds(10);

  /** How often a worker sends each of its heartbeats. */
  public static final Duration PERIOD = Duration.ofSeconds(2);

  /**
   * With no heartbeat from anyone for this long, its own included, a worker has lost the broker.
   */
  private static final Duration DISCONNECTED_AFTER = Duration.ofSeconds(5);

  private record ReceivedState(String json, long nanos) {}

  private final Publisher publisher;
  private final String workerId;
  private final Map<String, Supplier<?>> announced = new ConcurrentHashMap<>();
  private final Map<String, Map<String, ReceivedState>> received = new ConcurrentHashMap<>();
  private final Service heartbeats;
  private volatile long lastHeartbeatNanos = System.nanoTime();
  private volatile long connectedSinceNanos = lastHeartbeatNanos;

  Peers(Publisher publisher, String workerId) {
    this.publisher = publisher;
    this.workerId = workerId;
    this.heartbeats = Threads.every(PERIOD, () -> announced.keySet().forEach(this::repeat));
  }

  /** This process's id. */
  public String workerId() {
    return workerId;
  }

  /** This process's id, with what a user needs to find the process. */
  public String workerName() {
    String host;
    try {
      host = InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException unresolved) {
      host = String.valueOf(unresolved.getMessage()).split(":", 2)[0];
    }
    return "worker " + workerId + " (host " + host + ", pid " + ProcessHandle.current().pid() + ")";
  }

  /**
   * Publishes the supplier's value as JSON now and every two seconds, until the result is closed.
   */
  public Service announce(String subject, Supplier<?> data) {
    announced.put(subject, data);
    repeat(subject);
    return () -> {
      announced.remove(subject);
      publisher.post(new Outgoing(Topic.WORKERS, workerId, new Heartbeat(subject, workerId, null)));
    };
  }

  /** Publishes an announced subject's value at once. */
  public void repeat(String subject) {
    Supplier<?> data = announced.get(subject);
    if (data != null) {
      publisher.post(
          new Outgoing(
              Topic.WORKERS, workerId, new Heartbeat(subject, workerId, Json.text(data.get()))));
    }
  }

  /**
   * Each live worker's latest state on the subject, by worker id, this worker's included. A process
   * that has just started learns of the others within two seconds.
   */
  public <T> Map<String, T> live(String subject, Class<T> type) {
    Map<String, ReceivedState> workers = received.getOrDefault(subject, new HashMap<>());
    workers.values().removeIf(state -> System.nanoTime() - state.nanos() > TIMEOUT.toNanos());
    Map<String, T> live = new TreeMap<>();
    workers.forEach((worker, state) -> live.put(worker, Json.read(state.json(), type)));
    return live;
  }

  /**
   * Whether this worker has read heartbeats without a gap for a whole {@link #TIMEOUT}. Until then
   * a missing heartbeat may be the broker's fault, and does not show that its worker is dead.
   */
  public boolean canDetectDeadWorkers() {
    long now = System.nanoTime();
    return now - lastHeartbeatNanos < DISCONNECTED_AFTER.toNanos()
        && now - connectedSinceNanos > TIMEOUT.toNanos();
  }

  /** The time since the last heartbeat from anyone, this worker included. */
  public Duration silence() {
    return Duration.ofNanos(System.nanoTime() - lastHeartbeatNanos);
  }

  /** Applies the topic's next record. */
  void apply(Heartbeat beat) {
    long now = System.nanoTime();
    if (now - lastHeartbeatNanos >= DISCONNECTED_AFTER.toNanos()) {
      connectedSinceNanos = now;
    }
    lastHeartbeatNanos = now;

    Map<String, ReceivedState> workers =
        received.computeIfAbsent(beat.getSubject(), _ -> new ConcurrentHashMap<>());
    if (beat.getData() == null) {
      workers.remove(beat.getWorkerId());
    } else {
      workers.put(beat.getWorkerId(), new ReceivedState(beat.getData(), System.nanoTime()));
    }
  }

  @Override
  public void close() {
    heartbeats.close();
  }
}
