package dev.evalpipe.runtime.bus;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicListing;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.AuthenticationException;
import org.jspecify.annotations.Nullable;

/**
 * Notices that a cluster's broker has lost its data. Kafka's clients would wait for ever for topics
 * that are gone, or go on in new topics with offsets and runs that no longer exist.
 */
public final class BrokerResetDetector {
  private static final Duration PERIOD = Duration.ofSeconds(3);

  /** A broker that has just started may not know every topic or user yet. */
  private static final int CONFIRMATIONS = 2;

  private final KafkaClients kafka;
  private @Nullable Admin admin;
  private @Nullable Uuid topicId;

  private BrokerResetDetector(KafkaClients kafka) {
    this.kafka = kafka;
  }

  /** Reports to the clients' {@link FatalKafkaError} until the result is closed. */
  public static Service start(KafkaClients kafka) {
    return Thread.startVirtualThread(new BrokerResetDetector(kafka)::watch)::interrupt;
  }

  private void watch() {
    try {
      for (int inARow = 0; ; Thread.sleep(PERIOD)) {
        Optional<BadInputException> change = look();
        inARow = change.isPresent() ? inARow + 1 : 0;
        if (inARow == CONFIRMATIONS) {
          change.ifPresent(kafka.fatalError()::report);
          return;
        }
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    } finally {
      closeClient();
    }
  }

  private Optional<BadInputException> look() throws InterruptedException {
    try {
      if (admin == null) {
        admin = kafka.admin();
      }
      TopicListing runs =
          admin.listTopics().namesToListings().get().get(kafka.name(Topic.RUNS.name()));
      if (topicId == null && runs != null) {
        topicId = runs.topicId();
      }
      return runs != null && runs.topicId().equals(topicId)
          ? Optional.empty()
          : Optional.of(
              new BadInputException(
                  "the Kafka broker has lost its topics, and with them the runs that were under way",
                  "start every service again, then resume each run: the blob store has its results"));
    } catch (ExecutionException | BadInputException e) {
      // A client that has failed may keep the old broker's metadata, or a refused login.
      closeClient();
      return e.getCause() instanceof AuthenticationException
          ? Optional.of(
              new BadInputException(
                  "the Kafka broker no longer accepts this client's secret, as happens when its state is wiped",
                  "start every service again with the broker's present secret, then resume each run"))
          : Optional.empty();
    }
  }

  private void closeClient() {
    if (admin != null) {
      admin.close(Duration.ZERO);
      admin = null;
    }
  }
}
