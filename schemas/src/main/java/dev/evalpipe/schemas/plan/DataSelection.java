package dev.evalpipe.schemas.plan;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Which part of a data set a run took, and what it left out.
 *
 * @param paths the data's absolute paths and globs, and its addresses on the Hub at their commits
 * @param revisions the commit that each {@code OWNER/NAME@REVISION} on the Hub stood for
 * @param sample the number of tasks that {@code --sample} asked for
 * @param exclude the globs of {@code --exclude}, sorted
 * @param excluded how many tasks they matched
 * @param skippedByFeature how many tasks {@code --skip-bad} left out for each feature or column
 * @param skipped those tasks; of very many, the first
 * @param repairs each place where a file was not read as it stands, and what was done there
 * @param groupSizes of the selected tasks, without the columns that have too many values
 */
public record DataSelection(
    List<String> paths,
    Map<String, String> revisions,
    @Nullable Integer sample,
    List<String> exclude,
    int excluded,
    boolean skipBad,
    Map<String, Integer> skippedByFeature,
    List<Skipped> skipped,
    List<String> repairs,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) @JsonSetter(nulls = Nulls.AS_EMPTY)
        List<GroupSize> groupSizes) {

  public static final DataSelection ALL =
      new DataSelection(
          List.of(), Map.of(), null, List.of(), 0, false, Map.of(), List.of(), List.of(),
          List.of());

  /** A {@code group_by} column with more values than this is more likely an id than a grouping. */
  public static final int MOST_GROUPS = 1000;

  private static final int MOST_NAMED = 20;

  /** How many tasks have that value in a {@code group_by} column. */
  public record GroupSize(String column, String value, int tasks) {}

  public DataSelection withGroupSizes(List<GroupSize> sizes) {
    return new DataSelection(
        paths,
        revisions,
        sample,
        exclude,
        excluded,
        skipBad,
        skippedByFeature,
        skipped,
        repairs,
        sizes);
  }

  /**
   * A task that would have been refused.
   *
   * @param id null where the row has none that can be read
   * @param place its file, with the line where there is one
   * @param feature the unsupported feature, or else the column or key at fault
   */
  public record Skipped(@Nullable String id, String place, String feature, String reason) {}

  public int skippedCount() {
    return skippedByFeature.values().stream().mapToInt(Integer::intValue).sum();
  }

  /** What a reader of the run's figures must know about its tasks, as sentences. */
  public List<String> notes() {
    List<String> notes = new ArrayList<>();
    if (!skipped.isEmpty()) {
      String named =
          skipped.stream()
              .limit(MOST_NAMED)
              .map(task -> task.id() == null ? task.place() : task.id())
              .collect(Collectors.joining(", "));
      notes.add(
          "--skip-bad left out %s (%s): %s%s. run_manifest.json has the reasons."
              .formatted(
                  tasks(skippedCount()),
                  tally(),
                  named,
                  skippedCount() > MOST_NAMED ? " and more" : ""));
    }
    repairs.stream().limit(MOST_NAMED).forEach(repair -> notes.add("In " + repair + "."));
    if (!exclude.isEmpty()) {
      notes.add("--exclude " + String.join(", ", exclude) + " left out " + tasks(excluded) + ".");
    }
    if (sample != null) {
      notes.add("The tasks are those of --sample " + sample + ".");
    }
    return notes;
  }

  /** The features with their counts, the commonest first, as in "GPUs: 3, answer: 1". */
  public String tally() {
    return skippedByFeature.entrySet().stream()
        .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
        .limit(MOST_NAMED)
        .map(feature -> feature.getKey() + ": " + feature.getValue())
        .collect(Collectors.joining(", "));
  }

  private static String tasks(int count) {
    return count + (count == 1 ? " task" : " tasks");
  }
}
