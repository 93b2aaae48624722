package dev.evalpipe.exporter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.redact.RedactedText;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.rundir.BlobReferences;
import dev.evalpipe.runtime.rundir.PackedLine;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.ByteArrays;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.AttemptJson;
import dev.evalpipe.schemas.attempt.Verdict;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.schemas.run.AttemptLine;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Stores plans, tasks, attempts and their blobs in a run directory, redacted, and reads them back.
 */
final class RedactingStore {
  /** Text has no zero byte, and other formats nearly always have one this early. */
  private static final int SNIFFED_BYTES = 8000;

  /**
   * An item as the directory holds it.
   *
   * @param line its plain line of {@code attempts.jsonl}
   * @param inlineImages the task's images that its row may hold as base64
   * @param redactor for its verdict
   */
  @SuppressWarnings("ArrayRecordComponent")
  record RedactedItem(
      byte[] line, Task task, Attempt attempt, List<String> inlineImages, Redactor redactor) {}

  private final RunDirectory run;
  private final BlobStore source;
  private final DirectoryBlobStore kept;
  private final Redactor redactor;
  private final OriginalAttempts originals;
  private final RunBackup backup;

  RedactingStore(
      RunDirectory run, BlobStore source, Redactor redactor, OriginalAttempts originals) {
    this(run, source, redactor, originals, RunBackup.NONE);
  }

  /** {@code backup} hears of each blob and artifact that is stored. */
  RedactingStore(
      RunDirectory run,
      BlobStore source,
      Redactor redactor,
      OriginalAttempts originals,
      RunBackup backup) {
    this.backup = backup;
    this.originals = originals;
    this.run = run;
    this.source = source;
    this.kept = run.blobs();
    this.redactor = redactor.forData(List.of());
  }

  BlobStore source() {
    return source;
  }

  RunBackup backup() {
    return backup;
  }

  /** Streams the plan's tasks in order. The blob is closed once it has been read to its end. */
  Iterable<Task> tasks(Plan plan) {
    return () -> {
      try {
        return Json.MAPPER.readerFor(Task.class).readValues(source.open(plan.data().tasksBlob()));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    };
  }

  /** Whether two parts of a task are equal, but for credentials that redaction removes. */
  boolean matchesStored(Object planned, Object stored) {
    return planned.equals(stored) || redacted(planned).equals(redacted(stored));
  }

  /** The value as JSON, in the form that the directory would hold. */
  JsonNode redacted(Object value) {
    ObjectNode holder = Json.MAPPER.valueToTree(Map.of("value", value));
    redactor.redact(holder);
    return holder.path("value");
  }

  /** The attempt as it was written, or as it was redacted where only that is left. */
  Attempt original(AttemptLine line) {
    return originals.decrypt(line).attempt();
  }

  /** As {@link #original}, and puts the attempt's blobs where scorers can read them. */
  Attempt restore(AttemptLine line) {
    OriginalAttempts.Original original = originals.decrypt(line);
    run.restore(line.attempt().blobs(), source);
    original.alteredArtifacts().forEach(source::put);
    return original.attempt();
  }

  void storePlan(Plan plan) throws IOException {
    ObjectNode tree = Json.MAPPER.valueToTree(plan);
    storeRedacted(BlobReferences.inPlan(tree), redactor);
    redactor.redact(tree);
    DurableFiles.replaceWithJson(run.planFile(), tree);
  }

  /** Most items hold no credential and no file, and are stored as the bytes that came. */
  @SuppressWarnings("ReferenceEquality") // An unaltered document is the same object.
  RedactedItem storeItem(Item item, byte[] taskJson, byte[] attemptJson) throws IOException {
    Task task = Json.read(taskJson, Task.class);
    Attempt attempt = AttemptJson.read(attemptJson, task.input());
    Redactor forItem = redactor.forTranscript(attempt.transcript());
    boolean taskAlters = forItem.alters(taskJson);
    Task keptTask =
        taskAlters || task.setup() != null || !task.files().isEmpty()
            ? redacted(task, forItem)
            : task;
    // The attempt's JSON refers to the task for its prompt, so a credential may be only there.
    Attempt keptAttempt =
        taskAlters
                || !attempt.artifacts().isEmpty()
                || forItem.alters(attemptJson, "output", attempt.output())
            ? redacted(attempt, forItem)
            : attempt;
    List<String> inlineImages = new ArrayList<>();
    for (Message message : keptTask.input()) {
      for (Message.Image image : message.images()) {
        storeUnchanged(image.blob());
        if (Files.size(kept.path(image.blob())) < taskJson.length) {
          inlineImages.add(image.blob());
        }
      }
    }
    for (String blob : keptAttempt.blobs()) {
      storeUnchanged(blob);
    }
    boolean taskAltered = keptTask != task;
    boolean attemptAltered = keptAttempt != attempt;
    byte[] line =
        line(
            item,
            taskAltered ? Json.bytes(keptTask) : taskJson,
            taskAltered || attemptAltered
                ? AttemptJson.write(keptAttempt, keptTask.input())
                : attemptJson,
            attemptAltered ? originals.encrypt(attempt, keptAttempt, source) : null);
    return new RedactedItem(line, keptTask, keptAttempt, inlineImages, forItem);
  }

  /** The item's line of {@code attempts.jsonl}, once it has that trajectory. */
  byte[] packed(Item item, RedactedItem copy, byte[] trajectory) {
    return PackedLine.pack(item, copy.line(), trajectory, copy.inlineImages(), kept);
  }

  static Verdict redacted(byte[] verdictJson, Redactor with) throws IOException {
    if (!with.alters(verdictJson)) {
      return Json.read(verdictJson, Verdict.class);
    }
    ObjectNode tree = Json.read(verdictJson, ObjectNode.class);
    with.redact(tree);
    return Json.MAPPER.treeToValue(tree, Verdict.class);
  }

  private Task redacted(Task task, Redactor with) throws IOException {
    ObjectNode tree = Json.MAPPER.valueToTree(task);
    boolean altered = storeRedacted(BlobReferences.inTask(tree), with);
    altered |= with.redact(tree);
    return altered ? Json.MAPPER.treeToValue(tree, Task.class) : task;
  }

  private Attempt redacted(Attempt attempt, Redactor with) throws IOException {
    ObjectNode tree = Json.MAPPER.valueToTree(attempt);
    boolean altered = storeRedacted(BlobReferences.inArtifacts(tree), with);
    altered |= with.redact(tree);
    return altered ? Json.MAPPER.treeToValue(tree.put("redacted", true), Attempt.class) : attempt;
  }

  /** Both documents are one line of JSON already. */
  private static byte[] line(Item item, byte[] task, byte[] attempt, @Nullable String original) {
    String start = "{\"index\":" + item.getIndex() + ",\"item_id\":" + Json.text(item.getItemId());
    String end = original == null ? "}" : ",\"encrypted_original\":" + Json.text(original) + "}";
    return ByteArrays.concat(
        (start + ",\"task\":").getBytes(UTF_8),
        task,
        ",\"attempt\":".getBytes(UTF_8),
        attempt,
        end.getBytes(UTF_8));
  }

  /** Fills {@code artifacts/ITEM_ID} with copies, which a user may edit without harm to a blob. */
  void writeArtifacts(String itemId, List<Attempt.Artifact> artifacts) throws IOException {
    if (artifacts.isEmpty()) {
      return;
    }
    Path directory = inside(run.artifacts(), itemId);
    PrivateFiles.remove(directory);
    for (Attempt.Artifact artifact : artifacts) {
      Path file = inside(directory, artifact.path());
      Files.createDirectories(requireNonNull(file.getParent()));
      Files.copy(kept.path(artifact.blob()), file, StandardCopyOption.REPLACE_EXISTING);
      DurableFiles.sync(file);
      // The owner can always read, so that the run can be delivered, viewed and copied.
      Files.setAttribute(file, "unix:mode", (artifact.mode() & 0777) | 0400);
      backup.addCopy(file, artifact.blob());
    }
  }

  /** Points each reference at a copy without credentials, and says whether any had one. */
  private boolean storeRedacted(List<ObjectNode> references, Redactor with) throws IOException {
    boolean altered = false;
    for (ObjectNode reference : references) {
      String name = BlobReferences.name(reference);
      if (Files.exists(kept.path(name)) || reference.has("media_type") || isClean(name, with)) {
        storeUnchanged(name);
        continue;
      }
      String clean =
          kept.put(
              out -> {
                try (InputStream in = source.open(name)) {
                  with.redact(in, out);
                }
              });
      DurableFiles.sync(kept.path(clean));
      backup.add(kept.path(clean));
      BlobReferences.redirect(reference, clean, Files.size(kept.path(clean)));
      altered = true;
    }
    return altered;
  }

  private boolean isClean(String name, Redactor with) throws IOException {
    try (InputStream in = new BufferedInputStream(source.open(name))) {
      in.mark(SNIFFED_BYTES);
      boolean binary = new String(in.readNBytes(SNIFFED_BYTES), ISO_8859_1).contains("\0");
      in.reset();
      return binary ? !RedactedText.hasMask(in) : !with.redact(in, OutputStream.nullOutputStream());
    }
  }

  private void storeUnchanged(String name) throws IOException {
    Path file = kept.path(name);
    if (!Files.exists(file)) {
      copy(name, file);
    }
    backup.addCopy(file, name);
  }

  private void copy(String name, Path file) throws IOException {
    Files.createDirectories(requireNonNull(file.getParent()));
    if (!link(name, file)) {
      kept.put(
          out -> {
            try (InputStream in = source.open(name)) {
              in.transferTo(out);
            }
          });
    }
    DurableFiles.sync(file);
  }

  private boolean link(String name, Path file) {
    if (!(source instanceof DirectoryBlobStore directory)) {
      return false;
    }
    try {
      Files.createLink(file, directory.path(name));
      return true;
    } catch (IOException | UnsupportedOperationException otherFileSystem) {
      return false;
    }
  }

  private static Path inside(Path directory, String relative) throws IOException {
    Path base = directory.toAbsolutePath().normalize();
    Path path = base.resolve(relative).normalize();
    if (!path.startsWith(base) || path.equals(base)) {
      throw new IOException("the artifact path '" + relative + "' leaves " + directory);
    }
    return path;
  }
}
