package dev.evalpipe.runtime.rundir;

import com.fasterxml.jackson.core.JsonParser;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Problem;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A file of JSON lines that may be growing, or whose last line a crash may have torn. */
public record JsonLines(Path file) {
  private static final int BUFFER = 1 << 16;

  /** How much of a file one thread takes at a time. */
  private static final long PART = 1 << 24;

  private static final byte[] INDEX_KEY = "{\"index\":".getBytes(StandardCharsets.UTF_8);

  /** Takes the lines in order. */
  @FunctionalInterface
  public interface LineVisitor {
    void visit(Line line) throws IOException;
  }

  /** A line without its line break. {@code number} counts from 1, and is 0 where unknown. */
  @SuppressWarnings("ArrayRecordComponent") // Lines are never compared.
  public record Line(Path file, long number, long offset, byte[] bytes) {
    public <T> T as(Class<T> type) {
      try {
        return Json.MAPPER.readValue(bytes, type);
      } catch (IOException e) {
        throw damaged();
      }
    }

    /** The item's index, which every file of a run has near the start of each line. */
    public int index(int items) {
      int leading = leadingIndex();
      if (leading >= 0 && leading < items) {
        return leading;
      }
      try (JsonParser parser = Json.MAPPER.createParser(bytes)) {
        while (parser.nextToken() != null) {
          if ("index".equals(parser.currentName())) {
            int index = parser.nextIntValue(-1);
            if (index < 0 || index >= items) {
              throw damaged();
            }
            return index;
          }
        }
      } catch (IOException e) {
        throw damaged();
      }
      throw damaged();
    }

    /** Most lines begin with the index, and a parser for each costs more than the scan. Else -1. */
    private int leadingIndex() {
      int start = INDEX_KEY.length;
      if (bytes.length <= start || !Arrays.equals(bytes, 0, start, INDEX_KEY, 0, start)) {
        return -1;
      }
      int index = 0;
      int at = start;
      for (; at < bytes.length && at < start + 9 && bytes[at] >= '0' && bytes[at] <= '9'; at++) {
        index = index * 10 + bytes[at] - '0';
      }
      return at > start && at < bytes.length && bytes[at] == ',' ? index : -1;
    }

    /** The error for a line that evalpipe cannot have written. */
    public BadInputException damaged() {
      return new BadInputException(
          new Problem(
              file.toString(),
              number,
              null,
              "this line is not as evalpipe wrote it",
              "restore the file, or delete the line and resume the run"));
    }
  }

  /**
   * Visits each whole line; a missing file has none.
   *
   * @return where the torn last line starts, or else the file's length
   */
  public long forEach(LineVisitor visitor) {
    return scan(0, Long.MAX_VALUE, visitor);
  }

  /** As {@link #forEach}, from an offset that an earlier call returned. */
  public long forEachFrom(long offset, LineVisitor visitor) {
    return scan(offset, Long.MAX_VALUE, visitor);
  }

  /** As {@link #forEachFrom}, but only the next few megabytes. */
  public long forEachInPart(long offset, LineVisitor visitor) {
    return scan(offset, offset + PART, visitor);
  }

  /** As {@link #forEachFrom}, but a large file is read on every core, so in no order. */
  public long forEachInParallel(long offset, LineVisitor visitor) {
    long[] starts =
        LongStream.iterate(offset, start -> start >= 0, start -> lineAfter(start + PART)).toArray();
    return IntStream.range(0, starts.length)
        .parallel()
        .mapToLong(
            i -> scan(starts[i], i + 1 < starts.length ? starts[i + 1] : Long.MAX_VALUE, visitor))
        .max()
        .orElseThrow();
  }

  /** The line that starts at that offset. */
  public Line at(long offset) {
    List<Line> found = new ArrayList<>();
    scan(offset, offset + 1, found::add);
    if (found.isEmpty()) {
      throw new Line(file, 0, offset, new byte[0]).damaged();
    }
    return found.getFirst();
  }

  /** The offset of each item's last line, or -1 for an item with none. */
  public long[] lastOffsets(int items) {
    long[] offsets = new long[items];
    Arrays.fill(offsets, -1);
    forEach(line -> offsets[line.index(items)] = line.offset());
    return offsets;
  }

  /** Where the first line after that position starts, or -1 where none does. */
  private long lineAfter(long position) {
    if (position >= file.toFile().length()) {
      return -1;
    }
    try (InputStream in = new BufferedInputStream(new FileInputStream(file.toFile()))) {
      in.skipNBytes(position);
      long next = position + 1;
      for (int read = in.read(); read >= 0; read = in.read(), next++) {
        if (read == '\n') {
          return next;
        }
      }
      return -1;
    } catch (IOException e) {
      throw new UncheckedIOException(file + ": " + e.getMessage(), e);
    }
  }

  /** Visits the lines that start before {@code until}. */
  private long scan(long from, long until, LineVisitor visitor) {
    if (!Files.exists(file)) {
      return 0;
    }
    try (InputStream in = new FileInputStream(file.toFile())) {
      in.skipNBytes(from);
      ByteArrayOutputStream carried = new ByteArrayOutputStream();
      byte[] buffer = new byte[until == from + 1 ? BUFFER / 8 : BUFFER];
      long offset = from;
      long number = 0;
      for (int read = in.read(buffer); read >= 0; read = in.read(buffer)) {
        // A string's search uses vector instructions, and is several times faster than a loop.
        String chunk = new String(buffer, 0, read, StandardCharsets.ISO_8859_1);
        int start = 0;
        for (int end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start)) {
          byte[] line = joined(carried, buffer, start, end);
          start = end + 1;
          number++;
          if (line.length > 1) {
            visitor.visit(new Line(file, from == 0 ? number : 0, offset, line));
          }
          offset += line.length + 1;
          if (offset >= until) {
            return offset;
          }
        }
        carried.write(buffer, start, read - start);
      }
      byte[] last = carried.toByteArray();
      if (!isWhole(last)) {
        return offset;
      }
      visitor.visit(new Line(file, from == 0 ? number + 1 : 0, offset, last));
      return offset + last.length;
    } catch (IOException e) {
      throw new UncheckedIOException(file + ": " + e.getMessage(), e);
    }
  }

  /** A line that ends in the buffer, with its start from earlier reads, which this uses up. */
  private static byte[] joined(ByteArrayOutputStream carried, byte[] buffer, int start, int end) {
    if (carried.size() == 0) {
      return Arrays.copyOfRange(buffer, start, end);
    }
    carried.write(buffer, start, end - start);
    byte[] line = carried.toByteArray();
    carried.reset();
    return line;
  }

  private static boolean isWhole(byte[] line) {
    try {
      return Json.MAPPER.readTree(line).isObject();
    } catch (IOException torn) {
      return false;
    }
  }
}
