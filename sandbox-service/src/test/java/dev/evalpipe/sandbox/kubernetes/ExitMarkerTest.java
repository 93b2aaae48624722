package dev.evalpipe.sandbox.kubernetes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;

class ExitMarkerTest {
  @Test
  void theMarkerIsTakenOutAndNothingElseHoweverTheStreamIsCut() {
    for (int seed = 0; seed < 500; seed++) {
      Random random = new Random(seed);
      ByteArrayOutputStream passed = new ByteArrayOutputStream();
      ExitMarker marker = new ExitMarker(passed::writeBytes);
      String start = "\u0001" + marker.id();
      String before = "\u00ff" + start.substring(0, random.nextInt(start.length()));
      String after = start.substring(0, random.nextInt(start.length()));
      int code = random.nextInt(256);
      byte[] stream = (before + start + "%03d".formatted(code) + after).getBytes(ISO_8859_1);

      for (int from = 0, to; from < stream.length; from = to) {
        to = Math.min(stream.length, from + 1 + random.nextInt(30));
        marker.accept(Arrays.copyOfRange(stream, from, to));
      }
      marker.flush();

      assertThat(passed.toString(ISO_8859_1)).as("seed " + seed).isEqualTo(before + after);
      assertThat(marker.exitCode()).hasValue(code);
    }
  }
}
