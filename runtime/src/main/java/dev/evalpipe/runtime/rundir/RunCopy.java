package dev.evalpipe.runtime.rundir;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.stored.RunMirror;
import dev.evalpipe.runtime.stored.StoredRun;
import dev.evalpipe.schemas.BadInputException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** Copies a run from a cluster's blob store. */
public final class RunCopy {
  private RunCopy() {}

  /**
   * The directory appears whole or not at all. If it replaces one, that is moved beside it, and its
   * new path is returned. A copy that was made while the same launch went on is just replaced.
   */
  public static Optional<Path> make(BlobStore blobs, StoredRun run, Path runDirectory)
      throws IOException {
    Path partial =
        runDirectory.resolveSibling("." + runDirectory.getFileName() + "-" + Tokens.id());
    try {
      RunMirror mirror = new RunMirror(blobs, partial);
      mirror.update(run);
      RunDirectory copy = new RunDirectory(partial);
      mirror.fetch(copy.manifestFile());
      RunDirectory present = new RunDirectory(runDirectory);
      boolean unfinished = isUnfinishedCopy(present, run.launchId());
      // It was copied before, or the exporter writes to this very place.
      if (unfinished
          ? Files.isSymbolicLink(runDirectory)
          : present.exists() && Files.mismatch(present.manifestFile(), copy.manifestFile()) < 0) {
        return Optional.empty();
      }
      mirror.fetchAll();
      if (unfinished && hasOnlyFilesOf(present, copy)) {
        PrivateFiles.remove(runDirectory);
      }
      Optional<Path> earlier = moveAside(runDirectory);
      Files.move(partial, runDirectory);
      return earlier;
    } catch (UncheckedIOException e) {
      throw new IOException(e.getMessage(), e);
    } finally {
      PrivateFiles.remove(partial);
    }
  }

  /** Renames what is at that path, if anything is, and returns its new path. */
  public static Optional<Path> moveAside(Path runDirectory) throws IOException {
    if (!Files.exists(runDirectory, LinkOption.NOFOLLOW_LINKS)) {
      return Optional.empty();
    }
    String name = Tokens.dated(runDirectory.getFileName() + ".earlier");
    return Optional.of(Files.move(runDirectory, runDirectory.resolveSibling(name)));
  }

  private static boolean isUnfinishedCopy(RunDirectory present, String launchId) {
    try {
      return present.exists()
          && present.manifest().launchId().equals(launchId)
          && !present.hasEnded(launchId);
    } catch (BadInputException damaged) {
      return false;
    }
  }

  /** False where a user has put a file of their own in the directory. */
  private static boolean hasOnlyFilesOf(RunDirectory present, RunDirectory copy)
      throws IOException {
    try (Stream<Path> files = Files.walk(present.path())) {
      return files.allMatch(
          file -> Files.exists(copy.path().resolve(present.path().relativize(file))));
    }
  }
}
