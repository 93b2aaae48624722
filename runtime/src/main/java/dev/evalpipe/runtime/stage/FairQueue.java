package dev.evalpipe.runtime.stage;

import java.util.ArrayDeque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Records that wait for a slot. Each pair of run and partition takes its turn, so a small run
 * passes a huge one, and every partition keeps a like share of the backlog for workers that join.
 */
final class FairQueue {
  private record Lane(Ledger ledger, String launchId) {}

  private final LinkedHashMap<Lane, Queue<Delivery>> lanes = new LinkedHashMap<>();
  private int size;

  void add(Delivery delivery) {
    String key = Objects.requireNonNullElse(delivery.record().key(), "");
    Lane lane = new Lane(delivery.ledger, key.substring(0, Math.max(0, key.indexOf('/'))));
    lanes.computeIfAbsent(lane, _ -> new ArrayDeque<>()).add(delivery);
    delivery.ledger.waitingBytes += delivery.bytes();
    size++;
  }

  @Nullable Delivery poll() {
    Map.Entry<Lane, Queue<Delivery>> lane = lanes.pollFirstEntry();
    if (lane == null) {
      return null;
    }
    Delivery delivery = lane.getValue().remove();
    if (!lane.getValue().isEmpty()) {
      lanes.put(lane.getKey(), lane.getValue());
    }
    delivery.ledger.waitingBytes -= delivery.bytes();
    size--;
    return delivery;
  }

  /** Forgets the records of partitions that went to another worker. */
  void dropDisowned() {
    lanes.keySet().removeIf(lane -> !lane.ledger().owned);
    size = lanes.values().stream().mapToInt(Queue::size).sum();
  }

  int size() {
    return size;
  }
}
