package dev.evalpipe.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CarrierWatchdogTest {
  @Test
  void virtualThreadsGoOnWhenAllCarriersWaitForAClass() throws Exception {
    Process process =
        new ProcessBuilder(
                ProcessHandle.current().info().command().orElseThrow(),
                "-Djdk.virtualThreadScheduler.parallelism=2",
                "-cp",
                System.getProperty("java.class.path"),
                Deadlock.class.getName())
            .start();
    try {
      assertThat(process.waitFor(Duration.ofMinutes(2))).isTrue();
      assertThat(process.inputReader().readLine()).isEqualTo("all ended");
    } finally {
      process.destroyForcibly();
    }
  }

  /** More threads than the JDK's own limit on carriers wait for a class that waits for the last. */
  static final class Deadlock {
    static final Semaphore LAST_HAS_RUN = new Semaphore(0);

    private Deadlock() {}

    public static void main(String[] args) throws InterruptedException {
      CarrierWatchdog.start();
      List<Thread> waiting =
          Stream.generate(() -> Thread.startVirtualThread(() -> new SlowToInitialize()))
              .limit(300)
              .toList();
      Thread.startVirtualThread(LAST_HAS_RUN::release);
      for (Thread thread : waiting) {
        thread.join();
      }
      System.out.println("all ended");
    }
  }

  static final class SlowToInitialize {
    static {
      Deadlock.LAST_HAS_RUN.acquireUninterruptibly();
    }
  }
}
