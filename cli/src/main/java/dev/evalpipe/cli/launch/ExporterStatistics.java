package dev.evalpipe.cli.launch;

import dev.evalpipe.console.RunStatistics;
import dev.evalpipe.exporter.stats.Comparisons;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.exporter.suite.MinimumGate;
import dev.evalpipe.exporter.suite.SuiteTable;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.Summary;
import java.util.Map;

/** Hands the exporter's statistics to the console, which does not depend on that service. */
public final class ExporterStatistics implements RunStatistics {
  @Override
  public Summary summarize(RunDirectory run) {
    return Summarizer.summarize(run);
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
