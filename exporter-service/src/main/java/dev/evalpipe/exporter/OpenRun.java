package dev.evalpipe.exporter;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.StoredAttempts;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.StoredAttempt;
import dev.evalpipe.schemas.avro.RunGroup;
import dev.evalpipe.schemas.avro.RunOpened;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.Provenance;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.Summary;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A locked run directory, repaired after any crash, with the items that remain to be done. */
final class OpenRun {
  /** Replaced lines that make up at most a twentieth of a file are not worth its rewriting. */
  private static final int WASTE_DIVISOR = 20;

  private final RunDirectory run;
  private final Summarizer summarizer;
  private final BitSet finished = new BitSet();
  private final long[] resultOffsets;
  private final long[] trajectoryOffsets;
  private final Set<String> strayArtifacts;
  private final boolean hadAttempts;
  private BitSet toScore = new BitSet();
  private RunManifest manifest;

  private OpenRun(RunDirectory run, RunManifest manifest) {
    this.run = run;
    this.manifest = manifest;
    this.summarizer = new Summarizer(manifest);
    this.resultOffsets = new long[manifest.itemCount()];
    this.trajectoryOffsets = run.trajectories().lastOffsets(manifest.itemCount());
    this.hadAttempts = run.attempts().file().toFile().length() > 0;
    this.strayArtifacts = artifactDirectories();
  }

  /** Begins a run, or resumes one. A damaged or different run is refused before any change. */
  static OpenRun start(
      RunDirectory run,
      Plan plan,
      String launchId,
      RunRequested request,
      RedactingStore store,
      Consumer<String> notices)
      throws IOException {
    RunDirectories.check(run, plan, request.getRedoAll());
    if (request.getRedoAll() && run.exists()) {
      notices.accept("the earlier results are now in " + RunDirectories.moveAside(run));
    }
    RunGroup group = request.getGroup();
    String suitePrefix = group == null || group.getSuite() == null ? "" : group.getRunId() + "/";
    RunManifest planned =
        RunManifest.of(
            suitePrefix + run.path().getFileName(),
            launchId,
            plan,
            store.redacted(plan.resolvedCase()));
    RunManifest stored = run.exists() ? run.manifest() : planned;
    OpenRun openRun = new OpenRun(run, stored.resumedAs(planned));
    ResumePlan resume = new ResumePlan(run, stored, plan, store);
    openRun.readResults(resume::keeps);
    openRun.toScore = resume.itemsToScore(openRun.finished);
    Provenance provenance =
        RunIdentity.resumedEndpoints(stored, resume.modelsBehindKeptWork(), request);

    // Until the outdated results are gone, the manifest must show the versions that they have.
    DurableFiles.replaceWithJson(run.manifestFile(), stored.resumedBy(launchId));
    resume.notices().forEach(notices);
    if (resume.replacesResults()) {
      notices.accept(
          "the earlier results are kept in " + RunDirectories.saveResults(run, launchId));
    }
    openRun.storeKeptVerdicts(resume);
    openRun.repair(resume::discardsAttempt);
    store.storePlan(plan);
    openRun.write(openRun.manifest.with(provenance));
    return openRun;
  }

  /** Goes on with a launch that an earlier exporter opened. Every result stays. */
  static OpenRun takeOver(RunDirectory run, String launchId) throws IOException {
    if (!run.exists() || !run.manifest().launchId().equals(launchId)) {
      throw new BadInputException(
          "the exporter that took over does not find this launch's results in the blob store",
          "give every exporter the same blobs settings, then repeat the command");
    }
    OpenRun openRun = new OpenRun(run, run.manifest().resumedBy(launchId));
    openRun.readResults((_, _) -> true);
    openRun.write(openRun.manifest);
    openRun.repair(_ -> false);
    return openRun;
  }

  RunManifest manifest() {
    return manifest;
  }

  Summarizer summarizer() {
    return summarizer;
  }

  /** The items that had a result when the directory was opened. */
  BitSet finished() {
    return finished;
  }

  /** The items whose stored attempt needs only scoring. */
  BitSet toScore() {
    return toScore;
  }

  RunDirectory run() {
    return run;
  }

  /** Adds to the manifest the endpoints that workers have started to use. */
  void recordEndpoints(Map<String, String> inUse) throws IOException {
    if (!manifest.provenance().endpoints().keySet().containsAll(inUse.keySet())) {
      write(manifest.withEndpoints(inUse));
    }
  }

  /** Tells the loader which items to skip and which only to score, and workers their endpoints. */
  RunOpened toRunOpened(RedactingStore store) {
    BlobStore blobs = store.source();
    return new RunOpened(
        finished.isEmpty() ? null : blobs.put(finished.toByteArray()),
        toScore.isEmpty() ? null : blobs.put(out -> writeAttemptsToScore(store, out)),
        manifest.provenance().endpoints());
  }

  /**
   * Leaves each item only its last line of {@code attempts.jsonl}. Call this when no more come.
   *
   * @param bytesAhead what this launch wrote of attempts before their results
   */
  void dropReplacedAttempts(long bytesAhead) {
    if (!hadAttempts && bytesAhead <= run.attempts().file().toFile().length() / WASTE_DIVISOR) {
      return;
    }
    long[] last = run.attempts().lastOffsets(manifest.itemCount());
    try {
      keepOnly(run.attempts(), line -> last[line.index(last.length)] == line.offset());
    } catch (IOException | UncheckedIOException e) {
      LoggerFactory.getLogger(OpenRun.class).debug("The replaced lines stay, and are ignored", e);
    }
  }

  /**
   * Ends the launch. Call this once, when no more results come.
   *
   * @return writes the summary and then the manifest, so a run that has ended has a summary
   */
  DurableFiles.RepeatableWrite end(
      Map<String, String> endpoints, @Nullable ItemError reason, Duration took) {
    RunManifest ended =
        manifest.withEndpoints(endpoints).ended(reason, took, summarizer.conditions());
    Summary summary = summarizer.summary(ended);
    return () -> {
      DurableFiles.replaceWithJson(run.summaryFile(), summary);
      write(ended);
      DurableFiles.sync(run.path());
    };
  }

  private void writeAttemptsToScore(RedactingStore store, OutputStream out) throws IOException {
    StoredAttempts attempts = new StoredAttempts(run, manifest.itemCount());
    for (int i = toScore.nextSetBit(0); i >= 0; i = toScore.nextSetBit(i + 1)) {
      out.write(StoredAttempt.line(i, store.restore(attempts.get(i)), List.of()));
    }
  }

  private void write(RunManifest next) throws IOException {
    DurableFiles.replaceWithJson(run.manifestFile(), next);
    manifest = next;
  }

  /** Counts the results that stay. {@code keeps} gets each result with its offset in the file. */
  private void readResults(BiPredicate<Result, Long> keeps) {
    run.forEachResult(
        manifest,
        (result, offset) -> {
          if (keeps.test(result, offset)) {
            finished.set(result.index());
            resultOffsets[result.index()] = offset;
            strayArtifacts.remove(result.itemId());
            summarizer.add(result);
          }
        });
  }

  /** Writes the scores that still hold into their attempts, so that a crash cannot lose them. */
  private void storeKeptVerdicts(ResumePlan resume) throws IOException {
    if (toScore.stream().noneMatch(resume::hasOutdatedScore)) {
      return;
    }
    rewrite(run.attempts(), resume::withKeptVerdict);
  }

  /** Removes torn lines, and all that belongs to results which did not stay. */
  private void repair(IntPredicate discardsAttempt) throws IOException {
    Files.deleteIfExists(run.summaryFile());
    keepOnly(run.results(), line -> counts(line, resultOffsets));
    repairAttempts(discardsAttempt);
    keepOnly(run.trajectories(), line -> counts(line, trajectoryOffsets));
    for (String itemId : strayArtifacts) {
      PrivateFiles.remove(run.artifacts().resolve(itemId));
    }
  }

  /** An item with no result is about to lose its trajectory, so its attempt must not need that. */
  private void repairAttempts(IntPredicate discards) throws IOException {
    int items = resultOffsets.length;
    StoredAttempts attempts = new StoredAttempts(run, items);
    IntPredicate unpacks = index -> attempts.isPacked(index) && !finished.get(index);
    if (IntStream.range(0, items).noneMatch(unpacks)) {
      keepOnly(run.attempts(), line -> !discards.test(line.index(items)));
      return;
    }
    rewrite(
        run.attempts(),
        line -> {
          int index = line.index(items);
          if (discards.test(index) || attempts.offset(index) != line.offset()) {
            return null;
          }
          if (!unpacks.test(index)) {
            return line.bytes();
          }
          return attempts.isReadable(index) ? attempts.plain(line) : null;
        });
  }

  private boolean counts(JsonLines.Line line, long[] offsets) {
    int index = line.index(offsets.length);
    return finished.get(index) && offsets[index] == line.offset();
  }

  private Set<String> artifactDirectories() {
    String[] names = run.artifacts().toFile().list();
    return names == null ? new HashSet<>() : new HashSet<>(Arrays.asList(names));
  }

  /** Keeps only the wanted lines. A torn end is cut off in place, which needs no free space. */
  private static void keepOnly(JsonLines lines, Predicate<JsonLines.Line> wanted)
      throws IOException {
    if (!Files.exists(lines.file())) {
      return;
    }
    AtomicLong wantedBytes = new AtomicLong();
    long whole =
        lines.forEach(
            line -> wantedBytes.addAndGet(wanted.test(line) ? line.bytes().length + 1 : 0));
    if (wantedBytes.get() == whole && endsLine(lines.file(), whole)) {
      try (FileChannel file = FileChannel.open(lines.file(), StandardOpenOption.WRITE)) {
        file.truncate(whole);
      }
      return;
    }
    rewrite(lines, line -> wanted.test(line) ? line.bytes() : null);
  }

  /** Replaces each line with the function's result, and drops it where that is null. */
  private static void rewrite(
      JsonLines lines, Function<JsonLines.Line, byte @Nullable []> replacement) throws IOException {
    DurableFiles.replace(
        lines.file(),
        out ->
            lines.forEach(
                line -> {
                  byte[] bytes = replacement.apply(line);
                  if (bytes != null) {
                    out.write(bytes);
                    out.write('\n');
                  }
                }));
  }

  private static boolean endsLine(Path file, long length) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      in.skipNBytes(Math.max(0, length - 1));
      return length == 0 || in.read() == '\n';
    }
  }
}
