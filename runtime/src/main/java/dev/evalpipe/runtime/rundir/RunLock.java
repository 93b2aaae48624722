package dev.evalpipe.runtime.rundir;

import dev.evalpipe.schemas.BadInputException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The sole right to write a run directory. The system releases it when its process dies. */
public final class RunLock implements Closeable {
  public static final String FILE = ".lock";

  /** Closing any channel to a file drops the process's lock on it, so none may open a second. */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  /** Writers compete for the first byte. Readers test the second, so they never make one fail. */
  private static final int WRITERS_BYTE = 0;

  private static final int READERS_BYTE = 1;

  private final Path file;
  private final FileChannel channel;

  private RunLock(Path file, FileChannel channel) {
    this.file = file;
    this.channel = channel;
  }

  public static RunLock take(Path directory) throws IOException {
    RunLock lock = tryTake(directory);
    if (lock == null) {
      throw busy(directory);
    }
    return lock;
  }

  public static BadInputException busy(Path directory) {
    return new BadInputException(
        "the run in " + directory + " is being written by another command",
        "wait for it to end, stop it, or choose another --run-id");
  }

  /** Returns null while another holds it. */
  public static @Nullable RunLock tryTake(Path directory) throws IOException {
    Path file = Files.createDirectories(directory).toRealPath().resolve(FILE);
    synchronized (HELD) {
      if (!HELD.add(file)) {
        return null;
      }
    }
    FileChannel channel = null;
    boolean taken = false;
    try {
      channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      if (channel.tryLock(WRITERS_BYTE, 1, false) != null) {
        FileLock _ = channel.lock(READERS_BYTE, 1, false);
        taken = true;
      }
      return taken ? new RunLock(file, channel) : null;
    } finally {
      if (!taken) {
        release(file, channel);
      }
    }
  }

  /** Whether a live process is writing the directory. */
  public static boolean isHeld(Path directory) {
    try {
      Path file = directory.toRealPath().resolve(FILE);
      synchronized (HELD) {
        if (HELD.contains(file)) {
          return true;
        }
        try (FileChannel channel = FileChannel.open(file)) {
          return channel.tryLock(READERS_BYTE, 1, true) == null;
        }
      }
    } catch (IOException e) {
      return false;
    }
  }

  @Override
  public void close() throws IOException {
    release(file, channel);
  }

  private static void release(Path file, @Nullable FileChannel channel) throws IOException {
    try {
      if (channel != null) {
        channel.close();
      }
    } finally {
      HELD.remove(file);
    }
  }
}
