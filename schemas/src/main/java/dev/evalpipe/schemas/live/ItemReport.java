package dev.evalpipe.schemas.live;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The answer to an {@link ItemQuery}. Every text in it is redacted.
 *
 * @param matching how many attempts match, of which {@code items} has the oldest
 * @param transcript null unless entries were asked for, and the worker has the item
 */
public record ItemReport(int matching, List<RunningItem> items, @Nullable Part transcript) {
  public static final ItemReport NONE = new ItemReport(0, List.of(), null);

  /**
   * Some of a transcript's entries.
   *
   * @param id changes when the transcript starts afresh, as for a new attempt
   * @param from the position of the first of them
   * @param size how many the whole transcript has so far
   */
  public record Part(String id, int from, List<JsonNode> entries, int size) {}
}
