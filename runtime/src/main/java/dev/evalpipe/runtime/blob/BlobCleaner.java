package dev.evalpipe.runtime.blob;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;

/**
 * Removes the blobs that no live run needs. Runs share blobs, so none belongs to a run. A live run
 * needs those that it reaches from its request, and may need any that was stored since then.
 */
public final class BlobCleaner {
  /** A run's start is on the broker's clock, and a blob's time on the store's. */
  private static final Duration CLOCK_MARGIN = Duration.ofMinutes(5);

  private static final int NAME_LENGTH = 64;

  private final SharedBlobStore store;
  private final List<SharedBlobStore.BlobInfo> blobs;
  private final Set<String> unreferenced;
  private Instant before;

  /** How many blobs were removed, their size, and how many were kept. */
  public record Totals(long removed, long removedBytes, long kept) {}

  /** Lists the store. Look for the live runs after this, so that none can begin unseen between. */
  public BlobCleaner(SharedBlobStore store, Instant before) {
    this.store = store;
    this.before = before;
    this.blobs = store.list();
    this.unreferenced =
        blobs.stream()
            .map(SharedBlobStore.BlobInfo::name)
            .collect(Collectors.toCollection(HashSet::new));
  }

  /** Keeps what a live run needs, given when it was requested and the blobs that it names. */
  public void keepForRun(Instant requested, Collection<String> named) {
    before = Collections.min(List.of(before, requested.minus(CLOCK_MARGIN)));
    Deque<String> reached = new ArrayDeque<>(named);
    Consumer<String> reach =
        name -> {
          if (unreferenced.remove(name)) {
            reached.add(name);
          }
        };
    unreferenced.removeAll(named);
    while (!reached.isEmpty()) {
      findNames(reached.remove(), reach);
    }
  }

  /** Keeps exactly those blobs. */
  public void keep(Collection<String> names) {
    names.forEach(unreferenced::remove);
  }

  public Totals removeUnused(boolean dryRun) {
    // The store looks at the time again: a new run may have stored the blob since it was listed.
    LongSummaryStatistics removed =
        blobs.stream()
            .filter(blob -> unreferenced.contains(blob.name()) && blob.written().isBefore(before))
            .gather(
                Gatherers.mapConcurrent(
                    SharedBlobStore.PARALLEL_REQUESTS,
                    blob ->
                        dryRun || store.removeIfBefore(blob.name(), before)
                            ? OptionalLong.of(blob.size())
                            : OptionalLong.empty()))
            .flatMapToLong(OptionalLong::stream)
            .summaryStatistics();
    return new Totals(removed.getCount(), removed.getSum(), blobs.size() - removed.getCount());
  }

  /** Takes any hash in the content for a reference, so no new kind of reference can be missed. */
  private void findNames(String blob, Consumer<String> found) {
    StringBuilder digits = new StringBuilder();
    byte[] buffer = new byte[1 << 16];
    try (InputStream in = store.open(blob)) {
      for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
        for (int i = 0; i < count; i++) {
          if (!HexFormat.isHexDigit(buffer[i])) {
            digits.setLength(0);
          } else if (digits.length() < NAME_LENGTH
              && digits.append((char) buffer[i]).length() == NAME_LENGTH) {
            found.accept(digits.toString());
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
