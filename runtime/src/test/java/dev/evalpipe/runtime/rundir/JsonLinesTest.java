package dev.evalpipe.runtime.rundir;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JsonLinesTest {
  @Test
  void aParallelReadVisitsEachWholeLineOnceAndGoesOnWhereItStopped(@TempDir Path directory)
      throws IOException {
    JsonLines lines = new JsonLines(directory.resolve("lines.jsonl"));
    Random random = new Random(1);
    try (Writer out = Files.newBufferedWriter(lines.file())) {
      for (int index = 0; index < 500; index++) {
        out.write(
            "{\"index\":" + index + ",\"a\":\"" + "a".repeat(random.nextInt(150_000)) + "\"}\n");
      }
      out.write("{\"index\":500,\"a\":\"" + "a".repeat(17 << 20));
    }
    List<Long> inOrder = new ArrayList<>();
    long torn = lines.forEach(line -> inOrder.add(line.offset()));
    Queue<Long> seen = new ConcurrentLinkedQueue<>();

    assertThat(lines.forEachInParallel(0, line -> seen.add(line.offset()))).isEqualTo(torn);
    assertThat(seen).hasSize(500).containsExactlyInAnyOrderElementsOf(inOrder);

    seen.clear();
    long part = lines.forEachInPart(0, line -> seen.add(line.offset()));
    assertThat(part).isIn(inOrder);
    lines.forEachInParallel(part, line -> seen.add(line.offset()));
    assertThat(seen).containsExactlyInAnyOrderElementsOf(inOrder);

    seen.clear();
    Files.writeString(lines.file(), "\"}\n", APPEND);
    assertThat(lines.forEachInParallel(torn, line -> seen.add(line.offset())))
        .isEqualTo(Files.size(lines.file()));
    assertThat(seen).containsExactly(torn);
  }
}
