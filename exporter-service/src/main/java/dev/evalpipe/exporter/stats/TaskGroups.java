package dev.evalpipe.exporter.stats;

import dev.evalpipe.schemas.plan.DataSelection;
import dev.evalpipe.schemas.plan.DataSelection.GroupSize;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PrimitiveIterator;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Learns from each task's first result which values of the {@code group_by} columns it has. */
final class TaskGroups {

  private final int tasks;
  private final BitSet identified = new BitSet();
  private final Map<String, Map<String, List<Integer>>> columns = new LinkedHashMap<>();
  private final Map<String, Map<String, Integer>> sizes = new LinkedHashMap<>();

  /** The sizes may name a group more than once, as those of several shards do. */
  TaskGroups(int tasks, List<GroupSize> planned) {
    this.tasks = tasks;
    planned.forEach(
        group ->
            sizes
                .computeIfAbsent(group.column(), _ -> new TreeMap<>())
                .merge(group.value(), group.tasks(), Integer::sum));
  }

  void add(int task, Map<String, String> groups) {
    if (identified.get(task)) {
      return;
    }
    identified.set(task);
    groups.forEach(
        (column, value) -> {
          Map<String, List<Integer>> values = columns.computeIfAbsent(column, _ -> new TreeMap<>());
          if (values.size() <= DataSelection.MOST_GROUPS) {
            values.computeIfAbsent(value, _ -> new ArrayList<>()).add(task);
          }
        });
  }

  /** How many tasks are in none of a column's groups, because their groups are not known. */
  int unidentified(Map<String, int[]> members) {
    return identified.cardinality() == tasks
        ? 0
        : tasks - members.values().stream().mapToInt(group -> group.length).sum();
  }

  /** Empty where the tasks have no groups. */
  String firstColumn() {
    return columns.keySet().stream().findFirst().orElse("");
  }

  List<String> oversizedColumns() {
    return columns.entrySet().stream()
        .filter(column -> column.getValue().size() > DataSelection.MOST_GROUPS)
        .map(Map.Entry::getKey)
        .toList();
  }

  /** The positions of the tasks, by column and value. */
  Map<String, Map<String, int[]>> members() {
    Map<String, Map<String, int[]>> members = new LinkedHashMap<>();
    columns.forEach(
        (column, values) ->
            values.forEach(
                (value, positions) ->
                    members
                        .computeIfAbsent(column, _ -> new TreeMap<>())
                        .put(value, positions.stream().mapToInt(task -> task).sorted().toArray())));
    oversizedColumns().forEach(members::remove);
    members.forEach((column, groups) -> fill(groups, sizes.getOrDefault(column, Map.of())));
    return members;
  }

  /**
   * Brings the groups to their planned sizes. Tasks with no result are all alike in the statistics,
   * so it does not matter which of them a group gets.
   */
  private void fill(Map<String, int[]> groups, Map<String, Integer> planned) {
    boolean fits =
        planned.values().stream().mapToInt(Integer::intValue).sum() == tasks
            && groups.entrySet().stream()
                .allMatch(
                    group -> group.getValue().length <= planned.getOrDefault(group.getKey(), 0));
    if (!fits) {
      return;
    }
    PrimitiveIterator.OfInt unknown =
        IntStream.range(0, tasks).filter(task -> !identified.get(task)).iterator();
    planned.forEach(
        (value, size) -> {
          int[] known = groups.getOrDefault(value, new int[0]);
          int[] all = Arrays.copyOf(known, size);
          Arrays.setAll(all, i -> i < known.length ? known[i] : unknown.nextInt());
          groups.put(value, all);
        });
  }
}
