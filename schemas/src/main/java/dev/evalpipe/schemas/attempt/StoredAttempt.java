package dev.evalpipe.schemas.attempt;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.evalpipe.schemas.ByteArrays;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.chat.Message;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/**
 * An attempt of an earlier launch or run that needs only scoring, as the item at {@code index}. In
 * a blob it is the line {@code {"index": ..., "attempt": ...}}.
 *
 * @param json as {@link AttemptJson} wrote it, which the loader passes on without binding it
 */
@SuppressWarnings("ArrayRecordComponent") // They are never compared.
public record StoredAttempt(int index, String id, int number, byte[] json) {

  /** {@code input} is that of the task which the loader will publish, or empty. */
  public static byte[] line(int index, Attempt attempt, List<Message> input) {
    return line(index, AttemptJson.write(attempt, input));
  }

  /** The same for an attempt that is JSON already. */
  public static byte[] line(int index, byte[] json) {
    byte[] start = ("{\"index\":" + index + ",\"attempt\":").getBytes(UTF_8);
    return ByteArrays.concat(start, json, new byte[] {'}', '\n'});
  }

  /** Reads a line as far as the attempt's id and number, which are its first fields. */
  public static StoredAttempt read(byte[] line) throws IOException {
    try (JsonParser in = Json.MAPPER.createParser(line)) {
      in.nextToken();
      expect(in, "index");
      int index = in.getIntValue();
      expect(in, "attempt");
      int start = Math.toIntExact(in.currentTokenLocation().getByteOffset());
      expect(in, "id");
      String id = in.getText();
      expect(in, "number");
      return new StoredAttempt(
          index, id, in.getIntValue(), Arrays.copyOfRange(line, start, line.length - 1));
    }
  }

  private static void expect(JsonParser in, String field) throws IOException {
    if (!field.equals(in.nextFieldName()) || in.nextToken() == JsonToken.VALUE_NULL) {
      throw new IOException("a stored attempt lacks its " + field);
    }
  }
}
