package dev.evalpipe.console;

import dev.evalpipe.runtime.Excerpts;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.run.Result;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * An item in a list. Its texts are cut short.
 *
 * @param snippet the first hit, where the list is that of a search
 */
record ItemRow(
    int index,
    String itemId,
    String taskId,
    int sampleIndex,
    int cell,
    Result.Status status,
    @Nullable ItemError error,
    Map<String, Double> scores,
    String input,
    String answer,
    String target,
    boolean truncated,
    @Nullable StopReason stopReason,
    Score.@Nullable Cause cause,
    SearchPhrase.@Nullable Snippet snippet) {
  private static final int LONGEST_EXCERPT = 240;

  static ItemRow of(
      Result result,
      int cell,
      Map<String, Double> scores,
      String question,
      SearchPhrase.@Nullable Snippet snippet) {
    String answer =
        result.scores().values().stream()
            .map(Score::answer)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(result.output());
    ItemError error = result.error();
    return new ItemRow(
        result.index(),
        result.itemId(),
        result.taskId(),
        result.sampleIndex(),
        cell,
        result.status(),
        error == null ? null : new ItemError(error.kind(), excerpt(error.message())),
        scores,
        excerpt(question),
        excerpt(answer),
        excerpt(String.join(", ", result.targets())),
        result.truncated(),
        result.stopReason(),
        result.scores().values().stream()
            .map(Score::cause)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null),
        snippet);
  }

  private static String excerpt(String text) {
    return Excerpts.start(text, LONGEST_EXCERPT);
  }
}
