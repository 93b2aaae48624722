package dev.evalpipe.schemas.live;

import dev.evalpipe.schemas.chat.Usage;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An attempt as it stands on its agent worker.
 *
 * @param startedMillis on the worker's clock. Unlike its age, it gives the same order each time
 * @param turns the model's replies so far
 * @param activities what it waits for now, oldest first
 */
public record RunningItem(
    int index,
    String taskId,
    int sampleIndex,
    int cell,
    int attempt,
    State state,
    long startedMillis,
    long ageMillis,
    int turns,
    Usage usage,
    List<Activity> activities) {

  /** Only an attempt whose transcript is being watched is reported after its end. */
  public enum State {
    RUNNING,
    ENDED,
    /** It ended, and the item gets another attempt. */
    RETRIED
  }

  /** The kinds of work that take an attempt's time. */
  public enum Kind {
    MODEL,
    TOOL,
    /** An agent program, when it waits for neither its model nor a tool. */
    PROGRAM,
    STEP
  }

  /** Work under way. {@code name} is that of the model, the tool, the harness or the step. */
  public record Activity(Kind kind, @Nullable String agent, String name, long ageMillis) {}
}
