package dev.evalpipe.agent.attempt;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.live.RunningItem.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

class ActivitiesTest {
  private final Activities activities = new Activities();
  private final List<Entry> transcript = new ArrayList<>();

  @Test
  void aProgramIsAtItsModelOrAtTheCallsThatHaveNoResult() {
    transcript.add(reply(0, "ann", "from_an_earlier_turn"));
    try (Service _ = activities.begin(Kind.PROGRAM, "ann", "codex")) {
      assertThat(current()).containsExactly("PROGRAM codex");
      try (Service _ = activities.begin(Kind.MODEL, "ann", "openai/m")) {
        assertThat(current()).containsExactly("MODEL openai/m");
      }

      transcript.add(reply(Long.MAX_VALUE, "ann", "read", "write"));
      transcript.add(reply(Long.MAX_VALUE, "bob", "other"));
      assertThat(current()).containsExactly("TOOL read", "TOOL write");

      transcript.add(new Entry.ToolResult(Long.MAX_VALUE, "ann", null, "read", "read", "", false));
      assertThat(current()).containsExactly("TOOL write");
    }
    assertThat(current()).isEmpty();
  }

  private List<String> current() {
    return activities.current(transcript).stream()
        .map(work -> work.kind() + " " + work.name())
        .toList();
  }

  private static Entry reply(long millis, String agent, String... tools) {
    Message calls =
        Message.assistant("")
            .withToolCalls(
                Arrays.stream(tools).map(tool -> new Message.ToolCall(tool, tool, "{}")).toList());
    return new Entry.Reply(millis, agent, 1, "m", calls, StopReason.COMPLETED, Usage.NONE, 0);
  }
}
