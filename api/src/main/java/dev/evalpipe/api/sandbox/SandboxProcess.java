package dev.evalpipe.api.sandbox;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.OptionalInt;

/** A process in a sandbox, with its standard streams attached. */
public interface SandboxProcess extends AutoCloseable {
  /** Receives a process's output. The calls for one stream come one at a time, and may block. */
  interface OutputListener {
    void stdout(byte[] data);

    void stderr(byte[] data);

    /** Both streams have ended. */
    void ended();

    /** Whether no output is due until there is more input. A backend that polls can then pause. */
    default boolean idle() {
      return false;
    }
  }

  /** Reads as much of a process's standard output as it wants. */
  @FunctionalInterface
  interface StdoutReader {
    void read(InputStream stdout) throws IOException;
  }

  /** Asked once the streams have ended. Empty if it was the connection that ended. */
  OptionalInt exitCode();

  /**
   * True if the backend knows, without asking, that its connection ended before the process did.
   */
  default boolean connectionBroke() {
    return false;
  }

  /**
   * For how long, in all, its streams have been held up by a connection that the backend restores.
   * That time does not count against a command's timeout.
   */
  default Duration stalled() {
    return Duration.ZERO;
  }

  /** Detaches from the process, and may kill it. */
  @Override
  void close();
}
