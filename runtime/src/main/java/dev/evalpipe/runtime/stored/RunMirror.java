package dev.evalpipe.runtime.stored;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.Sha256;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.stored.StoredRun.Part;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Gatherers;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a local directory up to date with a {@link StoredRun}. A file is downloaded only when it is
 * asked for, and then only what it lacks. Failures are {@link UncheckedIOException}s.
 */
public final class RunMirror {
  private final BlobStore store;
  private final Path directory;
  private final Map<String, MirroredFile> files = new ConcurrentHashMap<>();
  private @Nullable StoredRun current;
  private volatile int generation;

  /** The directory need not exist, and nothing else may write to it. */
  public RunMirror(BlobStore store, Path directory) {
    this.store = store;
    this.directory = directory.toAbsolutePath().normalize();
  }

  /** Takes in a newer state of the run, and removes the files that it no longer has. */
  public synchronized void update(StoredRun run) {
    StoredRun before = current;
    boolean continues =
        before != null
            && before.term().equals(run.term())
            && before.snapshot().equals(run.snapshot());
    List<Part> parts = new ArrayList<>(continues ? List.of() : run.snapshotParts(store));
    parts.addAll(
        run.partsFromBatch(continues && before != null ? before.batches().size() : 0, store));
    if (!continues) {
      Set<String> gone = new HashSet<>(files.keySet());
      parts.forEach(part -> gone.remove(part.path()));
      gone.forEach(path -> PrivateFiles.remove(inside(path)));
      files.keySet().removeAll(gone);
    }
    Map<String, List<Part>> byPath = new TreeMap<>();
    parts.forEach(part -> byPath.computeIfAbsent(part.path(), _ -> new ArrayList<>()).add(part));
    byPath.forEach(
        (path, added) ->
            files.computeIfAbsent(path, _ -> new MirroredFile(inside(path))).add(added, continues));
    current = run;
    generation += continues ? 0 : 1;
  }

  /**
   * Changes when the run is resumed, taken over or ended, after which offsets into its line files
   * no longer hold. While it stays the same, those files only grow.
   */
  public int generation() {
    return generation;
  }

  /** Brings a file of the directory up to the last {@link #update}, if the run has that file. */
  public void fetch(Path file) {
    MirroredFile known =
        files.get(directory.relativize(file.toAbsolutePath().normalize()).toString());
    if (known != null) {
      known.fetch();
    }
  }

  public void fetchAll() {
    List<Boolean> _ =
        files.values().stream()
            .gather(Gatherers.mapConcurrent(SharedBlobStore.PARALLEL_REQUESTS, MirroredFile::fetch))
            .toList();
  }

  private Path inside(String path) {
    Path file = directory.resolve(path).normalize();
    if (!file.startsWith(directory) || file.equals(directory)) {
      String message = "the exporter named a file outside the run: " + path;
      throw new UncheckedIOException(message, new IOException(message));
    }
    return file;
  }

  private final class MirroredFile {
    private final Path file;

    /** Each blob by its offset. A part that comes later replaces those from its offset on. */
    private final NavigableMap<Long, String> parts = new TreeMap<>();

    /** The first part of the local file, or null if that may differ from the stored one. */
    private @Nullable String firstFetched;

    private boolean fetched;

    MirroredFile(Path file) {
      this.file = file;
    }

    synchronized void add(List<Part> added, boolean continues) {
      Map.Entry<Long, String> last = parts.lastEntry();
      for (Part part : added) {
        parts.tailMap(part.offset(), true).clear();
        parts.put(part.offset(), part.blob());
      }
      if (!continues) {
        firstFetched = null;
      }
      fetched &= continues && parts.lastEntry().equals(last);
    }

    /** Says whether there was anything to do. */
    synchronized boolean fetch() {
      if (fetched) {
        return false;
      }
      try {
        String first = parts.firstEntry().getValue();
        if (first.equals(firstFetched) || (Files.exists(file) && Sha256.of(file).equals(first))) {
          appendTo(file);
        } else {
          replace();
        }
        firstFetched = first;
        fetched = true;
        return true;
      } catch (IOException e) {
        throw new UncheckedIOException(e.getMessage(), e);
      }
    }

    private void replace() throws IOException {
      Path partial = Files.createDirectories(file.resolveSibling("")).resolve("." + Tokens.id());
      try {
        appendTo(partial);
        Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(partial);
      }
    }

    private void appendTo(Path target) throws IOException {
      try (OutputStream out = new FileOutputStream(target.toFile(), true)) {
        long length = Files.size(target);
        boolean holdsOnlyPart = length > 0 && parts.size() == 1;
        if (holdsOnlyPart) {
          return;
        }
        for (Map.Entry<Long, String> part : parts.tailMap(parts.floorKey(length)).entrySet()) {
          try (InputStream in = store.open(part.getValue())) {
            in.skipNBytes(length - part.getKey());
            length += in.transferTo(out);
          }
        }
      }
    }
  }
}
