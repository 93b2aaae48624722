package dev.evalpipe.exporter;

import dev.evalpipe.runtime.rundir.RunDirectory;
import java.io.Closeable;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Where one launch's record is kept, and this exporter's sole right to write it. Call {@link
 * #acquire}, {@link #begin} and {@link #end} in that order.
 */
interface RunStorage extends Closeable {
  /**
   * Takes the right to write, and gets the directory ready with what earlier launches left.
   *
   * @return false if the exporter should wait and ask again
   */
  boolean acquire() throws IOException;

  /** The directory to write to. */
  RunDirectory directory();

  /** The message, with each path into that directory as users know it. */
  default String withShownPaths(String message) {
    return message;
  }

  /** Records the directory once it is open, and returns what must hear of all later writes. */
  RunBackup begin() throws IOException;

  /** Records the directory of the ended run. Returns the blob of its files, if it has one. */
  @Nullable String end() throws IOException;

  /** Whether another exporter may have the launch now, so that this one must not end it. */
  boolean superseded();

  /** What this exporter's updates of the launch carry. Null where it can have no successor. */
  @Nullable String term();
}
