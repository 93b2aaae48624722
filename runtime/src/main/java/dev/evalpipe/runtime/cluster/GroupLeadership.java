package dev.evalpipe.runtime.cluster;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.bus.KafkaClients;
import dev.evalpipe.runtime.bus.MembershipLease;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One process's part in electing a service's leader through a consumer group. The leader is the
 * member that is assigned the first partition of {@code runs}.
 */
final class GroupLeadership implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(GroupLeadership.class);

  private final Function<BooleanSupplier, Service> start;
  private final MembershipLease lease = new MembershipLease();
  private final KafkaConsumer<String, byte[]> consumer;
  private final TopicPartition leaderPartition;
  private final Thread thread;
  private volatile boolean closed;
  private boolean elected;
  private int term;

  GroupLeadership(KafkaClients kafka, String name, Function<BooleanSupplier, Service> start) {
    String group = name + "-leader";
    this.start = start;
    // Starting the service can take long, and must not cost the member its place in the group.
    this.consumer = kafka.groupMember(group, Map.of("max.poll.interval.ms", Integer.MAX_VALUE));
    this.leaderPartition = new TopicPartition(kafka.name(Topic.RUNS.name()), 0);
    this.thread = Thread.ofPlatform().daemon().name(group).start(() -> run(kafka, name, group));
  }

  @Override
  public void close() {
    closed = true;
    Threads.join(thread);
  }

  private void run(KafkaClients kafka, String name, String group) {
    consumer.subscribe(List.of(leaderPartition.topic()), new ElectionListener());
    Service running = null;
    int runningTerm = 0;
    while (!closed) {
      try {
        consumer.poll(Duration.ofMillis(100));
        if (running != null && runningTerm != term) {
          Service previous = running;
          running = null;
          LOG.info("This {} is no longer the active one", name);
          previous.close();
        }
        lease.renew(this::confirmLeadership);
        if (running == null && elected) {
          runningTerm = term;
          running = start.apply(lease::isValid);
          LOG.info("This {} is now the active one", name);
        }
      } catch (RuntimeException e) {
        kafka.fatalError().reportIfFatal(kafka.name(group), e);
        LOG.warn("The {} cannot take up its work yet: {}", name, e.toString());
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
      }
    }
    if (running != null) {
      running.close();
    }
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(2)));
  }

  private boolean confirmLeadership() {
    if (elected) {
      consumer.commitSync(Map.of(leaderPartition, new OffsetAndMetadata(0)), Duration.ofSeconds(5));
    }
    return elected;
  }

  /** Called within poll, so only on the polling thread. */
  private final class ElectionListener implements ConsumerRebalanceListener {
    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      elected |= partitions.contains(leaderPartition);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      if (partitions.contains(leaderPartition)) {
        elected = false;
        term++;
      }
    }
  }
}
