package dev.evalpipe.console;

import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.run.Pace;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.Summary;
import java.io.File;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** The summary of a results file that may be growing. Each result is read once. */
final class GrowingResults {
  private final RunDirectory run;
  private final int items;
  private final RunStatistics.GrowingSummary growing;
  private final TimeBudget budget = new TimeBudget();
  private final BitSet seen = new BitSet();
  private long bytesRead;
  private @Nullable Summary summary;
  private @Nullable Pace pace;

  GrowingResults(RunDirectory run, RunManifest manifest, RunStatistics statistics) {
    this.run = run;
    this.items = manifest.itemCount();
    this.growing = statistics.summarizer(manifest);
  }

  /** Lags behind the file where keeping up would slow the run, unless it must be {@code whole}. */
  Summary summary(Runnable fetch, boolean whole) {
    if (summary != null && !whole && !budget.allows()) {
      return summary;
    }
    fetch.run();
    long began = System.nanoTime();
    File file = run.results().file().toFile();
    if (summary != null && file.length() == bytesRead) {
      return summary;
    }
    long written = file.exists() ? file.lastModified() : System.currentTimeMillis();
    bytesRead = run.results().forEachFrom(bytesRead, this::add);
    Summary next = growing.summary().get();
    if (pace == null) {
      pace = new Pace(written, seen.cardinality());
    } else {
      pace.update(written, seen.cardinality());
      budget.charge(began);
    }
    summary = next;
    return next;
  }

  boolean isCut() {
    return run.results().file().toFile().length() < bytesRead;
  }

  /** As the file has grown since it was first read. */
  @Nullable Long secondsLeft() {
    return pace == null
        ? null
        : pace.secondsLeft(items - seen.cardinality(), System.currentTimeMillis());
  }

  private void add(JsonLines.Line line) {
    int index = line.index(items);
    if (!seen.get(index)) {
      Result result = line.as(Result.class);
      if (result.scores() == null) {
        throw line.damaged();
      }
      seen.set(index);
      growing.add().accept(result);
    }
  }
}
