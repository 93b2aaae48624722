package dev.evalpipe.exporter;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.RunLock;
import dev.evalpipe.runtime.stored.RunClaim;
import dev.evalpipe.runtime.stored.RunMirror;
import dev.evalpipe.runtime.stored.StoredRun;
import dev.evalpipe.runtime.stored.StoredRuns;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.avro.RunOpened;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A cluster's record of a run, which is in the blob store. The exporter's disk has only a copy.
 *
 * <p>An exporter writes a run under a <i>term</i>, which is higher than any before it. It chooses
 * the term first, and then checks that it is still the leader, so that a successor's is higher
 * however long it is paused in between. The store and the topic {@code runs} both ignore a term
 * once they have seen a higher one.
 */
final class ClusterStorage implements RunStorage {
  private static final int TERM_DIGITS = 16;

  private final Launch launch;
  private final Path out;
  private final RunDirectory shown;
  private final StoredRuns stored;
  private final Runs runs;
  private final BooleanSupplier isLeader;
  private final Consumer<String> notices;
  private String term;
  private @Nullable RunClaim claim;
  private @Nullable WorkingCopy copy;
  private @Nullable RunUploader uploader;
  private Set<String> inStore = Set.of();
  private boolean published;
  private boolean discardsShown;

  ClusterStorage(
      Launch launch,
      Path out,
      SharedBlobStore blobs,
      Runs runs,
      BooleanSupplier isLeader,
      Consumer<String> notices) {
    this.launch = launch;
    this.out = out;
    this.shown = new RunDirectory(out.resolve(launch.runId()));
    this.stored = new StoredRuns(blobs);
    this.runs = runs;
    this.isLeader = isLeader;
    this.notices = notices;
    this.term = termAfter(launch.exporterTerm());
  }

  @Override
  public boolean acquire() throws IOException {
    if (copy == null) {
      if (launch.opened() == null) {
        requireFreeId();
      }
      String last = stored.lastTerm(launch.runId());
      term = termAfter(last.compareTo(term) > 0 ? last : term);
      if (!isLeader.getAsBoolean() || !isShownFree()) {
        return false;
      }
      claim = new RunClaim(stored, launch.runId(), term);
      copy = new WorkingCopy(out, launch.runId(), term);
    }
    RunOpened opened = launch.opened();
    if (opened != null && !published) {
      runs.publish(launch.runId(), launch.id(), opened, term);
      published = true;
    }
    // Until the topic shows this term, the last exporter may still end the launch.
    if (launch.over() || (opened != null && launch.exporterTerm().compareTo(term) < 0)) {
      return false;
    }
    restore(copy);
    return true;
  }

  @Override
  public RunDirectory directory() {
    return requireNonNull(copy).directory();
  }

  @Override
  public String withShownPaths(String message) {
    return copy == null
        ? message
        : message.replace(directory().path().toString(), shown.path().toString());
  }

  @Override
  public RunBackup begin() throws IOException {
    uploader = new RunUploader(requireNonNull(claim), stored.store(), directory(), launch, inStore);
    uploader.commitSnapshot();
    try {
      requireNonNull(copy)
          .show(discardsShown)
          .ifPresent(path -> notices.accept("the exporter's earlier copy is now " + path));
    } catch (IOException e) {
      warnOfCopy(e);
    }
    return uploader;
  }

  @Override
  public String end() throws IOException {
    String files = requireNonNull(uploader).commitSnapshot();
    try {
      requireNonNull(copy).keep();
    } catch (IOException e) {
      warnOfCopy(e);
    }
    return files;
  }

  @Override
  public boolean superseded() {
    try {
      return (copy != null && stored.lastTerm(launch.runId()).compareTo(term) > 0)
          || !isLeader.getAsBoolean();
    } catch (UncheckedIOException storeAway) {
      return !isLeader.getAsBoolean();
    }
  }

  @Override
  public String term() {
    return term;
  }

  @Override
  public void close() throws IOException {
    if (copy != null) {
      copy.close();
    }
  }

  /** An exporter of an earlier release kept a run on its disk, and stored only its end. */
  private void restore(WorkingCopy into) throws IOException {
    StoredRun earlier =
        stored
            .find(launch.runId())
            .or(() -> shown.exists() ? Optional.empty() : lastDelivered())
            .orElse(null);
    boolean onlyOnDisk =
        earlier == null
            || (launch.opened() != null
                && !earlier.launchId().equals(launch.id())
                && shown.exists());
    into.create();
    if (earlier != null && !onlyOnDisk) {
      into.removeEarlierTerms();
      RunMirror mirror = new RunMirror(stored.store(), into.directory().path());
      mirror.update(earlier);
      mirror.fetchAll();
      inStore = earlier.blobs(stored.store());
    } else if (shown.exists()) {
      into.copyFromShown();
    } else {
      RunDirectories.requireEmpty(shown);
    }
    discardsShown = into.coversShown();
  }

  private Optional<StoredRun> lastDelivered() {
    return runs.all().stream()
        .filter(other -> other.runId().equals(launch.runId()) && other.ended() != null)
        .reduce((_, later) -> later)
        .filter(other -> other.exporterTerm().isEmpty())
        .flatMap(stored::of)
        .filter(stored::holds);
  }

  private void requireFreeId() {
    List<Launch> live =
        runs.all().stream()
            .filter(other -> other.runId().equals(launch.runId()) && !other.over())
            .toList();
    if (!live.isEmpty() && !live.getFirst().equals(launch)) {
      throw RunLock.busy(shown.path());
    }
    String suiteId =
        launch.suiteManifest() == null ? null : launch.requested().getGroup().getRunId();
    if (suiteId != null && stored.find(suiteId).isPresent()) {
      throw SuiteFiles.holdsOneRun(out.resolve(suiteId));
    }
    if (stored.named(launch.runId()).stream().anyMatch(id -> !id.equals(launch.runId()))) {
      throw new BadInputException(
          "the run id '" + launch.runId() + "' is that of a suite", "choose another --run-id");
    }
  }

  /** An embedded run, or an exporter of an earlier release, may be writing {@code OUT/RUN_ID}. */
  private boolean isShownFree() throws IOException {
    if (!Files.isDirectory(shown.path(), LinkOption.NOFOLLOW_LINKS)
        || !Files.exists(shown.path().resolve(RunLock.FILE))) {
      return true;
    }
    boolean waits = launch.opened() != null && launch.stopping() == null;
    try (RunLock lock = waits ? RunLock.tryTake(shown.path()) : RunLock.take(shown.path())) {
      return lock != null;
    }
  }

  private void warnOfCopy(IOException cause) {
    LoggerFactory.getLogger(ClusterStorage.class)
        .warn("The run is in the blob store, but not in {}: {}", shown.path(), cause.toString());
  }

  /** Terms sort as text. The clock orders two exporters that saw the same last term. */
  private static String termAfter(String last) {
    long number = last.isEmpty() ? 0 : HexFormat.fromHexDigitsToLong(last, 0, TERM_DIGITS);
    return HexFormat.of().toHexDigits(Math.max(number + 1, System.currentTimeMillis()))
        + "-"
        + Tokens.id();
  }
}
