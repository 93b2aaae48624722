package dev.evalpipe.console;

import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import org.jspecify.annotations.Nullable;

/** What the page calls a run's state. */
enum DisplayState {
  /** No exporter has opened it yet. */
  WAITING,
  RUNNING,
  STOPPING,
  DONE,
  CANCELLED,
  /** An error or the cost limit ended it. */
  STOPPED,
  /** Its process ended before it did. */
  UNFINISHED,
  /** It was live when the broker was last heard. */
  UNKNOWN;

  /** Where no broker speaks for it. */
  static DisplayState of(RunReader run) {
    if (run.abandoned()) {
      return UNFINISHED;
    }
    RunManifest manifest = run.manifest();
    return manifest.state() == RunState.RUNNING
        ? RUNNING
        : ended(manifest.state(), manifest.reason());
  }

  static DisplayState ended(RunState state, @Nullable ItemError reason) {
    if (state == RunState.DONE) {
      return DONE;
    }
    return reason != null && RunState.isFault(reason.kind()) ? STOPPED : CANCELLED;
  }
}
