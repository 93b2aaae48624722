package dev.evalpipe.loader.data;

import dev.evalpipe.loader.data.files.NameGlob;
import dev.evalpipe.loader.input.Problems;
import dev.evalpipe.schemas.Problem;
import dev.evalpipe.schemas.plan.DataSelection;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Applies a {@link TaskFilter} during one pass over the data, and records what it leaves out. */
final class TaskSelection {
  /** The plan names the skipped tasks, and every worker holds the plan. */
  private static final int MAX_SKIPPED_NAMED = 10_000;

  private final TaskFilter filter;
  private final Predicate<String> excludes;
  private final Set<String> missing;
  private final List<String> examples = new ArrayList<>();
  private final Map<String, Integer> skippedByFeature = new TreeMap<>();
  private final List<DataSelection.Skipped> skipped = new ArrayList<>();
  private final Set<String> repairs = new LinkedHashSet<>();
  private final Map<String, Map<String, Integer>> groupSizes = new LinkedHashMap<>();
  private final int limit;

  /** Null for every task. */
  private final @Nullable Set<String> wanted;

  /** Takes the candidates in the pass that comes before a draw; else null. */
  private final @Nullable Sample sample;

  private int taken;
  private int excluded;

  private TaskSelection(TaskFilter filter, @Nullable Set<String> wanted, @Nullable Sample sample) {
    this.filter = filter;
    this.wanted = wanted;
    this.sample = sample;
    this.excludes =
        filter.excludes().stream().map(NameGlob::ofIds).reduce(_ -> false, Predicate::or);
    this.missing = new LinkedHashSet<>(filter.ids());
    this.limit = filter.limit() == null || sample != null ? Integer.MAX_VALUE : filter.limit();
  }

  /** With {@code --sample}, this pass only finds the candidates, and {@link #drawn} follows it. */
  static TaskSelection of(TaskFilter filter) {
    return new TaskSelection(
        filter,
        filter.ids().isEmpty() ? null : Set.copyOf(filter.ids()),
        filter.sample() == null ? null : new Sample(filter.sample()));
  }

  TaskSelection drawn() {
    return new TaskSelection(filter, Objects.requireNonNull(sample).draw(), null);
  }

  boolean skipsBad() {
    return filter.skipBad();
  }

  /**
   * Called once for each task, in order. Faults of an excluded task do not count.
   *
   * @param withItsSource whether the task's whole file or directory is excluded
   */
  boolean excludes(String id, boolean withItsSource) {
    missing.remove(id);
    if (examples.size() < 3) {
      examples.add(Problems.quote(id));
    }
    boolean leftOut = withItsSource || excludesName(id);
    excluded += leftOut ? 1 : 0;
    return leftOut;
  }

  boolean excludesName(String name) {
    return !name.isEmpty() && excludes.test(name);
  }

  boolean wants(String id) {
    return taken < limit && (wanted == null || wanted.contains(id));
  }

  /** Counts a wanted task, and says whether this pass writes it. */
  boolean take(String id, Map<String, String> groups) {
    taken++;
    groups.forEach(
        (column, value) -> {
          Map<String, Integer> sizes = groupSizes.computeIfAbsent(column, _ -> new TreeMap<>());
          if (sizes.size() <= DataSelection.MOST_GROUPS) {
            sizes.merge(value, 1, Integer::sum);
          }
        });
    if (sample != null) {
      sample.offer(id, groups.values().stream().findFirst().orElse(""));
    }
    return sample == null;
  }

  /** Records a task that cannot be run, by the first of its problems. */
  void noteBad(@Nullable String id, String feature, Problem first) {
    skippedByFeature.merge(feature, 1, Integer::sum);
    if (skipped.size() < MAX_SKIPPED_NAMED) {
      skipped.add(new DataSelection.Skipped(id, place(first), feature, reason(first)));
    }
  }

  void noteRepair(Problem repair) {
    if (repairs.size() < MAX_SKIPPED_NAMED) {
      repairs.add(place(repair) + ", " + reason(repair));
    }
  }

  private static String place(Problem problem) {
    return problem.file() + (problem.line() > 0 ? ":" + problem.line() : "");
  }

  private static String reason(Problem problem) {
    return (problem.field() == null ? "" : problem.field() + ": ") + problem.message();
  }

  int taken() {
    return taken;
  }

  List<DataSelection.GroupSize> groupSizes() {
    List<DataSelection.GroupSize> all = new ArrayList<>();
    groupSizes.forEach(
        (column, sizes) -> {
          if (sizes.size() <= DataSelection.MOST_GROUPS) {
            sizes.forEach(
                (value, tasks) -> all.add(new DataSelection.GroupSize(column, value, tasks)));
          }
        });
    return all;
  }

  DataSelection result(DataFinder finder) {
    return new DataSelection(
        finder.addresses(),
        finder.revisions(),
        filter.sample(),
        filter.excludes().stream().distinct().sorted().toList(),
        excluded,
        filter.skipBad(),
        skippedByFeature,
        skipped,
        List.copyOf(repairs),
        List.of());
  }

  void reportMissing(Problems problems) {
    for (String id : missing) {
      problems.add(
          Problem.in(
              "--task",
              "no task has the id " + Problems.quote(id),
              "ids here look like " + String.join(", ", examples)));
    }
  }

  /** Called where no task was taken, and nothing else was refused. */
  void reportNoneLeft(Problems problems) {
    if (skipped.isEmpty()) {
      problems.add(
          Problem.in(
              "--exclude", "leaves no task", "ids here look like " + String.join(", ", examples)));
    } else {
      DataSelection.Skipped first = skipped.getFirst();
      problems.add(
          Problem.in(
              "--skip-bad",
              "leaves no task. The first is " + first.place() + ": " + first.reason(),
              "run without it to see the fixes"));
    }
  }
}
