package dev.evalpipe.clients.model.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultHttpContent;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.LastHttpContent;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ReadPacerTest {
  private final EmbeddedChannel channel = new EmbeddedChannel(new ReadPacer());

  /** What reading one stream took. */
  private record Reading(int reads, int largestRead, long bytes, int millisLate) {}

  ReadPacerTest() {
    channel.freezeTime();
  }

  @Test
  void aStreamOfTokensIsReadInFewPieces() {
    Reading reading = stream(40_000, 20, 200);

    assertThat(reading.bytes()).isEqualTo(2000 * 200);
    assertThat(reading.reads()).isLessThan(600);
  }

  @Test
  void atAnyPaceTheEndIsHardlyLateAndTheSocketDoesNotFill() {
    for (int seed = 0; seed < 40; seed++) {
      Random random = new Random(seed);
      int gap = 1 + random.nextInt(30);
      int millis = gap * (1 + random.nextInt(1000));
      int size = 1 << random.nextInt(15);

      Reading reading = stream(millis, gap, size);

      assertThat(reading.bytes()).as("seed %d", seed).isEqualTo((long) millis / gap * size);
      assertThat(reading.millisLate())
          .as("seed %d", seed)
          .isLessThanOrEqualTo(Math.min(135, millis / 64 + 1));
      assertThat(reading.largestRead()).as("seed %d", seed).isLessThanOrEqualTo(64 << 10);
    }
  }

  @Test
  void aReplyThatComesLateInAFewPiecesIsReadAtOnceEvenAfterAStream() {
    stream(10_000, 5, 200);

    assertThat(stream(20_000, 1000, 200)).isEqualTo(new Reading(20, 200, 4000, 0));
  }

  /** Sends {@code size} bytes after each {@code gap} of milliseconds, and then the end. */
  private Reading stream(int millis, int gap, int size) {
    int reads = 0;
    int largest = 0;
    long bytes = 0;
    int gathered = 0;
    for (int now = 1; ; now++) {
      channel.advanceTimeBy(1, TimeUnit.MILLISECONDS);
      channel.runPendingTasks();
      gathered += now <= millis && now % gap == 0 ? size : 0;
      if (gathered == 0 || !channel.config().isAutoRead()) {
        continue;
      }
      HttpContent piece = new DefaultHttpContent(Unpooled.wrappedBuffer(new byte[gathered]));
      channel.writeOneInbound(piece);
      if (now >= millis) {
        channel.writeOneInbound(LastHttpContent.EMPTY_LAST_CONTENT);
      }
      channel.flushInbound();
      reads++;
      largest = Math.max(largest, gathered);
      gathered = 0;
      for (HttpContent passed; (passed = channel.readInbound()) != null; ) {
        bytes += passed.content().readableBytes();
      }
      if (now >= millis) {
        assertThat(channel.config().isAutoRead()).as("ready for the next response").isTrue();
        return new Reading(reads, largest, bytes, now - millis);
      }
    }
  }
}
