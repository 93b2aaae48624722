package dev.evalpipe.loader.data;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.loader.data.rows.SharedIdsException;
import dev.evalpipe.loader.input.InputBlobs;
import dev.evalpipe.loader.input.Problems;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.DataSelection;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.schemas.plan.TaskSetup;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One pass over a case's data. It checks and hashes every task, and writes the selected ones.
 *
 * @param promptHash takes what the rows' hash leaves out but prompts or groups depend on
 * @param out takes the selected tasks, as JSON lines
 */
public record DatasetReader(
    DatasetSpec spec,
    RowNeeds needs,
    TaskSelection selection,
    InputBlobs blobs,
    Problems problems,
    DataHash hash,
    DataHash promptHash,
    OutputStream out) {
  /** The store searches each write for keys, which is cheaper for many rows at once. */
  private static final int BUFFER_BYTES = 1 << 16;

  /**
   * The outcome of reading.
   *
   * @param promptHash covers few-shot examples and the files' names that the case uses; null with
   *     neither. It counts as the case's, so that runs with other examples can still be compared
   */
  public record Stored(Plan.Data data, @Nullable String promptHash) {}

  /** Stores the selected tasks as one blob. */
  public static Stored store(
      DatasetSpec spec, RowNeeds needs, TaskFilter filter, InputBlobs blobs, Problems problems) {
    filter.check(problems);
    InputBlobs named =
        blobs.from(
            spec.finder().addresses().isEmpty()
                ? null
                : Path.of(spec.finder().addresses().getFirst()));
    try {
      return store(spec, needs, filter, named, problems, false);
    } catch (SharedIdsException e) {
      return store(spec, needs, filter, named, problems, true);
    }
  }

  private static Stored store(
      DatasetSpec spec,
      RowNeeds needs,
      TaskFilter filter,
      InputBlobs blobs,
      Problems problems,
      boolean idsNameFiles) {
    TaskSelection first = TaskSelection.of(filter);
    if (filter.sample() != null) {
      new DatasetReader(
              spec,
              needs,
              first,
              blobs.namesOnly(),
              new Problems(),
              new DataHash(),
              new DataHash(),
              OutputStream.nullOutputStream())
          .read(idsNameFiles);
    }
    TaskSelection selection = filter.sample() == null ? first : first.drawn();
    DataHash hash = new DataHash();
    DataHash promptHash = new DataHash();
    String tasks =
        blobs.put(
            out -> {
              OutputStream buffered = new BufferedOutputStream(out, BUFFER_BYTES);
              new DatasetReader(spec, needs, selection, blobs, problems, hash, promptHash, buffered)
                  .read(idsNameFiles);
              if (!problems.any()) {
                buffered.flush();
              }
            });
    if (selection.taken() == 0 && !problems.any()) {
      first.reportNoneLeft(problems);
    }
    // A sample's own pass meets only the tasks that were drawn, and so none that was skipped.
    DataSelection leftOut =
        (filter.skipBad() ? first : selection)
            .result(spec.finder())
            .withGroupSizes(selection.groupSizes());
    String source = spec.finder().addresses().stream().findFirst().orElse(null);
    return new Stored(
        new Plan.Data(source, hash.hex(), tasks, selection.taken(), spec.groupBy(), leftOut),
        promptHash.isEmpty() ? null : promptHash.hex());
  }

  /** Takes a task that the selection wants. */
  void write(Task task) {
    if (!selection.take(task.id(), task.groups())) {
      return;
    }
    try {
      out.write(Json.bytes(task));
      out.write('\n');
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void read(boolean idsNameFiles) {
    TaskFormat format = spec.taskFormat();
    try {
      if (format != null && !spec.taskRoots().isEmpty()) {
        new TaskDirectories(this, format).read(spec.taskRoots());
      } else if (format == null && !spec.files().isEmpty()) {
        new RowChecker(this, idsNameFiles).readAll();
      }
    } catch (BadInputException e) {
      problems.addAll(e);
    }
    if (!spec.exists()) {
      if (!selection.excludes("1", false) && selection.wants("1")) {
        write(
            taskWithoutTarget(
                "1", Json.object(), needs.userMayOpen() ? "" : "Begin.", Map.of(), null));
      }
      selection.reportMissing(problems);
    }
  }

  static Task taskWithoutTarget(
      String id,
      JsonNode row,
      String input,
      Map<String, String> groups,
      @Nullable TaskSetup setup) {
    return new Task(id, row, List.of(Message.user(input)), List.of(), List.of(), groups, setup);
  }
}
