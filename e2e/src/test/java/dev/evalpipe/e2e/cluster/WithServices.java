package dev.evalpipe.e2e.cluster;

import dev.evalpipe.cli.Main;
import dev.evalpipe.cli.launch.DeploymentOptions;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.wiring.Services;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.nio.file.Path;

/** The command line beside a cluster's five services, which saves a test five JVM starts. */
public final class WithServices {
  private WithServices() {}

  public static void main(String[] arguments) {
    Settings settings = new DeploymentOptions().settings();
    Services services =
        Services.inCluster(settings, BlobSettings.open(settings), new SimpleMeterRegistry());
    services.startLoader();
    services.startSandbox();
    services.startAgent(false);
    services.startScorer();
    services.startExporter(Path.of(Cluster.EXPORTED));
    Main.main(arguments);
  }
}
