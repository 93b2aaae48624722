package dev.evalpipe.runtime.bus;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntUnaryOperator;
import org.junit.jupiter.api.Test;

class BatchDelayTest {
  private static final int FULL = 10;

  @Test
  void aBusyLoopWaitsOnlyWhileItsQueueGrowsAndIsNotFull() {
    assertThat(looksAtTheQueue(look -> Math.min(look, 3))).isEqualTo(4);
    assertThat(looksAtTheQueue(look -> look)).isEqualTo(FULL);
  }

  /** Sends batches until the loop counts as busy, with a period that no test could wait for. */
  private static int looksAtTheQueue(IntUnaryOperator sizeAtLook) {
    BatchDelay delay = new BatchDelay(5, Duration.ofHours(1));
    AtomicInteger looks = new AtomicInteger();
    while (looks.get() == 0) {
      delay.afterBatch(1, () -> sizeAtLook.applyAsInt(looks.incrementAndGet()), FULL);
    }
    return looks.get();
  }
}
