package dev.evalpipe.schemas.run;

import dev.evalpipe.schemas.chat.Usage;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The data of a {@code run_progress} event. Counts include results from before a resume. */
public record Progress(
    int expected,
    int scored,
    int error,
    Map<String, Integer> errorsByKind,
    List<RunningMean> scores,
    Usage usage) {

  /** The counts of several runs. Their scores have no common mean. */
  public static Progress total(Collection<Progress> runs) {
    return new Progress(
        runs.stream().mapToInt(Progress::expected).sum(),
        runs.stream().mapToInt(Progress::scored).sum(),
        runs.stream().mapToInt(Progress::error).sum(),
        Map.of(),
        List.of(),
        Usage.NONE);
  }

  /** The items with a score or an error. */
  public int finished() {
    return scored + error;
  }

  /**
   * The mean so far of one scorer in one cell.
   *
   * @param bounds as in {@link Estimate}
   */
  public record RunningMean(
      String cell, String scorer, int count, double mean, @Nullable Interval bounds) {}
}
