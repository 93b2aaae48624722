package dev.evalpipe.runtime.stored;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.schemas.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A run directory as the blob store holds it: a snapshot, and what was written since.
 *
 * @param term that of the exporter which wrote this
 * @param suite for a case of a suite, the blob of the suite's manifest
 * @param snapshot a blob with a JSON object from each file's path to its blob
 * @param batches blobs, each with an array of the parts that came next
 * @param recent the parts that came after those
 */
public record StoredRun(
    String term,
    String launchId,
    @Nullable String suite,
    String snapshot,
    List<String> batches,
    List<Part> recent) {

  /** A blob that holds a file from that offset on. At offset 0 it replaces the file. */
  public record Part(String path, long offset, String blob) {}

  /** The files of the snapshot, each as one part. */
  List<Part> snapshotParts(BlobStore store) {
    return Json.read(store.read(snapshot), JsonNode.class).properties().stream()
        .map(file -> new Part(file.getKey(), 0, file.getValue().asText()))
        .toList();
  }

  /** Every blob that a copy of the directory needs. */
  public Set<String> blobs(BlobStore store) {
    List<Part> parts = new ArrayList<>(snapshotParts(store));
    parts.addAll(partsFromBatch(0, store));
    Set<String> names = new HashSet<>(batches);
    names.add(snapshot);
    if (suite != null) {
      names.add(suite);
    }
    parts.forEach(part -> names.add(part.blob()));
    return names;
  }

  /** The parts of that batch, and all that came after them. */
  List<Part> partsFromBatch(int first, BlobStore store) {
    Stream<Part[]> batched =
        batches.stream()
            .skip(first)
            .gather(
                Gatherers.mapConcurrent(
                    SharedBlobStore.PARALLEL_REQUESTS,
                    batch -> Json.read(store.read(batch), Part[].class)));
    return Stream.concat(batched.flatMap(Arrays::stream), recent.stream()).toList();
  }
}
