package dev.evalpipe.exporter;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;

/** Hears of what is written to a run directory, to keep a copy elsewhere. */
interface RunBackup {
  /** For a directory that is itself the run's record. */
  RunBackup NONE = new RunBackup() {};

  /** Notes a new file that equals a blob of the store. It goes with the next commit. */
  default void addCopy(Path file, String blob) {}

  /** Notes a new file that the store may not have. */
  default void add(Path file) throws IOException {}

  /** How long lines should gather before the next commit. */
  default Duration untilNextCommit() {
    return Duration.ZERO;
  }

  /** Returns once the copy has all the lines. None may be written meanwhile. */
  default void commitLines() throws IOException {}

  /** Copies the manifest and the spend if they changed, and no lines have taken them along. */
  default void commitIfIdle() throws IOException {}
}
