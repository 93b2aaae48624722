package dev.evalpipe.cli.commands;

import dev.evalpipe.cli.launch.Launcher;
import dev.evalpipe.cli.launch.PlannedRun;
import dev.evalpipe.cli.launch.RunOptions;
import dev.evalpipe.exporter.RescorePlanner;
import dev.evalpipe.loader.PlanOptions;
import dev.evalpipe.loader.Planner;
import dev.evalpipe.loader.SuitePlanner;
import dev.evalpipe.loader.data.DataFinder;
import dev.evalpipe.loader.data.TaskFilter;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.SuiteManifest;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code evalpipe rescore}. */
@Command(description = "Score a run's stored attempts with a case's scorers, as a new run.")
public final class RescoreCommand implements Callable<Integer> {
  @Parameters(paramLabel = "RUN_DIR", description = "The run or suite whose attempts to score.")
  private Path source = Path.of("");

  @Option(
      names = "--case",
      required = true,
      paramLabel = "CASE|SUITE",
      description = "The case with the scorers, or for a suite's run the suite.")
  private Path casePath = Path.of("");

  @Option(
      names = {"-m", "--model"},
      paramLabel = "SLOT=PROVIDER/NAME",
      description = "A scorer's model, such as judge=openai/gpt-4o.")
  private List<String> models = new ArrayList<>();

  @Option(
      names = "--dataset",
      paramLabel = "PATH",
      description = "The data set (default: the run's, else the case's). May be repeated.")
  private List<String> datasets = new ArrayList<>();

  @Option(
      names = "--set",
      paramLabel = "KEY=VALUE",
      description = "Overrides a dotted key of the case.")
  private List<String> sets = new ArrayList<>();

  @Mixin private final RunOptions runOptions = new RunOptions();

  @Override
  public Integer call() throws Exception {
    SuiteDirectory suite = new SuiteDirectory(source);
    RunDirectory single = suite.exists() ? null : RunDirectory.open(source);
    if (suite.exists() != SuitePlanner.namesSuite(casePath)) {
      throw new BadInputException(
          suite.exists()
              ? source + " holds a suite, and --case names none"
              : "--case names a suite, and " + source + " holds none",
          "give a suite's directory with its suite file, or one run's directory with its case");
    }
    try (Launcher launcher = new Launcher(runOptions)) {
      Planner planner = datasets.isEmpty() ? launcher.plannerRepeating(source) : launcher.planner();
      if (single != null) {
        return launcher.run(prepare(launcher, single, options -> planner.plan(casePath, options)));
      }
      List<PlannedRun> runs = new ArrayList<>();
      SuiteManifest manifest =
          new SuitePlanner(planner)
              .planEach(
                  List.of(casePath),
                  options(datasets, null, TaskFilter.ALL),
                  (caseId, under) -> {
                    runs.add(prepare(launcher, RunDirectory.open(suite.run(caseId).path()), under));
                    return runs.getLast().plan();
                  },
                  (_, _) -> {});
      return launcher.run(manifest, runs, List.of());
    }
  }

  private PlannedRun prepare(
      Launcher launcher, RunDirectory run, Function<PlanOptions, Plan> planner) {
    RunManifest manifest = run.manifest();
    List<String> data = datasets.isEmpty() ? dataOf(manifest) : datasets;
    RescorePlanner.RescorePlan prepared =
        new RescorePlanner(
                run,
                launcher.blobs(),
                new Redactor(launcher.secrets()),
                launcher.originalAttempts())
            .prepare(
                (taskIds, limit) ->
                    planner.apply(
                        options(
                            data,
                            manifest.epochs(),
                            TaskFilter.repeating(manifest.selection(), taskIds, limit))));
    return new PlannedRun(prepared.plan(), prepared.storedAttempts());
  }

  private PlanOptions options(List<String> data, @Nullable Integer epochs, TaskFilter tasks) {
    return new PlanOptions(models, data, epochs, tasks, sets, null, PlanOptions.Purpose.RESCORE);
  }

  /** Empty where the run had none, or it is not on this machine. */
  private static List<String> dataOf(RunManifest manifest) {
    List<String> recorded = manifest.selection().paths();
    List<String> paths =
        recorded.isEmpty() && manifest.dataSource() != null
            ? List.of(manifest.dataSource())
            : recorded;
    return paths.stream().allMatch(DataFinder::mayExist) ? paths : List.of();
  }
}
