package dev.evalpipe.runtime.cluster;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.bus.Bus;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.avro.RunUpdate;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Every launch of the deployment, kept current from the topic {@code runs}. */
public final class Runs {
  private final Bus bus;
  private final Map<String, Launch> launches = new ConcurrentHashMap<>();
  private final List<Consumer<Launch>> listeners = new CopyOnWriteArrayList<>();

  public Runs(Bus bus) {
    this.bus = bus;
  }

  /**
   * The launch with that id. An item can arrive before the news of its launch, which then fills in.
   */
  public Launch launch(String launchId) {
    return launches.computeIfAbsent(launchId, Launch::new);
  }

  /** Every launch, oldest first. */
  public List<Launch> all() {
    return launches.values().stream()
        .filter(Launch::known)
        .sorted(Comparator.comparingLong(Launch::requestedOffset))
        .toList();
  }

  /**
   * Calls the listener now for each launch that is not over, then after every change, one call at a
   * time. It must not block, since it holds up all news of runs and workers.
   */
  public synchronized Service listen(Consumer<Launch> listener) {
    all().stream().filter(launch -> !launch.over()).forEach(listener);
    listeners.add(listener);
    return () -> listeners.remove(listener);
  }

  /** Publishes one of RunUpdate's changes, and returns once the broker has it. */
  public void publish(String runId, String launchId, SpecificRecord change) {
    bus.send(
            new Outgoing(
                Topic.RUNS,
                runId,
                new RunUpdate(runId, launchId, System.currentTimeMillis(), change)))
        .join();
  }

  /**
   * Stops the item's whole run, for an error that no item could pass. It waits for the news to come
   * round, so that the item's result does not overtake it.
   */
  public void stop(Item item, ItemError error) {
    Launch launch = launch(item.getLaunchId());
    if (!launch.stopped()) {
      publish(item.getRunId(), item.getLaunchId(), new RunStopping(error.kind(), error.message()));
      try {
        launch.await(Launch::stopped, Duration.ofSeconds(5));
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Takes in the topic's next record. */
  public synchronized void accept(ConsumerRecord<String, byte[]> record) {
    RunUpdate update = bus.decode(Topic.RUNS, record);
    Launch launch = launch(update.getLaunchId());
    launch.apply(update, record.timestamp(), record.offset());
    if (launch.known()) {
      listeners.forEach(listener -> listener.accept(launch));
    }
  }
}
