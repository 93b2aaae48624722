package dev.evalpipe.cli.launch;

import dev.evalpipe.cli.TerminalText;
import dev.evalpipe.exporter.SuiteFiles;
import dev.evalpipe.exporter.report.Reports;
import dev.evalpipe.exporter.suite.MinimumGate;
import dev.evalpipe.exporter.suite.SuiteTable;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunCopy;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.runtime.stored.StoredRun;
import dev.evalpipe.runtime.stored.StoredRuns;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.avro.KeepSandboxes;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.run.GateResult;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.SuiteSummary;
import dev.evalpipe.schemas.run.Summary;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The runs of one command once they have ended: brings their files here, and prints their results.
 */
public final class EndedRuns {
  private final String runId;
  private final List<Launch> launches;
  private final Path out;
  private final SharedBlobStore blobs;
  private final Set<Launch> uncopied = new HashSet<>();

  /** {@code runId} is the id that the user knows them by, and {@code out} holds run directories. */
  public EndedRuns(String runId, List<Launch> launches, Path out, SharedBlobStore blobs) {
    this.runId = runId;
    this.launches = launches;
    this.out = out;
    this.blobs = blobs;
  }

  /** Copies the runs from a cluster, and says whether all came. One failure stops no other. */
  public boolean copy() throws IOException {
    if (suiteManifest() != null) {
      SuiteFiles.checkUsable(new SuiteDirectory(out.resolve(runId)));
    }
    for (Launch launch : launches) {
      RunEnded ended = launch.ended();
      try {
        if (ended != null) {
          if (ended.getFiles() == null) {
            throw new IOException(
                "the exporter could not write the run to "
                    + ended.getDirectory()
                    + ". Its log says why");
          }
          copy(blobs, new StoredRuns(blobs).of(launch).orElseThrow(), out.resolve(launch.runId()));
        }
      } catch (IOException e) {
        if (launches.size() == 1) {
          throw e;
        }
        System.err.println(
            TerminalText.plain(
                "error: cannot copy the run " + launch.runId() + ": " + e.getMessage()));
        uncopied.add(launch);
      }
    }
    return uncopied.isEmpty();
  }

  /** Copies one run, and says where an earlier copy went. */
  public static void copy(SharedBlobStore blobs, StoredRun run, Path directory) throws IOException {
    RunCopy.make(blobs, run, directory)
        .ifPresent(earlier -> System.err.println("The earlier copy of this run is now " + earlier));
  }

  /** Prints the results, and then why any run stopped. Returns the outcomes of the gates. */
  public List<GateResult> print(List<MinimumGate> gates) throws IOException {
    SuiteManifest suite = suiteManifest();
    List<Path> directories = directories();
    List<GateResult> outcomes = List.of();
    if (suite != null && !directories.isEmpty()) {
      SuiteDirectory directory = new SuiteDirectory(out.resolve(runId));
      SuiteFiles.begin(directory, suite);
      outcomes = print(SuiteFiles.end(directory, gates));
      System.err.println("Results are in " + directory.path());
    } else {
      for (Path directory : directories) {
        System.out.println(Reports.text(directory).stripTrailing());
        System.err.println("Results are in " + directory);
      }
      if (directories.size() > 1) {
        System.out.println();
        outcomes = print(SuiteTable.of(directories).summary(gates));
      } else if (!gates.isEmpty() && !directories.isEmpty()) {
        outcomes = SuiteTable.of(directories).summary(gates).gates();
      }
    }
    launches.stream()
        .filter(
            launch ->
                launch.ended() != null
                    && launch.requested().getKeepSandboxes() != KeepSandboxes.NONE)
        .forEach(launch -> KeptSandboxes.print(new RunDirectory(out.resolve(launch.runId()))));
    launches.stream()
        .flatMap(launch -> Stream.ofNullable(earlyEnd(launch)))
        .distinct()
        .forEach(System.err::println);
    return outcomes;
  }

  /** Whether every item has a result, which may be an error. */
  boolean finished() {
    return holdsForAll(items -> items.scored() + items.error() == items.expected());
  }

  boolean allScored() {
    return holdsForAll(items -> items.missing() == 0);
  }

  /** Of the runs whose files are here. */
  List<Path> directories() {
    return launches.stream()
        .filter(launch -> launch.ended() != null && !uncopied.contains(launch))
        .map(launch -> out.resolve(launch.runId()))
        .toList();
  }

  private static List<GateResult> print(SuiteSummary table) {
    System.out.println(Reports.text(table).stripTrailing());
    return table.gates();
  }

  private boolean holdsForAll(Predicate<Summary.Items> condition) {
    return directories().stream()
            .filter(
                directory ->
                    new RunDirectory(directory)
                        .summary()
                        .map(Summary::items)
                        .filter(condition)
                        .isPresent())
            .count()
        == launches.size();
  }

  /** That of the latest start, where the id names a whole suite; else null. */
  private @Nullable SuiteManifest suiteManifest() {
    Launch latest = Collections.max(launches, Comparator.comparingLong(Launch::requestedMillis));
    String blob = latest.suiteManifest();
    return blob == null || latest.runId().equals(runId)
        ? null
        : Json.read(blobs.read(blob), SuiteManifest.class);
  }

  /** Why the run did not finish, or null if it did. */
  private @Nullable String earlyEnd(Launch launch) {
    RunStopping stopping = stopCause(launch);
    if (launch.ended() == null) {
      return "The run was told to stop, but no exporter has closed it yet.";
    }
    if (stopping == null) {
      return null;
    }
    ErrorKind kind = new ErrorKind(stopping.getKind());
    if (kind.equals(ErrorKind.MAX_COST)) {
      return "The run stopped at its cost limit.";
    }
    if (kind.equals(ErrorKind.CANCELLED)) {
      return "The run was cancelled.";
    }
    // One cause, such as a bad key, stops each case in its turn, and is reported once.
    List<String> alike =
        launches.stream()
            .filter(other -> stopping.equals(stopCause(other)))
            .map(Launch::runId)
            .toList();
    String names = alike.size() == launches.size() ? "" : " of " + String.join(", ", alike);
    return TerminalText.plain("error: the run" + names + " stopped: " + stopping.getMessage());
  }

  /** Null too for a run that was told to stop with nothing left to do. */
  private static @Nullable RunStopping stopCause(Launch launch) {
    RunEnded ended = launch.ended();
    return ended != null && RunState.of(ended) == RunState.DONE ? null : launch.stopping();
  }
}
