package dev.evalpipe.console;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Score;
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

  /** What stands around the parts that are left out. A string cannot hold these bare quotes. */
  private static final String BEFORE_OUTPUT = "},\"output\":\"";

  private static final String AFTER_OUTPUT = "\",\"targets\":[";
  private static final String USAGE = ",\"usage\":{";

  /** A result's line less its output and all from its usage on, which need no parse to be cut. */
  static JsonLines.Line shortened(JsonLines.Line line) {
    String text = new String(line.bytes(), ISO_8859_1);
    int before = text.indexOf(BEFORE_OUTPUT);
    int output = before + BEFORE_OUTPUT.length();
    int targets = before < 0 ? -1 : text.indexOf(AFTER_OUTPUT, output);
    int usage = targets < 0 ? -1 : text.indexOf(USAGE, targets);
    if (usage < 0) {
      return line;
    }
    String rest = text.substring(0, output) + text.substring(targets, usage) + "}";
    return new JsonLines.Line(line.file(), line.number(), line.offset(), rest.getBytes(ISO_8859_1));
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
