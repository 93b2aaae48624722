package dev.evalpipe.console;

import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.run.AttemptLine;
import java.util.List;
import java.util.function.Supplier;

/** What an item's agents were asked. A case's templates can make that unlike the task's input. */
final class ItemPrompts {
  /** A list of questions leaves out a start that they share, from this length on. */
  private static final int LONG_SHARED_START = 40;

  private ItemPrompts() {}

  /** Where the item ended before any prompt, those that its first agent was to get. Else none. */
  static List<Message> unsent(AttemptLine stored, Supplier<Scenario> scenario) {
    if (stored.attempt().transcript().stream().anyMatch(Entry.Prompt.class::isInstance)) {
      return List.of();
    }
    Scenario planned = scenario.get();
    return planned.agents().isEmpty()
        ? stored.task().input()
        : planned.opening(planned.agents().getFirst(), stored.task());
  }

  /**
   * The last user message before the first reply, and so after any examples. With none, the last
   * other prompt.
   */
  static String question(AttemptLine stored, List<Message> unsent) {
    List<Entry.Prompt> sent =
        stored.attempt().transcript().stream()
            .takeWhile(entry -> !(entry instanceof Entry.Reply))
            .filter(Entry.Prompt.class::isInstance)
            .map(Entry.Prompt.class::cast)
            .toList();
    List<Message> opening =
        sent.isEmpty() ? unsent : sent.stream().map(Entry.Prompt::message).toList();
    return opening.reversed().stream()
        .filter(message -> message.role() == Message.Role.USER && !message.text().isBlank())
        .findFirst()
        .or(() -> opening.reversed().stream().filter(any -> !any.text().isBlank()).findFirst())
        .map(Message::text)
        .orElse("");
  }

  /** Without the whole words of a template's long preamble, which would fill every row alike. */
  static List<String> withoutSharedStart(List<String> questions) {
    List<String> sorted = questions.stream().filter(text -> !text.isEmpty()).sorted().toList();
    if (sorted.isEmpty() || sorted.getFirst().equals(sorted.getLast())) {
      return questions;
    }
    String first = sorted.getFirst();
    int wordStart = 0;
    for (int i = 0; i < first.length() && first.charAt(i) == sorted.getLast().charAt(i); i++) {
      wordStart = Character.isWhitespace(first.charAt(i)) ? i + 1 : wordStart;
    }
    int lineStart = first.lastIndexOf('\n', wordStart - 1) + 1;
    int cut = wordStart - lineStart < LONG_SHARED_START ? lineStart : wordStart;
    return cut < LONG_SHARED_START
        ? questions
        : questions.stream().map(text -> text.isEmpty() ? "" : "…" + text.substring(cut)).toList();
  }
}
