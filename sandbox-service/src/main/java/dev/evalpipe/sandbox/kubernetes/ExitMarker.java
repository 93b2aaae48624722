package dev.evalpipe.sandbox.kubernetes;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.evalpipe.runtime.Tokens;
import java.util.OptionalInt;
import java.util.function.Consumer;
import org.apache.commons.lang3.math.NumberUtils;

/**
 * Takes out of a process's standard error what run-as.sh adds to it: the byte 1, an id, and three
 * digits of the exit code. It holds back only bytes that may be the start of that.
 */
final class ExitMarker {
  private static final int DIGITS = 3;

  private final String id = Tokens.id();
  private final String marker = "\u0001" + id;
  private final Consumer<byte[]> output;

  /** One character stands for one byte. */
  private String pending = "";

  private OptionalInt exitCode = OptionalInt.empty();

  ExitMarker(Consumer<byte[]> output) {
    this.output = output;
  }

  String id() {
    return id;
  }

  OptionalInt exitCode() {
    return exitCode;
  }

  void accept(byte[] data) {
    pending = pending.concat(new String(data, ISO_8859_1));
    int at = pending.indexOf(marker);
    if (at >= 0) {
      pass(at);
      int end = marker.length() + DIGITS;
      if (pending.length() < end) {
        return;
      }
      exitCode = OptionalInt.of(NumberUtils.toInt(pending.substring(marker.length(), end), 1));
      pending = pending.substring(end);
    }
    int last = pending.lastIndexOf(marker.charAt(0));
    pass(last >= 0 && marker.startsWith(pending.substring(last)) ? last : pending.length());
  }

  void flush() {
    pass(pending.length());
  }

  private void pass(int count) {
    if (count > 0) {
      output.accept(pending.substring(0, count).getBytes(ISO_8859_1));
      pending = pending.substring(count);
    }
  }
}
