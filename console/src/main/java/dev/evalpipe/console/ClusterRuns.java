package dev.evalpipe.console;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.avro.RunEnded;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.RunManifest;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The runs of a cluster whose exporter's disk the console cannot see. Each gets a scratch
 * directory: a live run's holds its plan, and a finished run's is filled from the blob store.
 */
final class ClusterRuns implements Service {
  private final Runs runs;
  private final BlobStore blobs;
  private final Payloads payloads;
  private final Redactor redactor;

  private final RunStatistics statistics;
  private final Map<String, RunReader> byLaunch = new HashMap<>();
  private @Nullable Path scratch;

  ClusterRuns(
      Runs runs, BlobStore blobs, Payloads payloads, Redactor redactor, RunStatistics statistics) {
    this.runs = runs;
    this.blobs = blobs;
    this.payloads = payloads;
    this.redactor = redactor;

    this.statistics = statistics;
  }

  Set<String> ids() {
    return opened().map(Launch::runId).collect(Collectors.toSet());
  }

  @Nullable Launch latest(String runId) {
    return opened()
        .filter(launch -> launch.runId().equals(runId))
        .reduce((_, later) -> later)
        .orElse(null);
  }

  synchronized @Nullable RunReader find(String runId) {
    Launch launch = latest(runId);
    if (launch == null) {
      return null;
    }
    RunEnded ended = launch.ended();
    String files = ended == null ? null : ended.getFiles();
    return byLaunch.computeIfAbsent(launch.id() + files, _ -> open(launch, files));
  }

  @Override
  public synchronized void close() {
    if (scratch != null) {
      PrivateFiles.remove(scratch);
    }
  }

  private Stream<Launch> opened() {
    return runs.all().stream().filter(launch -> launch.opened() != null);
  }

  private RunReader open(Launch launch, @Nullable String files) {
    try {
      if (scratch == null) {
        scratch = Files.createTempDirectory("evalpipe-console-");
      }
      RunDirectory directory = new RunDirectory(Files.createTempDirectory(scratch, "run-"));
      if (files == null) {
        describe(launch, directory);
        return new RunReader(launch.runId(), directory, _ -> {}, statistics);
      }
      JsonNode index = Json.read(blobs.read(files), JsonNode.class);
      return new RunReader(
          launch.runId(),
          directory,
          file -> fetch(file, index.path(directory.path().relativize(file).toString()).textValue()),
          statistics);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void describe(Launch launch, RunDirectory directory) throws IOException {
    ObjectNode tree = Json.MAPPER.valueToTree(payloads.plan(launch.requested().getPlanHash()));
    redactor.redact(tree);
    Plan plan = Json.MAPPER.treeToValue(tree, Plan.class);
    ObjectNode manifest =
        Json.MAPPER.valueToTree(
            RunManifest.of(launch.runId(), launch.id(), plan, plan.resolvedCase()));
    manifest.put("created_at", Instant.ofEpochMilli(launch.requestedMillis()).toString());
    Files.write(directory.planFile(), Json.bytes(plan));
    Files.write(directory.manifestFile(), Json.bytes(manifest));
  }

  private void fetch(Path file, @Nullable String blob) {
    if (blob == null || Files.exists(file)) {
      return;
    }
    try (InputStream in = blobs.open(blob)) {
      Path partial =
          Files.createTempFile(Files.createDirectories(requireNonNull(file.getParent())), "", "");
      Files.copy(in, partial, StandardCopyOption.REPLACE_EXISTING);
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
