package dev.evalpipe.cli.commands;

import dev.evalpipe.cli.TerminalText;
import dev.evalpipe.cli.launch.DeploymentOptions;
import dev.evalpipe.runtime.blob.BlobCleaner;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stored.RunRetention;
import dev.evalpipe.runtime.stored.StoredRuns;
import dev.evalpipe.schemas.BadInputException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code evalpipe clean}. */
@Command(description = "Remove the blobs that a cluster's runs no longer need. Their results stay.")
public final class CleanCommand implements Callable<Integer> {
  @Option(
      names = "--older-than",
      paramLabel = "HOURS",
      description = "Keep what was stored more lately than this (default: 24).")
  private int hours = 24;

  @Option(
      names = "--runs",
      description = "Also remove the ended runs of that age. Fetch those that you want first.")
  private boolean removeRuns;

  @Option(names = "--dry-run", description = "Only say what would be removed.")
  private boolean dryRun;

  @Mixin private final DeploymentOptions options = new DeploymentOptions();

  @Override
  public Integer call() {
    Settings settings = options.clusterSettings("only a cluster keeps blobs after a run");
    if (hours < 1) {
      throw new BadInputException(
          "--older-than is " + hours,
          "give 1 or more: a run stores its data before the cluster hears of it");
    }
    SharedBlobStore store = BlobSettings.open(settings);
    store.check();
    Instant before = Instant.now().minus(Duration.ofHours(hours));
    BlobCleaner cleaner = new BlobCleaner(store, before);
    try (BrokerConnection connection = BrokerConnection.open(settings, Deployment.CLUSTER)) {
      connection.checkWireFormat();
      if (connection.runs().all().isEmpty()) {
        // Whatever is in the store is then another deployment's, whose live runs are unknown here.
        System.out.println("This cluster has had no runs, so nothing was removed.");
        return 0;
      }
      for (Launch launch : connection.runs().all()) {
        if (!launch.over()) {
          System.err.println(
              "Keeping what the live run " + TerminalText.plain(launch.runId()) + " may need.");
          cleaner.keepForRun(Instant.ofEpochMilli(launch.requestedMillis()), launch.blobs());
        }
      }
      RunRetention retention = new RunRetention(new StoredRuns(store), cleaner, dryRun);
      for (String id :
          retention.apply(connection.runs().latest(), removeRuns ? before : Instant.MIN)) {
        System.out.println(
            (dryRun ? "Would remove" : "Removed") + " the run " + TerminalText.plain(id));
      }
    }
    BlobCleaner.Totals outcome = cleaner.removeUnused(dryRun);
    System.out.printf(
        "%s %,d blobs (%,.1f MB); %,d stay.%n",
        dryRun ? "Would remove" : "Removed",
        outcome.removed(),
        outcome.removedBytes() / 1e6,
        outcome.kept());
    return 0;
  }
}
