package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.broker.Broker;
import dev.evalpipe.console.RunStatistics.PlacedTable;
import dev.evalpipe.exporter.stats.Comparisons;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.exporter.suite.MinimumGate;
import dev.evalpipe.exporter.suite.SuiteTable;
import dev.evalpipe.loader.PlanOptions;
import dev.evalpipe.loader.Planner;
import dev.evalpipe.loader.SuitePlanner;
import dev.evalpipe.loader.data.TaskFilter;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.capacity.DiskSpace;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.Runs;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.avro.RunGroup;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.avro.RunStopping;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.SuiteManifest;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.RawHttp;
import dev.evalpipe.testkit.TestBroker;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import dev.evalpipe.testkit.model.ScriptedModel;
import dev.evalpipe.wiring.Services;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A broker, the five services, a scripted model, a console and a browser, which all tests of the
 * module share. Each starts when it is first used. A test keeps to run ids and model names of its
 * own.
 */
final class TestConsole {
  static final Duration PATIENCE = Duration.ofMinutes(3);

  /** The exporter's statistics, as the command line hands them to a console. */
  static final RunStatistics STATISTICS =
      new RunStatistics() {
        @Override
        public GrowingSummary summarizer(RunManifest manifest) {
          Summarizer summarizer = new Summarizer(manifest);
          return new GrowingSummary(summarizer::add, () -> summarizer.summary(manifest));
        }

        @Override
        public Comparison compare(
            RunDirectory first, int firstCell, RunDirectory second, int secondCell) {
          return Comparisons.of(first, firstCell, second, secondCell);
        }

        @Override
        public PlacedTable table(
            String name, SuiteManifest suite, Map<String, RunDirectory> runsByCase) {
          SuiteTable table = SuiteTable.of(name, suite, runsByCase);
          return new PlacedTable(table.summary(MinimumGate.of(suite)), table.cellPositions());
        }
      };

  /** Only this model has prices: $2 a million tokens in, and $8 out. */
  private static final String SETTINGS =
      "models: {openai/priced: {input_price: 2, output_price: 8}}";

  private static @Nullable TestConsole shared;

  private final Path directory = Files.createTempDirectory("evalpipe-console-test-");
  private final Map<String, Function<ModelRequest, Answer>> scripts = new ConcurrentHashMap<>();
  private final Settings settings;
  private final Services services;
  private final Console console;
  private @Nullable Browser browser;

  private TestConsole() throws Exception {
    ScriptedModel model =
        ScriptedModel.start(request -> scripts.get(request.model()).apply(request));
    Map<String, String> environment = new HashMap<>(model.environment());
    environment.put("PATH", System.getenv("PATH"));
    environment.put("EVALPIPE_STATE_DIR", directory.resolve("state").toString());
    settings =
        new TestBroker(directory)
            .withFreshTopics(Settings.parse("settings.yaml", SETTINGS, environment));
    services =
        Services.embedded(
            settings,
            new DirectoryBlobStore(directory.resolve("blobs")),
            DiskSpace.UNWATCHED,
            null);
    Service sandboxes = services.startSandbox();
    services.startAgent(true);
    services.startScorer();
    services.startExporter(Files.createDirectory(results()));
    services.startLoader();
    console = console(sources(), results());
    Runtime.getRuntime().addShutdownHook(new Thread(() -> close(sandboxes)));
  }

  static synchronized TestConsole shared() throws Exception {
    if (shared == null) {
      shared = new TestConsole();
    }
    return shared;
  }

  /** Scripts the model {@code openai/NAME}, and returns that. */
  String model(String name, Function<ModelRequest, Answer> script) {
    scripts.put(name, script);
    return "openai/" + name;
  }

  /** Writes a file of a case or a suite. */
  Path write(String relative, String content) throws IOException {
    Path file = directory.resolve("cases").resolve(relative);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, content);
  }

  /** Runs a case or a suite to its end, and returns its directory. Models are as for {@code -m}. */
  Path run(String runId, Path caseOrSuite, String... models) throws Exception {
    assertThat(Launch.awaitAll(start(runId, caseOrSuite, models), Launch::over, PATIENCE)).isTrue();
    return results().resolve(runId);
  }

  /** Starts or resumes a case or a suite, and returns once the exporter has opened it. */
  List<Launch> start(String runId, Path caseOrSuite, String... models) throws Exception {
    List<Launch> launches = request(runId, caseOrSuite, models);
    assertThat(Launch.awaitAll(launches, Launch::answered, PATIENCE)).isTrue();
    assertThat(launches).allSatisfy(launch -> assertThat(launch.refused()).isNull());
    return launches;
  }

  /** Cancels a launch, and returns once it has ended. */
  void cancel(Launch launch) throws InterruptedException {
    services
        .connection()
        .runs()
        .publish(
            launch.runId(),
            launch.id(),
            new RunStopping(ErrorKind.CANCELLED.name(), "cancelled by the test"));
    assertThat(launch.await(Launch::over, PATIENCE)).isTrue();
  }

  /** The exporter's directory, which the console serves. */
  Path results() {
    return directory.resolve("results");
  }

  /** Starts another console, with a broker or with none. */
  Console console(@Nullable LiveSources sources, Path runs) {
    return Console.start(
        sources, runs, STATISTICS, new ConsoleAddress("127.0.0.1", 0), reopening());
  }

  Reopening reopening() {
    return new Reopening("evalpipe view results", false, settings.stateDirectory());
  }

  /** For another console on the same broker. */
  LiveSources sources() {
    return new LiveSources(
        services.connection(),
        services.deployment(),
        services.blobs(),
        services.payloads(),
        services.redactor());
  }

  /** For a cluster of a test's own on the same broker. */
  Settings freshTopics() {
    return settings.with("kafka", "topic_prefix", Tokens.id() + ".");
  }

  String link() {
    return console.link();
  }

  /** The answer to a path such as {@code api/runs}, which must be 200. */
  JsonNode get(String path) throws IOException {
    return get(console, path);
  }

  static JsonNode get(Console console, String path) throws IOException {
    String response = RawHttp.get(URI.create(console.link()).resolve(path), "localhost", "");
    assertThat(response).startsWith("HTTP/1.1 200");
    return Json.read(response.substring(response.indexOf("\r\n\r\n")), JsonNode.class);
  }

  /**
   * Loads the page afresh at an address such as {@code #/run/r}, wide and light, with no errors
   * yet.
   */
  Browser open(String address) throws IOException {
    return open(console, address);
  }

  synchronized Browser open(Console other, String address) throws IOException {
    if (browser == null) {
      browser = new Browser(Files.createDirectories(directory.resolve("browser")));
    }
    browser.open("about:blank").size(1280, 900).dark(false).errors();
    return browser.open(other.link() + address);
  }

  private List<Launch> request(String runId, Path caseOrSuite, String... models)
      throws IOException {
    List<Plan> plans = new ArrayList<>();
    PlanOptions options =
        new PlanOptions(
            List.of(models),
            List.of(),
            null,
            new TaskFilter(List.of(), List.of(), null, null, false),
            List.of(),
            null,
            PlanOptions.Purpose.RUN);
    SuiteManifest suite =
        new SuitePlanner(new Planner(services.blobs(), Secrets.configuredIn(settings)))
            .planEach(List.of(caseOrSuite), options, (_, plan) -> plans.add(plan));
    Runs runs = services.connection().runs();
    List<Launch> launches = plans.stream().map(_ -> runs.launch(Tokens.id())).toList();
    RunGroup group =
        suite == null
            ? null
            : RunGroup.newBuilder()
                .setId(launches.getFirst().id())
                .setRunId(runId)
                .setSize(plans.size())
                .setSuite(services.blobs().put(Json.bytes(suite)))
                .build();
    for (int i = 0; i < plans.size(); i++) {
      runs.publish(
          suite == null ? runId : runId + "/" + suite.cases().get(i).id(),
          launches.get(i).id(),
          RunRequested.newBuilder()
              .setPlanHash(services.payloads().store(plans.get(i)))
              .setConcurrency(16)
              .setDeliver(true)
              .setGroup(group)
              .build());
    }
    return launches;
  }

  /** The broker and the other services end with the process. */
  private void close(Service sandboxes) {
    if (browser != null) {
      browser.close();
    }
    Service.of(console, sandboxes).close();
    Broker.neverHaltProcess();
    PrivateFiles.remove(directory);
  }
}
