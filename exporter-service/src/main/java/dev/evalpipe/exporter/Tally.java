package dev.evalpipe.exporter;

import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.run.Progress;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Takes in each result that is on disk, for progress and for the summary. */
final class Tally {
  /** An event is bounded, so a run of very many cells shows the running means of the first. */
  private static final int MOST_MEANS = 64;

  private record Key(int cell, String scorer) {}

  private final RunManifest manifest;
  private final Summarizer summarizer;
  private final Map<String, Integer> errorsByKind = new TreeMap<>();
  private final Map<Key, DoubleSummaryStatistics> means = new LinkedHashMap<>();
  private Usage usage = Usage.NONE;
  private int scored;
  private int errors;
  private int cancelled;

  Tally(RunManifest manifest) {
    this.manifest = manifest;
    this.summarizer = new Summarizer(manifest);
    for (int cell = 0; cell < manifest.cells().size(); cell++) {
      for (String scorer : manifest.cells().get(cell).scorers()) {
        means.put(new Key(cell, scorer), new DoubleSummaryStatistics());
      }
    }
  }

  synchronized void add(Result result) {
    summarizer.add(result);
    usage = usage.plus(result.usage()).plus(result.judgeUsage());
    ItemError error = result.error();
    if (error == null) {
      scored++;
    } else if (result.status() == Result.Status.CANCELLED) {
      cancelled++;
    } else {
      errors++;
      errorsByKind.merge(error.kind(), 1, Integer::sum);
    }
    int cell = manifest.cellPosition(result.index());
    for (Map.Entry<String, Score> score : result.scores().entrySet()) {
      means
          .computeIfAbsent(new Key(cell, score.getKey()), _ -> new DoubleSummaryStatistics())
          .accept(score.getValue().value());
    }
  }

  synchronized Summarizer summarizer() {
    return summarizer;
  }

  synchronized boolean complete() {
    return scored + errors + cancelled == manifest.itemCount();
  }

  synchronized boolean allScored() {
    return scored == manifest.itemCount();
  }

  synchronized boolean anyCancelled() {
    return cancelled > 0;
  }

  synchronized Progress progress() {
    List<Progress.Running> running =
        means.entrySet().stream()
            .filter(mean -> mean.getValue().getCount() > 0)
            .limit(MOST_MEANS)
            .map(
                mean ->
                    new Progress.Running(
                        manifest.cells().get(mean.getKey().cell()).label(),
                        mean.getKey().scorer(),
                        (int) mean.getValue().getCount(),
                        mean.getValue().getAverage()))
            .toList();
    return new Progress(
        manifest.itemCount(), scored, errors, new TreeMap<>(errorsByKind), running, usage);
  }
}
