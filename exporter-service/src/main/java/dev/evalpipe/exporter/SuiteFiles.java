package dev.evalpipe.exporter;

import dev.evalpipe.exporter.suite.MinimumGate;
import dev.evalpipe.exporter.suite.SuiteTable;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.SuiteSummary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.slf4j.LoggerFactory;

/** Writes the files that a suite's directory has beside its cases' run directories. */
public final class SuiteFiles {
  private SuiteFiles() {}

  /** Throws {@link BadInputException} where the directory is that of a single run. */
  public static void checkUsable(SuiteDirectory suite) {
    if (new RunDirectory(suite.path()).exists()) {
      throw holdsOneRun(suite.path());
    }
  }

  static BadInputException holdsOneRun(Path directory) {
    return new BadInputException(
        directory + " holds the run of one case, and cannot take a suite",
        "choose another --run-id or --out");
  }

  /** Records which cases the suite has, and removes the table of an earlier start. */
  public static synchronized void begin(SuiteDirectory suite, SuiteManifest manifest)
      throws IOException {
    Files.deleteIfExists(suite.summaryFile());
    if (!suite.exists() || !suite.manifest().equals(manifest)) {
      Files.createDirectories(suite.path());
      DurableFiles.replaceWithJson(suite.manifestFile(), manifest);
    }
  }

  /** Writes the suite's table, with the outcomes of those gates. */
  public static synchronized SuiteSummary end(SuiteDirectory suite, List<MinimumGate> minimums)
      throws IOException {
    SuiteSummary summary = SuiteTable.of(List.of(suite.path())).summary(minimums);
    DurableFiles.replaceWithJson(suite.summaryFile(), summary);
    return summary;
  }

  /** Writes the table once the last of those launches has ended its run, for a detached command. */
  static void endAfterLast(SuiteDirectory suite, List<Launch> launches) {
    try {
      for (Launch launch : launches.reversed()) {
        RunDirectory run = new RunDirectory(suite.path().resolveSibling(launch.runId()));
        if (launches.size() < launch.requested().getGroup().getSize()
            || !run.hasEnded(launch.id())) {
          return;
        }
      }
      end(suite, List.of());
    } catch (IOException | BadInputException e) {
      LoggerFactory.getLogger(SuiteFiles.class)
          .warn("Cannot write {}: {}", suite.summaryFile(), e.getMessage());
    }
  }
}
