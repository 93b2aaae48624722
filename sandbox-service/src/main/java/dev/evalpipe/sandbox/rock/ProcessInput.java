package dev.evalpipe.sandbox.rock;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a process's standard input into numbered parts. A small part travels with the next call
 * for output. While such a call is under way, or if the part is large, it needs a call of its own.
 */
final class ProcessInput {
  /** In base64 this is half of what Linux allows one argument. */
  private static final int MAX_SMALL_BYTES = 48 << 10;

  private static final int MAX_BUFFERED_BYTES = 4 << 20;

  /** With {@code last}, the input ends after it. */
  record InputPart(long number, ByteBuffer data, boolean last) {
    boolean small() {
      return data.remaining() <= MAX_SMALL_BYTES;
    }
  }

  private ByteArrayOutputStream buffer = new ByteArrayOutputStream();
  private long nextNumber;
  private boolean endUnsent;
  private boolean outputCallDue = true;
  private boolean closed;

  /** Returns when the source has ended, or this is closed. */
  void readAll(InputStream source) throws IOException, InterruptedException {
    byte[] chunk = new byte[64 << 10];
    int count = 0;
    while (count >= 0) {
      count = source.read(chunk);
      count = add(chunk, count) ? count : -1;
    }
  }

  private synchronized boolean add(byte[] chunk, int count) throws InterruptedException {
    while (buffer.size() >= MAX_BUFFERED_BYTES && !closed) {
      wait();
    }
    buffer.write(chunk, 0, Math.max(count, 0));
    endUnsent = count < 0;
    notifyAll();
    return !closed;
  }

  /**
   * Waits up to that long for input, and returns what the next call for output is to carry. Until
   * this is called again, further input gets calls of its own.
   */
  synchronized @Nullable InputPart takeForOutputCall(long millis) throws InterruptedException {
    outputCallDue = true;
    long start = System.nanoTime();
    long nanos = TimeUnit.MILLISECONDS.toNanos(millis);
    while (!any() && !closed && System.nanoTime() - start < nanos) {
      TimeUnit.NANOSECONDS.timedWait(this, nanos - (System.nanoTime() - start));
    }
    outputCallDue = false;
    notifyAll();
    return any() && buffer.size() <= MAX_SMALL_BYTES ? take() : null;
  }

  /** Waits for a part that needs a call of its own. Null once this is closed. */
  synchronized @Nullable InputPart takeForOwnCall() throws InterruptedException {
    while ((outputCallDue || !any()) && !closed) {
      wait();
    }
    return closed ? null : take();
  }

  synchronized void close() {
    closed = true;
    notifyAll();
  }

  private boolean any() {
    return buffer.size() > 0 || endUnsent;
  }

  private InputPart take() {
    InputPart part = new InputPart(nextNumber++, ByteBuffer.wrap(buffer.toByteArray()), endUnsent);
    buffer = new ByteArrayOutputStream();
    endUnsent = false;
    notifyAll();
    return part;
  }
}
