package dev.evalpipe.runtime.rundir;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.redact.RedactedText;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.AttemptLine;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.schemas.run.Spend;
import dev.evalpipe.schemas.run.Summary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.ObjLongConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The files of one run. Reading takes no lock, and works while the run is being written. */
public record RunDirectory(Path path) {
  public static final String MANIFEST = "run_manifest.json";

  /** Throws {@link BadInputException} unless this release can read a run at that path. */
  public static RunDirectory open(Path path) {
    RunDirectory run = new RunDirectory(path);
    if (new SuiteDirectory(path).exists()) {
      throw new BadInputException(
          path + " holds a suite, with a run directory for each case",
          "name one of them, as " + path.resolve("CASE_ID"));
    }
    if (!run.exists()) {
      throw new BadInputException(
          path + " is not a run directory: it has no " + MANIFEST,
          "name the directory of one run, such as results/RUN_ID");
    }
    run.manifest();
    return run;
  }

  public boolean exists() {
    return Files.isRegularFile(manifestFile());
  }

  public Path manifestFile() {
    return path.resolve(MANIFEST);
  }

  public Path summaryFile() {
    return path.resolve("summary.json");
  }

  public Path spendFile() {
    return path.resolve("spend.json");
  }

  public Path planFile() {
    return path.resolve("plan.json");
  }

  public Path artifacts() {
    return path.resolve("artifacts");
  }

  public JsonLines results() {
    return new JsonLines(path.resolve("results.jsonl"));
  }

  public JsonLines attempts() {
    return new JsonLines(path.resolve("attempts.jsonl"));
  }

  public JsonLines trajectories() {
    return new JsonLines(path.resolve("trajectories.jsonl"));
  }

  /** The files that the stored plan, tasks and attempts name. */
  public DirectoryBlobStore blobs() {
    return new DirectoryBlobStore(path.resolve("blobs"));
  }

  public RunManifest manifest() {
    int version = read(manifestFile(), JsonNode.class).path("format_version").asInt();
    if (version < 1) {
      throw damaged(manifestFile());
    }
    if (version > RunManifest.FORMAT_VERSION) {
      throw new BadInputException(
          path + " has format_version " + version + ", from a newer release of evalpipe",
          "upgrade evalpipe");
    }
    RunManifest manifest = read(manifestFile(), RunManifest.class);
    // A run of 0.1.0 has its scorers' types only in its plan.
    return manifest.provenance().evalpipeVersion() == null && Files.exists(planFile())
        ? manifest.withCells(plan().cells().stream().map(RunManifest.CellPlan::of).toList())
        : manifest;
  }

  /** Whether that launch is the directory's last, and has ended it. */
  public boolean hasEnded(String launchId) {
    RunManifest last = exists() ? manifest() : null;
    return last != null && last.launchId().equals(launchId) && last.state() != RunState.RUNNING;
  }

  /** Empty until the run ends, and again while it is resumed. */
  public Optional<Summary> summary() {
    return Files.exists(summaryFile())
        ? Optional.of(read(summaryFile(), Summary.class))
        : Optional.empty();
  }

  /** Empty unless the run has had {@code --max-cost}. */
  public Optional<Spend> spend() {
    return Files.exists(spendFile())
        ? Optional.of(read(spendFile(), Spend.class))
        : Optional.empty();
  }

  /** The plan, redacted. The directory has its files but not its blob of tasks. */
  public Plan plan() {
    return read(planFile(), Plan.class);
  }

  /** Visits each item's result with its offset. Of several for one item, the first counts. */
  public void forEachResult(RunManifest manifest, ObjLongConsumer<Result> visitor) {
    BitSet seen = new BitSet();
    results()
        .forEach(
            line -> {
              int index = line.index(manifest.itemCount());
              Result result = line.as(Result.class);
              if (result.scores() == null) {
                throw line.damaged();
              }
              if (!seen.get(index)) {
                seen.set(index);
                visitor.accept(result, line.offset());
              }
            });
  }

  /** The item's stored attempt, with its task. Reads the whole of the run's files. */
  public Optional<AttemptLine> attempt(String itemId) {
    StoredAttempts stored = new StoredAttempts(this, manifest().itemCount());
    BitSet found = new BitSet();
    stored.forEachIds((ids, index) -> found.set(index, itemId.equals(ids.itemId())));
    return found.stream().mapToObj(stored::get).findFirst();
  }

  /**
   * Whether a credential was removed from the stored plan, the item's task, or a file of either.
   */
  public boolean inputsAreRedacted(AttemptLine line) {
    JsonNode plan = Json.MAPPER.valueToTree(plan());
    JsonNode task = Json.MAPPER.valueToTree(line.task());
    return RedactedText.isIn(List.of(plan, task))
        || Stream.concat(BlobReferences.inPlan(plan).stream(), BlobReferences.inTask(task).stream())
            .map(BlobReferences::name)
            .distinct()
            .anyMatch(name -> RedactedText.isInFile(blobs().path(name)));
  }

  /** Puts the blobs of a stored attempt and its task where services can read them. */
  public void restore(AttemptLine line, BlobStore store) {
    Set<String> names = new HashSet<>(line.attempt().blobs());
    BlobReferences.inTask(Json.MAPPER.valueToTree(line.task()))
        .forEach(reference -> names.add(BlobReferences.name(reference)));
    restore(names, store);
  }

  /** Puts the files of the stored plan where services can read them. */
  public void restore(Plan plan, BlobStore store) {
    List<ObjectNode> references = BlobReferences.inPlan(Json.MAPPER.valueToTree(plan));
    restore(references.stream().map(BlobReferences::name).collect(Collectors.toSet()), store);
  }

  /** Puts the named blobs where services can read them. */
  public void restore(Set<String> names, BlobStore store) {
    for (String name : names) {
      Path kept = blobs().path(name);
      if (!Files.isRegularFile(kept) || !store.put(kept).equals(name)) {
        throw damaged(kept);
      }
    }
  }

  static <T> T read(Path file, Class<T> type) {
    try {
      return Json.MAPPER.readValue(Files.readAllBytes(file), type);
    } catch (IOException e) {
      throw damaged(file);
    }
  }

  static BadInputException damaged(Path file) {
    return new BadInputException(
        file + " is missing, unreadable or not as evalpipe wrote it",
        "restore the file, or run the case again under a new --run-id");
  }
}
