package dev.evalpipe.console;

import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.RunLock;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.Summary;
import java.io.IOException;
import java.lang.ref.SoftReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A run as the console reads it, from a directory that may be filled on demand. */
final class RunReader {
  private final String id;
  private final RunDirectory directory;
  private final Consumer<Path> fetch;
  private final RunStatistics statistics;
  private @Nullable Object manifestVersion;
  private @Nullable RunManifest manifest;
  private @Nullable Summary summary;
  private @Nullable GrowingResults results;
  private @Nullable Object resultsKey;
  private SoftReference<@Nullable ItemIndex> items = new SoftReference<>(null);

  /** {@code fetch} puts a file of the directory in place, where the run has that file. */
  RunReader(String id, RunDirectory directory, Consumer<Path> fetch, RunStatistics statistics) {
    this.id = id;
    this.directory = directory;
    this.fetch = fetch;
    this.statistics = statistics;
  }

  String id() {
    return id;
  }

  /** A changed manifest means a resume or an end, so the cached summary and index are dropped. */
  synchronized RunManifest manifest() {
    fetch.accept(directory.manifestFile());
    Object version = version(directory.manifestFile());
    if (manifest == null || !version.equals(manifestVersion)) {
      manifest = directory.manifest();
      manifestVersion = version;
      fetch.accept(directory.summaryFile());
      summary =
          manifest.state() == RunState.RUNNING
              ? null
              : directory.summary().filter(Summary::current).orElse(null);
      results = null;
      items.clear();
    }
    return manifest;
  }

  synchronized Summary summary() {
    return summary(false);
  }

  /** With {@code whole}, it has every result so far, whatever that costs. */
  synchronized Summary summary(boolean whole) {
    RunManifest current = manifest();
    if (summary != null) {
      return summary;
    }
    Path file = directory.results().file();
    // A resume cuts or replaces the file after it has written the manifest.
    if (results == null || !Objects.equals(resultsKey, fileKey(file)) || results.isCut()) {
      fetch.accept(file);
      resultsKey = fileKey(file);
      results = new GrowingResults(directory, current, statistics);
    }
    return results.summary(() -> fetch.accept(file), whole);
  }

  /** From how fast its results have grown while they were watched, or null. */
  synchronized @Nullable Long secondsLeft() {
    return results == null ? null : results.secondsLeft();
  }

  /** Whether its manifest says running though no process writes to the directory. */
  synchronized boolean abandoned() {
    RunManifest before = manifest();
    return before.state() == RunState.RUNNING
        && !RunLock.isHeld(directory.path())
        && before.equals(manifest());
  }

  Plan plan() {
    fetch.accept(directory.planFile());
    return directory.plan();
  }

  synchronized ItemIndex items() {
    RunManifest current = manifest();
    ItemIndex index = items.get();
    if (index == null || index.outdated()) {
      index = new ItemIndex(withResults(), current, fetch);
      items = new SoftReference<>(index);
    }
    return index;
  }

  RunDirectory withResults() {
    fetch.accept(directory.manifestFile());
    fetch.accept(directory.planFile());
    fetch.accept(directory.results().file());
    return directory;
  }

  /** Refuses a link that leaves the run directory, which may have come from someone else. */
  Path blob(String name) throws IOException {
    Path file = directory.blobs().path(name);
    fetch.accept(file);
    if (!Files.isRegularFile(file)
        || !file.toRealPath().startsWith(directory.path().toRealPath())) {
      throw new NoSuchElementException("The run has no such file.");
    }
    return file.toAbsolutePath();
  }

  private static Object version(Path file) {
    return Arrays.asList(fileKey(file), file.toFile().lastModified(), file.toFile().length());
  }

  private static @Nullable Object fileKey(Path file) {
    try {
      return Files.readAttributes(file, BasicFileAttributes.class).fileKey();
    } catch (IOException absent) {
      return null;
    }
  }
}
