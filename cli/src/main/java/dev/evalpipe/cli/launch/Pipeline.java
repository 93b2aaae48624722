package dev.evalpipe.cli.launch;

import dev.evalpipe.clients.model.cache.ReplyDirectory;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.wiring.Services;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Where runs go: five services in this process, or a cluster's. */
sealed interface Pipeline extends Service permits EmbeddedPipeline, ClusterPipeline {

  /** Usable before {@link #start}, so that bad input is refused with nothing running. */
  SharedBlobStore blobs();

  /**
   * Throws {@link BadInputException} for a run that would be refused. A cluster's workers check
   * that themselves.
   */
  default void check(Plan plan, Path runDirectory) {}

  /** The fingerprint of each model's endpoint, where this process makes the calls. */
  default Map<String, String> endpoints(Plan plan) {
    return Map.of();
  }

  /**
   * Makes the cache's entries for the plans' models readable to workers, and returns their blobs.
   */
  default Map<String, String> shareCache(ReplyDirectory cache, List<Plan> plans) {
    return Map.of();
  }

  /** Brings the launches' new replies to the cache until the result is closed. */
  default Service collectReplies(ReplyDirectory cache, List<Launch> launches)
      throws InterruptedException {
    return () -> {};
  }

  /** The concurrency for these plans: the wanted one, unless this process cannot serve it. */
  default int concurrencyFor(List<Plan> plans, int wanted) {
    return wanted;
  }

  Services start(int concurrency) throws Exception;

  /** Whether the exporter must put the ended run's files into the blob store for this process. */
  boolean needsDelivery();
}
