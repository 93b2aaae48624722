package dev.evalpipe.schemas.attempt;

/** Why an item has no score. {@code kind} is a short snake_case name that summaries count by. */
public record ItemError(String kind, String message) {
  /** The kind for an item that was under way when its run stopped: its status is `cancelled`. */
  public static final String CANCELLED = "cancelled";

  /** The kind for a step that ran and failed, which is no failure of the infrastructure. */
  public static final String STEP_FAILED = "step_failed";
}
