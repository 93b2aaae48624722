package dev.evalpipe.clients.model.limit;

import dev.evalpipe.clients.model.TransientFailure;
import dev.evalpipe.runtime.ItemFailure;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a model that fails every try stops the run. Once patience is used up no new try
 * starts, and those in flight have the last word: one success ends the outage.
 */
final class Outage {
  private static final Duration BETWEEN_NOTICES = Duration.ofSeconds(30);
  private static final int TELLING = 3;

  private final String model;
  private final Patience patience;
  private long successes;
  private boolean answered;
  private int inFlight;
  private int failures;
  private int failedCalls;
  private long firstFailure;
  private long lastFailure;
  private long lastNotice = System.nanoTime() - BETWEEN_NOTICES.toNanos();
  private boolean announced;
  private @Nullable String overdue;
  private String verdict = "";
  private long verdictNanos = System.nanoTime() - 1;

  Outage(String model, Patience patience) {
    this.model = model;
    this.patience = patience;
  }

  /** Starts a try of a call that began at {@code callNanos}, unless the model is given up. */
  synchronized void begin(long callNanos) throws InterruptedException {
    while (overdue != null) {
      wait();
    }
    throwIfGivenUp(callNanos);
    if (inFlight == 0 && callNanos - lastFailure > BETWEEN_NOTICES.toNanos()) {
      // What failed before so long a lull says nothing about this call.
      failures = 0;
      failedCalls = 0;
    }
    inFlight++;
  }

  /** Follows every {@link #begin}. */
  synchronized void end() {
    inFlight--;
    if (inFlight == 0 && overdue != null) {
      verdict = overdue;
      verdictNanos = System.nanoTime();
      answered = false;
      announced = false;
      reset();
    }
  }

  /** A verdict binds the calls that were under way. Later ones, of another run, start afresh. */
  synchronized void throwIfGivenUp(long callNanos) {
    if (verdictNanos - callNanos >= 0) {
      throw new ItemFailure(ItemFailure.Consequence.STOP_RUN, "model_unavailable", verdict);
    }
  }

  synchronized boolean awaitsFirstReply() {
    return successes == 0 && inFlight > 0;
  }

  synchronized long successes() {
    return successes;
  }

  /** Returns what to tell the user, if anything. */
  synchronized Optional<String> succeeded() {
    successes++;
    answered = true;
    if (failures > 0) {
      reset();
    }
    boolean wasAnnounced = announced;
    announced = false;
    return wasAnnounced ? Optional.of(model + " answers again") : Optional.empty();
  }

  /** Takes in a call's failed try, the first being 1. Returns what to tell the user. */
  synchronized Optional<String> failed(TransientFailure failure, int tries) {
    lastFailure = System.nanoTime();
    if (failures++ == 0) {
      firstFailure = lastFailure;
    }
    if (tries == 1) {
      failedCalls++;
    }
    Duration lasted = Duration.ofNanos(lastFailure - firstFailure);
    boolean known = answered || failure.kind() == TransientFailure.Kind.THROTTLED;
    Duration allowed = known ? patience.usual() : patience.first();
    // A fault that only one or two calls meet may lie in their requests.
    int evidence = failure.kind() == TransientFailure.Kind.FAULT ? failedCalls : failures;
    if (evidence >= TELLING && lasted.compareTo(allowed) >= 0) {
      overdue =
          "%s failed every call for %d s: %s"
              .formatted(model, lasted.toSeconds(), failure.getMessage());
    } else if (allowed.equals(patience.usual())
        && (tries > TELLING || lasted.toSeconds() >= TELLING)
        && failures > TELLING
        && lastFailure - lastNotice >= BETWEEN_NOTICES.toNanos()) {
      lastNotice = lastFailure;
      announced = true;
      return Optional.of(
          "%s is failing: %s. Calls are tried again; the run stops if none succeeds for %d s"
              .formatted(model, failure.getMessage(), allowed.toSeconds()));
    }
    return Optional.empty();
  }

  private void reset() {
    failures = 0;
    failedCalls = 0;
    overdue = null;
    notifyAll();
  }
}
