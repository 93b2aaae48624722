package dev.evalpipe.runtime.stage;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.cluster.Peers;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps a rebalance from wasting work. A worker that loses a partition finishes the records that it
 * had started and tells its peers so; the new owner leaves them alone for as long as it hears that.
 */
final class Handovers implements Service {
  private static final Duration REMEMBERED = Duration.ofMinutes(1);

  /** Records as {@code PARTITION@OFFSET}, and whether their worker was told to stop. */
  record News(Set<String> running, Set<String> finished, boolean leaving) {}

  private final Peers peers;
  private final String subject;
  private final Set<String> running = ConcurrentHashMap.newKeySet();
  private final Map<String, Long> finished = new ConcurrentHashMap<>();
  private final Service announcing;
  private volatile boolean leaving;

  Handovers(Peers peers, String stage) {
    this.peers = peers;
    this.subject = "handover/" + stage;
    this.announcing = peers.announce(subject, this::own);
  }

  static String name(Delivery delivery) {
    return delivery.ledger.partition.partition() + "@" + delivery.offset;
  }

  void keep(Delivery delivery) {
    running.add(name(delivery));
  }

  void finish(Delivery delivery) {
    finished.put(name(delivery), System.nanoTime());
    running.remove(name(delivery));
  }

  void leave() {
    leaving = true;
    peers.repeat(subject);
  }

  /** Whether the stage has a worker that was not told to stop. */
  boolean anyStays() {
    return peers.live(subject, News.class).values().stream().anyMatch(news -> !news.leaving());
  }

  boolean trustsSilence() {
    return peers.trustsSilence();
  }

  /** What all live workers of the stage say, this one included. */
  News heard() {
    News all = own();
    for (News news : peers.live(subject, News.class).values()) {
      all.running().addAll(news.running());
      all.finished().addAll(news.finished());
    }
    return all;
  }

  /** The last word stays with the peers until it is too old, so they still learn what finished. */
  @Override
  public void close() {
    running.clear();
    peers.repeat(subject);
    if (finished.isEmpty()) {
      announcing.close();
    }
  }

  private News own() {
    finished.values().removeIf(nanos -> System.nanoTime() - nanos > REMEMBERED.toNanos());
    return new News(new HashSet<>(running), new HashSet<>(finished.keySet()), leaving);
  }
}
