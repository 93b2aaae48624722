package dev.evalpipe.exporter.suite;

import dev.evalpipe.exporter.stats.JoinedRun;
import dev.evalpipe.exporter.stats.RunScores;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.schemas.run.SuiteManifest.SuiteCase;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Gatherers;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The runs in some run and suite directories, by case, with shards joined. */
final class CaseRuns {
  final Map<String, SuiteCase> cases = new LinkedHashMap<>();
  final List<CaseRun> runs = new ArrayList<>();

  /** A name for each directory that was given. */
  final List<String> sources;

  private final Set<String> suiteIds = new LinkedHashSet<>();
  private final Map<List<Object>, List<FoundRun>> byCaseAndModels = new LinkedHashMap<>();
  private final Set<Path> seen = new HashSet<>();

  /** {@code source} names the directory that it was found in. */
  record CaseRun(String caseId, String source, RunScores scores) {}

  private record FoundRun(String caseId, String source, RunDirectory directory, String tasksHash) {}

  /** Without {@code joinsShards}, the runs of each directory are kept apart from the others'. */
  CaseRuns(List<Path> directories, boolean joinsShards) {
    this.sources = names(directories);
    for (int i = 0; i < directories.size(); i++) {
      find(directories.get(i), sources.get(i), joinsShards);
    }
    readAll();
  }

  CaseRuns(String source, SuiteManifest suite, Map<String, RunDirectory> byCase) {
    this.sources = List.of(source);
    suiteIds.add(suite.suiteId());
    suite.cases().forEach(entry -> add(entry, source, byCase.get(entry.id()), false));
    readAll();
  }

  private void readAll() {
    byCaseAndModels.values().stream()
        .flatMap(CaseRuns::shardSets)
        .gather(Gatherers.mapConcurrent(Runtime.getRuntime().availableProcessors(), CaseRuns::read))
        .forEachOrdered(runs::add);
    for (CaseRun run : runs) {
      runs.stream()
          .filter(other -> other.caseId.equals(run.caseId))
          .forEach(other -> run.scores.adoptNames(other.scores));
    }
  }

  /** Empty where no suite's directory was given. */
  String suiteId() {
    return String.join(", ", suiteIds);
  }

  private void find(Path directory, String source, boolean joinsShards) {
    SuiteDirectory suite = new SuiteDirectory(directory);
    if (!suite.exists()) {
      RunDirectory run = RunDirectory.open(directory);
      add(entryOf(run), source, run, joinsShards);
      return;
    }
    SuiteManifest manifest = suite.manifest();
    suiteIds.add(manifest.suiteId());
    manifest.cases().forEach(entry -> add(entry, source, suite.run(entry.id()), joinsShards));
  }

  private void add(
      SuiteCase entry, String source, @Nullable RunDirectory run, boolean joinsShards) {
    cases.putIfAbsent(entry.id(), entry);
    if (run == null || !run.exists()) {
      return;
    }
    if (joinsShards && !seen.add(run.path().toAbsolutePath().normalize())) {
      throw new BadInputException(run.path() + " is named twice", "name each run once");
    }
    Set<String> models =
        run.plan().cells().stream()
            .map(cell -> CellPlace.of(cell).name())
            .collect(Collectors.toSet());
    byCaseAndModels
        .computeIfAbsent(List.of(entry.id(), joinsShards ? models : source), _ -> new ArrayList<>())
        .add(new FoundRun(entry.id(), source, run, run.manifest().tasksHash()));
  }

  /** Runs of the very same tasks are repeats, as on different nights. Any others must be shards. */
  private static Stream<List<FoundRun>> shardSets(List<FoundRun> found) {
    boolean repeats = found.stream().map(FoundRun::tasksHash).distinct().count() == 1;
    return repeats ? found.stream().map(List::of) : Stream.of(found);
  }

  private static CaseRun read(List<FoundRun> shards) {
    return new CaseRun(
        shards.getFirst().caseId,
        shards.getFirst().source,
        new RunScores(new JoinedRun(shards.stream().map(FoundRun::directory).toList())));
  }

  /** A run in a suite's directory keeps its id, weight and score when it is named alone. */
  private static SuiteCase entryOf(RunDirectory run) {
    Path path = run.path().toAbsolutePath().normalize();
    SuiteDirectory above = new SuiteDirectory(path.resolveSibling(""));
    List<SuiteCase> listed = above.exists() ? above.manifest().cases() : List.of();
    return listed.stream()
        .filter(entry -> path.endsWith(entry.id()))
        .findFirst()
        .orElseGet(() -> SuiteCase.plain(run.manifest().caseId()));
  }

  /** The directories' own names where those differ, else their paths, else their positions. */
  private static List<String> names(List<Path> directories) {
    return Stream.<IntFunction<String>>of(
            i -> new SuiteDirectory(directories.get(i)).name(),
            i -> directories.get(i).toString(),
            i -> directories.get(i) + " #" + (i + 1))
        .map(name -> IntStream.range(0, directories.size()).mapToObj(name).toList())
        .filter(names -> Set.copyOf(names).size() == names.size())
        .findFirst()
        .orElseThrow();
  }
}
