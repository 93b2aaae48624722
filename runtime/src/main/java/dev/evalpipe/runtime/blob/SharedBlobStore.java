package dev.evalpipe.runtime.blob;

import dev.evalpipe.api.BlobStore;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The store of a cluster. It outlives runs, so it can be cleaned. */
public interface SharedBlobStore extends BlobStore {
  /** How many requests a job with many of them has under way at once. */
  int PARALLEL_REQUESTS = 8;

  /** A blob, with the time at which it was last stored. Storing it again renews that. */
  record BlobInfo(String name, long size, Instant written) {}

  /** Every blob. Whatever else lies in the same place is not listed. */
  List<BlobInfo> list();

  /** Removes the blob unless it was stored at or after that time, and says whether it did. */
  boolean removeIfBefore(String name, Instant time);

  /**
   * Stores a document under a key of the caller's choice, such as {@code runs/mine/1}, in place of
   * any that is there. Readers get all of it or none, and see it as soon as this returns.
   *
   * @return false if the write was retried. Its first try may then still arrive, and replace
   *     whatever the key holds by that time
   */
  boolean putDocument(String key, byte[] content);

  /** Empty if there is none. A blob's name is a key too. */
  Optional<byte[]> document(String key);

  /** The documents at any depth under a folder such as {@code runs/}, named by their keys. */
  List<BlobInfo> documents(String folder);

  void removeDocument(String key);
}
