package dev.evalpipe.runtime.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.bus.Publisher;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.RunGroup;
import dev.evalpipe.schemas.avro.RunOpened;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.avro.RunUpdate;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.apache.avro.specific.SpecificRecord;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.jspecify.annotations.Nullable;

/** Every launch of the deployment, kept current from the topic {@code runs}. */
public final class Runs {
  private static final Duration UPDATE_TIMEOUT = Duration.ofSeconds(5);
  private static final String TERM_HEADER = "exporter_term";

  private final Lock proposing = new ReentrantLock();
  private final Publisher publisher;
  private final @Nullable String envSecret;
  private final UnaryOperator<String> attributed;
  private final Map<String, Launch> launches = new ConcurrentHashMap<>();
  private final List<Consumer<Launch>> listeners = new CopyOnWriteArrayList<>();

  /** {@code attributed} adds this worker's name to the message of an error. */
  Runs(Publisher publisher, UnaryOperator<String> attributed, @Nullable String envSecret) {
    this.envSecret = envSecret;
    this.attributed = attributed;
    this.publisher = publisher;
  }

  /**
   * The launch with that id. An item can arrive before its launch's request, so the launch may
   * still be empty.
   */
  public Launch launch(String launchId) {
    return launches.computeIfAbsent(launchId, Launch::new);
  }

  /** Every launch, oldest first. */
  public List<Launch> all() {
    return launches.values().stream()
        .filter(Launch::hasRequest)
        .sorted(Comparator.comparingLong(Launch::requestedOffset))
        .toList();
  }

  /** Each run's latest launch that was not refused, by run id, oldest run first. */
  public Map<String, Launch> latest() {
    Map<String, Launch> latest = new LinkedHashMap<>();
    all().stream()
        .filter(launch -> launch.refused() == null)
        .forEach(launch -> latest.put(launch.runId(), launch));
    return latest;
  }

  /** The latest launch of the run with that id, or of each case of the suite with that id. */
  public List<Launch> named(String runId) {
    return latest().values().stream().filter(launch -> launch.belongsTo(runId)).toList();
  }

  /** The launches that share a concurrency and a cost limit with that one, itself included. */
  public List<Launch> groupOf(Launch member) {
    return all().stream().filter(launch -> launch.groupId().equals(member.groupId())).toList();
  }

  /** False while that launch's command is still submitting its other cases. */
  public boolean hasWholeGroup(Launch member) {
    RunGroup group = member.requested().getGroup();
    return group == null || groupOf(member).size() >= group.getSize();
  }

  /**
   * The launches of an earlier command that is still going on with the same runs and plans, unless
   * the requests ask to redo all.
   *
   * @param requests by run id
   */
  public List<Launch> findLive(Map<String, RunRequested> requests) {
    Predicate<Launch> same =
        launch -> {
          RunRequested request = requests.get(launch.runId());
          return request != null
              && !request.getRedoAll()
              && request.getPlanHash().equals(launch.requested().getPlanHash());
        };
    return all().stream()
        .filter(launch -> !launch.stopped() && same.test(launch))
        .map(this::groupOf)
        .filter(group -> group.stream().allMatch(same) || requests.size() == 1)
        .map(group -> group.stream().filter(same).toList())
        .findFirst()
        .orElse(List.of());
  }

  /**
   * Calls the listener now for each launch that is not over, then after every change, one call at a
   * time. It must not block, since it runs on the thread that reads the topics {@code runs} and
   * {@code workers}.
   */
  public synchronized Service listen(Consumer<Launch> listener) {
    all().stream().filter(launch -> !launch.over()).forEach(listener);
    listeners.add(listener);
    return () -> listeners.remove(listener);
  }

  /** For each item, the store in which its launch's variables are masked. */
  public Function<Item, BlobStore> maskingVariables(BlobStore blobs) {
    return item -> launch(item.getLaunchId()).maskingVariables(blobs);
  }

  /** The variables as a request carries them. */
  public @Nullable String seal(LaunchVariables variables) {
    return variables.seal(envSecret);
  }

  /** Publishes one of RunUpdate's changes, and returns once the broker has it. */
  public void publish(String runId, String launchId, SpecificRecord change) {
    publish(runId, launchId, change, null);
  }

  /** The same for an exporter. The change is ignored if one of a higher term has come first. */
  public void publish(String runId, String launchId, SpecificRecord change, @Nullable String term) {
    RunUpdate update = new RunUpdate(runId, launchId, System.currentTimeMillis(), change);
    List<Header> headers =
        term == null ? List.of() : List.of(new RecordHeader(TERM_HEADER, term.getBytes(UTF_8)));
    publisher.send(new Outgoing(Topic.RUNS, runId, update, headers)).join();
  }

  /**
   * Stops the item's whole run, for an error that no item could pass. It waits until this process
   * has read the update back, so that the item's result does not overtake it.
   */
  public void stop(Item item, ItemError error) {
    Launch launch = launch(item.getLaunchId());
    if (!launch.stopped()) {
      publish(
          item.getRunId(),
          item.getLaunchId(),
          new RunStopping(error.kind().name(), attributed.apply(error.message())));
      try {
        launch.await(Launch::stopped, UPDATE_TIMEOUT);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /**
   * Proposes an endpoint for a model, and returns the one that the launch uses: that of its earlier
   * results, else the first that any worker proposed.
   */
  public String agreeOnEndpoint(String launchId, String model, String fingerprint)
      throws InterruptedException {
    Launch launch = launch(launchId);
    while (!launch.endpoints().containsKey(model)) {
      if (launch.await(state -> state.opened() != null, UPDATE_TIMEOUT)) {
        propose(launch, model, fingerprint);
      }
    }
    return requireNonNull(launch.endpoints().get(model));
  }

  /** One thread publishes, so that a worker's first thousand items send one record. */
  private void propose(Launch launch, String model, String fingerprint)
      throws InterruptedException {
    proposing.lockInterruptibly();
    try {
      if (!launch.endpoints().containsKey(model)) {
        RunOpened.Builder repeated = RunOpened.newBuilder(requireNonNull(launch.opened()));
        publish(
            launch.runId(), launch.id(), repeated.setEndpoints(Map.of(model, fingerprint)).build());
        launch.await(state -> state.endpoints().containsKey(model), UPDATE_TIMEOUT);
      }
    } finally {
      proposing.unlock();
    }
  }

  /** Applies the topic's next record. */
  synchronized void apply(RunUpdate update, ConsumerRecord<?, ?> record) {
    Launch launch = launch(update.getLaunchId());
    Header term = record.headers().lastHeader(TERM_HEADER);
    if (term != null && !launch.admitTerm(new String(term.value(), UTF_8))) {
      return;
    }
    if (update.getChange() instanceof RunRequested request) {
      launch.setVariables(LaunchVariables.open(request.getVariables(), envSecret));
    }
    launch.apply(update, record.timestamp(), record.offset());
    if (launch.hasRequest()) {
      listeners.forEach(listener -> listener.accept(launch));
    }
  }
}
