package dev.evalpipe.exporter;

import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.RunLock;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** An embedded run's record: its directory, under a lock. */
final class DiskStorage implements RunStorage {
  private final RunDirectory run;
  private @Nullable RunLock lock;

  DiskStorage(RunDirectory run) {
    this.run = run;
  }

  @Override
  public boolean acquire() throws IOException {
    lock = RunLock.take(run.path());
    return true;
  }

  @Override
  public RunDirectory directory() {
    return run;
  }

  @Override
  public RunBackup begin() {
    return RunBackup.NONE;
  }

  @Override
  public @Nullable String end() {
    return null;
  }

  @Override
  public boolean superseded() {
    return false;
  }

  @Override
  public @Nullable String term() {
    return null;
  }

  @Override
  public void close() throws IOException {
    if (lock != null) {
      lock.close();
    }
  }
}
