package dev.evalpipe.runtime.bus;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a service in one process at a time, while others of its name stand by. The leader is the
 * group member that holds the first partition of {@code runs}.
 */
public final class Leadership implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(Leadership.class);
  private static final String GROUP = "-leader";

  private final Supplier<Service> start;
  private final Tenure tenure;
  private final KafkaConsumer<String, byte[]> consumer;
  private final TopicPartition seat;
  private final Thread thread;
  private volatile boolean closed;
  private boolean elected;
  private int term;

  public Leadership(Bus bus, String name, Supplier<Service> start) {
    this(bus, name, new Tenure(), start);
  }

  /** Keeps up {@code tenure}, for a service that must not act once another may have taken over. */
  public Leadership(Bus bus, String name, Tenure tenure, Supplier<Service> start) {
    this.tenure = tenure;
    this.start = start;
    this.consumer = bus.candidate(name + GROUP);
    this.seat = new TopicPartition(bus.name(Topic.RUNS), 0);
    this.thread =
        Thread.ofPlatform().daemon().name(name + "-leadership").start(() -> campaign(bus, name));
  }

  @Override
  public void close() {
    closed = true;
    Threads.join(thread);
  }

  private void campaign(Bus bus, String name) {
    consumer.subscribe(List.of(seat.topic()), new Votes());
    Service running = null;
    int runningTerm = 0;
    while (!closed) {
      try {
        consumer.poll(Duration.ofMillis(100));
        if (running != null && runningTerm != term) {
          Service deposed = running;
          running = null;
          deposed.close();
        }
        if (!tenure.renew() && elected) {
          // The broker takes a commit only from a member of the group.
          consumer.commitSync(Map.of(seat, new OffsetAndMetadata(0)), Duration.ofSeconds(5));
          tenure.grant();
        }
        if (running == null && elected) {
          runningTerm = term;
          running = start.get();
          LOG.info("This {} is now the active one", name);
        }
      } catch (RuntimeException e) {
        bus.refusal().consider(bus.name(name + GROUP), e);
        LOG.warn("The {} cannot take up its work yet: {}", name, e.toString());
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
      }
    }
    if (running != null) {
      running.close();
    }
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(2)));
  }

  /** Called within poll, so on the campaigning thread alone. */
  private final class Votes implements ConsumerRebalanceListener {
    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      elected |= partitions.contains(seat);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      if (partitions.contains(seat)) {
        elected = false;
        term++;
      }
    }
  }
}
