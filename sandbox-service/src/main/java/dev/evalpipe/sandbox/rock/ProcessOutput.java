package dev.evalpipe.sandbox.rock;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import java.nio.ByteBuffer;
import java.util.Base64;

/**
 * What {@code collect} of streams.sh prints: three fields for each stream and two more, with
 * semicolons between them.
 *
 * @param status the exit status, or empty while the process runs
 * @param memoryKills whether the kernel has ever killed a process of the container for memory
 */
record ProcessOutput(StreamPart out, StreamPart err, String status, boolean memoryKills) {
  static final ProcessOutput NONE = new ProcessOutput(StreamPart.NONE, StreamPart.NONE, "", false);

  /**
   * The new bytes of a stream.
   *
   * @param next the number of the file to ask for next
   */
  record StreamPart(ByteBuffer data, long next, boolean ended) {
    static final StreamPart NONE = new StreamPart(ByteBuffer.allocate(0), 0, false);

    private StreamPart followedBy(String base64, String next, String end) {
      return new StreamPart(
          ByteBuffer.wrap(Base64.getMimeDecoder().decode(base64)),
          Long.parseLong(next),
          ended || !end.isEmpty());
    }
  }

  /** The call that gets what follows this output. */
  String collectNext(int waitSeconds) {
    return "collect %d %d '%s' %d".formatted(out.next, err.next, status, waitSeconds);
  }

  ProcessOutput followedBy(String printed) {
    String[] fields = printed.strip().split(";", -1);
    try {
      if (fields.length == 8 && fields[6].matches("\\d{0,3}")) {
        return new ProcessOutput(
            out.followedBy(fields[0], fields[1], fields[2]),
            err.followedBy(fields[3], fields[4], fields[5]),
            fields[6],
            !fields[7].equals("0"));
      }
    } catch (IllegalArgumentException e) {
      // Reported below, like any other text.
    }
    throw new SandboxFailure(Reason.BROKEN, "the sandbox garbled a command's output");
  }

  boolean isEmpty() {
    return !out.data.hasRemaining() && !err.data.hasRemaining();
  }
}
