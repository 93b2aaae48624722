package dev.evalpipe.runtime.stored;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.blob.SharedBlobStore.BlobInfo;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.avro.RunEnded;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/**
 * Finds runs in the blob store, with no help from the broker. Each {@link RunClaim} has documents
 * {@code runs/RUN_ID/@TERM.REVISION}, which no other writes. The first is empty, and the others
 * hold a {@link StoredRun}. The one whose key sorts last counts.
 */
public record StoredRuns(SharedBlobStore store) {
  private static final String FOLDER = "runs/";
  private static final String TERM_MARK = "@";

  /** The run as its newest launch has written it so far. */
  public Optional<StoredRun> find(String runId) {
    return documents(runId).stream()
        .flatMap(document -> store.document(document.name()).stream())
        .filter(content -> content.length > 0)
        .findFirst()
        .map(content -> Json.read(content, StoredRun.class));
  }

  /** The run as that launch ended it, or else as {@link #find} gives it. */
  public Optional<StoredRun> of(Launch launch) {
    RunEnded ended = launch.ended();
    String files = ended == null ? null : ended.getFiles();
    return files == null
        ? find(launch.runId())
        : Optional.of(
            new StoredRun("", launch.id(), launch.suiteManifest(), files, List.of(), List.of()));
  }

  /** False for a run that a launch still names, but that has been removed. */
  public boolean holds(StoredRun run) {
    return store.document(run.snapshot()).isPresent();
  }

  /** The id of every run. That of a suite's case is {@code RUN_ID/CASE_ID}. */
  public List<String> ids() {
    return idsUnder(FOLDER);
  }

  /** The id itself if it is a run's, or the ids of the cases of the suite that it names. */
  public List<String> named(String runId) {
    return idsUnder(folder(runId));
  }

  /** The highest term in which the run was claimed, or the empty string. */
  public String lastTerm(String runId) {
    return documents(runId).stream()
        .findFirst()
        .map(document -> document.name().substring(keyStart(runId).length()))
        .map(name -> name.substring(0, name.lastIndexOf('.')))
        .orElse("");
  }

  /** The run's documents, the highest term first. */
  public List<BlobInfo> documents(String runId) {
    return store.documents(folder(runId)).stream()
        .filter(document -> document.name().startsWith(keyStart(runId)))
        .sorted(Comparator.comparing(BlobInfo::name).reversed())
        .toList();
  }

  private List<String> idsUnder(String folder) {
    return store.documents(folder).stream()
        .filter(document -> document.size() > 0 && document.name().contains("/" + TERM_MARK))
        .map(BlobInfo::name)
        .map(key -> key.substring(FOLDER.length(), key.lastIndexOf("/" + TERM_MARK)))
        .map(encoded -> URLDecoder.decode(encoded, UTF_8))
        .distinct()
        .sorted()
        .toList();
  }

  static String key(String runId, String term, int revision) {
    return keyStart(runId) + term + "." + HexFormat.of().toHexDigits(revision);
  }

  private static String keyStart(String runId) {
    return folder(runId) + TERM_MARK;
  }

  /** No id can name a place outside the folder. */
  private static String folder(String runId) {
    StringBuilder folder = new StringBuilder(FOLDER);
    for (String name : runId.split("/", 2)) {
      folder.append(URLEncoder.encode(name, UTF_8).replaceFirst("^\\.", "%2E")).append('/');
    }
    return folder.toString();
  }
}
