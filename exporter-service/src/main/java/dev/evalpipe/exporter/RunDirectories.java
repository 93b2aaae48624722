package dev.evalpipe.exporter;

import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.RunLock;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.plan.Plan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Checks whether a run may be written to a directory, and copies or moves its files. */
public final class RunDirectories {
  private static final String EARLIER = "earlier";

  private RunDirectories() {}

  /**
   * Throws {@link BadInputException} where the exporter would refuse the run: another process is
   * writing it, or the directory holds something else. Changes nothing.
   */
  public static void checkResumable(Path runDir, Plan plan, boolean redoAll) {
    try {
      if (Files.exists(runDir.resolve(RunLock.FILE))) {
        RunLock.take(runDir).close();
      }
      check(new RunDirectory(runDir), plan, redoAll);
    } catch (IOException e) {
      throw new BadInputException("cannot use " + runDir + ": " + e, "choose another --out");
    }
  }

  /** Refuses an id whose directory could lie outside {@code --out}. */
  public static void checkId(String runId, boolean inSuite) {
    for (String name : runId.split("/", inSuite ? 2 : 1)) {
      if (name.isBlank() || name.startsWith(".") || name.contains("/") || name.contains("\\")) {
        throw new BadInputException(
            "the run id '" + runId + "' cannot name a directory",
            "use letters, digits, '-', '_' and '.'");
      }
    }
  }

  static void check(RunDirectory run, Plan plan, boolean redoAll) throws IOException {
    if (!run.exists()) {
      requireEmpty(run);
    } else if (!redoAll) {
      RunIdentity.requireSame(run, plan);
    }
  }

  static void requireEmpty(RunDirectory run) throws IOException {
    if (Files.exists(run.path()) && !contents(run).isEmpty()) {
      throw new BadInputException(
          run.path() + " holds files but is not a run directory",
          "choose another --run-id or --out");
    }
  }

  /** Copies the results to {@code earlier/}, before a resume replaces some of them. */
  static Path saveResults(RunDirectory run, String launchId) throws IOException {
    Path earlier = Files.createDirectories(run.path().resolve(EARLIER));
    Path copy = earlier.resolve("results-before-" + launchId + ".jsonl");
    DurableFiles.replace(copy, out -> Files.copy(run.results().file(), out));
    return copy;
  }

  /** Moves the run's files to {@code earlier/N}, and returns that directory. */
  static Path moveAside(RunDirectory run) throws IOException {
    Path earlier = run.path().resolve(EARLIER);
    int number = 1;
    while (Files.exists(earlier.resolve(Integer.toString(number)))) {
      number++;
    }
    Path aside = Files.createDirectories(earlier.resolve(Integer.toString(number)));
    // The manifest goes last, so that a crash leaves a directory that is still known as a run.
    for (Path entry : contents(run)) {
      if (!entry.equals(run.manifestFile())) {
        Files.move(entry, aside.resolve(entry.getFileName()));
      }
    }
    Files.move(run.manifestFile(), aside.resolve(RunDirectory.MANIFEST));
    return aside;
  }

  /** Every file of the run and of its earlier runs. */
  static List<Path> files(RunDirectory run) throws IOException {
    List<Path> entries = new ArrayList<>(contents(run));
    Path earlier = run.path().resolve(EARLIER);
    if (Files.exists(earlier)) {
      entries.add(earlier);
    }
    List<Path> files = new ArrayList<>();
    for (Path entry : entries) {
      try (Stream<Path> paths = Files.walk(entry)) {
        paths
            .filter(path -> Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS))
            .forEach(files::add);
      }
    }
    return files;
  }

  /** What belongs to the present run: not the lock, half-written files or earlier runs. */
  private static List<Path> contents(RunDirectory run) throws IOException {
    try (Stream<Path> entries = Files.list(run.path())) {
      return entries
          .filter(entry -> !entry.getFileName().toString().startsWith("."))
          .filter(entry -> !entry.endsWith(EARLIER))
          .toList();
    }
  }
}
