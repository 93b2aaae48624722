package dev.evalpipe.runtime.rundir;

import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Problem;
import dev.evalpipe.schemas.attempt.AttemptJson;
import dev.evalpipe.schemas.run.AttemptLine;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Finds each item's stored attempt, whether its line is plain or a {@link PackedLine}. It keeps two
 * offsets for an item, which hold until a file is rewritten.
 */
public final class StoredAttempts {
  private final RunDirectory run;
  private final Consumer<Path> fetch;
  private final long[] offsets;
  private final long[] trajectoryOffsets;
  private final BitSet packed = new BitSet();
  private long attemptsRead;
  private long trajectoriesRead;

  /** Which item a line is about. A packed line has the task's id, and a plain one the task. */
  public record Ids(String itemId, @Nullable String taskId, @Nullable TaskId task) {
    /** All that is read of a task. */
    public record TaskId(String id) {}

    public String idOfTask() {
      return task == null ? Objects.requireNonNullElse(taskId, "") : task.id();
    }
  }

  /** Finds every item now. Several threads may then read. */
  public StoredAttempts(RunDirectory run, int items) {
    this(run, items, _ -> {});
    if (!packed.isEmpty()) {
      readTrajectories();
    }
  }

  /**
   * For a reader of a few items, which calls {@link #find} for each.
   *
   * @param fetch puts a file of the directory in place before it is read
   */
  public StoredAttempts(RunDirectory run, int items, Consumer<Path> fetch) {
    this.run = run;
    this.fetch = fetch;
    this.offsets = new long[items];
    this.trajectoryOffsets = new long[items];
    Arrays.fill(offsets, -1);
    Arrays.fill(trajectoryOffsets, -1);
    readNewLines();
  }

  /** Takes in the attempts that a running exporter has added. */
  public void readNewLines() {
    fetch.accept(run.attempts().file());
    attemptsRead =
        run.attempts()
            .forEachFrom(
                attemptsRead,
                line -> {
                  int index = line.index(offsets.length);
                  offsets[index] = line.offset();
                  packed.set(index, PackedLine.isPacked(line.bytes()));
                });
  }

  /**
   * The item's attempt, if it is readable once its trajectory has been looked for. The first items
   * are asked for most, and theirs are near the start, so a large file is seldom read whole.
   */
  public Optional<AttemptLine> find(int index) {
    if (lacksTrajectory(index)) {
      fetch.accept(run.trajectories().file());
      trajectoriesRead = run.trajectories().forEachInPart(trajectoriesRead, this::noteTrajectory);
    }
    if (lacksTrajectory(index)) {
      readTrajectories();
    }
    return isReadable(index) ? Optional.of(get(index)) : Optional.empty();
  }

  private boolean lacksTrajectory(int index) {
    return packed.get(index) && trajectoryOffsets[index] < 0;
  }

  private void readTrajectories() {
    trajectoriesRead = run.trajectories().forEachInParallel(trajectoriesRead, this::noteTrajectory);
  }

  private void noteTrajectory(JsonLines.Line line) {
    int index = line.index(offsets.length);
    synchronized (trajectoryOffsets) {
      trajectoryOffsets[index] = Math.max(trajectoryOffsets[index], line.offset());
    }
  }

  /** Where the line that counts starts, or -1 for an item with no attempt. */
  public long offset(int index) {
    return offsets[index];
  }

  /** Whether the item has an attempt, and the trajectory that it needs if it is packed. */
  public boolean isReadable(int index) {
    return offsets[index] >= 0 && !lacksTrajectory(index);
  }

  public boolean isPacked(int index) {
    return packed.get(index);
  }

  /** Visits the ids in each line, with the item's index. They need no unpacking. */
  public void forEachIds(ObjIntConsumer<Ids> visitor) {
    run.attempts().forEach(line -> visitor.accept(line.as(Ids.class), line.index(offsets.length)));
  }

  /** The attempt of an item that has one. */
  public AttemptLine get(int index) {
    JsonLines.Line line = run.attempts().at(offsets[index]);
    if (line.index(offsets.length) != index) {
      throw new BadInputException(
          line.file() + " was rewritten while it was read",
          "repeat the command once its run has ended");
    }
    try {
      return AttemptJson.readLine(plain(line));
    } catch (IOException e) {
      throw line.damaged();
    }
  }

  /** A line of {@code attempts.jsonl} in the form that needs no other file. */
  public byte[] plain(JsonLines.Line line) {
    if (!PackedLine.isPacked(line.bytes())) {
      return line.bytes();
    }
    PackedLine stored = line.as(PackedLine.class);
    long trajectory = trajectoryOffsets[line.index(offsets.length)];
    if (trajectory < 0) {
      throw trajectoryChanged(stored);
    }
    try {
      stored.images().forEach(image -> fetch.accept(run.blobs().path(image)));
      return stored.unpack(withoutCarriageReturn(run.trajectories().at(trajectory)), run.blobs());
    } catch (IOException | UncheckedIOException | IllegalArgumentException e) {
      throw trajectoryChanged(stored);
    }
  }

  /** Git and some file transfers end each line with one. */
  private static byte[] withoutCarriageReturn(JsonLines.Line line) {
    byte[] bytes = line.bytes();
    return bytes[bytes.length - 1] == '\r' ? Arrays.copyOf(bytes, bytes.length - 1) : bytes;
  }

  private BadInputException trajectoryChanged(PackedLine stored) {
    return new BadInputException(
        new Problem(
            run.trajectories().file().toString(),
            0,
            null,
            "the stored attempt of item %s needs its trajectory and images, which are missing or not as evalpipe wrote them"
                .formatted(stored.itemId()),
            "restore the run's files, or delete the item's line from attempts.jsonl"));
  }
}
