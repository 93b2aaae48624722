package dev.evalpipe.runtime.cluster;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Heartbeat;
import dev.evalpipe.schemas.live.ItemQuery;
import dev.evalpipe.schemas.live.ItemReport;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * A console's questions about the items in progress, and the agent workers' answers, on the topic
 * {@code workers}. A worker sends nothing unless it is asked, and neither side keeps what it sent.
 */
public final class ItemQueries {
  private static final String QUESTION = "item-query";
  private static final String ANSWER = "item-report";

  /** At six bytes a character at most, a record stays below Kafka's default limit of 1 MB. */
  private static final int CHARACTERS_PER_RECORD = 128 << 10;

  /** Further questions go unanswered, such as those that piled up while the broker was down. */
  private static final int MAX_CONCURRENT_ANSWERS = 8;

  private record Question(String id, ItemQuery query) {}

  /** A piece of a report's JSON, which starts at {@code offset} of its {@code length}. */
  private record Piece(String id, int offset, int length, String text) {}

  private final Publisher publisher;
  private final String workerId;
  private final Map<String, Answers> awaited = new ConcurrentHashMap<>();
  private final List<Function<ItemQuery, ItemReport>> responders = new CopyOnWriteArrayList<>();
  private final Semaphore answering = new Semaphore(MAX_CONCURRENT_ANSWERS);

  ItemQueries(Publisher publisher, String workerId) {
    this.publisher = publisher;
    this.workerId = workerId;
  }

  /** Answers each later question, on a thread of its own, until the result is closed. */
  public Service answerWith(Function<ItemQuery, ItemReport> responder) {
    responders.add(responder);
    return () -> responders.remove(responder);
  }

  /** Returns the reports once that many workers have answered, or the time is up. */
  public List<ItemReport> ask(ItemQuery query, int workers, Duration timeout)
      throws InterruptedException {
    String id = Tokens.id();
    Answers answers = new Answers();
    awaited.put(id, answers);
    try {
      post(QUESTION, new Question(id, query));
      boolean _ = answers.arrived.tryAcquire(workers, timeout.toNanos(), TimeUnit.NANOSECONDS);
      return answers.complete.stream().map(json -> Json.read(json, ItemReport.class)).toList();
    } finally {
      awaited.remove(id);
    }
  }

  /** Applies a record of the topic, and says whether it was a question or an answer. */
  boolean apply(Heartbeat record) {
    switch (record.getSubject()) {
      case QUESTION -> responders.forEach(responder -> startAnswer(record.getData(), responder));
      case ANSWER -> receive(record);
      default -> {
        return false;
      }
    }
    return true;
  }

  private void startAnswer(String json, Function<ItemQuery, ItemReport> responder) {
    Question question = Json.read(json, Question.class);
    if (answering.tryAcquire()) {
      Thread.startVirtualThread(
          () -> {
            try {
              send(question.id(), Json.text(responder.apply(question.query())));
            } finally {
              answering.release();
            }
          });
    }
  }

  private void send(String id, String report) {
    for (int offset = 0; offset < report.length(); offset += CHARACTERS_PER_RECORD) {
      int end = Math.min(report.length(), offset + CHARACTERS_PER_RECORD);
      post(ANSWER, new Piece(id, offset, report.length(), report.substring(offset, end)));
    }
  }

  private void receive(Heartbeat record) {
    if (awaited.isEmpty()) {
      return;
    }
    Piece piece = Json.read(record.getData(), Piece.class);
    Answers answers = awaited.get(piece.id());
    if (answers != null) {
      answers.add(record.getWorkerId(), piece);
    }
  }

  private void post(String subject, Object data) {
    publisher.post(
        new Outgoing(Topic.WORKERS, subject, new Heartbeat(subject, workerId, Json.text(data))));
  }

  /** The answers to one question. Only the thread that reads the topic adds to them. */
  private static final class Answers {
    private final Map<String, StringBuilder> partial = new HashMap<>();
    private final List<String> complete = new CopyOnWriteArrayList<>();
    private final Semaphore arrived = new Semaphore(0);

    void add(String worker, Piece piece) {
      StringBuilder text = partial.computeIfAbsent(worker, _ -> new StringBuilder());
      if (text.length() == piece.offset() && text.append(piece.text()).length() == piece.length()) {
        complete.add(text.toString());
        arrived.release();
      }
    }
  }
}
