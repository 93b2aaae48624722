package dev.evalpipe.cli.launch;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.cli.Failures;
import dev.evalpipe.cli.GateStatus;
import dev.evalpipe.cli.Shutdown;
import dev.evalpipe.clients.model.cache.ReplyDirectory;
import dev.evalpipe.console.Console;
import dev.evalpipe.exporter.OriginalAttempts;
import dev.evalpipe.exporter.SuiteFiles;
import dev.evalpipe.exporter.suite.MinimumGate;
import dev.evalpipe.loader.Planner;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.LaunchVariables;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.rundir.SuiteDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.avro.RunGroup;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.wiring.Services;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Starts planned runs under one concurrency, and reports them. Plan with {@link #blobs()}, then
 * run.
 */
public final class Launcher implements Service {
  private static final Pattern RUN_ID = Pattern.compile("[A-Za-z0-9][\\w.-]{0,199}");
  private static final int MAX_CONCURRENCY = 100_000;
  private static final Duration STOP_TIMEOUT = Duration.ofSeconds(30);

  private final RunOptions options;
  private final Settings settings;
  private final Pipeline pipeline;
  private final @Nullable CostLimit costLimit;
  private final @Nullable ReplyDirectory cache;
  private @Nullable Console console;

  /** Starts nothing yet. */
  public Launcher(RunOptions options) {
    this.options = options;
    this.settings = options.deployment.settings();
    boolean cluster = DeploymentOptions.namesCluster(settings);
    if (options.concurrency < 1 || options.concurrency > MAX_CONCURRENCY) {
      throw new BadInputException(
          "--concurrency is " + options.concurrency, "give a number from 1 to " + MAX_CONCURRENCY);
    }
    if (options.runId != null && !RUN_ID.matcher(options.runId).matches()) {
      throw new BadInputException(
          "--run-id '" + options.runId + "' cannot name a directory",
          "use up to 200 letters, digits, '.', '_' and '-', starting with a letter or digit");
    }
    if (options.detach && !cluster) {
      throw new BadInputException(
          "--detach needs a cluster that goes on with the run",
          "add --bootstrap HOST:PORT, or drop --detach");
    }
    if (options.detach && options.cache != null) {
      throw new BadInputException(
          "--cache needs this command to go on running, since it brings new replies to "
              + options.cache,
          "drop --detach or --cache");
    }
    checkWritable("--out", options.out);
    if (options.cache != null) {
      checkWritable("--cache", options.cache);
    }
    this.cache = options.cache == null ? null : new ReplyDirectory(options.cache);
    this.costLimit = options.maxCost == null ? null : new CostLimit(options.maxCost);
    this.pipeline =
        cluster ? new ClusterPipeline(settings) : new EmbeddedPipeline(settings, options);
  }

  public BlobStore blobs() {
    return pipeline.blobs();
  }

  public Planner planner() {
    return planner(this::revisionsToResume);
  }

  /** A planner that reads the commits of the Hub that the run or suite in this directory read. */
  public Planner plannerRepeating(Path run) {
    Path absolute = run.toAbsolutePath().normalize();
    Path out = Objects.requireNonNullElse(absolute.getParent(), absolute);
    return planner(() -> HubAccess.revisionsIn(out, out.relativize(absolute).toString()));
  }

  private Planner planner(Supplier<Map<String, String>> revisions) {
    return new Planner(
        blobs(), secrets(), options.variables.names(), HubAccess.of(settings, revisions));
  }

  private Map<String, String> revisionsToResume() {
    Map<String, String> revisions = new HashMap<>();
    if (options.runId != null && !options.redoAll) {
      revisions.putAll(HubAccess.revisionsIn(options.out, options.runId));
      if (DeploymentOptions.namesCluster(settings)) {
        revisions.putAll(HubAccess.revisionsOnCluster(settings, blobs(), options.runId));
      }
    }
    return revisions;
  }

  public OriginalAttempts originalAttempts() {
    return new OriginalAttempts(
        settings.stateDirectory(),
        settings.section("kafka", KafkaSettings.class).encryptionSecret());
  }

  public Secrets secrets() {
    return Secrets.configuredIn(settings);
  }

  /** Runs one case, and returns the command's exit status. */
  public int run(PlannedRun planned) throws Exception {
    return run(null, List.of(planned), List.of());
  }

  /**
   * Returns the command's exit status.
   *
   * @param suite names the runs in their order, or is null where they are no suite
   */
  public int run(@Nullable SuiteManifest suite, List<PlannedRun> planned, List<MinimumGate> gates)
      throws Exception {
    List<Plan> plans = planned.stream().map(PlannedRun::plan).toList();
    String name =
        suite != null ? suite.suiteId() : plans.size() == 1 ? plans.getFirst().caseId() : "run";
    String baseId = options.runId != null ? options.runId : Tokens.dated(name);
    Map<String, Plan> cases = new LinkedHashMap<>();
    plans.forEach(
        plan ->
            cases.put(suite == null ? plan.caseId() : suite.cases().get(cases.size()).id(), plan));
    gates.forEach(gate -> gate.check(cases));
    if (options.detach && !gates.isEmpty()) {
      throw new BadInputException(
          "--min needs the results, for which --detach does not wait",
          "give --min to 'evalpipe report' once the run has ended");
    }
    Map<String, PlannedRun> runs = byRunId(baseId, suite, planned);
    if (suite != null) {
      SuiteFiles.checkUsable(new SuiteDirectory(options.out.resolve(baseId)));
    }
    runs.forEach((runId, run) -> pipeline.check(run.plan(), options.out.resolve(runId)));
    int concurrency = pipeline.concurrencyFor(plans, options.concurrency);
    Failures.duringRun(resumeAdvice(baseId), this);
    Shutdown.deferFor(STOP_TIMEOUT);
    Services services = pipeline.start(concurrency);
    if (!options.noConsole && !options.detach) {
      console = Consoles.onDemand(services, options.out, settings);
      System.err.println("Console: " + console.link());
    }
    if (Shutdown.signalled()) {
      System.err.println(resumeAdvice(baseId));
      return 1;
    }

    Map<String, String> cached = cache == null ? null : pipeline.shareCache(cache, plans);
    Map<String, RunRequested> requests = new LinkedHashMap<>();
    runs.forEach((runId, run) -> requests.put(runId, request(services, run, concurrency, cached)));
    List<Launch> launches;
    try (RunMonitor monitor =
            new RunMonitor(
                services.connection(), requests, group(baseId, suite, runs.size(), gates));
        Service _ = cache == null ? () -> {} : pipeline.collectReplies(cache, monitor.launches())) {
      if (options.detach) {
        monitor.awaitAnswer();
        (suite == null ? runs.keySet() : Set.of(baseId)).forEach(System.out::println);
        System.err.println(
            "To follow it, or resume it once it has ended: " + options.resumeCommand(baseId));
        System.err.println("'evalpipe fetch RUN_ID' copies its results and runs nothing.");
        return 0;
      }
      long items = plans.stream().mapToLong(Plan::itemCount).sum();
      System.err.printf(
          "Run %s: %s%,d %s, concurrency %d%n",
          baseId,
          plans.size() == 1 ? "" : plans.size() + " cases, ",
          items,
          items == 1 ? "item" : "items",
          concurrency);
      monitor.awaitEnd();
      launches = monitor.launches();
    }

    return conclude(new EndedRuns(baseId, launches, options.out, pipeline.blobs()), baseId, gates);
  }

  /** Prints the results and how to go on, and returns the exit status. */
  private int conclude(EndedRuns ended, String baseId, List<MinimumGate> gates) throws IOException {
    if (pipeline.needsDelivery()) {
      ended.copy();
    }
    int gateStatus = GateStatus.of(ended.print(gates));
    if (console != null) {
      System.err.println("To open the console again: " + Consoles.viewCommand(options.out));
    }
    int status = ended.allScored() ? 0 : 1;
    if (costLimit != null) {
      ended.directories().forEach(costLimit::count);
      System.err.println(costLimit.report());
    }
    if (status != 0 && costLimit != null && costLimit.reached()) {
      System.err.println(
          "To go on under a higher limit, which counts what is spent already: "
              + options.resumeCommand(baseId, costLimit.raised()));
    } else if (status != 0) {
      System.err.println(resumeAdvice(baseId));
    }
    return gateStatus != 0 && ended.finished() ? gateStatus : status;
  }

  private String resumeAdvice(String baseId) {
    return "To go on with what is unfinished or in error: " + options.resumeCommand(baseId);
  }

  @Override
  public void close() {
    if (console != null) {
      console.close();
    }
    pipeline.close();
  }

  /** A suite's cases lie in its directory. Other runs of one command lie side by side. */
  private static Map<String, PlannedRun> byRunId(
      String baseId, @Nullable SuiteManifest suite, List<PlannedRun> planned) {
    Map<String, PlannedRun> runs = new LinkedHashMap<>();
    for (PlannedRun run : planned) {
      if (suite != null) {
        runs.put(baseId + "/" + suite.cases().get(runs.size()).id(), run);
      } else {
        runs.put(planned.size() == 1 ? baseId : baseId + "-" + run.plan().caseId(), run);
      }
    }
    return runs;
  }

  private RunGroup.@Nullable Builder group(
      String baseId, @Nullable SuiteManifest suite, int size, List<MinimumGate> gates) {
    if (suite == null && size == 1) {
      return null;
    }
    List<String> minimums = gates.stream().map(MinimumGate::option).toList();
    return RunGroup.newBuilder()
        .setRunId(baseId)
        .setSize(size)
        .setSuite(
            suite == null
                ? null
                : blobs()
                    .put(Json.bytes(new SuiteManifest(suite.suiteId(), suite.cases(), minimums))));
  }

  private RunRequested request(
      Services services,
      PlannedRun planned,
      int concurrency,
      @Nullable Map<String, String> cached) {
    Plan plan = planned.plan().withPrivatePath(options.out);
    return new RunRequested(
        services
            .payloads()
            .store(options.cache == null ? plan : plan.withPrivatePath(options.cache)),
        concurrency,
        options.redoAll,
        planned.storedAttempts(),
        pipeline.needsDelivery(),
        pipeline.endpoints(planned.plan()),
        options.endpointMoved,
        options.maxCost,
        cached,
        null,
        services.connection().runs().seal(LaunchVariables.of(options.variables.values(), plan)),
        options.keepSandboxes);
  }

  private static void checkWritable(String option, Path directory) {
    Path existing = DiskSpace.existingPart(directory);
    if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
      throw new BadInputException(
          option + " " + directory + ": " + existing + " is not a directory that you can write to",
          "choose another " + option);
    }
  }
}
