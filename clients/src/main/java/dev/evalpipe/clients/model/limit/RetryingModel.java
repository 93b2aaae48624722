package dev.evalpipe.clients.model.limit;

import dev.evalpipe.clients.model.CallWatcher;
import dev.evalpipe.clients.model.Model;
import dev.evalpipe.clients.model.ModelSettings;
import dev.evalpipe.clients.model.TransientFailure;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.schemas.chat.Usage;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** The one retry layer. Every try passes the limiters, so they see every 429. */
public final class RetryingModel {
  private static final int MOST_FAULTS = 8;
  private static final int MOST_THROTTLES = 60;
  private static final Duration FIRST_BACKOFF = Duration.ofMillis(100);
  private static final Duration LONGEST_BACKOFF = Duration.ofSeconds(8);
  private static final Duration LONGEST_RETRY_AFTER = Duration.ofMinutes(10);
  private static final Duration LONG_WAIT = Duration.ofSeconds(15);

  private final String name;
  private final Model model;
  private final ModelSettings settings;
  private final Pace pace;
  private final Outage outage;
  private final AdaptiveGate gate = new AdaptiveGate();
  private final AtomicBoolean called = new AtomicBoolean();
  private final AtomicBoolean toldOfWait = new AtomicBoolean();
  private final MeterRegistry metrics;
  private final Counter replies;
  private final Counter inputTokens;
  private final Counter outputTokens;

  public RetryingModel(
      String name,
      Model model,
      ModelSettings settings,
      Pace pace,
      Patience patience,
      MeterRegistry metrics) {
    this.name = name;
    this.model = model;
    this.settings = settings;
    this.pace = pace;
    this.outage = new Outage(name, patience);
    this.metrics = metrics;
    this.replies = tries("reply");
    this.inputTokens = metrics.counter("evalpipe.model.tokens", "model", name, "kind", "input");
    this.outputTokens = metrics.counter("evalpipe.model.tokens", "model", name, "kind", "output");
  }

  /** As {@link Model#complete}. {@code notices} takes what the user should hear at once. */
  public Model.Reply complete(Model.Request request, Consumer<String> notices, CallWatcher watcher)
      throws InterruptedException {
    long began = System.nanoTime();
    long successesAtStart = outage.successes();
    long successes = successesAtStart;
    int faults = 0;
    int throttles = 0;
    watcher.waiting();
    for (int tries = 1; ; tries++) {
      try {
        return attempt(request, notices, watcher, began, tries);
      } catch (TransientFailure failure) {
        tries(failure.kind().name().toLowerCase(Locale.ROOT)).increment();
        outage.throwIfGivenUp(began);
        // While the endpoint serves nobody, the outage's patience is the bound, not this call's.
        long before = successes;
        successes = outage.successes();
        if (failure.kind() == TransientFailure.Kind.THROTTLED) {
          throttles += successes > before ? 1 : 0;
        } else if (failure.kind() == TransientFailure.Kind.FAULT || successes > before) {
          faults++;
        }
        if (faults == MOST_FAULTS || throttles == MOST_THROTTLES) {
          throw new ItemFailure(
              successes > successesAtStart
                  ? ItemFailure.Consequence.END_ITEM
                  : ItemFailure.Consequence.RETRY_ITEM,
              "model_error",
              "%s failed %d times: %s".formatted(name, tries, failure.getMessage()));
        }
        if (failure.retryAfter().compareTo(LONG_WAIT) >= 0 && !toldOfWait.getAndSet(true)) {
          notices.accept(
              "%s asks for a wait of %d s".formatted(name, failure.retryAfter().toSeconds()));
        }
        Thread.sleep(failure.retryAfter().plus(backoff(tries)));
      }
    }
  }

  private Model.Reply attempt(
      Model.Request request, Consumer<String> notices, CallWatcher watcher, long began, int tries)
      throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    gate.enter();
    try {
      double charged = pace.admit(request);
      outage.begin(began);
      try {
        watchFirstCall(notices);
        watcher.trying();
        Model.Reply reply = model.complete(request);
        gate.succeeded();
        outage.succeeded().ifPresent(notices);
        pace.settle(charged, reply.usage());
        return counted(reply);
      } catch (TransientFailure failure) {
        watcher.waiting();
        if (failure.retryAfter().compareTo(LONGEST_RETRY_AFTER) > 0) {
          throw new ItemFailure(
              ItemFailure.Consequence.STOP_RUN,
              "model_quota",
              "%s takes no calls for %d minutes; resume the run then. %s"
                  .formatted(name, failure.retryAfter().toMinutes(), failure.getMessage()));
        }
        if (failure.kind() == TransientFailure.Kind.THROTTLED) {
          gate.throttled(failure.retryAfter());
        }
        outage.failed(failure, tries).ifPresent(notices);
        throw failure;
      } finally {
        outage.end();
      }
    } finally {
      gate.leave();
    }
  }

  /** A server that hangs looks like one that thinks, so the user is told and calls go on. */
  private void watchFirstCall(Consumer<String> notices) {
    if (!called.get() && !called.getAndSet(true)) {
      CompletableFuture.delayedExecutor(LONG_WAIT.toSeconds(), TimeUnit.SECONDS)
          .execute(
              () -> {
                if (outage.awaitsFirstReply()) {
                  notices.accept("still waiting for the first reply of " + name);
                }
              });
    }
  }

  private Model.Reply counted(Model.Reply reply) {
    Usage usage = reply.usage();
    replies.increment();
    inputTokens.increment((double) usage.inputTokens());
    outputTokens.increment((double) usage.outputTokens());
    return settings.priced(reply);
  }

  private Counter tries(String outcome) {
    return metrics.counter("evalpipe.model.tries", "model", name, "outcome", outcome);
  }

  private static Duration backoff(int tries) {
    long most =
        Math.min(LONGEST_BACKOFF.toMillis(), FIRST_BACKOFF.toMillis() << Math.min(tries - 1, 10));
    return Duration.ofMillis(ThreadLocalRandom.current().nextLong(most / 2, most + 1));
  }
}
