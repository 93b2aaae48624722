package dev.evalpipe.console;

import dev.evalpipe.console.SearchPhrase.Snippet;
import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.chat.Message;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The items of a run whose prompts, targets or transcript hold a phrase. It keeps no text. */
final class TextSearch {
  private final SearchPhrase phrase;
  private final RunDirectory run;

  /** For each item, where its trajectory starts if that has a hit, or else -1. */
  private final long[] inTrajectory;

  private final boolean[] inTask;
  private long resultsRead;
  private long trajectoriesRead;

  TextSearch(String text, RunDirectory run, int items) {
    this.phrase = new SearchPhrase(text);
    this.run = run;
    this.inTrajectory = new long[items];
    this.inTask = new boolean[items];
    Arrays.fill(inTrajectory, -1);
  }

  /**
   * Searches what the files gained since the last call.
   *
   * @param indexed how far the index has read the results. Later ones are searched again next time
   * @param unsent gives the prompt of an item that ended before it was sent
   */
  void readNewLines(long indexed, IntFunction<List<Message>> unsent) {
    run.results()
        .forEachInParallel(
            resultsRead,
            line -> {
              int index = line.index(inTask.length);
              inTask[index] = inTask(line, unsent.apply(index)) != null;
            });
    resultsRead = indexed;
    trajectoriesRead =
        run.trajectories()
            .forEachInParallel(
                trajectoriesRead,
                line -> {
                  if (TrajectorySearch.find(phrase, line) != null) {
                    inTrajectory[line.index(inTrajectory.length)] = line.offset();
                  }
                });
  }

  boolean found(int index) {
    return inTask[index] || inTrajectory[index] >= 0;
  }

  /** The first hit in the item whose result is that line. */
  @Nullable Snippet snippet(JsonLines.Line result, List<Message> unsent) {
    long trajectory = inTrajectory[result.index(inTrajectory.length)];
    return trajectory < 0
        ? inTask(result, unsent)
        : TrajectorySearch.find(phrase, run.trajectories().at(trajectory));
  }

  private @Nullable Snippet inTask(JsonLines.Line result, List<Message> unsent) {
    JsonLines.Line brief = BriefResult.shortened(result);
    List<String> targets =
        phrase.mayBeIn(brief.bytes()) ? brief.as(BriefResult.class).targets() : List.of();
    if (targets.isEmpty() && unsent.isEmpty()) {
      return null;
    }
    return Stream.concat(
            unsent.stream().map(message -> phrase.find("prompt", message.text())),
            targets.stream().map(target -> phrase.find("target", target)))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }
}
