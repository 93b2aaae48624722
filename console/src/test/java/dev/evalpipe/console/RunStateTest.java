package dev.evalpipe.console;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.evalpipe.exporter.report.Reports;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.RunLock;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.runtime.stored.RunMirror;
import dev.evalpipe.runtime.stored.StoredRuns;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.run.RunState;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.RawHttp;
import dev.evalpipe.testkit.TestBroker;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ModelRequest;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What an open page says of a run as its state changes. */
class RunStateTest {
  private static final String STATE = "h1 + .pill";

  private static TestConsole console;
  private static Path quiz;

  @TempDir Path directory;

  @BeforeAll
  static void start() throws Exception {
    console = TestConsole.shared();
    console.write(
        "states/data.jsonl",
        "{\"q\": \"1\", \"a\": 1}\n{\"q\": \"2\", \"a\": 2}\n{\"q\": \"3\", \"a\": 4}\n");
    quiz =
        console.write(
            "states/case.yaml",
            """
        schema_version: 5
        id: states
        dataset: {path: data.jsonl, input: q, target: a}
        scorers: [{id: correct, type: numeric}]
        """);
  }

  @Test
  void aConsoleWithNoExporterFolderFollowsACancelAndAResumePastAFetchedCopy() throws Exception {
    CompletableFuture<Void> release = new CompletableFuture<>();
    String model = console.model("resumed", request -> lastWaitsFor(release, request));
    try (Console elsewhere = console.console(console.sources(), directory)) {
      Launch first = console.start("resumed", quiz, model).getFirst();
      Browser browser = console.open(elsewhere, "#/run/resumed");
      browser.seesOnly(STATE, "running").sees(".tiles", "Finished2 of 3", "at this run’s pace");
      browser.seesOnly("#age", "Updated just now");

      console.cancel(first);
      browser.seesOnly(STATE, "cancelled").clickLink("Items").sees("tbody", "cancelled");
      RunMirror fetched = new RunMirror(console.sources().blobs(), directory.resolve("resumed"));
      fetched.update(new StoredRuns(console.sources().blobs()).of(first).orElseThrow());
      fetched.fetchAll();

      console.start("resumed", quiz, model);
      browser.seesOnly(STATE, "running");
      release.complete(null);
      browser.seesOnly(STATE, "done").seesOnly(".matching", "3 items");
      browser.clickLink("Overview").sees(".tiles", "Finished3 of 3", "0.667");
      assertThat(new RunDirectory(directory.resolve("resumed")).manifest().state())
          .isEqualTo(RunState.CANCELLED);
      assertThat(browser.errors()).isEmpty();
    }
  }

  @Test
  void anItemAndAComparisonFollowAResume() throws Exception {
    AtomicBoolean broken = new AtomicBoolean(true);
    String model =
        console.model(
            "mended",
            request ->
                broken.get() && request.prompt().contains("3")
                    ? Answer.error(400, "not this one")
                    : Answer.text("The answer is 1."));
    console.run("whole", quiz, console.model("whole", _ -> Answer.text("The answer is 1.")));
    console.run("mended-item", quiz, model);
    console.run("mended-pair", quiz, model);
    broken.set(false);

    Browser browser = console.open("#/run/mended-item/items/2").sees("main", "not this one");
    console.run("mended-item", quiz, model);
    browser.sees("article", "The answer is 1.");

    console.open("#/compare?a=mended-pair&b=whole").sees(".headline", "2 pairs");
    console.run("mended-pair", quiz, model);
    browser.sees(".headline", "3 pairs");
  }

  @Test
  void aModelThatOnlyThrottlesIsNamedAndARefusedKeyIsTheReason() throws Exception {
    AtomicInteger status = new AtomicInteger(429);
    console.start(
        "refused", quiz, console.model("refused", _ -> Answer.error(status.get(), "not now")));

    Browser browser =
        console.open("#/run/refused").sees(".notice", "openai/refused is failing", "429");
    status.set(401);

    browser.seesOnly(STATE, "stopped").sees(".notice.fault", "Stopped: model key", "401");
    assertThat(Reports.text(console.results().resolve("refused")))
        .startsWith("states: run refused (stopped: model_key)");
  }

  @Test
  void aRunWhoseWriterIsGoneIsUnfinishedAndASuiteIsOneRow() throws Exception {
    Path suite =
        console.write(
            "states.yaml",
            "{schema_version: 1, id: both, cases: [./states, {case: ./states, id: again}]}");
    Path ran =
        console.run("both", suite, console.model("both", request -> Answer.text(request.prompt())));
    Path killed = Files.createDirectory(directory.resolve("killed"));
    Files.copy(ran.resolve("again/results.jsonl"), killed.resolve("results.jsonl"));
    Files.write(
        killed.resolve(RunDirectory.MANIFEST),
        Json.bytes(new RunDirectory(ran.resolve("again")).manifest().resumedBy("gone")));

    try (Console view = console.console(null, directory)) {
      Browser browser;
      try (RunLock _ = RunLock.take(killed)) {
        browser = console.open(view, "#/run/killed").seesOnly(STATE, "running");
      }
      browser.seesOnly(STATE, "unfinished").sees(".notice", "--run-id killed");
    }
    try (Console view = console.console(null, ran)) {
      Browser browser =
          console.open(view, "#/").sees("tbody", "done", "6 of 6", "suite of 2 cases");
      assertThat(browser.texts("tbody tr")).hasSize(1);
      browser.clickLink("both").sees("main", "again");
    }
  }

  @Test
  void aBackgroundTabGetsTheEndOfTheRunAndFindsTheNextConsole() throws Exception {
    CompletableFuture<Void> release = new CompletableFuture<>();
    Browser browser;
    String firstLink;
    try (Console beside =
        Console.beside(
            console.sources(), console.results(), TestConsole.STATISTICS, console.reopening())) {
      firstLink = beside.link();
      Launch launch =
          console
              .start(
                  "hidden",
                  quiz,
                  console.model("hidden", request -> lastWaitsFor(release, request)))
              .getFirst();
      browser = console.open(beside, "#/").clickLink("hidden").sees(".tiles", "Finished2 of 3");
      browser.script("Object.defineProperty(document, 'hidden', {value: true})");
      release.complete(null);
      assertThat(launch.await(Launch::over, TestConsole.PATIENCE)).isTrue();
    }
    browser.seesOnly(STATE, "done").sees(".tiles", "Finished3 of 3", "0.667");
    browser.sees("#offline", "The console has stopped", "evalpipe view results");

    try (Console view = console.console(null, console.results())) {
      await()
          .atMost(TestConsole.PATIENCE)
          .ignoreExceptions()
          .until(
              () ->
                  browser
                      .script("return location.href")
                      .asText()
                      .equals(view.link() + "#/run/hidden"));
      browser.seesOnly("#offline[hidden]", "").seesOnly(STATE, "done");
      browser.back().sees("tbody", "hidden");
      assertThat(browser.script("return location.href").asText()).startsWith(view.link());
      assertThat(RawHttp.get(URI.create(firstLink), "localhost", "")).startsWith("HTTP/1.1 401");
    }
  }

  @Test
  void aPageTakesNoCommandFromAStrangerOnItsConsolesPort() throws Exception {
    Browser browser;
    int port;
    try (Console view = console.console(null, directory)) {
      port = URI.create(view.link()).getPort();
      browser = console.open(view, "#/");
      String asked =
          "return performance.getEntriesByName(new URL('api/status', location).href).length";
      await().atMost(TestConsole.PATIENCE).until(() -> browser.script(asked).asInt() > 1);
    }
    byte[] status =
        "{\"faults\": [], \"reopen\": \"harm\", \"ticket\": {\"proof\": \"x\"}}".getBytes(UTF_8);
    HttpServer stranger =
        HttpServer.create(
            new InetSocketAddress("127.0.0.1", port),
            0,
            "/",
            exchange -> {
              exchange.sendResponseHeaders(200, status.length);
              exchange.getResponseBody().write(status);
              exchange.close();
            });
    stranger.start();
    try {
      browser.sees("#offline", "Another console has this address");
    } finally {
      stranger.stop(0);
    }
    browser.sees("#offline", "evalpipe view results");
  }

  @Test
  void aRunThatWaitsForAnExporterIsListedUntilTheBrokerIsLost() throws Exception {
    TestBroker broker = new TestBroker(directory);
    Settings settings = broker.withFreshTopics(Settings.of(Map.of()));
    LiveSources shared = console.sources();
    BrokerConnection connection = BrokerConnection.open(settings, Deployment.CLUSTER);
    LiveSources sources =
        new LiveSources(
            connection, Deployment.CLUSTER, shared.blobs(), shared.payloads(), shared.redactor());
    Launch planned =
        console.start("planned", quiz, console.model("planned", _ -> Answer.text("1"))).getFirst();
    try (Console lonely = console.console(sources, directory.resolve("none"))) {
      Browser browser;
      try (broker) {
        connection.runs().publish("waits", Tokens.id(), planned.requested());
        browser = console.open(lonely, "#/").sees("tbody", "waits", "waiting", "0 of 3");
        browser.clickLink("waits").sees(".notice", "No exporter has taken this run");
      }

      browser.sees("#offline", "The broker has not answered since").seesOnly(STATE, "unknown");
      assertThat(browser.texts("main").getFirst()).doesNotContain("loader");
    } finally {
      Thread.startVirtualThread(connection::close);
    }
  }

  private static Answer lastWaitsFor(CompletableFuture<Void> release, ModelRequest request) {
    Answer echo = Answer.text(request.prompt());
    return request.prompt().equals("3") ? echo.once(release) : echo;
  }
}
