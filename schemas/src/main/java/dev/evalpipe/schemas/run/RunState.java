package dev.evalpipe.schemas.run;

import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.avro.RunEnded;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The state in a run's manifest. A run whose process was killed stays RUNNING. */
public enum RunState {
  RUNNING,
  DONE,
  CANCELLED;

  public static RunState of(RunEnded ended) {
    return ended.getState().equals(DONE.text()) ? DONE : CANCELLED;
  }

  /** As {@link #text}, but a run that an error or its cost limit ended is "stopped: KIND". */
  public String text(@Nullable ErrorKind reason) {
    return this == CANCELLED && isFault(reason) ? "stopped: " + reason : text();
  }

  /** Whether that reason for stopping a run is other than a user's wish. */
  public static boolean isFault(@Nullable ErrorKind reason) {
    return reason != null && !reason.equals(ErrorKind.CANCELLED);
  }

  /** As records, events and the terminal spell it. */
  public String text() {
    return name().toLowerCase(Locale.ROOT);
  }
}
