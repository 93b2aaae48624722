package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.run.Estimate;
import dev.evalpipe.schemas.run.Progress;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.Summary;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Every run that the console can show, and the one place that decides its state. A run may be in
 * the directory, in the blob store and on the broker. Its newest launch counts.
 */
final class RunCatalog implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(RunCatalog.class);
  private static final int PARALLEL_READS = 8;

  /**
   * A run as the list of runs shows it.
   *
   * @param reason why it stopped early
   * @param notice what is wrong with it now
   */
  record RunCard(
      String id,
      DisplayState state,
      @Nullable ItemError reason,
      @Nullable String notice,
      String caseId,
      String createdAt,
      List<String> models,
      String dataHash,
      int tasks,
      int epochs,
      Sandboxing.@Nullable Mode isolationMode,
      List<String> cells,
      Progress progress,
      @Nullable Estimate score,
      @Nullable String scorer) {}

  /**
   * A run as its own page shows it.
   *
   * @param stages empty unless it is running on the console's broker
   * @param runsTogether how many runs share its concurrency, and so its {@code secondsLeft}
   */
  record RunOverview(
      RunCard card,
      RunManifest manifest,
      Summary summary,
      List<PipelineMonitor.StageLoad> stages,
      @Nullable Long secondsLeft,
      int runsTogether,
      List<LaunchReports.RunNotice> notices) {}

  /** The parts of a console with a broker. */
  private record BrokerParts(
      LiveSources sources,
      LaunchReports reports,
      ClusterRuns stored,
      PipelineMonitor pipeline,
      SandboxEvents sandboxes) {
    Runs runs() {
      return sources.connection().runs();
    }
  }

  private final LocalRuns local;
  private final RunStatistics statistics;
  private final @Nullable BrokerParts broker;

  /** With no broker, both {@code live} and {@code reports} are null. */
  RunCatalog(
      @Nullable LiveSources live,
      @Nullable LaunchReports reports,
      Path root,
      RunStatistics statistics) {
    this.local = new LocalRuns(root, statistics);
    this.statistics = statistics;
    this.broker =
        live == null || reports == null
            ? null
            : new BrokerParts(
                live,
                reports,
                new ClusterRuns(live, statistics),
                new PipelineMonitor(live),
                new SandboxEvents(live.connection().reader()));
  }

  /** Newest first. One run that cannot be read does not hide the others. */
  List<RunCard> cards() {
    Map<String, Launch> launches = launches();
    Set<String> ids = new TreeSet<>(local.ids());
    ids.addAll(launches.keySet());
    ids.addAll(broker == null ? Set.of() : broker.stored().ids());
    return ids.stream()
        .gather(Gatherers.mapConcurrent(PARALLEL_READS, id -> cardIfReadable(id, launches.get(id))))
        .flatMap(Optional::stream)
        .sorted(
            Comparator.comparing(RunCard::createdAt, Comparator.comparing(Instant::parse))
                .reversed())
        .toList();
  }

  RunReader find(String id) {
    RunReader run = find(id, launches().get(id));
    if (run == null) {
      throw new NoSuchElementException("There is no run " + id + ".");
    }
    return run;
  }

  RunCard card(RunReader run) {
    return card(run, launches().get(run.id()));
  }

  RunOverview overview(RunReader run) {
    Launch launch = launches().get(run.id());
    RunCard card = card(run, launch);
    boolean running = card.state() == DisplayState.RUNNING;
    if (broker == null || launch == null || !speaksFor(launch, run)) {
      return new RunOverview(
          card,
          run.manifest(),
          run.summary(),
          List.of(),
          running ? run.secondsLeft() : null,
          1,
          List.of());
    }
    return new RunOverview(
        card,
        run.manifest(),
        run.summary(),
        running ? broker.pipeline().stages() : List.of(),
        running ? broker.reports().secondsLeft(launch) : null,
        broker.runs().groupOf(launch).size(),
        broker.reports().notices(launch));
  }

  SuiteManifest suite(String id) {
    Optional<Launch> newest =
        launches().values().stream()
            .filter(launch -> launch.runId().startsWith(id + "/") && launch.suiteManifest() != null)
            .max(Comparator.comparingLong(Launch::requestedMillis));
    return newest
        .flatMap(this::suiteOf)
        .or(() -> local.suite(id))
        .or(() -> broker == null ? Optional.empty() : broker.stored().suite(id))
        .orElseThrow(() -> new NoSuchElementException("There is no suite " + id + "."));
  }

  /** Whether the events of the run's live launch show a sandbox. */
  boolean madeSandbox(RunReader run) {
    Launch launch = launches().get(run.id());
    return broker != null
        && launch != null
        && !launch.over()
        && brokerLostMillis() == null
        && broker.sandboxes().madeSandbox(launch);
  }

  /** When the broker was last heard, or null unless it is lost. */
  @Nullable Long brokerLostMillis() {
    return broker == null ? null : broker.pipeline().lostSinceMillis();
  }

  /** What holds up all live runs, or keeps the console from seeing them. */
  List<String> faults(Path stateDirectory) {
    if (broker == null) {
      return List.of();
    }
    List<String> faults = new ArrayList<>();
    String store = broker.stored().failure();
    if (store != null) {
      faults.add("The blob store cannot be read, so the newest items are not shown: " + store);
    }
    if (launches().values().stream().allMatch(Launch::over)) {
      return faults;
    }
    faults.addAll(broker.sources().connection().missingServices());
    // A broker in this process cannot carry a notice once its own disk is full.
    Stream.of(stateDirectory, local.root())
        .filter(
            path ->
                !broker.sources().deployment().scalable
                    && DiskSpace.of(path, _ -> {}).isFullFor(DiskSpace.Writer.BLOBS))
        .forEach(
            path ->
                faults.add(
                    "The disk that holds "
                        + path
                        + " is full. The run waits until there is space."));
    return faults;
  }

  RunStatistics statistics() {
    return statistics;
  }

  /** Null for a console with no broker. */
  @Nullable LiveSources sources() {
    return broker == null ? null : broker.sources();
  }

  @Override
  public void close() {
    if (broker != null) {
      Service.of(broker.pipeline(), broker.stored()).close();
    }
  }

  private Map<String, Launch> launches() {
    return broker == null ? Map.of() : broker.runs().latest();
  }

  private @Nullable RunReader find(String id, @Nullable Launch newest) {
    RunReader here = local.find(id);
    if (broker == null || (here != null && newest != null && isCurrent(here, newest))) {
      return here;
    }
    RunReader stored = broker.stored().find(id, newest);
    if (stored == null) {
      return here != null || newest == null ? here : broker.stored().planned(newest);
    }
    boolean hereIsNewer = here != null && newest == null && lastMillis(here) >= lastMillis(stored);
    return hereIsNewer ? here : stored;
  }

  /** Whether the directory has all that the launch wrote, or the work of a later one. */
  private boolean isCurrent(RunReader here, Launch launch) {
    return !launch.requested().getDeliver()
        || !speaksFor(launch, here)
        || (here.manifest().launchId().equals(launch.id())
            && here.manifest().state() != RunState.RUNNING);
  }

  /** False where the directory was written, after the launch, by one that the broker never had. */
  private boolean speaksFor(Launch launch, RunReader run) {
    String writer = run.manifest().launchId();
    return !launch.over()
        || writer.equals(launch.id())
        || (broker != null && broker.runs().launch(writer).hasRequest())
        || (run.manifest().state() == RunState.RUNNING
            ? run.abandoned()
            : lastMillis(run) < launch.requestedMillis());
  }

  private static long lastMillis(RunReader run) {
    RunManifest manifest = run.manifest();
    return Instant.parse(Objects.requireNonNullElse(manifest.endedAt(), manifest.createdAt()))
        .toEpochMilli();
  }

  private Optional<SuiteManifest> suiteOf(Launch launch) {
    String blob = launch.suiteManifest();
    try {
      return broker == null || blob == null
          ? Optional.empty()
          : Optional.of(Json.read(broker.sources().blobs().read(blob), SuiteManifest.class));
    } catch (UncheckedIOException cleanedUp) {
      return Optional.empty();
    }
  }

  private Optional<RunCard> cardIfReadable(String id, @Nullable Launch newest) {
    try {
      return Optional.ofNullable(find(id, newest)).map(run -> card(run, newest));
    } catch (RuntimeException e) {
      LOG.debug("{} is not a run that can be read", id, e);
      return Optional.empty();
    }
  }

  private RunCard card(RunReader run, @Nullable Launch newest) {
    Launch launch = newest != null && speaksFor(newest, run) ? newest : null;
    DisplayState state = launch == null ? DisplayState.of(run) : state(launch);
    RunManifest manifest = run.manifest();
    Summary summary = run.summary(state != DisplayState.RUNNING);
    LaunchReports reports = broker == null ? null : broker.reports();
    Progress reported = null;
    String notice = null;
    if (reports != null && launch != null && !launch.over()) {
      reported = reports.progress(launch);
      notice =
          reports.notices(launch).stream()
              .filter(LaunchReports.RunNotice::current)
              .map(LaunchReports.RunNotice::message)
              .findFirst()
              .orElse(null);
    }
    Map.Entry<String, Estimate> first =
        summary.cells().getFirst().scores().entrySet().stream().findFirst().orElse(null);
    return new RunCard(
        run.id(),
        state,
        state == DisplayState.DONE ? null : launch == null ? manifest.reason() : reason(launch),
        notice,
        manifest.caseId(),
        manifest.createdAt(),
        manifest.models(),
        manifest.dataHash(),
        manifest.tasks(),
        manifest.epochs(),
        manifest.conditions().isolationMode(),
        manifest.shortLabels().stream().map(label -> label.replaceFirst("^model=", "")).toList(),
        reported != null && reported.scored() >= summary.items().scored()
            ? reported
            : progress(summary),
        first == null ? null : first.getValue(),
        first == null ? null : first.getKey());
  }

  private DisplayState state(Launch launch) {
    RunEnded ended = launch.ended();
    if (ended != null) {
      return DisplayState.ended(RunState.of(ended), reason(launch));
    }
    if (brokerLostMillis() != null) {
      return DisplayState.UNKNOWN;
    }
    if (launch.stopped()) {
      return DisplayState.STOPPING;
    }
    return launch.opened() == null ? DisplayState.WAITING : DisplayState.RUNNING;
  }

  private @Nullable ItemError reason(Launch launch) {
    RunStopping stopping = launch.stopping();
    return stopping == null || broker == null
        ? null
        : new ItemError(
            new ErrorKind(stopping.getKind()),
            broker.sources().redactor().redact(stopping.getMessage()));
  }

  private static Progress progress(Summary summary) {
    Summary.Items items = summary.items();
    return new Progress(
        items.expected(),
        items.scored(),
        items.error(),
        summary.errorsByKind(),
        List.of(),
        summary.totalUsage());
  }
}
