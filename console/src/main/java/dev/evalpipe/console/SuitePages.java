package dev.evalpipe.console;

import dev.evalpipe.console.RunCatalog.RunCard;
import dev.evalpipe.console.RunStatistics.PlacedTable;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.Summary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What a suite's page shows. Its table is computed again only when a case's results change. */
final class SuitePages {
  /** A live suite's table is kept for this many times as long as it took to compute. */
  private static final int BACKOFF_FACTOR = 50;

  /** {@code table} is null until a case has begun. */
  record SuitePage(
      String id, String suiteId, List<SuiteCaseRun> cases, @Nullable PlacedTable table) {}

  /** {@code card} is null for a case with no run that can be read. */
  record SuiteCaseRun(String id, @Nullable RunCard card) {}

  private final RunCatalog catalog;
  private final RunStatistics statistics;
  private final Map<String, KeptTable> tables = new ConcurrentHashMap<>();

  SuitePages(RunCatalog catalog, RunStatistics statistics) {
    this.catalog = catalog;
    this.statistics = statistics;
  }

  SuitePage page(String id) {
    SuiteManifest suite = catalog.suite(id);
    Map<String, RunReader> runs = new HashMap<>();
    List<SuiteCaseRun> cases = new ArrayList<>();
    for (SuiteManifest.SuiteCase entry : suite.cases()) {
      RunCard card = null;
      try {
        RunReader run = catalog.find(id + "/" + entry.id());
        card = catalog.card(run);
        runs.put(entry.id(), run);
      } catch (NoSuchElementException | BadInputException _) {
        // The table shows the case as missing.
      }
      cases.add(new SuiteCaseRun(entry.id(), card));
    }
    PlacedTable table =
        runs.isEmpty() ? null : tables.computeIfAbsent(id, KeptTable::new).of(suite, runs);
    return new SuitePage(id, suite.suiteId(), cases, table);
  }

  private final class KeptTable {
    private final String id;
    private List<Object> source = List.of();
    private @Nullable PlacedTable table;
    private long nextNanos;

    KeptTable(String id) {
      this.id = id;
    }

    synchronized PlacedTable of(SuiteManifest suite, Map<String, RunReader> runs) {
      List<Summary> summaries = runs.values().stream().map(RunReader::summary).toList();
      List<Object> latest = List.of(suite, summaries);
      boolean ended = summaries.stream().noneMatch(summary -> summary.state() == RunState.RUNNING);
      long began = System.nanoTime();
      if (table == null || (!latest.equals(source) && (ended || began - nextNanos >= 0))) {
        Map<String, RunDirectory> directories = new HashMap<>();
        runs.forEach((caseId, run) -> directories.put(caseId, run.withResults()));
        table = statistics.table(id, suite, directories);
        source = latest;
        nextNanos = began + (System.nanoTime() - began) * BACKOFF_FACTOR;
      }
      return table;
    }
  }
}
