package dev.evalpipe.runtime.blob;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.AttemptJson;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Task;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * Puts JSON documents into records: small ones inline, large ones by reference, none with a key.
 */
public final class Payloads {
  private static final int LARGEST_INLINE = 48 << 10;
  private static final int PLANS_KEPT = 32;

  /** What a blob counts as where its record does not state its size. */
  private static final int UNSTATED_BYTES = 1 << 20;

  private final BlobStore blobs;
  private final Secrets secrets;
  private final Cache<String, Plan> plans =
      Caffeine.newBuilder().maximumSize(PLANS_KEPT).executor(Runnable::run).build();

  public Payloads(BlobStore blobs, Secrets secrets) {
    this.blobs = blobs;
    this.secrets = secrets;
  }

  /** For a document that no model or scorer reads, such as a verdict. Keys are removed. */
  public Payload write(Object value) {
    return payload(secrets.scrub(Json.bytes(value)));
  }

  /**
   * Keys in an attempt are masked, so that {@link #unmask} can give scorers the text as written.
   */
  public Payload write(Attempt attempt, List<Message> taskInput) {
    return wrapAttempt(AttemptJson.write(attempt, taskInput));
  }

  /** The same for an attempt that is JSON already. */
  public Payload wrapAttempt(byte[] json) {
    byte[] masked = secrets.mask(json);
    return payload(
        Arrays.equals(json, masked)
            ? json
            : Json.bytes(Json.read(masked, ObjectNode.class).put("redacted", true)));
  }

  /** The same where the task is not at hand. */
  public Payload write(Attempt attempt) {
    return write(attempt, List.of());
  }

  /** Reads an attempt of that task. */
  public Attempt attempt(Payload payload, Task task) {
    return AttemptJson.read(bytes(payload), task.input());
  }

  /** The attempt with those of its masked keys that this process has. */
  public Attempt unmask(Attempt attempt) {
    return attempt.redacted()
        ? Json.read(secrets.unmask(Json.bytes(attempt)), Attempt.class)
        : attempt;
  }

  /** For a task that is JSON already. One that holds a key of this process is refused. */
  public Payload wrap(byte[] task) {
    secrets.requireAbsent(task, "a task");
    return payload(task);
  }

  /** The document's length in bytes, without reading it. */
  public static long size(Payload payload) {
    if (payload.getJson() != null) {
      return payload.getJson().remaining();
    }
    return payload.getSize() > 0 ? payload.getSize() : UNSTATED_BYTES;
  }

  /** The array may be the payload's own, so it must not be changed. */
  @SuppressWarnings("ByteBufferBackingArray") // The lengths show that it is the whole array.
  public byte[] bytes(Payload payload) {
    ByteBuffer inline = payload.getJson();
    if (inline == null) {
      return blobs.read(payload.getBlob());
    }
    if (inline.hasArray() && inline.array().length == inline.remaining()) {
      return inline.array();
    }
    byte[] json = new byte[inline.remaining()];
    inline.get(inline.position(), json);
    return json;
  }

  public <T> T read(Payload payload, Class<T> type) {
    return Json.read(bytes(payload), type);
  }

  /** Stores a plan and returns its hash. */
  public String store(Plan plan) {
    byte[] json = Json.bytes(plan);
    secrets.requireAbsent(json, "the case or the command line");
    return blobs.put(json);
  }

  /** The plan with that hash, read once for all of its items. */
  public Plan plan(String hash) {
    return plans.get(hash, _ -> Json.read(blobs.read(hash), Plan.class));
  }

  public Cell cell(Item item) {
    return plan(item.getPlanHash()).cells().get(item.getCell());
  }

  private Payload payload(byte[] json) {
    return json.length <= LARGEST_INLINE
        ? new Payload(ByteBuffer.wrap(json), null, (long) json.length)
        : new Payload(null, blobs.put(json), (long) json.length);
  }
}
