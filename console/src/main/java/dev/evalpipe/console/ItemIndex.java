package dev.evalpipe.console;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.console.FilterFields.FilterCounts;
import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.StoredAttempts;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.ScoreNames;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.run.AttemptLine;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An index of a run's items, a few bytes each, that keeps up as its files grow. */
final class ItemIndex {
  private static final int PAGE = 50;
  private static final int SEARCHES_KEPT = 4;

  /** One page of the items that match, in the order of the run. */
  record ItemPage(int matching, int page, int pages, List<ItemRow> rows, FilterCounts counts) {}

  /**
   * A whole item. Its neighbours are those in the filtered list.
   *
   * @param stored its line of attempts.jsonl
   * @param unsent the prompts that it was to start with, if it ended before they were sent
   */
  record ItemDetail(
      JsonNode result,
      @Nullable AttemptLine stored,
      String question,
      List<Message> unsent,
      int cell,
      @Nullable Integer previous,
      @Nullable Integer next) {}

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Matches(int[] indexes, FilterCounts counts) {}

  private final RunDirectory run;
  private final RunManifest manifest;
  private final Consumer<Path> fetch;
  private final long[] resultOffsets;
  private final StoredAttempts attempts;
  private final @Nullable FilterFields[] fields;
  private final Map<FilterFields, FilterFields> distinctFields = new HashMap<>();
  private final Map<String, double[]> scores = new LinkedHashMap<>();

  /**
   * By scorer id, the items in which it had nothing to grade. They count for each of its values.
   */
  private final Map<String, BitSet> ungraded = new HashMap<>();

  private final List<@Nullable Object> openedFileKeys;
  private long resultsRead;
  private volatile @Nullable Plan plan;
  private List<Object> lastAsked = List.of();
  private List<ItemRow> lastRows = List.of();

  /** By their text, the one that was used last at the end. */
  private final SequencedMap<String, TextSearch> searches = new LinkedHashMap<>();

  ItemIndex(RunDirectory run, RunManifest manifest, Consumer<Path> fetch) {
    this.run = run;
    this.manifest = manifest;
    this.fetch = fetch;
    this.resultOffsets = new long[manifest.itemCount()];
    this.fields = new FilterFields[resultOffsets.length];
    fetch.accept(run.attempts().file());
    this.openedFileKeys = fileKeys();
    this.attempts = new StoredAttempts(run, resultOffsets.length, fetch);
  }

  /** A resume or the end of a run replaces files, and with them every offset. */
  boolean outdated() {
    return !openedFileKeys.equals(fileKeys());
  }

  synchronized ItemPage page(ItemFilter filter) {
    Matches matches = matching(filter);
    int[] matching = matches.indexes();
    int pages = Math.max(1, Math.ceilDiv(matching.length, PAGE));
    int page = Math.min(filter.page(), pages);
    List<Integer> shown =
        Arrays.stream(matching).skip((page - 1L) * PAGE).limit(PAGE).boxed().toList();
    // An open page asks each second, and mostly for the same rows.
    List<Object> asked = List.of(shown, filter.search(), scores.size());
    if (!asked.equals(lastAsked)) {
      lastRows = rows(shown, searches.get(filter.search()));
      lastAsked = asked;
    }
    return new ItemPage(matching.length, page, pages, lastRows, matches.counts());
  }

  synchronized ItemDetail item(int index, ItemFilter filter) {
    int[] matching = matching(filter).indexes();
    if (index < 0 || index >= resultOffsets.length || fields[index] == null) {
      throw new NoSuchElementException("This item has no result yet.");
    }
    AttemptLine stored = stored(index);
    List<Message> unsent = unsent(stored);
    return new ItemDetail(
        run.results().at(resultOffsets[index]).as(JsonNode.class),
        stored,
        stored == null ? "" : ItemPrompts.question(stored, unsent),
        unsent,
        manifest.cellPosition(index),
        Arrays.stream(matching)
            .filter(other -> other < index)
            .boxed()
            .reduce((_, later) -> later)
            .orElse(null),
        Arrays.stream(matching).filter(other -> other > index).boxed().findFirst().orElse(null));
  }

  private Matches matching(ItemFilter filter) {
    readNewLines();
    TextSearch search = filter.search().isEmpty() ? null : searched(filter.search());
    String scorer =
        filter.scorer().isEmpty()
            ? manifest.cells().getFirst().scorers().stream().findFirst().orElse("")
            : filter.scorer();
    int[] candidates =
        IntStream.range(filter.from(), Math.min(filter.to(), resultOffsets.length))
            .filter(
                index ->
                    fields[index] != null
                        && (!filter.limitsScore() || filter.admitsScore(value(scorer, index)))
                        && (filter.cell() < 0 || manifest.cellPosition(index) == filter.cell())
                        && (search == null || search.found(index)))
            .toArray();

    IdentityHashMap<@Nullable FilterFields, Integer> items = new IdentityHashMap<>();
    for (int index : candidates) {
      items.merge(fields[index], 1, Integer::sum);
    }
    FilterCounts counts = new FilterCounts(new TreeMap<>(), new TreeMap<>(), new TreeMap<>());
    for (FilterFields distinct : distinctFields.keySet()) {
      if (!distinct.count(items.getOrDefault(distinct, 0), filter, counts)) {
        items.remove(distinct);
      }
    }
    return new Matches(
        Arrays.stream(candidates).filter(index -> items.containsKey(fields[index])).toArray(),
        counts);
  }

  /** Reads results before attempts. An attempt is written before its result, so none is missed. */
  private void readNewLines() {
    resultsRead = run.results().forEachInParallel(resultsRead, this::take);
    attempts.readNewLines();
  }

  /** Several threads call this at once. Of an item's results, the first counts. */
  private void take(JsonLines.Line line) {
    int index = line.index(resultOffsets.length);
    BriefResult item = BriefResult.shortened(line).as(BriefResult.class);
    FilterFields own = item.fields();
    synchronized (resultOffsets) {
      if (fields[index] == null || line.offset() < resultOffsets[index]) {
        keepScores(index, item.scores());
        fields[index] = distinctFields.computeIfAbsent(own, same -> same);
        resultOffsets[index] = line.offset();
      }
    }
  }

  private void keepScores(int index, Map<String, Score> given) {
    List<String> ids = cellOf(index).scorers();
    given.forEach(
        (key, score) -> {
          if (scores.containsKey(key)
              || scores.size() < ids.size() * (ScoreNames.MOST_FOR_A_SCORER + 1)) {
            column(key)[index] = score.value();
          }
          if (score.cause() != null
              && ScoreNames.ungraded(ScoreNames.valuesOf(key, given, ids)) != null) {
            ungraded.computeIfAbsent(key, _ -> new BitSet()).set(index);
          }
        });
  }

  /** NaN where the item has no such value. */
  private double value(String key, int index) {
    double[] values = scores.get(key);
    if (values != null && !Double.isNaN(values[index])) {
      return values[index];
    }
    String scorer = ScoreNames.scorerOf(key, cellOf(index).scorers());
    BitSet items = ungraded.get(scorer);
    return items != null && items.get(index) ? cellOf(index).least(key) : Double.NaN;
  }

  private RunManifest.CellPlan cellOf(int index) {
    return manifest.cells().get(manifest.cellPosition(index));
  }

  private double[] column(String scorer) {
    return scores.computeIfAbsent(
        scorer,
        _ -> {
          double[] values = new double[resultOffsets.length];
          Arrays.fill(values, Double.NaN);
          return values;
        });
  }

  private TextSearch searched(String text) {
    TextSearch kept = searches.get(text);
    TextSearch search = kept == null ? new TextSearch(text, run, resultOffsets.length) : kept;
    searches.putLast(text, search);
    if (searches.size() > SEARCHES_KEPT) {
      searches.pollFirstEntry();
    }
    fetch.accept(run.trajectories().file());
    search.readNewLines(resultsRead, this::unsentIfUnscored);
    return search;
  }

  private List<ItemRow> rows(List<Integer> shown, @Nullable TextSearch search) {
    List<String> questions =
        ItemPrompts.withoutSharedStart(shown.stream().map(this::question).toList());
    return IntStream.range(0, shown.size())
        .mapToObj(i -> row(shown.get(i), questions.get(i), search))
        .toList();
  }

  private ItemRow row(int index, String question, @Nullable TextSearch search) {
    JsonLines.Line line = run.results().at(resultOffsets[index]);
    Map<String, Double> values = new LinkedHashMap<>();
    scores.keySet().forEach(key -> values.put(key, value(key, index)));
    values.values().removeIf(value -> value.isNaN());
    return ItemRow.of(
        line.as(Result.class),
        manifest.cellPosition(index),
        values,
        question,
        search == null ? null : search.snippet(line, unsentIfUnscored(index)));
  }

  private @Nullable AttemptLine stored(int index) {
    return attempts.find(index).orElse(null);
  }

  private String question(int index) {
    AttemptLine stored = stored(index);
    return stored == null ? "" : ItemPrompts.question(stored, unsent(stored));
  }

  /** Spares a search the reading of each scored item's attempt. */
  private List<Message> unsentIfUnscored(int index) {
    FilterFields item = fields[index];
    return item == null || item.statuses().contains("scored") ? List.of() : unsent(stored(index));
  }

  private List<Message> unsent(@Nullable AttemptLine stored) {
    return stored == null ? List.of() : ItemPrompts.unsent(stored, () -> scenario(stored.index()));
  }

  private Scenario scenario(int index) {
    Plan known = plan;
    if (known == null) {
      fetch.accept(run.planFile());
      known = run.plan();
      plan = known;
    }
    return known.cells().get(manifest.cellPosition(index)).scenario();
  }

  private List<@Nullable Object> fileKeys() {
    List<@Nullable Object> keys = new ArrayList<>();
    for (JsonLines lines : List.of(run.results(), run.attempts(), run.trajectories())) {
      try {
        keys.add(Files.readAttributes(lines.file(), BasicFileAttributes.class).fileKey());
      } catch (IOException absent) {
        keys.add(null);
      }
    }
    return keys;
  }
}
