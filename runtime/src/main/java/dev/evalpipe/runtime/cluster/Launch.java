package dev.evalpipe.runtime.cluster;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.redact.MaskedBlobs;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.avro.RunGroup;
import dev.evalpipe.schemas.avro.RunOpened;
import dev.evalpipe.schemas.avro.RunRefused;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.avro.RunUpdate;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.schemas.plan.VariableReference;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One start of a run, as far as this process has read it from the topic {@code runs}. */
public final class Launch {
  private static final Duration REQUEST_TIMEOUT = Duration.ofMinutes(1);

  private final String id;
  private final Set<Thread> working = new HashSet<>();
  private final Map<String, String> endpoints = new ConcurrentHashMap<>();
  private volatile String runId = "";
  private volatile String exporterTerm = "";
  private volatile LaunchVariables variables = LaunchVariables.NONE;
  private volatile long requestedMillis;
  private volatile long requestedOffset;
  private volatile @Nullable RunRequested requested;
  private volatile @Nullable RunOpened opened;
  private volatile @Nullable RunRefused refused;
  private volatile @Nullable RunStopping stopping;
  private volatile @Nullable RunEnded ended;

  Launch(String id) {
    this.id = id;
  }

  public String id() {
    return id;
  }

  public String runId() {
    return runId;
  }

  /** When the run was asked for, in the broker's clock. */
  public long requestedMillis() {
    return requestedMillis;
  }

  /** Set on every launch that {@link Runs} lists or hands to a listener. */
  public RunRequested requested() {
    return requireNonNull(requested, "the launch's request has not arrived");
  }

  public @Nullable RunOpened opened() {
    return opened;
  }

  /** The fingerprint of the one endpoint that this launch uses for each model, so far. */
  public Map<String, String> endpoints() {
    return Collections.unmodifiableMap(endpoints);
  }

  /** The highest term in which an exporter has updated it, or the empty string. */
  public String exporterTerm() {
    return exporterTerm;
  }

  public @Nullable RunRefused refused() {
    return refused;
  }

  /** The first reason given for stopping early. */
  public @Nullable RunStopping stopping() {
    return stopping;
  }

  public @Nullable RunEnded ended() {
    return ended;
  }

  /** The id of the first launch among those that share its concurrency and its cost limit. */
  public String groupId() {
    RunGroup group = requested().getGroup();
    return group == null ? id : group.getId();
  }

  /** For a case of a suite, the blob of the suite's manifest. */
  public @Nullable String suiteManifest() {
    RunGroup group = requested().getGroup();
    return group == null ? null : group.getSuite();
  }

  /** Whether that is the id of its run, or of the suite or command that the run is a case of. */
  public boolean belongsTo(String name) {
    RunGroup group = requested().getGroup();
    return runId.equals(name) || (group != null && group.getRunId().equals(name));
  }

  /** Whether an exporter has opened or refused it. */
  public boolean answered() {
    return opened != null || over();
  }

  /**
   * The task with the values of {@code --env} in place. An item may have to wait for the request.
   */
  public Task withVariables(Task task) {
    return VariableReference.fill(
        task,
        name -> {
          try {
            await(Launch::hasRequest, REQUEST_TIMEOUT);
          } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
          }
          return variables.valueOf(name);
        });
  }

  /** The store for its items' files, which may hold values of {@code --env}. */
  public BlobStore maskingVariables(BlobStore blobs) {
    return MaskedBlobs.of(blobs, variables.secretTexts());
  }

  void setVariables(LaunchVariables given) {
    variables = given;
  }

  /** The blobs that its updates name. */
  public List<String> blobs() {
    RunOpened answer = opened;
    Map<String, String> cache = Objects.requireNonNullElse(requested().getCache(), Map.of());
    return Stream.concat(
            Stream.of(
                requested().getPlanHash(),
                suiteManifest(),
                requested().getStoredAttempts(),
                answer == null ? null : answer.getStoredAttempts()),
            cache.values().stream())
        .filter(Objects::nonNull)
        .toList();
  }

  /** Whether it has ended or was refused. */
  public boolean over() {
    return ended != null || refused != null;
  }

  /** Whether it is stopping or over, so that work on its items should end. */
  public boolean stopped() {
    return stopping != null || over();
  }

  /**
   * Interrupts the calling thread if the launch stops, or has stopped, before the result is closed.
   * Closing clears that interrupt.
   */
  public synchronized Service interruptOnStop() {
    Thread thread = Thread.currentThread();
    working.add(thread);
    if (stopped()) {
      thread.interrupt();
    }
    return () -> {
      synchronized (this) {
        working.remove(thread);
        Thread.interrupted();
      }
    };
  }

  /** Waits until the condition holds or the time is up, and says whether it holds. */
  public synchronized boolean await(Predicate<Launch> condition, Duration timeout)
      throws InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    while (!condition.test(this) && System.nanoTime() < deadline) {
      TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
    }
    return condition.test(this);
  }

  /** The same for all of several launches. */
  public static boolean awaitAll(
      List<Launch> launches, Predicate<Launch> condition, Duration timeout)
      throws InterruptedException {
    long deadline = System.nanoTime() + timeout.toNanos();
    for (Launch launch : launches) {
      if (!launch.await(condition, Duration.ofNanos(deadline - System.nanoTime()))) {
        return false;
      }
    }
    return true;
  }

  /** Orders launches where time cannot: the topic may move to a broker whose clock is behind. */
  long requestedOffset() {
    return requestedOffset;
  }

  public boolean hasRequest() {
    return requested != null;
  }

  /** Whether an exporter's update counts: none does once another exporter has taken over. */
  synchronized boolean admitTerm(String term) {
    if (term.compareTo(exporterTerm) < 0 || over()) {
      return false;
    }
    exporterTerm = term;
    return true;
  }

  synchronized void apply(RunUpdate update, long brokerMillis, long offset) {
    boolean wasStopped = stopped();
    runId = update.getRunId();
    switch (update.getChange()) {
      case RunRequested change -> {
        requestedMillis = brokerMillis;
        requestedOffset = offset;
        requested = change;
      }
      case RunOpened change -> {
        change.getEndpoints().forEach(endpoints::putIfAbsent);
        opened = Objects.requireNonNullElse(opened, change);
      }
      case RunRefused change -> refused = change;
      case RunStopping change -> stopping = Objects.requireNonNullElse(stopping, change);
      case RunEnded change -> ended = change;
      default -> throw new IllegalArgumentException("unknown change " + update.getChange());
    }
    if (stopped() && !wasStopped) {
      working.forEach(Thread::interrupt);
    }
    notifyAll();
  }
}
