package dev.evalpipe.cli.launch;

import dev.evalpipe.console.RunStatistics;
import dev.evalpipe.console.RunStatistics.PlacedTable;
import dev.evalpipe.exporter.stats.Comparisons;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.exporter.suite.MinimumGate;
import dev.evalpipe.exporter.suite.SuiteTable;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.SuiteManifest;
import java.util.Map;

/** Hands the exporter's statistics to the console, which does not depend on that service. */
public final class ExporterStatistics implements RunStatistics {
  @Override
  public GrowingSummary summarizer(RunManifest manifest) {
    Summarizer summarizer = new Summarizer(manifest);
    return new GrowingSummary(summarizer::add, () -> summarizer.summary(manifest));
  }

  @Override
  public Comparison compare(
      RunDirectory first, int firstCell, RunDirectory second, int secondCell) {
    return Comparisons.of(first, firstCell, second, secondCell);
  }

  @Override
  public PlacedTable table(String name, SuiteManifest suite, Map<String, RunDirectory> runsByCase) {
    SuiteTable table = SuiteTable.of(name, suite, runsByCase);
    return new PlacedTable(table.summary(MinimumGate.of(suite)), table.cellPositions());
  }
}
