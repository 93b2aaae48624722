package dev.evalpipe.exporter;

import dev.evalpipe.schemas.BadInputException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The sole right to write a run directory. The system releases it when its process dies. */
final class RunLock implements Closeable {
  static final String FILE = ".lock";

  /** Closing any channel to a file drops the process's lock on it, so none may open a second. */
  private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

  private final Path file;
  private final FileChannel channel;

  private RunLock(Path file, FileChannel channel) {
    this.file = file;
    this.channel = channel;
  }

  static RunLock take(Path directory) throws IOException {
    RunLock lock = tryTake(directory);
    if (lock == null) {
      throw busy(directory);
    }
    return lock;
  }

  static BadInputException busy(Path directory) {
    return new BadInputException(
        "the run in " + directory + " is being written by another command",
        "wait for it to end, stop it, or choose another --run-id");
  }

  /** Returns null while another holds it. */
  static @Nullable RunLock tryTake(Path directory) throws IOException {
    Path file = Files.createDirectories(directory).toRealPath().resolve(FILE);
    if (!HELD.add(file)) {
      return null;
    }
    FileChannel channel = null;
    boolean taken = false;
    try {
      channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
      taken = channel.tryLock() != null;
      return taken ? new RunLock(file, channel) : null;
    } finally {
      if (!taken) {
        release(file, channel);
      }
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
