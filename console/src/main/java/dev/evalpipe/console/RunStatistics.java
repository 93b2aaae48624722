package dev.evalpipe.console;

import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.SuiteSummary;
import dev.evalpipe.schemas.run.Summary;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The statistics that the console shows but does not compute. */
public interface RunStatistics {
  /** Takes in each item's one result, and gives the summary of those so far. */
  record GrowingSummary(Consumer<Result> add, Supplier<Summary> summary) {}

  /** An empty summary of that run. */
  GrowingSummary summarizer(RunManifest manifest);

  /** One cell minus another, paired by task. Throws BadInputException where they cannot be. */
  Comparison compare(RunDirectory first, int firstCell, RunDirectory second, int secondCell);

  /** A suite's table as {@code evalpipe report} has it, with the gates of its manifest. */
  PlacedTable table(String name, SuiteManifest suite, Map<String, RunDirectory> runsByCase);

  /** {@code cells} has, for each case's row and by model, the cell's position in the case's run. */
  record PlacedTable(SuiteSummary summary, List<Map<String, Integer>> cells) {}
}
