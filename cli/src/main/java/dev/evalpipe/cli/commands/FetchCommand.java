package dev.evalpipe.cli.commands;

import dev.evalpipe.cli.TerminalText;
import dev.evalpipe.cli.launch.BrokerTarget;
import dev.evalpipe.cli.launch.DeploymentOptions;
import dev.evalpipe.cli.launch.EndedRuns;
import dev.evalpipe.exporter.RunDirectories;
import dev.evalpipe.exporter.SuiteFiles;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stored.StoredRun;
import dev.evalpipe.runtime.stored.StoredRuns;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.run.SuiteManifest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code evalpipe fetch}. */
@Command(description = "Copy the directory of a run or suite from a cluster. No item runs again.")
public final class FetchCommand implements Callable<Integer> {
  @Parameters(paramLabel = "RUN_ID")
  private String runId = "";

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "Where run directories go (default: results).")
  private Path out = Path.of("results");

  @Mixin private final DeploymentOptions options = new DeploymentOptions();

  @Override
  public Integer call() throws IOException {
    Settings settings = options.clusterSettings("fetch needs a cluster");
    try (BrokerConnection connection = BrokerConnection.open(settings, Deployment.CLUSTER)) {
      List<Launch> launches = connection.runs().named(runId);
      SharedBlobStore blobs = BlobSettings.open(settings);
      StoredRuns stored = new StoredRuns(blobs);
      if (launches.isEmpty() || !launches.stream().allMatch(launch -> hasEnd(stored, launch))) {
        return copySoFar(stored, connection.runs().latest()) ? 0 : 1;
      }
      EndedRuns ended = new EndedRuns(runId, launches, out, blobs);
      boolean whole = ended.copy();
      ended.print(List.of());
      return whole ? 0 : 1;
    }
  }

  /**
   * Copies what the store has of runs that are live, that their exporter could not end, or that the
   * broker has lost. Says whether all of them had ended.
   */
  private boolean copySoFar(StoredRuns stored, Map<String, Launch> latest) throws IOException {
    Set<String> ids = new TreeSet<>(stored.named(runId));
    latest.values().stream()
        .filter(launch -> launch.belongsTo(runId))
        .forEach(launch -> ids.add(launch.runId()));
    if (ids.isEmpty()) {
      throw BrokerTarget.unknownRun(runId);
    }
    boolean ended = true;
    for (String id : ids) {
      Launch launch = latest.get(id);
      StoredRun run =
          (launch == null ? stored.find(id) : stored.of(launch)).filter(stored::holds).orElse(null);
      if (run == null || (launch != null && !run.launchId().equals(launch.id()))) {
        System.err.println(TerminalText.plain("The blob store has no results of " + id + "."));
        ended = false;
        continue;
      }
      RunDirectories.checkId(id, run.suite() != null);
      if (run.suite() != null && id.startsWith(runId + "/")) {
        SuiteDirectory suite = new SuiteDirectory(out.resolve(runId));
        SuiteFiles.checkUsable(suite);
        SuiteFiles.begin(suite, Json.read(stored.store().read(run.suite()), SuiteManifest.class));
      }
      RunDirectory directory = new RunDirectory(out.resolve(id));
      EndedRuns.copy(stored.store(), run, directory.path());
      boolean whole = directory.hasEnded(run.launchId());
      System.err.println(
          TerminalText.plain(
              (whole ? "Results are in " : "The run has not ended. Its results so far are in ")
                  + directory.path()));
      ended &= whole;
    }
    return ended;
  }

  private static boolean hasEnd(StoredRuns stored, Launch launch) {
    RunEnded ended = launch.ended();
    return ended != null
        && ended.getFiles() != null
        && stored.of(launch).filter(stored::holds).isPresent();
  }
}
