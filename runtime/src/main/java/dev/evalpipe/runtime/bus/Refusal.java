package dev.evalpipe.runtime.bus;

import dev.evalpipe.schemas.BadInputException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.kafka.common.errors.AuthenticationException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.GroupMaxSizeReachedException;
import org.apache.kafka.common.errors.UnreleasedInstanceIdException;
import org.apache.kafka.common.errors.UnsupportedAssignorException;
import org.apache.kafka.common.errors.UnsupportedVersionException;

/**
 * The first answer from Kafka that leaves a worker of no use. Such a worker must end, or it would
 * look healthy while the items that are its share wait for ever.
 */
public final class Refusal {
  /** A consumer that has one of these from its group never joins it again. */
  private static final List<Class<?>> FINAL =
      List.of(
          AuthenticationException.class,
          GroupAuthorizationException.class,
          GroupMaxSizeReachedException.class,
          UnsupportedVersionException.class,
          UnsupportedAssignorException.class,
          UnreleasedInstanceIdException.class,
          FencedInstanceIdException.class);

  private final CompletableFuture<BadInputException> first = new CompletableFuture<>();

  Refusal() {}

  public CompletionStage<BadInputException> first() {
    return first;
  }

  /** Takes what a member of the group was thrown, most of which passes by itself. */
  public void consider(String group, RuntimeException thrown) {
    if (FINAL.stream().anyMatch(type -> type.isInstance(thrown))) {
      first.complete(
          new BadInputException(
              "Kafka refused this worker in the group " + group + ": " + thrown.getMessage(),
              "check kafka.properties, this client's rights, and that the broker is Kafka 4 with"
                  + " the consumer group protocol"));
    }
  }

  void ofDeadLetter(String topic, Throwable failure) {
    first.complete(
        new BadInputException(
            "Kafka did not take a record on " + topic + ": " + failure.getMessage(),
            "let this client write to evalpipe's topics, and start the worker again"));
  }
}
