package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.run.Estimate;
import dev.evalpipe.schemas.run.Progress;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.Summary;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Every run that the console can show: those in its directory, then those of its cluster. */
final class RunCatalog implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(RunCatalog.class);

  /** The name of a run's directory, after that of its suite if it has one. */
  private static final Pattern RUN_ID = Pattern.compile("([^./][^/]*/)?[^./][^/]*");

  /** With no broker to ask, a run counts as live for this long after it last wrote. */
  private static final Duration LIVE_AFTER_LAST_WRITE = Duration.ofMinutes(1);

  /** What the page calls a run's state: that of its manifest, refined while that says running. */
  enum DisplayState {
    RUNNING,
    STOPPING,
    DONE,
    CANCELLED,
    /** The manifest says running, but no process is working on the run. */
    UNFINISHED
  }

  /** A run as the list of runs shows it. */
  record RunCard(
      String id,
      DisplayState state,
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

  /** {@code stages} is empty unless the run is live on the console's broker. */
  record RunOverview(
      RunCard card, RunManifest manifest, Summary summary, List<EventMonitor.StageLoad> stages) {}

  private final Path root;
  private final @Nullable LiveSources sources;
  private final RunStatistics statistics;
  private final @Nullable ClusterRuns cluster;
  private final @Nullable EventMonitor events;
  private final Map<String, RunReader> onDisk = new ConcurrentHashMap<>();

  RunCatalog(@Nullable LiveSources live, Path root, RunStatistics statistics) {
    this.root = root.toAbsolutePath().normalize();
    this.statistics = statistics;
    this.cluster =
        live == null
            ? null
            : new ClusterRuns(
                live.connection().runs(),
                live.blobs(),
                live.payloads(),
                live.redactor(),
                statistics);
    this.events =
        live == null
            ? null
            : new EventMonitor(
                live.connection().reader(), live.connection().peers(), live.deployment());
    this.sources = live;
  }

  /** Newest first. One run that cannot be read does not hide the others. */
  List<RunCard> cards() {
    Set<String> ids = new TreeSet<>(cluster == null ? Set.of() : cluster.ids());
    if (new RunDirectory(root).exists()) {
      ids.add(String.valueOf(root.getFileName()));
    } else {
      for (String name : namesIn(root)) {
        if (new SuiteDirectory(root.resolve(name)).exists()) {
          namesIn(root.resolve(name)).forEach(caseId -> ids.add(name + "/" + caseId));
        } else {
          ids.add(name);
        }
      }
    }
    List<RunCard> cards = new ArrayList<>();
    for (String id : ids) {
      try {
        cards.add(card(find(id)));
      } catch (RuntimeException e) {
        LOG.debug("{} is not a run that can be read", id, e);
      }
    }
    cards.sort(Comparator.comparing((RunCard card) -> Instant.parse(card.createdAt())).reversed());
    return cards;
  }

  RunReader find(String id) {
    Path path = new RunDirectory(root).exists() ? root : root.resolve(id).normalize();
    RunDirectory directory = new RunDirectory(path);
    if (RUN_ID.matcher(id).matches() && path.endsWith(id) && directory.exists()) {
      return onDisk.computeIfAbsent(id, _ -> new RunReader(id, directory, _ -> {}, statistics));
    }
    RunReader remote = cluster == null ? null : cluster.find(id);
    if (remote == null) {
      throw new NoSuchElementException("There is no run " + id + ".");
    }
    return remote;
  }

  RunOverview overview(RunReader run) {
    boolean live = live(run) != null;
    return new RunOverview(
        card(run),
        run.manifest(),
        run.summary(),
        live && events != null ? events.stages() : List.of());
  }

  /** Whether the events of the run's live launch show a sandbox. */
  boolean madeSandbox(RunReader run) {
    Launch launch = live(run);
    return launch != null && events != null && events.madeSandbox(launch);
  }

  SuiteManifest suite(String id) {
    SuiteDirectory directory = new SuiteDirectory(root.resolve(id));
    if (RUN_ID.matcher(id).matches() && directory.exists()) {
      return directory.manifest();
    }
    if (sources != null) {
      for (Launch launch : sources.connection().runs().all().reversed()) {
        String blob = launch.runId().startsWith(id + "/") ? launch.suiteManifest() : null;
        if (blob != null) {
          return Json.read(sources.blobs().read(blob), SuiteManifest.class);
        }
      }
    }
    throw new NoSuchElementException("There is no suite " + id + ".");
  }

  RunStatistics statistics() {
    return statistics;
  }

  @Override
  public void close() {
    if (cluster != null && events != null) {
      Service.of(events, cluster).close();
    }
  }

  private static List<String> namesIn(Path directory) {
    return List.of(Objects.requireNonNullElse(directory.toFile().list(), new String[0]));
  }

  RunCard card(RunReader run) {
    RunManifest manifest = run.manifest();
    Summary summary = run.summary();
    Launch launch = live(run);
    Progress progress = launch == null || events == null ? null : events.progress(launch);
    Map.Entry<String, Estimate> first =
        summary.cells().getFirst().scores().entrySet().stream().findFirst().orElse(null);
    return new RunCard(
        run.id(),
        state(run, launch),
        manifest.caseId(),
        manifest.createdAt(),
        manifest.models(),
        manifest.dataHash(),
        manifest.tasks(),
        manifest.epochs(),
        manifest.conditions().isolationMode(),
        manifest.shortLabels().stream().map(label -> label.replaceFirst("^model=", "")).toList(),
        progress != null ? progress : progress(summary),
        first == null ? null : first.getValue(),
        first == null ? null : first.getKey());
  }

  /** Null for a console with no broker. */
  @Nullable LiveSources sources() {
    return sources;
  }

  /** The run's newest launch on the console's broker, unless that is over. */
  @Nullable Launch live(RunReader run) {
    Launch launch = cluster == null ? null : cluster.latest(run.id());
    return launch == null || launch.over() ? null : launch;
  }

  private static DisplayState state(RunReader run, @Nullable Launch launch) {
    return switch (run.manifest().state()) {
      case DONE -> DisplayState.DONE;
      case CANCELLED -> DisplayState.CANCELLED;
      case RUNNING -> {
        if (launch != null) {
          yield launch.stopped() ? DisplayState.STOPPING : DisplayState.RUNNING;
        }
        long idleMillis = System.currentTimeMillis() - run.changedMillis();
        yield idleMillis < LIVE_AFTER_LAST_WRITE.toMillis()
            ? DisplayState.RUNNING
            : DisplayState.UNFINISHED;
      }
    };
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
