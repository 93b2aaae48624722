package dev.evalpipe.schemas;

import java.nio.ByteBuffer;

/** Joins bytes with one copy, where a {@code ByteArrayOutputStream} makes two. */
public final class ByteArrays {
  private ByteArrays() {}

  public static byte[] concat(byte[]... parts) {
    int length = 0;
    for (byte[] part : parts) {
      length = Math.addExact(length, part.length);
    }
    ByteBuffer whole = ByteBuffer.allocate(length);
    for (byte[] part : parts) {
      whole.put(part);
    }
    return whole.array();
  }
}
