package dev.evalpipe.runtime;

import java.lang.management.ManagementFactory;
import java.time.Duration;
import jdk.management.VirtualThreadSchedulerMXBean;
import org.slf4j.LoggerFactory;

/**
 * Lends virtual threads more carriers while none of them gets to run.
 *
 * <p>In JDK 25 a virtual thread keeps its carrier while it initializes a class, or waits for
 * another to do so. If such threads hold all carriers, and the initializer needs a lock whose owner
 * has none, every virtual thread stops for good. That can happen when many items reach new code
 * together.
 */
public final class CarrierWatchdog {
  private static final Duration PERIOD = Duration.ofSeconds(2);
  private static final Duration PAUSE = Duration.ofMillis(200);

  /** The scheduler starts a carrier only when a thread joins an empty queue, or fills one. */
  private static final int THREADS_TO_FILL_A_QUEUE = 512;

  /** Above the slots of any worker, since each of its threads may be waiting for the same class. */
  private static final int MOST_CARRIERS = 8192;

  private CarrierWatchdog() {}

  /** Call this before the first virtual thread is made, which fixes the scheduler's limit. */
  public static void start() {
    System.setProperty("jdk.virtualThreadScheduler.maxPoolSize", Integer.toString(MOST_CARRIERS));
    Thread.ofPlatform().daemon().name("carrier-watchdog").start(CarrierWatchdog::watch);
  }

  private static void watch() {
    try {
      while (true) {
        Thread.sleep(PERIOD);
        if (!virtualThreadRunsWithin(PAUSE) && standsStill()) {
          lendCarriers();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Carriers that are busy computing would gain nothing from company. */
  private static boolean standsStill() throws InterruptedException {
    Duration before = cpuTime();
    return !virtualThreadRunsWithin(PERIOD)
        && cpuTime().minus(before).compareTo(PERIOD.dividedBy(2)) < 0;
  }

  private static Duration cpuTime() {
    return ProcessHandle.current().info().totalCpuDuration().orElse(Duration.ZERO);
  }

  private static void lendCarriers() throws InterruptedException {
    VirtualThreadSchedulerMXBean scheduler =
        ManagementFactory.getPlatformMXBean(VirtualThreadSchedulerMXBean.class);
    int usual = scheduler.getParallelism();
    scheduler.setParallelism(MOST_CARRIERS);
    do {
      for (int i = 0; i < THREADS_TO_FILL_A_QUEUE; i++) {
        Thread.startVirtualThread(() -> {});
      }
      Thread.sleep(PAUSE);
    } while (!virtualThreadRunsWithin(PAUSE));
    scheduler.setParallelism(usual);
    LoggerFactory.getLogger(CarrierWatchdog.class)
        .info("Virtual threads stood still, and were lent more carriers");
  }

  private static boolean virtualThreadRunsWithin(Duration time) throws InterruptedException {
    return Thread.startVirtualThread(() -> {}).join(time);
  }
}
