package dev.evalpipe.sandbox.running;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.SandboxDetails;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.clients.sandbox.SandboxPaths;
import dev.evalpipe.clients.sandbox.Snapshot;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Sandboxing.FileChange;
import dev.evalpipe.schemas.attempt.Sandboxing.FileChange.ChangeKind;
import dev.evalpipe.schemas.plan.SandboxProfile;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox's files at one moment, to compare later moments with. With no image, it watches all
 * that the sandbox can write. An image may hold a million files, so there it watches the profile's
 * directories, /tmp and the home directories.
 *
 * <p>Protected paths, which scores depend on, are hashed from outside. The others are only listed,
 * which is quick however large they are.
 */
final class FileBaseline implements Service {
  private static final String STAMP = "/dev/.evalpipe-baseline";
  private static final int MAX_TOUCHED = 200;
  private static final String PRUNE_UNCHANGED =
      ShellCode.resource(FileBaseline.class, "prune-unchanged.sh");

  private final SandboxDetails details;
  private final CommandRunner commands;
  private final SandboxFiles files;
  private final List<String> watched;
  private final List<String> protectedRoots;
  private final FileListing protectedBefore;
  private final Set<String> newerThanStampAtStart;

  /** Null where the files cannot be listed, which must not fail an item. */
  private final @Nullable FileListing before;

  /** Null for a baseline that gives no diffs. */
  private final @Nullable OriginalFiles originals;

  private final FileTracker tracker;
  private final SnapshotLayers layers;
  private final boolean forSnapshots;

  /**
   * Unless {@code forSnapshots}, it takes none, and so need not follow the files. With no {@code
   * history}, its changes have no diffs.
   */
  FileBaseline(
      CommandRunner commands,
      SandboxRequest request,
      boolean forSnapshots,
      OriginalFiles.@Nullable History history)
      throws InterruptedException {
    this.details = commands.instance().details();
    this.commands = commands;
    Set<String> roots = new TreeSet<>(List.of(details.workdir(), "/tmp", "/root", "/home"));
    roots.addAll(SandboxRequests.directories(request.profile(), _ -> true));
    this.watched = details.hasImage() ? List.copyOf(roots) : List.of("/");
    this.protectedRoots =
        SandboxPaths.outermost(
            SandboxRequests.directories(request.profile(), SandboxProfile.Directory::protect));
    this.protectedBefore = FileListing.hash(commands, protectedRoots);
    this.files = new SandboxFiles(commands);
    this.layers = new SnapshotLayers(files);
    this.tracker = new FileTracker(commands.instance(), files, watched);
    this.forSnapshots = forSnapshots;
    try {
      this.before =
          (forSnapshots ? tracker.advance().map(FileTracker.ListingUpdate::now) : scan())
              .orElse(null);
      this.newerThanStampAtStart = details.hasImage() ? writeStamp() : Set.of();
      this.originals =
          before == null || history == null
              ? null
              : new OriginalFiles(commands.instance(), files, request.profile(), history, before);
    } catch (RuntimeException | InterruptedException e) {
      tracker.close();
      throw e;
    }
  }

  /**
   * Writes the file whose time {@link #changedElsewhere} compares with. BusyBox's find compares
   * whole seconds, so there it is dated one second back. Returns the files that are newer already.
   */
  private Set<String> writeStamp() throws InterruptedException {
    String script =
        "true >%1$s; find --version >/dev/null || { touch -d @$(($(date +%%s) - 1)) %1$s\n%2$s; }; true"
            .formatted(STAMP, findElsewhere());
    return Set.copyOf(commands.runScript(script).lines().toList());
  }

  /** The changes since, protected ones first. What could not be compared is added to the gaps. */
  synchronized List<FileChange> changes(List<String> gaps) throws InterruptedException {
    List<FileChange> changes = new ArrayList<>();
    protectedNow(gaps)
        .since(protectedBefore)
        .forEach((path, kind) -> changes.add(new FileChange(path, kind, true)));
    Optional<FileListing> now = before == null ? Optional.empty() : scan();
    if (before == null || now.isEmpty()) {
      gaps.add("diff: only protected paths could be compared");
    } else {
      now.get()
          .since(before)
          .forEach(
              (path, kind) -> {
                if (!SandboxPaths.withinAny(protectedRoots, path)) {
                  changes.add(new FileChange(path, kind, false));
                }
              });
    }
    if (changes.size() > Sandboxing.MOST_CHANGES) {
      gaps.add(
          "diff: " + Sandboxing.MOST_CHANGES + " of " + changes.size() + " changes are listed");
    }
    List<String> touched = new ArrayList<>();
    if (now.isPresent()) {
      touched.addAll(tracker.missed(now.get()));
      touched.addAll(details.hasImage() ? changedElsewhere() : List.of());
    }
    if (touched.size() > MAX_TOUCHED) {
      gaps.add("diff: " + MAX_TOUCHED + " of the paths touched elsewhere are listed");
    }
    List<FileChange> listed = changes.subList(0, Math.min(changes.size(), Sandboxing.MOST_CHANGES));
    if (originals != null && before != null && now.isPresent() && !listed.isEmpty()) {
      listed = new FileDiffs(details.workdir(), before, now.get()).add(listed, originals, files);
    }
    return Stream.concat(
            listed.stream(),
            touched.stream()
                .limit(MAX_TOUCHED)
                .map(path -> new FileChange(path, ChangeKind.TOUCHED, false)))
        .toList();
  }

  /** A sandbox that the agent has ended, as by its use of memory, has no files any more. */
  private FileListing protectedNow(List<String> gaps) throws InterruptedException {
    try {
      return FileListing.hash(commands, protectedRoots);
    } catch (SandboxFailure e) {
      if (e.reason() != Reason.BROKEN) {
        throw e;
      }
      gaps.add("diff: the sandbox ended, so its protected paths count as deleted");
      return new FileListing(new TreeMap<>());
    }
  }

  synchronized Snapshot snapshot(BlobStore blobs) throws InterruptedException {
    if (!forSnapshots) {
      throw new SandboxFailure(Reason.REFUSED, "the baseline was not taken for snapshots");
    }
    return (before == null ? Optional.<FileTracker.ListingUpdate>empty() : tracker.advance())
        .map(update -> layers.advance(update, blobs))
        .orElseGet(() -> Snapshot.failed("the files could not be listed"));
  }

  @Override
  public void close() {
    tracker.close();
    if (originals != null) {
      originals.close();
    }
  }

  /** Removes what was added, and says whether all else is as it was, but for the given files. */
  boolean removeAdditions(Set<String> replaceable) throws InterruptedException {
    Optional<FileListing> now = scan();
    if (before == null || now.isEmpty()) {
      return false;
    }
    List<String> added = new ArrayList<>();
    for (Map.Entry<String, ChangeKind> change : now.get().since(before).entrySet()) {
      if (change.getValue() == ChangeKind.ADDED) {
        added.add(change.getKey());
      } else if (!replaceable.contains(change.getKey())) {
        return false;
      }
    }
    remove(commands, added);
    return scan()
        .filter(left -> before.files().keySet().containsAll(left.files().keySet()))
        .isPresent();
  }

  static void remove(CommandRunner commands, List<String> paths) throws InterruptedException {
    List<String> outermost = SandboxPaths.outermost(paths);
    if (!outermost.isEmpty()) {
      commands.runScript("printf '%s\\0' " + ShellCode.words(outermost) + " | xargs -0 rm -rf");
    }
  }

  /**
   * Changed paths outside the watched directories. It may have to visit the whole image, so it runs
   * only once.
   */
  private List<String> changedElsewhere() throws InterruptedException {
    List<String> paths =
        commands
            .runScript(findElsewhere())
            .lines()
            .filter(path -> !newerThanStampAtStart.contains(path))
            .toList();
    Set<String> parents =
        paths.stream()
            .filter(path -> !path.equals("/"))
            .map(SandboxPaths::parent)
            .collect(Collectors.toSet());
    return paths.stream()
        .filter(path -> !parents.contains(path) && !path.contains("/__pycache__"))
        .toList();
  }

  private String findElsewhere() {
    List<String> skipped = new ArrayList<>(watched);
    skipped.addAll(List.of("/dev", "/proc", "/sys"));
    List<String> roots = watched.contains("/") ? SandboxFiles.ENGINE_FILES : List.of("/");
    return PRUNE_UNCHANGED
        + SandboxFiles.find(roots, skipped)
        + " $prune -newer "
        + STAMP
        + " -print | head -n 2000";
  }

  private Optional<FileListing> scan() throws InterruptedException {
    return files.list(watched, SandboxFiles.MAX_FILES);
  }
}
