package dev.evalpipe.console;

import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.schemas.run.SuiteManifest;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The runs in a directory, which may itself be one run or one suite. */
final class LocalRuns {
  /** The name of a run's directory, after that of its suite if it has one. */
  private static final Pattern RUN_ID = Pattern.compile("([^./][^/]*/)?[^./][^/]*");

  private final Path root;
  private final RunStatistics statistics;
  private final Map<String, RunReader> readers = new ConcurrentHashMap<>();

  LocalRuns(Path root, RunStatistics statistics) {
    this.root = root.toAbsolutePath().normalize();
    this.statistics = statistics;
  }

  Path root() {
    return root;
  }

  /** Some may name no run. */
  Set<String> ids() {
    Set<String> ids = new HashSet<>();
    for (String name : isOne() ? List.of(String.valueOf(root.getFileName())) : namesIn(root)) {
      Path path = pathOf(name);
      if (path != null && new SuiteDirectory(path).exists()) {
        namesIn(path).forEach(caseId -> ids.add(name + "/" + caseId));
      } else {
        ids.add(name);
      }
    }
    return ids;
  }

  @Nullable RunReader find(String id) {
    Path path = pathOf(id);
    if (path == null || !new RunDirectory(path).exists()) {
      readers.remove(id);
      return null;
    }
    return readers.computeIfAbsent(
        id, _ -> new RunReader(id, new RunDirectory(path), _ -> {}, statistics));
  }

  Optional<SuiteManifest> suite(String id) {
    return Optional.ofNullable(pathOf(id))
        .map(SuiteDirectory::new)
        .filter(SuiteDirectory::exists)
        .map(SuiteDirectory::manifest);
  }

  private boolean isOne() {
    return new RunDirectory(root).exists() || new SuiteDirectory(root).exists();
  }

  /** Null for an id that would leave the directory. */
  private @Nullable Path pathOf(String id) {
    if (!RUN_ID.matcher(id).matches()) {
      return null;
    }
    Path path = isOne() ? root.resolveSibling(id) : root.resolve(id);
    return path.startsWith(root) ? path : null;
  }

  private static List<String> namesIn(Path directory) {
    return List.of(Objects.requireNonNullElse(directory.toFile().list(), new String[0]));
  }
}
