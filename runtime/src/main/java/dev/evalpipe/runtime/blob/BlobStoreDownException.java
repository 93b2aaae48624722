package dev.evalpipe.runtime.blob;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Objects;
import java.util.stream.Stream;

/** The store was unreachable or busy through all retries. The same request may succeed later. */
public final class BlobStoreDownException extends UncheckedIOException {
  private static final long serialVersionUID = 1;

  public BlobStoreDownException(String message) {
    super(message, new IOException(message));
  }

  /** Whether the failure is one of these, or was caused by one. */
  public static boolean caused(Throwable failure) {
    return Stream.iterate(failure, Objects::nonNull, Throwable::getCause)
        .anyMatch(BlobStoreDownException.class::isInstance);
  }
}
