package dev.evalpipe.agent.attempt;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.live.RunningItem.Activity;
import dev.evalpipe.schemas.live.RunningItem.Kind;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The work that an attempt has under way, which its transcript shows only once it is done. */
public final class Activities {
  private record Begun(Kind kind, @Nullable String agent, String name, long millis) {
    Activity now() {
      return new Activity(kind, agent, name, System.currentTimeMillis() - millis);
    }
  }

  private final List<Begun> begun = new CopyOnWriteArrayList<>();

  /** The work is under way until the result is closed. */
  public Service begin(Kind kind, @Nullable String agent, String name) {
    Begun work = new Begun(kind, agent, name, System.currentTimeMillis());
    begun.add(work);
    return () -> begun.remove(work);
  }

  /** Oldest first. */
  List<Activity> current(List<Entry> transcript) {
    List<Begun> all = List.copyOf(begun);
    return all.stream()
        .flatMap(
            work ->
                work.kind() == Kind.PROGRAM ? ofProgram(work, all, transcript) : Stream.of(work))
        .map(Begun::now)
        .toList();
  }

  /** A program runs its own tools, so they are known only as calls that have no result yet. */
  private static Stream<Begun> ofProgram(Begun program, List<Begun> all, List<Entry> transcript) {
    String agent = program.agent();
    if (all.stream()
        .anyMatch(work -> work.kind() != Kind.PROGRAM && Objects.equals(work.agent(), agent))) {
      return Stream.of();
    }
    Set<String> answered = new HashSet<>();
    for (Entry entry : transcript.reversed()) {
      if (entry.timeMillis() < program.millis()) {
        break;
      }
      if (entry instanceof Entry.ToolResult result && result.agent().equals(agent)) {
        answered.add(result.callId());
      } else if (entry instanceof Entry.Reply reply && reply.agent().equals(agent)) {
        List<Message.ToolCall> open =
            reply.message().toolCalls().stream()
                .filter(call -> !answered.contains(call.id()))
                .toList();
        return open.isEmpty()
            ? Stream.of(program)
            : open.stream()
                .map(call -> new Begun(Kind.TOOL, agent, call.name(), reply.timeMillis()));
      }
    }
    return Stream.of(program);
  }
}
