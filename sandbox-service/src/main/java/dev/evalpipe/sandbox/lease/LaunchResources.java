package dev.evalpipe.sandbox.lease;

import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.runtime.ItemFailure;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** What the items of one launch share: images and pools, each made once however many wait. */
final class LaunchResources {
  private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
  private final Map<SandboxRequest, Future<SandboxFactory>> factories = new ConcurrentHashMap<>();
  private final Map<SandboxRequest, Future<SandboxPool>> filledPools = new ConcurrentHashMap<>();
  private final Set<SandboxRequest> hasStarted = ConcurrentHashMap.newKeySet();
  private final List<SandboxPool> pools = new CopyOnWriteArrayList<>();
  private final AtomicBoolean waitingReported = new AtomicBoolean();

  SandboxFactory factory(SandboxRequest request, Callable<SandboxFactory> prepare)
      throws InterruptedException {
    return once(factories, request, prepare);
  }

  SandboxPool pool(
      SandboxRequest request,
      Supplier<SandboxPool> create,
      boolean strict,
      Consumer<String> notices)
      throws InterruptedException {
    return once(
        filledPools,
        request,
        () -> {
          SandboxPool pool = create.get();
          pools.add(pool);
          pool.fill(strict, threads, notices);
          return pool;
        });
  }

  /** Makes the next item prepare again, which shows whether the backend is still there. */
  void forgetFactory(SandboxRequest request) {
    factories.computeIfPresent(request, (_, factory) -> factory.isDone() ? null : factory);
  }

  /** Notes that a sandbox of the request has come up. */
  void markStarted(SandboxRequest request) {
    hasStarted.add(request);
  }

  boolean hasStarted(SandboxRequest request) {
    return hasStarted.contains(request);
  }

  boolean firstToWait() {
    return !waitingReported.getAndSet(true);
  }

  void close() {
    threads.shutdownNow();
    pools.forEach(SandboxPool::close);
  }

  private <T> T once(Map<SandboxRequest, Future<T>> made, SandboxRequest request, Callable<T> start)
      throws InterruptedException {
    Future<T> future = made.computeIfAbsent(request, _ -> threads.submit(start));
    try {
      return future.get();
    } catch (ExecutionException e) {
      ItemFailure failure =
          e.getCause() instanceof ItemFailure known
              ? known
              : new SandboxFailure(Reason.LOST, String.valueOf(e.getCause()), e);
      if (failure.consequence() == ItemFailure.Consequence.RETRY_ITEM) {
        made.remove(request, future);
      }
      throw failure;
    }
  }
}
