package dev.evalpipe.exporter;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.blob.Sha256;
import dev.evalpipe.runtime.blob.SharedBlobStore;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.stored.RunClaim;
import dev.evalpipe.runtime.stored.StoredRun;
import dev.evalpipe.runtime.stored.StoredRun.Part;
import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.stream.Gatherers;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a run directory's {@link StoredRun} current. A commit stores what each file has gained, and
 * costs five requests however many items it holds. A line is uploaded at most three times: in its
 * commit, in its batch, and in the last snapshot. After one failure, every commit fails.
 */
final class RunUploader implements RunBackup {
  private static final Duration COMMIT_INTERVAL = Duration.ofMillis(500);
  private static final Duration IDLE_COMMIT_INTERVAL = Duration.ofSeconds(2);

  /** This many recent parts become a batch, which keeps the document of each commit small. */
  private static final int BATCH_PARTS = 128;

  /** A batch joins a file's parts up to this size in all, to save its readers many requests. */
  private static final int SMALL_BYTES = 4 << 20;

  private final RunClaim claim;
  private final BlobStore store;
  private final RunDirectory run;
  private final Launch launch;

  /** The blob of each whole file, as last committed or queued. */
  private final Map<String, String> blobsByPath = new ConcurrentHashMap<>();

  private final Set<String> inStore = ConcurrentHashMap.newKeySet();
  private final Queue<Part> added = new ConcurrentLinkedQueue<>();
  private final Map<String, Long> committedLengths = new HashMap<>();
  private final List<String> batches = new ArrayList<>();
  private final List<Part> recent = new ArrayList<>();
  private String snapshot = "";
  private @Nullable IOException failure;
  private volatile long committedNanos = System.nanoTime();

  private interface Upload {
    void run() throws IOException;
  }

  /** {@code inStore} are blobs that the run's earlier state keeps in the store. */
  RunUploader(
      RunClaim claim, BlobStore store, RunDirectory run, Launch launch, Set<String> inStore) {
    this.claim = claim;
    this.store = store;
    this.run = run;
    this.launch = launch;
    this.inStore.addAll(inStore);
  }

  @Override
  public void addCopy(Path file, String blob) {
    inStore.add(blob);
    // A second thread that notes the same file returns only once the first has queued it.
    blobsByPath.compute(
        name(file),
        (path, before) -> {
          if (!blob.equals(before)) {
            added.add(new Part(path, 0, blob));
          }
          return blob;
        });
  }

  @Override
  public void add(Path file) {
    addCopy(file, upload(file));
  }

  @Override
  public Duration untilNextCommit() {
    return COMMIT_INTERVAL.minusNanos(System.nanoTime() - committedNanos);
  }

  @Override
  public synchronized void commitLines() throws IOException {
    commit(
        () -> {
          List<String> grown =
              lineFiles().stream().filter(path -> length(path) > committedLength(path)).toList();
          recent.addAll(
              inParallel(grown, path -> upload(path, committedLength(path), length(path))));
          grown.forEach(path -> committedLengths.put(path, length(path)));
          takeAdded();
        });
  }

  @Override
  public synchronized void commitIfIdle() throws IOException {
    if (System.nanoTime() - committedNanos < IDLE_COMMIT_INTERVAL.toNanos()) {
      return;
    }
    for (Path file : replacedFiles()) {
      if (!Sha256.of(file).equals(blobsByPath.get(name(file)))) {
        commit(this::takeAdded);
        return;
      }
    }
  }

  /** Stores the whole directory, while nothing writes to it. Returns the snapshot's blob. */
  synchronized String commitSnapshot() throws IOException {
    commit(
        () -> {
          List<Part> files =
              inParallel(RunDirectories.files(run), file -> new Part(name(file), 0, upload(file)));
          blobsByPath.clear();
          files.forEach(file -> blobsByPath.put(file.path(), file.blob()));
          // A cleaning may now remove the blobs that only the earlier state had.
          inStore.retainAll(new HashSet<>(blobsByPath.values()));
          lineFiles().forEach(path -> committedLengths.put(path, length(path)));
          added.clear();
          batches.clear();
          recent.clear();
          snapshot = synced(store.put(Json.bytes(new TreeMap<>(blobsByPath))));
        });
    return snapshot;
  }

  private void commit(Upload upload) throws IOException {
    if (failure != null) {
      throw failure;
    }
    try {
      upload.run();
      if (recent.size() >= BATCH_PARTS) {
        closeBatch();
      }
      StoredRun state =
          new StoredRun(
              claim.term(), launch.id(), launch.suiteManifest(), snapshot, batches, recent);
      if (!claim.commit(state)) {
        throw new IOException("another exporter has taken the run over");
      }
      committedNanos = System.nanoTime();
    } catch (IOException | UncheckedIOException e) {
      failure = new IOException(e.getMessage(), e);
      throw failure;
    }
  }

  private void takeAdded() {
    replacedFiles().forEach(this::add);
    for (Part part = added.poll(); part != null; part = added.poll()) {
      recent.add(part);
    }
  }

  private void closeBatch() throws IOException {
    Map<String, List<Part>> byPath = new LinkedHashMap<>();
    for (Part part : recent) {
      List<Part> parts = byPath.computeIfAbsent(part.path(), _ -> new ArrayList<>());
      if (part.offset() == 0) {
        parts.clear();
      }
      parts.add(part);
    }
    List<Part> batch = new ArrayList<>();
    byPath.forEach(
        (path, parts) -> {
          long from = parts.getFirst().offset();
          boolean joins = parts.size() > 1 && committedLength(path) - from <= SMALL_BYTES;
          batch.addAll(joins ? List.of(upload(path, from, committedLength(path))) : parts);
        });
    batches.add(synced(store.put(Json.bytes(batch))));
    recent.clear();
  }

  private String upload(Path file) {
    try {
      byte[] small = Files.size(file) <= SMALL_BYTES ? Files.readAllBytes(file) : null;
      String blob = small == null ? Sha256.of(file) : Sha256.of(small);
      if (!inStore.contains(blob)) {
        inStore.add(synced(small == null ? store.put(file) : store.put(small)));
      }
      return blob;
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  private Part upload(String path, long from, long to) {
    try (RandomAccessFile file = new RandomAccessFile(run.path().resolve(path).toFile(), "r")) {
      if (to - from <= SMALL_BYTES) {
        byte[] bytes = new byte[(int) (to - from)];
        file.seek(from);
        file.readFully(bytes);
        return new Part(path, from, synced(store.put(bytes)));
      }
      FileChannel channel = file.getChannel();
      BlobStore.Content content =
          out -> {
            WritableByteChannel target = Channels.newChannel(out);
            for (long at = from; at < Math.min(to, channel.size()); ) {
              at += channel.transferTo(at, to - at, target);
            }
          };
      return new Part(path, from, synced(store.put(content)));
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  /** A directory does not sync its blobs, and these must outlast a power cut. */
  private String synced(String blob) throws IOException {
    if (store instanceof DirectoryBlobStore directory) {
      DurableFiles.sync(directory.path(blob));
    }
    return blob;
  }

  private List<String> lineFiles() {
    return List.of(
        name(run.trajectories().file()), name(run.attempts().file()), name(run.results().file()));
  }

  /** The files that are written anew while the run goes on. */
  private List<Path> replacedFiles() {
    return Stream.of(run.manifestFile(), run.spendFile()).filter(Files::exists).toList();
  }

  private long length(String path) {
    return run.path().resolve(path).toFile().length();
  }

  private long committedLength(String path) {
    return committedLengths.getOrDefault(path, 0L);
  }

  private String name(Path file) {
    return run.path()
        .toAbsolutePath()
        .normalize()
        .relativize(file.toAbsolutePath().normalize())
        .toString();
  }

  private static <T> List<Part> inParallel(List<T> inputs, Function<T, Part> upload) {
    return inputs.stream()
        .gather(Gatherers.mapConcurrent(SharedBlobStore.PARALLEL_REQUESTS, upload))
        .toList();
  }
}
