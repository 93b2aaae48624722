package dev.evalpipe.schemas.live;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import com.fasterxml.jackson.annotation.JsonTypeName;

/** A question to every agent worker, whose answer is an {@link ItemReport}. */
@JsonTypeInfo(use = JsonTypeInfo.Id.NAME, property = "type")
public sealed interface ItemQuery {
  /** Asks for at most {@code limit} of a launch's items, those that have run the longest. */
  @JsonTypeName("oldest")
  record Oldest(String launchId, int limit) implements ItemQuery {}

  /**
   * Asks for one item, with the entries that the asker lacks.
   *
   * @param transcriptId the transcript of which the asker has the first {@code from} entries
   */
  @JsonTypeName("entries")
  record Entries(String launchId, int index, String transcriptId, int from) implements ItemQuery {}
}
