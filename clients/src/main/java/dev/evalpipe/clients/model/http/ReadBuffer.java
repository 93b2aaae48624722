package dev.evalpipe.clients.model.http;

/**
 * The array in which an event loop passes on what it has just read. A long stream is forty times as
 * large as its text, so a new array for each read would be most of a run's garbage.
 */
final class ReadBuffer {
  private static final ThreadLocal<ReadBuffer> OF_THREAD = ThreadLocal.withInitial(ReadBuffer::new);

  private byte[] array = {};
  private boolean lent;

  private ReadBuffer() {}

  /** An array of at least that length, which stays the borrower's unless it is given back. */
  static byte[] borrow(int length) {
    ReadBuffer buffer = OF_THREAD.get();
    if (buffer.lent || buffer.array.length < length) {
      buffer.array = new byte[length];
    }
    buffer.lent = true;
    return buffer.array;
  }

  /** Says that nothing reads the array any more. Any but the one borrowed last is ignored. */
  @SuppressWarnings("ReferenceEquality") // It is about the array, not its content.
  static void giveBack(byte[] array) {
    ReadBuffer buffer = OF_THREAD.get();
    buffer.lent &= buffer.array != array;
  }
}
