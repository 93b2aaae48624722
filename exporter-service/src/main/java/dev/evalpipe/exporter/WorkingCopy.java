package dev.evalpipe.exporter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.blob.Sha256;
import dev.evalpipe.runtime.rundir.RunCopy;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.RunLock;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The directory in which a cluster's exporter writes a run during one term. No two terms share one,
 * so an exporter that wakes from a pause cannot touch its successor's files, even on the same disk.
 * {@code OUT/RUN_ID} is a link to it while the run goes on, and the directory itself afterwards.
 */
final class WorkingCopy implements Closeable {
  private static final String FOLDER = ".work";

  private final RunDirectory shown;
  private final Path work;
  private final String runPrefix;
  private final Path ownTerm;
  private final RunDirectory run;
  private @Nullable RunLock lock;

  WorkingCopy(Path out, String runId, String term) {
    this.shown = new RunDirectory(out.resolve(runId));
    this.work = out.resolve(FOLDER);
    this.runPrefix = Sha256.of(runId.getBytes(UTF_8)).substring(0, 16) + "-";
    this.ownTerm = work.resolve(runPrefix + term);
    this.run = new RunDirectory(ownTerm.resolve(shown.path().getFileName()));
  }

  RunDirectory directory() {
    return run;
  }

  /** Makes the directory. Its lock keeps out an embedded run that follows the link. */
  void create() throws IOException {
    if (lock == null) {
      lock = RunLock.take(run.path());
    }
  }

  /** Fills the directory from {@code OUT/RUN_ID}. */
  void copyFromShown() throws IOException {
    for (Path file : RunDirectories.files(shown)) {
      Path copy = own(file);
      Files.createDirectories(copy.resolveSibling(""));
      Files.copy(
          file, copy, StandardCopyOption.COPY_ATTRIBUTES, StandardCopyOption.REPLACE_EXISTING);
    }
  }

  /** Whether {@code OUT/RUN_ID} is a directory that holds nothing but what this one holds. */
  boolean coversShown() throws IOException {
    if (!Files.isDirectory(shown.path(), NOFOLLOW_LINKS)) {
      return false;
    }
    for (Path file : RunDirectories.files(shown)) {
      if (!Files.isRegularFile(own(file)) || Files.mismatch(file, own(file)) >= 0) {
        return false;
      }
    }
    return true;
  }

  /** Removes what the exporters of earlier terms left on this disk. */
  void removeEarlierTerms() {
    File[] earlier =
        work.toFile()
            .listFiles(
                term ->
                    term.getName().startsWith(runPrefix) && term.toPath().compareTo(ownTerm) < 0);
    for (File term : earlier == null ? new File[0] : earlier) {
      PrivateFiles.remove(term.toPath());
    }
  }

  /**
   * Makes {@code OUT/RUN_ID} a link to this directory.
   *
   * @param discard whether a directory that is there may be removed
   * @return where that directory went otherwise
   */
  Optional<Path> show(boolean discard) throws IOException {
    if (!run.exists()) {
      throw new IOException("a later exporter has removed " + run.path());
    }
    if (discard || Files.isSymbolicLink(shown.path())) {
      PrivateFiles.remove(shown.path());
    }
    Optional<Path> earlier = RunCopy.moveAside(shown.path());
    Path parent = Files.createDirectories(shown.path().toAbsolutePath().resolveSibling(""));
    Files.createSymbolicLink(shown.path(), parent.toRealPath().relativize(run.path().toRealPath()));
    removeEarlierTerms();
    return earlier;
  }

  /** Moves the directory to {@code OUT/RUN_ID}, if that is still its link. */
  void keep() throws IOException {
    unlock();
    if (unlink()) {
      Files.move(run.path(), shown.path());
    }
  }

  /** Removes the directory, unless it was kept. */
  @Override
  public void close() throws IOException {
    unlock();
    unlink();
    PrivateFiles.remove(ownTerm);
  }

  private Path own(Path shownFile) {
    return run.path().resolve(shown.path().relativize(shownFile));
  }

  private boolean unlink() throws IOException {
    return Files.isSymbolicLink(shown.path())
        && Files.readSymbolicLink(shown.path()).endsWith(work.relativize(run.path()))
        && Files.deleteIfExists(shown.path());
  }

  private void unlock() throws IOException {
    if (lock != null) {
      lock.close();
      lock = null;
    }
  }
}
