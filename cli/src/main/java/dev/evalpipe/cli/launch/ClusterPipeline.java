package dev.evalpipe.cli.launch;

import dev.evalpipe.runtime.Node;
import dev.evalpipe.runtime.blob.BlobSettings;
import dev.evalpipe.runtime.blob.BlobStore;
import dev.evalpipe.runtime.bus.Bus;
import dev.evalpipe.runtime.bus.Tail;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.plan.Plan;
import io.micrometer.core.instrument.composite.CompositeMeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** Services that run elsewhere. The case and data go there, and results come back, as blobs. */
final class ClusterPipeline implements Pipeline {
  private final Settings settings;
  private final BlobStore blobs;
  private @Nullable Node node;

  ClusterPipeline(Settings settings) {
    this.settings = settings;
    this.blobs = BlobSettings.open(settings);
    blobs.check();
  }

  @Override
  public BlobStore blobs() {
    return blobs;
  }

  @Override
  public void check(Plan plan, Path runDirectory) {
    // Endpoints, case code and the record of earlier launches are the workers' to judge.
  }

  @Override
  public Node start() {
    node = new Node(settings, blobs, new CompositeMeterRegistry(), false);
    checkWireFormat(node.bus());
    return node;
  }

  @Override
  public void collect(RunEnded ended, Path runDirectory) throws IOException {
    RunCopy.make(blobs, ended, runDirectory);
  }

  @Override
  public void close() {
    if (node != null) {
      node.close();
    }
  }

  /** A client that cannot read what the workers write would wait for its run for ever. */
  private static void checkWireFormat(Bus bus) {
    List<ConsumerRecord<String, byte[]>> beats = new CopyOnWriteArrayList<>();
    long since = System.currentTimeMillis() - Peers.SILENCE.toMillis();
    new Tail(bus, Map.of(Topic.WORKERS.name(), since), beats::add).close();
    if (!beats.isEmpty() && beats.stream().noneMatch(beat -> readable(bus, beat))) {
      throw new BadInputException(
          "this client cannot read the records that the cluster's workers write",
          "use the cluster's version of evalpipe, and its kafka.registry_url");
    }
  }

  private static boolean readable(Bus bus, ConsumerRecord<String, byte[]> beat) {
    try {
      bus.decode(Topic.WORKERS, beat);
      return true;
    } catch (RuntimeException e) {
      return false;
    }
  }
}
