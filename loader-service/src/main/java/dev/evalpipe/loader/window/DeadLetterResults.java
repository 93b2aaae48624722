package dev.evalpipe.loader.window;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Verdict;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.avro.Scored;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Publishes the error result that ends an item whose record became a dead letter. */
public final class DeadLetterResults {
  /** Starts the id of an attempt that stands in for one that is lost or cannot be written. */
  private static final String PLACEHOLDER = "dead-letter-";

  private final BlobStore blobs;
  private final Payloads payloads;
  private final TopicReader reader;
  private final Publisher publisher;

  public DeadLetterResults(
      BlobStore blobs, Payloads payloads, TopicReader reader, Publisher publisher) {
    this.blobs = blobs;
    this.payloads = payloads;
    this.reader = reader;
    this.publisher = publisher;
  }

  /**
   * If the item has a result already, the exporter keeps that one. Throws if even a placeholder's
   * result became a dead letter, since the run then has no way to finish.
   */
  public void publish(Launch launch, int index, ConsumerRecord<String, byte[]> letter)
      throws IOException {
    result(LaunchItems.of(launch, payloads), index, letter)
        .ifPresent(result -> publisher.send(result).join());
  }

  private Optional<Outgoing> result(
      LaunchItems items, int index, ConsumerRecord<String, byte[]> letter) throws IOException {
    ItemError error = new ItemError(ErrorKind.DEAD_LETTER, header(letter, "reason"));

    Payload verdict = payloads.write(Verdict.failed(error));
    if (header(letter, "stage").equals("exporter-attempts")) {
      return Optional.empty(); // The scorers have the same record, and the result repeats it.
    }
    Attempted attempted = decode(letter, Topic.ATTEMPTS);
    if (attempted != null) {
      // With its own attempt on record, a resume repeats only the scoring.
      return Optional.of(
          Outgoing.of(
              new Scored(
                  attempted.getItem(),
                  attempted.getTask(),
                  attempted.getAttemptId(),
                  attempted.getAttempt(),
                  verdict)));
    }
    Scored refused = decode(letter, Topic.RESULTS);
    if (refused != null && refused.getAttemptId().startsWith(PLACEHOLDER)) {
      throw new IOException(error.message());
    }
    Attempt attempt = Attempt.failed(PLACEHOLDER + Tokens.id(), 1, error, Sandboxing.NONE);
    try (BufferedReader tasks = items.openTasks(blobs)) {
      String line =
          tasks.lines().skip(index / items.plan().itemsPerTask()).findFirst().orElse(null);
      if (line == null) {
        return Optional.empty();
      }
      byte[] json = LaunchItems.bytesOf(line);
      Item item = items.item(index, LaunchItems.taskId(json), 1);
      Payload task = payloads.wrap(json);
      return Optional.of(
          Outgoing.of(new Scored(item, task, attempt.id(), payloads.write(attempt), verdict)));
    }
  }

  /** Null unless the letter holds a valid record of that topic. */
  private <T extends SpecificRecord> @Nullable T decode(
      ConsumerRecord<String, byte[]> letter, Topic<T> topic) {
    return reader.isTopic(header(letter, "topic"), topic)
        ? reader.tryDecode(topic, letter).orElse(null)
        : null;
  }

  private static String header(ConsumerRecord<String, byte[]> letter, String name) {
    return new String(letter.headers().lastHeader(name).value(), UTF_8);
  }
}
