package dev.evalpipe.agent.attempt;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.evalpipe.runtime.Excerpts;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.live.ItemQuery;
import dev.evalpipe.schemas.live.ItemReport;
import dev.evalpipe.schemas.live.RunningItem;
import dev.evalpipe.schemas.live.RunningItem.Activity;
import dev.evalpipe.schemas.live.RunningItem.State;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The attempts that a worker runs, and its answers to a console's questions about them. */
public final class RunningAttempts {
  /** A watched attempt is kept this long after its end, so that the page gets its last entries. */
  private static final Duration KEPT_AFTER_END = Duration.ofSeconds(15);

  /** A report takes no further entry once it has this many bytes of them. */
  private static final int REPORT_BYTES = 512 << 10;

  /** Every worker reads every report, so a longer text is whole only in the item's result. */
  private static final int LONGEST_TEXT = 1_000_000;

  /** A model can call a tool by any name. */
  private static final int LONGEST_NAME = 200;

  private final Redactor redactor;
  private final Map<String, Tracked> attempts = new ConcurrentHashMap<>();

  private static final class Tracked {
    private final AttemptContext attempt;
    private volatile State state = State.RUNNING;
    private volatile boolean watched;

    Tracked(AttemptContext attempt) {
      this.attempt = attempt;
    }
  }

  public RunningAttempts(Redactor redactor) {
    this.redactor = redactor;
  }

  public void add(AttemptContext attempt) {
    attempts.put(attempt.id(), new Tracked(attempt));
  }

  /** Call it once for each attempt that was added. */
  public void end(AttemptContext attempt, State state) {
    String id = attempt.id();
    Tracked tracked = attempts.get(id);
    if (tracked != null && tracked.watched) {
      tracked.state = state;
      CompletableFuture.delayedExecutor(KEPT_AFTER_END.toMillis(), TimeUnit.MILLISECONDS)
          .execute(() -> attempts.remove(id));
    } else {
      attempts.remove(id);
    }
  }

  public ItemReport answer(ItemQuery query) {
    return switch (query) {
      case ItemQuery.Oldest oldest -> list(oldest);
      case ItemQuery.Entries entries ->
          of(entries.launchId())
              .filter(tracked -> tracked.attempt.item().getIndex() == entries.index())
              .max(Comparator.comparingLong(tracked -> tracked.attempt.startedNanos()))
              .map(tracked -> report(tracked, entries))
              .orElse(ItemReport.NONE);
    };
  }

  private Stream<Tracked> of(String launchId) {
    return attempts.values().stream()
        .filter(tracked -> tracked.attempt.item().getLaunchId().equals(launchId));
  }

  private ItemReport list(ItemQuery.Oldest query) {
    List<Tracked> running =
        of(query.launchId())
            .filter(tracked -> tracked.state == State.RUNNING)
            .sorted(Comparator.comparingLong(tracked -> tracked.attempt.startedNanos()))
            .toList();
    return new ItemReport(
        running.size(), running.stream().limit(query.limit()).map(this::describe).toList(), null);
  }

  /** The state is read before the entries, so an attempt that has ended has all of them. */
  private ItemReport report(Tracked tracked, ItemQuery.Entries query) {
    tracked.watched = true;
    RunningItem item = describe(tracked);
    AttemptContext.Snapshot now = tracked.attempt.snapshot();
    List<Entry> all = now.entries();
    int from = now.id().equals(query.transcriptId()) ? Math.clamp(query.from(), 0, all.size()) : 0;
    Redactor forItem = redactor.forTranscript(all);
    List<JsonNode> entries = new ArrayList<>();
    long bytes = 0;
    while (from + entries.size() < all.size() && bytes < REPORT_BYTES) {
      entries.add(shown(all.get(from + entries.size()), forItem));
      bytes += Json.bytes(entries.getLast()).length;
    }
    return new ItemReport(
        1, List.of(item), new ItemReport.Part(now.id(), from, entries, all.size()));
  }

  private RunningItem describe(Tracked tracked) {
    AttemptContext attempt = tracked.attempt;
    Item item = attempt.item();
    return new RunningItem(
        item.getIndex(),
        item.getTaskId(),
        item.getSampleIndex(),
        item.getCell(),
        item.getAttempt(),
        tracked.state,
        attempt.startedMillis(),
        TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - attempt.startedNanos()),
        attempt.budget().turns(),
        attempt.budget().usage(),
        attempt.activities().current(attempt.transcript()).stream().map(this::redacted).toList());
  }

  private Activity redacted(Activity work) {
    String name = Excerpts.start(redactor.redact(work.name()), LONGEST_NAME);
    return new Activity(work.kind(), work.agent(), name, work.ageMillis());
  }

  /** Leaves out what only a fork or a provider reads. A shortened entry is marked {@code cut}. */
  private static JsonNode shown(Entry entry, Redactor redactor) {
    ObjectNode tree =
        Json.MAPPER.valueToTree(
            entry instanceof Entry.Checkpoint point
                ? new Entry.Checkpoint(point.timeMillis(), point.turn(), Json.object(), List.of())
                : entry);
    if (tree.get("message") instanceof ObjectNode message) {
      message.remove("provider_state");
    }
    redactor.redact(tree);
    JsonNode shortened = Json.replaceLeaves(tree.deepCopy(), RunningAttempts::shortened);
    return shortened.equals(tree) ? tree : ((ObjectNode) shortened).put("cut", true);
  }

  private static JsonNode shortened(JsonNode leaf) {
    return leaf.isTextual() && leaf.asText().length() > LONGEST_TEXT
        ? TextNode.valueOf(
            Excerpts.start(leaf.asText(), LONGEST_TEXT) + "\n[The rest shows when the item ends.]")
        : leaf;
  }
}
