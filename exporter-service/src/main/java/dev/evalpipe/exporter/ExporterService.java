package dev.evalpipe.exporter;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.blob.BlobStoreDownException;
import dev.evalpipe.runtime.blob.ItemBlobs;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.stage.RecordAbandonedException;
import dev.evalpipe.runtime.stage.Stage;
import dev.evalpipe.runtime.stage.Stages;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.avro.Scored;
import dev.evalpipe.schemas.plan.ScorerSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.BooleanSupplier;
import org.slf4j.LoggerFactory;

/** Opens each run's directory, writes its attempts and results, and ends the run. */
public final class ExporterService {
  static final String ATTEMPTS_STAGE = "exporter-attempts";
  static final String RESULTS_STAGE = "exporter";

  /** Handlers mostly wait for the disk, and all that wait together share one sync. */
  private static final int SLOTS = 1024;

  /** Behind a slow disk, long records in all the slots would not fit a small heap. */
  private static final int SLOT_BYTES = 8 << 20;

  /** The payloads being written at once. Parsed and as lines, they take several times as much. */
  private static final int MAX_BYTES = 12 << 20;

  private static final Duration OPEN_TIMEOUT = Duration.ofSeconds(30);

  private final ExporterResources resources;
  private final BooleanSupplier isLeader;
  private final Map<String, LaunchExporter> exporters = new ConcurrentHashMap<>();
  private final Semaphore bytesInFlight = new Semaphore(MAX_BYTES, true);
  private volatile boolean closing;

  private interface RecordWrite {
    void to(RunWriter writer) throws IOException;
  }

  /** {@code isLeader} is false whenever another exporter may have taken over. */
  public ExporterService(ExporterResources resources, BooleanSupplier isLeader) {
    this.isLeader = isLeader;
    this.resources = resources;
  }

  /** Call this once, in the elected exporter's process. */
  public Service start(Stages stages) {
    return Service.of(
        () -> closing = true,
        resources.runs().listen(this::onLaunchChange),
        stages.start(
            new Stage<>(ATTEMPTS_STAGE, Topic.ATTEMPTS, SLOTS, SLOT_BYTES, this::writeAttempt)),
        stages.start(
            new Stage<>(RESULTS_STAGE, Topic.RESULTS, SLOTS, SLOT_BYTES, this::writeResult)),
        () -> exporters.values().forEach(LaunchExporter::close));
  }

  private void onLaunchChange(Launch launch) {
    if (launch.over()) {
      LaunchExporter ended = exporters.remove(launch.id());
      if (ended != null) {
        ended.abandon();
        ItemBlobs.of(resources.blobs()).endAll(launch.id());
      }
    } else {
      exporters
          .computeIfAbsent(launch.id(), _ -> new LaunchExporter(launch, resources, isLeader))
          .wake();
    }
  }

  private Optional<Outgoing> writeAttempt(Attempted attempted)
      throws IOException, InterruptedException {
    Item item = attempted.getItem();
    LaunchExporter exporter = exporters.get(item.getLaunchId());
    RunWriter open = exporter == null ? null : exporter.writer();
    Launch launch = resources.runs().launch(item.getLaunchId());
    if (open != null) {
      // A rescore's attempts are safe in the run that they come from.
      if (!open.lacksAttempt(item) || launch.requested().getStoredAttempts() != null) {
        return Optional.empty();
      }
      if (!launch.stopped() && isScoredAtOnce(item)) {
        open.awaitResultsDue();
      }
    }
    return write(
        item,
        attempted.getTask(),
        attempted.getAttempt(),
        writer -> writer.writeAttempt(attempted));
  }

  private boolean isScoredAtOnce(Item item) {
    for (ScorerSpec scorer : resources.payloads().cell(item).scenario().scorers()) {
      if (scorer.needs().runsInSandbox() || !scorer.needs().modelSlots().isEmpty()) {
        return false;
      }
    }
    return true;
  }

  private Optional<Outgoing> writeResult(Scored scored) throws IOException, InterruptedException {
    return write(
        scored.getItem(),
        scored.getTask(),
        scored.getAttempt(),
        writer -> writer.writeResult(scored));
  }

  /** Returns once the record is stored, or its launch has no more use for it. */
  private Optional<Outgoing> write(Item item, Payload task, Payload attempt, RecordWrite write)
      throws IOException, InterruptedException {
    Launch launch = resources.runs().launch(item.getLaunchId());
    if (!launch.await(state -> state.opened() != null || state.over(), OPEN_TIMEOUT)) {
      throw new IOException("no exporter has opened the launch " + launch.id());
    }
    int permits = (int) Math.min(MAX_BYTES, Payloads.size(task) + Payloads.size(attempt));
    while (!launch.over()) {
      LaunchExporter exporter = exporters.get(launch.id());
      RunWriter writer = exporter == null ? null : exporter.writer();
      if (writer != null) {
        bytesInFlight.acquire(permits);
        try {
          write.to(writer);
          break;
        } catch (RunClosedException closed) {
          // The launch is about to end, or the record is left for the next exporter.
          LoggerFactory.getLogger(ExporterService.class)
              .debug("{} came too late", item.getItemId());
        } catch (IOException | RuntimeException e) {
          // No item is lost to an outage, or because a successor removed this exporter's files.
          if (isLeader.getAsBoolean() && !BlobStoreDownException.caused(e)) {
            throw e;
          }
        } finally {
          bytesInFlight.release(permits);
        }
      }
      if (closing) {
        throw new RecordAbandonedException();
      }
      launch.await(Launch::over, Duration.ofMillis(100));
    }
    return Optional.empty();
  }
}
