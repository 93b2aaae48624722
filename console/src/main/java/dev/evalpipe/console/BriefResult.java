package dev.evalpipe.console;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Score;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The part of a result that filters and searches read. */
record BriefResult(
    Map<String, Score> scores,
    String status,
    @Nullable ItemError error,
    Map<String, String> groups,
    List<String> targets,
    @Nullable String stopReason,
    boolean truncated) {

  /** What stands around the output. Its quotes are bare, so no string can hold either text. */
  private static final String BEFORE_OUTPUT = "},\"output\":\"";

  private static final String AFTER_OUTPUT = "\",\"targets\":[";

  /** Empties a result's output, which is most of a long line, without parsing it. */
  static JsonLines.Line withoutOutput(JsonLines.Line line) {
    byte[] bytes = line.bytes();
    String text = new String(bytes, ISO_8859_1);
    int before = text.indexOf(BEFORE_OUTPUT);
    int start = before + BEFORE_OUTPUT.length();
    int end = before < 0 ? -1 : text.indexOf(AFTER_OUTPUT, start);
    if (end < 0) {
      return line;
    }
    byte[] rest = Arrays.copyOf(bytes, bytes.length - (end - start));
    System.arraycopy(bytes, end, rest, start, bytes.length - end);
    return new JsonLines.Line(line.file(), line.number(), line.offset(), rest);
  }

  FilterFields fields() {
    Set<String> statuses = new HashSet<>();
    statuses.add(status);
    if (truncated) {
      statuses.add("truncated");
    }
    if (error != null) {
      statuses.add("error:" + error.kind());
    }
    Set<String> causes = new HashSet<>();
    for (Score score : scores.values()) {
      if (score.cause() != null) {
        causes.add(score.cause().name().toLowerCase(Locale.ROOT));
        if (score.cause() != Score.Cause.NO_ANSWER) {
          causes.add("failed_check");
        }
      }
    }
    Set<String> stops = stopReason == null ? Set.of() : Set.of(stopReason);
    return new FilterFields(statuses, stops, causes, groups);
  }
}
