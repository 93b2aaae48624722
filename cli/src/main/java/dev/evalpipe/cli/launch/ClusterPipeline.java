package dev.evalpipe.cli.launch;

import dev.evalpipe.cli.Failures;
import dev.evalpipe.clients.model.cache.ReplyCollector;
import dev.evalpipe.clients.model.cache.ReplyDirectory;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.bus.TopicReader;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.wiring.Services;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Services that run elsewhere. The case and data go there, and results come back, as blobs. */
final class ClusterPipeline implements Pipeline {
  private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(10);

  private final Settings settings;
  private final SharedBlobStore blobs;
  private @Nullable Services services;

  ClusterPipeline(Settings settings) {
    this.settings = settings;
    this.blobs = BlobSettings.open(settings);
    blobs.check();
  }

  @Override
  public SharedBlobStore blobs() {
    return blobs;
  }

  @Override
  public Services start(int concurrency) {
    services = Services.inCluster(settings, blobs, new CompositeMeterRegistry());
    services.connection().kafka().fatalError().first().thenAccept(Failures::abort);
    services.connection().checkWireFormat();
    return services;
  }

  @Override
  public Map<String, String> shareCache(ReplyDirectory cache, List<Plan> plans) {
    return ReplyCollector.pack(cache, plans, blobs);
  }

  @Override
  public Service collectReplies(ReplyDirectory cache, List<Launch> launches)
      throws InterruptedException {
    launches.getFirst().await(Launch::hasRequest, REQUEST_TIMEOUT);
    TopicReader reader = Objects.requireNonNull(services).connection().reader();
    return new ReplyCollector(cache, blobs, reader, launches, System.err::println);
  }

  @Override
  public boolean needsDelivery() {
    return true;
  }

  @Override
  public void close() {
    if (services != null) {
      services.close();
    }
  }
}
