package dev.evalpipe.sandbox.lease;

import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.running.RunningSandbox;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts the next item's sandbox while this item runs, once two items in a row have asked for the
 * same. That is done only in capacity that nobody waits for, and only for a sandbox on the worker's
 * own machine, where one that is never used costs nothing.
 */
final class SpareSandbox {
  private static final Logger LOG = LoggerFactory.getLogger(SpareSandbox.class);

  private final SandboxCapacity capacity;
  private @Nullable SandboxRequest lastRequest;
  private @Nullable CompletableFuture<Optional<RunningSandbox>> spare;
  private boolean closed;

  SpareSandbox(SandboxCapacity capacity) {
    this.capacity = capacity;
  }

  /** A sandbox that nobody has used. The caller holds a permit of the capacity. */
  RunningSandbox take(SandboxCapacity.Starter starter) throws InterruptedException {
    boolean repeated;
    CompletableFuture<Optional<RunningSandbox>> made;
    synchronized (this) {
      repeated = starter.request().equals(lastRequest);
      lastRequest = starter.request();
      if (!repeated) {
        discardSpare();
      }
      made = spare;
      spare = null;
    }
    RunningSandbox sandbox = made == null ? null : claim(made);
    if (sandbox == null) {
      sandbox = capacity.start(starter);
    }
    if (repeated && sandbox.isOnThisMachine()) {
      startSpare(starter);
    }
    return sandbox;
  }

  synchronized void close() {
    closed = true;
    discardSpare();
  }

  /** Null if it did not start, was evicted, or has died. */
  private @Nullable RunningSandbox claim(CompletableFuture<Optional<RunningSandbox>> made)
      throws InterruptedException {
    RunningSandbox sandbox;
    try {
      sandbox = made.get().filter(capacity::removeIdle).orElse(null);
    } catch (InterruptedException | ExecutionException e) {
      discard(made);
      throw new InterruptedException();
    }
    if (sandbox != null && !sandbox.isRunning()) {
      capacity.destroy(sandbox);
      return null;
    }
    return sandbox;
  }

  private synchronized void startSpare(SandboxCapacity.Starter starter) {
    if (spare == null && !closed && starter.request().equals(lastRequest)) {
      spare = CompletableFuture.supplyAsync(() -> startIdle(starter), Thread::startVirtualThread);
    }
  }

  private Optional<RunningSandbox> startIdle(SandboxCapacity.Starter starter) {
    try {
      // With a timeout, even of zero, it takes no permit ahead of an item that waits.
      if (capacity.permits().tryAcquire(0, TimeUnit.SECONDS)) {
        try {
          RunningSandbox sandbox = capacity.start(starter);
          capacity.addIdle(sandbox, false);
          return Optional.of(sandbox);
        } finally {
          capacity.permits().release();
        }
      }
    } catch (RuntimeException | InterruptedException e) {
      LOG.debug("The next item will try again to make a sandbox", e);
    }
    return Optional.empty();
  }

  private void discardSpare() {
    if (spare != null) {
      discard(spare);
      spare = null;
    }
  }

  private void discard(CompletableFuture<Optional<RunningSandbox>> made) {
    CompletableFuture<Void> _ =
        made.thenAcceptAsync(
            sandbox -> sandbox.filter(capacity::removeIdle).ifPresent(capacity::destroy),
            Thread::startVirtualThread);
  }
}
