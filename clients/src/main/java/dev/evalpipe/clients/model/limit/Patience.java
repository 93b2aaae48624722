package dev.evalpipe.clients.model.limit;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * How long every try of a model may fail before the run stops.
 *
 * @param first for a model that has never answered this process
 */
public record Patience(Duration first, Duration usual) {
  private static final Duration BRIEF = Duration.ofSeconds(4);

  /**
   * For a process that works {@code alone}, a wrong address is the likely cause of early failures.
   * One of a cluster may have joined in the middle of an outage that the others are waiting out.
   */
  public static Patience of(Duration usual, boolean alone) {
    return new Patience(alone ? Collections.min(List.of(BRIEF, usual)) : usual, usual);
  }
}
