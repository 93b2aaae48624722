package dev.evalpipe.exporter;

import dev.evalpipe.runtime.bus.Backlog;
import dev.evalpipe.runtime.bus.Bus;
import dev.evalpipe.schemas.Topic;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionException;
import org.apache.kafka.clients.admin.Admin;

/**
 * Agents and judges go on while the exporter is away, so a run that stops can have work on the
 * topics that was paid for and is not on disk.
 */
final class CatchUp {
  private static final Duration PATIENCE = Duration.ofSeconds(10);
  private static final Duration PERIOD = Duration.ofMillis(100);

  private CatchUp() {}

  /** Waits for the records that are on the topics now. Returns false once they stop moving. */
  static boolean await(Bus bus) throws InterruptedException {
    try (Admin admin = bus.admin()) {
      List<Backlog> backlogs =
          List.of(
              new Backlog(bus, admin, Topic.ATTEMPTS, ExporterService.ATTEMPTS_STAGE),
              new Backlog(bus, admin, Topic.RESULTS, ExporterService.RESULTS_STAGE));
      long least = Long.MAX_VALUE;
      long moved = System.nanoTime();
      while (System.nanoTime() - moved < PATIENCE.toNanos()) {
        long remaining = backlogs.stream().mapToLong(Backlog::remaining).sum();
        if (remaining == 0) {
          return true;
        }
        if (remaining < least) {
          least = remaining;
          moved = System.nanoTime();
        }
        Thread.sleep(PERIOD);
      }
      return false;
    } catch (CompletionException brokerAway) {
      return false;
    }
  }
}
