package dev.evalpipe.runtime.rundir;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.schemas.ByteArrays;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.avro.Item;
import java.io.IOException;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A long line of {@code attempts.jsonl}, reduced to what the run's other files do not hold. It is
 * compressed with the item's line of {@code trajectories.jsonl} as the dictionary, so a prompt or a
 * reply takes a few bytes here, wherever in the task and the attempt it stands.
 *
 * @param zstd one Zstandard frame that holds the plain line, less any {@code copies}
 * @param images the blobs whose base64 comes before the trajectory in the dictionary
 */
@SuppressWarnings("ArrayRecordComponent") // Lines are never compared.
public record PackedLine(
    int index,
    byte[] zstd,
    String itemId,
    String taskId,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) List<String> images,
    @JsonInclude(JsonInclude.Include.NON_NULL) @Nullable LongCopies copies) {

  /** In a shorter line there is too little to save. */
  private static final int SHORTEST = 2048;

  private static final Pattern START = Pattern.compile("\\{\"index\":\\d++,\"zstd\"");
  private static final int LONGEST_START = 32;

  /**
   * The dictionary's end: what most lines have in common. It is part of the format, so it stays.
   */
  private static final byte[] KEYS =
      """
      ,"item_id":"","task":{"id":"","row":{"question":"","answer":""},"input":[{"role":"user",\
      "text":"","images":[],"tool_calls":[]}],"targets":[""],"choices":[],"groups":{},"setup":null},\
      "attempt":{"id":"","number":1,"started_millis":1,"duration_millis":,"output":"",\
      "stop_reason":"completed","error":null,"usage":{"input_tokens":,"output_tokens":,\
      "cached_tokens":0,"cache_write_tokens":0,"hour_cache_write_tokens":0,"reasoning_tokens":0,\
      "cost_usd":null},"harnesses":{"direct_llm":"1"},"transcript":[{"type":"prompt",\
      "time_millis":1,"agent":"","message":{"role":"user","text":{"same_as":"input/0"},\
      "images":[],"tool_calls":[]}},{"type":"reply","time_millis":1,"agent":"","turn":1,"model":"",\
      "message":{"role":"assistant","text":{"same_as":"output"},"images":[],"tool_calls":[]},\
      "stop_reason":"completed","usage":{"input_tokens":}],"script_results":{},"artifacts":[],\
      "sandboxing":{"state":"none","mode":"shared_gateway","sandboxes":[]},"forked":null,\
      "redacted":false}}"""
          .getBytes(ISO_8859_1);

  private static volatile boolean libraryMissing;

  public PackedLine {
    images = Objects.requireNonNullElse(images, List.of());
  }

  static boolean isPacked(byte[] line) {
    return START
        .matcher(new String(line, 0, Math.min(line.length, LONGEST_START), ISO_8859_1))
        .lookingAt();
  }

  /**
   * Returns the line to store, which is the plain one if that is short.
   *
   * @param images those of the run's blobs that the task's row may hold as base64
   */
  public static byte[] pack(
      Item item, byte[] plain, byte[] trajectory, List<String> images, BlobStore blobs) {
    if (plain.length < SHORTEST || libraryMissing) {
      return plain;
    }
    byte[] dictionary = dictionary(trajectory, images, blobs);
    List<LongCopies.Stretch> stretches = LongCopies.find(plain, dictionary);
    LongCopies copies = stretches.isEmpty() ? null : LongCopies.of(stretches, plain);
    byte[] rest = copies == null ? plain : copies.cutFrom(plain);
    // The window must reach the dictionary's start, and the hash table must still know it.
    int sizeLog = Integer.SIZE - Integer.numberOfLeadingZeros(dictionary.length + rest.length);
    try (ZstdCompressCtx context = new ZstdCompressCtx()) {
      context
          .setLevel(1)
          .setChecksum(true)
          .setWindowLog(Math.min(sizeLog, 30))
          .setHashLog(Math.clamp(sizeLog - 4, 11, 24))
          .loadDict(dictionary);
      return Json.bytes(
          new PackedLine(
              item.getIndex(),
              context.compress(rest),
              item.getItemId(),
              item.getTaskId(),
              images,
              copies));
    } catch (LinkageError e) {
      LoggerFactory.getLogger(PackedLine.class).debug("Attempts are stored uncompressed", e);
      libraryMissing = true;
      return plain;
    }
  }

  /** Returns the plain line, and throws where the trajectory is not the one that it was. */
  byte[] unpack(byte[] trajectory, BlobStore blobs) throws IOException {
    long size = Zstd.getFrameContentSize(zstd);
    if (size <= 0 || size >= Integer.MAX_VALUE) {
      throw new IOException("no Zstandard frame");
    }
    try (ZstdDecompressCtx context = new ZstdDecompressCtx()) {
      byte[] dictionary = dictionary(trajectory, images, blobs);
      byte[] rest = context.loadDict(dictionary).decompress(zstd, (int) size);
      return copies == null ? rest : copies.putInto(rest, dictionary);
    } catch (ZstdException e) {
      throw new IOException(e);
    }
  }

  private static byte[] dictionary(byte[] trajectory, List<String> images, BlobStore blobs) {
    byte[][] parts = new byte[images.size() + 2][];
    for (int i = 0; i < images.size(); i++) {
      parts[i] = Base64.getEncoder().encode(blobs.read(images.get(i)));
    }
    parts[images.size()] = trajectory;
    parts[images.size() + 1] = KEYS;
    return ByteArrays.concat(parts);
  }
}
