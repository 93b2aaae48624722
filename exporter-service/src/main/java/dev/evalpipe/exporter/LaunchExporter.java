package dev.evalpipe.exporter;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.blob.BlobStoreDownException;
import dev.evalpipe.runtime.blob.ItemBlobs;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.avro.RunRefused;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.Progress;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.SuiteManifest;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Opens the run directory for one launch, reports its progress and ends it, on its own thread. */
final class LaunchExporter implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(LaunchExporter.class);
  private static final Duration TICK = Duration.ofMillis(250);

  /** Progress is repeated even when unchanged, for a reader that has just joined. */
  private static final Duration PROGRESS_REPEAT_INTERVAL = Duration.ofSeconds(4);

  /** A stopping run waits for items in flight until none has arrived for this long. */
  private static final Duration IDLE_BEFORE_STOP = Duration.ofMillis(500);

  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(4);

  private final Launch launch;
  private final ExporterResources resources;
  private final BooleanSupplier isLeader;
  private final Events events;
  private final @Nullable SuiteDirectory suite;
  private final Semaphore wakeUps = new Semaphore(0);
  private final Thread thread;
  private volatile @Nullable RunWriter writer;
  private volatile boolean abandoned;
  private @Nullable Progress reported;
  private long reportedNanos;

  LaunchExporter(Launch launch, ExporterResources resources, BooleanSupplier isLeader) {
    this.isLeader = isLeader;
    this.launch = launch;
    this.resources = resources;
    this.events = resources.events().about(launch);
    this.suite =
        launch.suiteManifest() == null
            ? null
            : new SuiteDirectory(resources.out().resolve(launch.runId()).resolveSibling(""));
    this.thread = Thread.ofPlatform().daemon().name("export-" + launch.id()).start(this::run);
  }

  /** Null until the directory is open, and once it is closing. */
  @Nullable RunWriter writer() {
    return writer;
  }

  void wake() {
    wakeUps.release();
  }

  /** Releases the directory without ending the run, so that the next exporter can take over. */
  void abandon() {
    abandoned = true;
    wake();
  }

  @Override
  public void close() {
    abandon();
    Threads.join(thread);
  }

  /** An exporter that lost the launch takes it again for as long as it is the elected one. */
  private void run() {
    try {
      while (!abandoned && !exportOnce()) {
        pause(TICK);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Says whether the launch was ended or refused. */
  private boolean exportOnce() {
    RunStorage storage =
        launch.requested().getDeliver()
            ? new ClusterStorage(
                launch,
                resources.out(),
                resources.blobs(),
                resources.runs(),
                isLeader,
                events::notice)
            : new DiskStorage(new RunDirectory(directory()));
    RunEnded ended;
    try (storage) {
      RunDirectories.checkId(launch.runId(), suite != null);
      if (suite != null) {
        SuiteFiles.checkUsable(suite);
      }
      ended = acquire(storage) ? export(storage) : null;
    } catch (IOException | InterruptedException | RuntimeException e) {
      LOG.debug("Run {} cannot be exported", launch.runId(), e);
      // Ending the launch would lose the finished items that are waiting on the topics.
      if (BlobStoreDownException.caused(e) && launch.opened() != null && !launch.stopped()) {
        events.notice(shown(storage, e.getMessage() + ". The exporter waits until it is back"));
        return false;
      }
      if (storage.superseded()) {
        return false;
      }
      String message =
          shown(
              storage,
              e instanceof BadInputException
                  ? String.valueOf(e.getMessage())
                  : "cannot write the run directory " + directory().toAbsolutePath() + ": " + e);
      if (launch.opened() == null && reported == null) {
        publish(new RunRefused(message), storage);
        return true;
      }
      publish(new RunStopping(ErrorKind.RUN_DIRECTORY.name(), message), storage);
      events.notice(message);
      ended =
          new RunEnded(RunState.CANCELLED.text(), directory().toAbsolutePath().toString(), null);
    }
    if (ended == null) {
      return false;
    }
    if (suite != null && launch.requested().getDeliver()) {
      SuiteFiles.endAfterLast(suite, resources.runs().groupOf(launch));
    }
    events.emit(
        EventType.RUN_ENDED,
        Json.object().put("state", ended.getState()).put("directory", ended.getDirectory()));
    publish(ended, storage);
    return true;
  }

  /** Says whether it did, before the launch was abandoned. */
  private boolean acquire(RunStorage storage) throws IOException, InterruptedException {
    DurableFiles disk = new DurableFiles(resources.out(), events::notice);
    AtomicBoolean acquired = new AtomicBoolean();
    while (!abandoned) {
      retryWhileFull(disk, () -> acquired.set(storage.acquire()));
      if (acquired.get()) {
        return true;
      }
      pause(TICK);
    }
    return false;
  }

  /** Returns null where the launch is left to the next exporter. */
  private @Nullable RunEnded export(RunStorage storage) throws IOException, InterruptedException {
    RunDirectory run = storage.directory();
    boolean takingOver = launch.opened() != null;
    if (takingOver && run.hasEnded(launch.id())) {
      // The last exporter stored the end, and may yet announce it, so nothing may change.
      storage.begin();
      return ended(run.manifest(), storage);
    }
    long now = System.currentTimeMillis();
    // The broker's clock may be ahead of this one.
    long beganMillis = takingOver ? Math.min(launch.requestedMillis(), now) : now;
    Consumer<String> notices = text -> events.notice(shown(storage, text));
    DurableFiles disk = new DurableFiles(run.path(), notices);
    SpendRecorder spend = new SpendRecorder(run, launch, resources.ledgers().of(launch));
    spend.countEarlierLaunches();
    OpenRun openRun = takingOver ? takeOver(run, disk) : start(run, notices);
    if (openRun == null) {
      return null;
    }
    if (suite != null) {
      SuiteManifest manifest =
          Json.read(
              resources.blobs().read(requireNonNull(launch.suiteManifest())), SuiteManifest.class);
      retryWhileFull(disk, () -> SuiteFiles.begin(suite, manifest));
    }
    RedactingStore store = store(run, storage.begin());
    Summarizer summarizer = openRun.summarizer();
    RunWriter runWriter =
        new RunWriter(
            openRun,
            resources.payloads(),
            store,
            disk,
            (item, result) -> announce(item, result, summarizer));
    try (runWriter) {
      writer = runWriter;
      if (!takingOver) {
        publish(openRun.toRunOpened(store), storage);
        events.emit(EventType.RUN_STARTED, started(openRun));
      }
      awaitResults(runWriter, openRun, spend, store.backup());
    } finally {
      writer = null;
    }
    reportProgress(summarizer);
    if (abandoned && !summarizer.complete() && launch.stopping() == null) {
      return null;
    }
    openRun.dropReplacedAttempts(runWriter.bytesAhead());
    ItemError reason = stopReason(summarizer);
    Duration took = Duration.ofMillis(System.currentTimeMillis() - beganMillis);
    BooleanSupplier givesUp = () -> abandoned || launch.stopping() != null;
    spend.awaitCharges();
    disk.retryWhileFull(spend::save, givesUp);
    disk.retryWhileFull(openRun.end(launch.endpoints(), reason, took), givesUp);
    return ended(openRun.manifest(), storage);
  }

  private RunEnded ended(RunManifest manifest, RunStorage storage) throws IOException {
    return new RunEnded(
        manifest.state().text(), directory().toAbsolutePath().toString(), storage.end());
  }

  private OpenRun start(RunDirectory run, Consumer<String> notices) throws IOException {
    Plan plan = resources.payloads().plan(launch.requested().getPlanHash());
    return OpenRun.start(
        run, plan, launch.id(), launch.requested(), store(run, RunBackup.NONE), notices);
  }

  /** Null if the launch was abandoned meanwhile. */
  private @Nullable OpenRun takeOver(RunDirectory run, DurableFiles disk) throws IOException {
    AtomicReference<@Nullable OpenRun> openRun = new AtomicReference<>();
    retryWhileFull(disk, () -> openRun.set(OpenRun.takeOver(run, launch.id())));
    return openRun.get();
  }

  /** A launch that is open waits out a full disk, for which the last exporter may have stopped. */
  private void retryWhileFull(DurableFiles disk, DurableFiles.RepeatableWrite write)
      throws IOException {
    disk.retryWhileFull(
        () -> {
          if (!abandoned) {
            write.run();
          }
        },
        () -> launch.opened() == null || launch.stopping() != null);
  }

  private RedactingStore store(RunDirectory run, RunBackup backup) {
    return new RedactingStore(
        run, resources.blobs(), resources.redactor(), resources.originals(), backup);
  }

  /** Where users find the run on this machine. */
  private Path directory() {
    return resources.out().resolve(launch.runId());
  }

  private String shown(RunStorage storage, String message) {
    return resources.redactor().redact(storage.withShownPaths(message));
  }

  private void awaitResults(
      RunWriter runWriter, OpenRun openRun, SpendRecorder spend, RunBackup backup)
      throws InterruptedException {
    Summarizer summarizer = openRun.summarizer();
    reportProgress(summarizer);
    while (!summarizer.complete()
        && !runWriter.failed()
        && !abandoned
        && launch.stopping() == null) {
      pause(TICK);
      reportProgress(summarizer);
      try {
        spend.save();
        openRun.recordEndpoints(launch.endpoints());
        backup.commitIfIdle();
      } catch (IOException e) {
        LOG.debug("The file is written again at the next tick", e);
      }
    }
    RunStopping stopping = launch.stopping();
    if (stopping == null) {
      return;
    }
    events.emit(
        EventType.RUN_STOPPING,
        Json.object().put("kind", stopping.getKind()).put("message", stopping.getMessage()));
    long since = System.nanoTime();
    while (!summarizer.complete()
        && System.nanoTime() - since < STOP_TIMEOUT.toNanos()
        && System.nanoTime() - Math.max(since, runWriter.lastActiveNanos())
            < IDLE_BEFORE_STOP.toNanos()) {
      pause(IDLE_BEFORE_STOP.dividedBy(10));
    }
    if (!summarizer.complete() && !runWriter.failed() && !TopicDrain.await(resources.kafka())) {
      events.notice("The exporter cannot write all that was finished. A resume repeats the rest.");
    }
  }

  private @Nullable ItemError stopReason(Summarizer summarizer) throws InterruptedException {
    if (summarizer.items().missing() == 0) {
      return null;
    }
    if (summarizer.items().cancelled() > 0) {
      // The last cancelled result can arrive before the RunStopping record with the reason.
      launch.await(Launch::stopped, STOP_TIMEOUT);
    }
    RunStopping stopping = launch.stopping();
    return stopping == null
        ? null
        : new ItemError(
            new ErrorKind(stopping.getKind()), resources.redactor().redact(stopping.getMessage()));
  }

  private void reportProgress(Summarizer summarizer) {
    Progress progress = summarizer.progress();
    if (reported != null && !isLeader.getAsBoolean()) {
      return;
    }
    if (!progress.equals(reported)
        || System.nanoTime() - reportedNanos > PROGRESS_REPEAT_INTERVAL.toNanos()) {
      reported = progress;
      reportedNanos = System.nanoTime();
      events.emit(EventType.RUN_PROGRESS, Json.MAPPER.valueToTree(progress));
    }
  }

  private ObjectNode started(OpenRun openRun) {
    RunManifest manifest = openRun.manifest();
    return Json.object()
        .put("case_id", manifest.caseId())
        .put("expected", manifest.itemCount())
        .put("finished", openRun.finished().cardinality())
        .put("tasks", manifest.tasks())
        .put("epochs", manifest.epochs())
        .put("cells", manifest.cells().size())
        .put("directory", directory().toAbsolutePath().toString());
  }

  private void pause(Duration longest) throws InterruptedException {
    if (wakeUps.tryAcquire(longest.toMillis(), TimeUnit.MILLISECONDS)) {
      wakeUps.drainPermits();
    }
  }

  private void publish(SpecificRecord change, RunStorage storage) {
    resources.runs().publish(launch.runId(), launch.id(), change, storage.term());
  }

  private void announce(Item item, Result result, Summarizer summarizer) {
    ItemBlobs.of(resources.blobs()).end(launch.id(), item.getIndex());
    events
        .about(item)
        .inAttempt(result.attemptId())
        .emit(EventType.ITEM_FINISHED, ResultLines.event(item, result));
    ItemError error = result.error();
    resources
        .metrics()
        .counter("evalpipe.results", "error", error == null ? "none" : error.kind().name())
        .increment();
    if (summarizer.complete()) {
      wake();
    }
  }
}
