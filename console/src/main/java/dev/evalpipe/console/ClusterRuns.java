package dev.evalpipe.console;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.stored.RunMirror;
import dev.evalpipe.runtime.stored.StoredRun;
import dev.evalpipe.runtime.stored.StoredRuns;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.SuiteManifest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The runs in a cluster's blob store. Each gets a scratch directory that is filled on demand. */
final class ClusterRuns implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(ClusterRuns.class);
  private static final Duration REFRESH = Duration.ofSeconds(1);

  /** Listing is slow, and only finds runs that the broker has forgotten, which do not change. */
  private static final Duration RELIST = Duration.ofMinutes(1);

  private final LiveSources sources;
  private final StoredRuns stored;
  private final RunStatistics statistics;
  private final Map<String, RemoteRun> byId = new ConcurrentHashMap<>();
  private final Path scratch =
      Path.of(System.getProperty("java.io.tmpdir"), "evalpipe-console-" + Tokens.secret());
  private volatile Set<String> ids = Set.of();
  private volatile long nextListNanos = System.nanoTime();
  private volatile @Nullable String failure;

  ClusterRuns(LiveSources sources, RunStatistics statistics) {
    this.sources = sources;
    this.stored = new StoredRuns(sources.blobs());
    this.statistics = statistics;
  }

  Set<String> ids() {
    if (System.nanoTime() - nextListNanos >= 0) {
      reading(() -> ids = Set.copyOf(stored.ids()));
      nextListNanos = System.nanoTime() + RELIST.toNanos();
    }
    return ids;
  }

  /** The run as far as it is stored. Null where nothing is, or where its blobs were cleaned up. */
  @Nullable RunReader find(String runId, @Nullable Launch newest) {
    return newest == null && !ids().contains(runId) ? null : remote(runId).stored(newest);
  }

  /**
   * A launch of which nothing is stored, as a run with no results. Null where its blobs are gone.
   */
  @Nullable RunReader planned(Launch launch) {
    RunEnded ended = launch.ended();
    boolean resultsAreGone = ended != null && ended.getFiles() != null;
    return resultsAreGone ? null : remote(launch.runId()).planned(launch);
  }

  Optional<SuiteManifest> suite(String id) {
    return ids().stream()
        .filter(runId -> runId.startsWith(id + "/"))
        .flatMap(runId -> stored.find(runId).map(StoredRun::suite).stream())
        .findFirst()
        .map(blob -> Json.read(sources.blobs().read(blob), SuiteManifest.class));
  }

  /** Why the store could not be read when that was last tried, or null. */
  @Nullable String failure() {
    return failure;
  }

  @Override
  public void close() {
    PrivateFiles.remove(scratch);
  }

  private RemoteRun remote(String runId) {
    return byId.computeIfAbsent(runId, RemoteRun::new);
  }

  private void reading(Runnable read) {
    try {
      read.run();
      failure = null;
    } catch (RuntimeException e) {
      LOG.debug("The blob store cannot be read", e);
      failure = sources.redactor().redact(String.valueOf(e.getMessage()));
    }
  }

  private Path newDirectory() {
    try {
      return Files.createTempDirectory(PrivateFiles.createDirectories(scratch), "run-");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private final class RemoteRun {
    private final String id;
    private @Nullable RunMirror mirror;
    private @Nullable RunReader reader;
    private @Nullable Path directory;
    private String readAs = "";
    private long nextReadNanos;
    private boolean settled;
    private @Nullable RunReader plannedReader;
    private @Nullable Launch plannedLaunch;

    RemoteRun(String id) {
      this.id = id;
    }

    synchronized @Nullable RunReader stored(@Nullable Launch newest) {
      boolean live = newest != null && !newest.over();
      String stage = (newest == null ? "" : newest.id()) + live;
      if (!stage.equals(readAs) || (!settled && System.nanoTime() - nextReadNanos >= 0)) {
        readAs = stage;
        settled = false;
        boolean mustExist = live || reader != null;
        if (mustExist) {
          reading(() -> refresh(newest, live));
        } else {
          refreshOld(newest);
        }
        nextReadNanos = System.nanoTime() + (mustExist ? REFRESH : RELIST).toNanos();
      }
      return reader;
    }

    synchronized @Nullable RunReader planned(Launch launch) {
      if (!launch.equals(plannedLaunch)) {
        try {
          Plan plan = sources.payloads().plan(launch.requested().getPlanHash());
          RunDirectory empty = new RunDirectory(newDirectory());
          describe(launch, plan, empty);
          plannedReader = new RunReader(id, empty, _ -> {}, statistics);
          plannedLaunch = launch;
        } catch (IOException | RuntimeException e) {
          LOG.debug("The plan of {} cannot be read", id, e);
          plannedLaunch = launch.over() ? launch : null;
        }
      }
      return plannedReader;
    }

    /** Its blobs may have been cleaned up, which is no fault of the store. */
    private void refreshOld(@Nullable Launch newest) {
      try {
        refresh(newest, false);
      } catch (RuntimeException e) {
        LOG.debug("The run {} cannot be read from the blob store", id, e);
      }
    }

    private void refresh(@Nullable Launch newest, boolean live) {
      Optional<StoredRun> found = newest == null ? stored.find(id) : stored.of(newest);
      found.ifPresent(this::mirror);
      settled = !live;
    }

    private void mirror(StoredRun found) {
      if (mirror == null || directory == null) {
        directory = newDirectory();
        mirror = new RunMirror(sources.blobs(), directory);
      }
      int generation = mirror.generation();
      mirror.update(found);
      RunDirectory run = new RunDirectory(directory);
      mirror.fetch(run.manifestFile());
      if (run.exists() && (reader == null || generation != mirror.generation())) {
        reader = new RunReader(id, run, mirror::fetch, statistics);
      }
    }
  }

  private void describe(Launch launch, Plan stored, RunDirectory directory) throws IOException {
    ObjectNode tree = Json.MAPPER.valueToTree(stored);
    sources.redactor().redact(tree);
    Plan plan = Json.MAPPER.treeToValue(tree, Plan.class);
    ObjectNode manifest =
        Json.MAPPER.valueToTree(
            RunManifest.of(launch.runId(), launch.id(), plan, plan.resolvedCase()));
    manifest.put("created_at", Instant.ofEpochMilli(launch.requestedMillis()).toString());
    Files.write(directory.planFile(), Json.bytes(plan));
    Files.write(directory.manifestFile(), Json.bytes(manifest));
  }
}
