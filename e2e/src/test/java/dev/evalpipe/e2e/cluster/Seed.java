package dev.evalpipe.e2e.cluster;

import static dev.evalpipe.e2e.cluster.Cluster.patiently;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.e2e.Evalpipe;
import dev.evalpipe.e2e.Sums;
import dev.evalpipe.runtime.PrivateFiles;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.runtime.rundir.StoredAttempts;
import dev.evalpipe.schemas.Topic;
import dev.evalpipe.schemas.avro.Event;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.DynamicNode;
import org.junit.jupiter.api.function.Executable;

/** One seed's two runs, with its faults, and the checks on what they left. */
final class Seed {
  static final int ITEMS = FaultSuiteTest.number("FAULT_ITEMS", 400);
  static final int BOXED = Math.max(2 * Faults.PHASES, ITEMS / 25);
  static final int PLAIN = ITEMS - BOXED;
  static final String KEY = "sk-test-" + Tokens.secret();

  /** The guarantee says one second. The rest is for a machine that is busy with the test itself. */
  private static final Duration JUST_FINISHED = Duration.ofSeconds(4);

  private static boolean whole = true;
  private static int failedChecks;

  private final Evalpipe evalpipe;
  private final Cluster cluster;
  private final SmallDisk disk;
  private final BrokerConnection connection;
  private final Traffic traffic;
  private final long seed;
  private final String plain;
  private final String boxed;

  private final Map<String, List<JsonNode>> beforeResume = new HashMap<>();
  private Instant began;
  private Faults faults;
  private Map<Integer, List<Instant>> repeated;

  Seed(long seed, Evalpipe evalpipe, Cluster cluster, SmallDisk disk, BrokerConnection connection) {
    this.evalpipe = evalpipe;
    this.cluster = cluster;
    this.disk = disk;
    this.connection = connection;
    this.traffic = new Traffic(seed, PLAIN, BOXED, Faults.PHASES, KEY);
    this.seed = seed;
    this.plain = "plain-" + seed;
    this.boxed = "boxed-" + seed;
  }

  static boolean anyFailed() {
    return !whole || failedChecks > 0;
  }

  Traffic traffic() {
    return traffic;
  }

  @Override
  public String toString() {
    return "seed " + seed;
  }

  DynamicNode check(String name, Executable check) {
    return dynamicTest(
        name,
        () -> {
          Assumptions.assumeTrue(whole, "the runs did not end");
          failedChecks++;
          check.execute();
          failedChecks--;
        });
  }

  void run() throws Exception {
    Assumptions.assumeTrue(whole, "an earlier seed left the cluster broken");
    whole = false;
    began = Instant.now();
    Map<String, Evalpipe.Running> runs = Map.of(plain, submit(plain), boxed, submit(boxed));
    patiently()
        .failFast(
            () ->
                assertThat(runs.values())
                    .allSatisfy(run -> assertThat(run.process().isAlive()).as(run.err()).isTrue()))
        .ignoreExceptions()
        .until(() -> exported().size() == traffic.earlyTasks().size());
    Thread.sleep(JUST_FINISHED);

    faults = new Faults(seed, cluster, disk, traffic, runs.get(plain), launchId());
    try {
      faults.injectAll();
    } finally {
      System.out.println("seed " + seed + ": " + String.join(" ", faults.history()));
    }
    patiently()
        .ignoreExceptions()
        .until(() -> exported().stream().anyMatch(line -> line.contains("dead_letter")));
    traffic.finish();

    for (String run : List.of(plain, boxed)) {
      Evalpipe.Exited outcome = runs.get(run).finish();
      beforeResume.put(run, evalpipe.results(run));
      outcome.expect(errors(run).isEmpty() ? 0 : 1);
    }
    repeated =
        traffic.calls().entrySet().stream()
            .filter(task -> task.getValue().size() > 1)
            .collect(Collectors.toMap(Map.Entry::getKey, task -> List.copyOf(task.getValue())));
    for (String run : List.of(plain, boxed)) {
      if (!errors(run).isEmpty()) {
        submit(run).finish().expect(0);
      }
    }
    whole = true;
  }

  void oneResultFromOneAttempt() {
    Sums.assertEachScoredOnce(evalpipe, plain, PLAIN);
    Sums.assertEachScoredOnce(evalpipe, boxed, BOXED);
    assertThat(evalpipe.results(boxed))
        .allMatch(result -> result.at("/scores/marked/value").asInt() == 1);
    for (String run : List.of(plain, boxed)) {
      assertThat(beforeResume.get(run).stream().map(result -> result.path("item_id")))
          .hasSize(run.equals(plain) ? PLAIN : BOXED)
          .doesNotHaveDuplicates();
      Map<JsonNode, JsonNode> transcripts =
          evalpipe.lines(run, "trajectories.jsonl").stream()
              .collect(
                  Collectors.toMap(
                      line -> line.at("/extra/attempt_id"), line -> line.path("steps")));
      for (JsonNode result : evalpipe.results(run)) {
        String answer = "the answer is " + result.at("/scores/correct/answer").asText();
        assertThat(result.path("output").asText())
            .startsWith(Traffic.reasoning(result.path("task_id").asInt()))
            .endsWith(answer);
        assertThat(transcripts.get(result.path("attempt_id")).toString()).contains(answer);
      }
    }
  }

  /** Only the undecodable record may cost an item, or three faults that hit the same sandboxes. */
  void errorsAreNotScores() {
    assertThat(errors(plain))
        .singleElement()
        .matches(error -> error.at("/error/kind").asText().equals("dead_letter"));
    assertThat(errors(boxed)).allMatch(error -> error.path("attempts").asInt() == 3);
    for (String run : List.of(plain, boxed)) {
      assertThat(errors(run)).allMatch(error -> error.path("scores").isEmpty());
      Set<JsonNode> kept = new HashSet<>(evalpipe.results(run));
      assertThat(beforeResume.get(run))
          .filteredOn(result -> !kept.contains(result))
          .isEqualTo(errors(run));
    }
  }

  void onlyUnfinishedWorkIsRepeated() {
    assertThat(repeated.keySet()).doesNotContainAnyElementsOf(traffic.earlyTasks());
    Map<String, Instant> finished = firstAttemptEnds();
    repeated.forEach(
        (task, asked) -> {
          Instant end = finished.getOrDefault(task + "-0", Instant.now());
          assertThat(faults.outages())
              .as("an outage before task %d was settled, at %s", task, end)
              .anyMatch(
                  outage ->
                      outage.from().isBefore(end.plus(JUST_FINISHED))
                          && outage
                              .to()
                              .plus(Peers.TIMEOUT.multipliedBy(3))
                              .isAfter(asked.getFirst()));
        });
  }

  /** By item id. On a busy machine, a long reply ends seconds after the model has begun it. */
  private Map<String, Instant> firstAttemptEnds() {
    Map<String, Instant> ends = new HashMap<>();
    read(
        Topic.EVENTS,
        record -> {
          if ("item_attempted".equals(record.key())) {
            Event event = connection.reader().decode(Topic.EVENTS, record);
            if (plain.equals(event.getRunId())) {
              ends.putIfAbsent(event.getItemId(), Instant.ofEpochMilli(event.getTimeMillis()));
            }
          }
        });
    assertThat(ends).containsKey(traffic.earlyTasks().getFirst() + "-0");
    return ends;
  }

  void eventsHoldNoToken() {
    Set<String> tokens = new HashSet<>();
    read(
        Topic.SANDBOX_STATUS,
        record ->
            Optional.ofNullable(connection.reader().decode(Topic.SANDBOX_STATUS, record).getLease())
                .ifPresent(lease -> tokens.add(lease.getToken())));
    List<String> leaks = new ArrayList<>();
    read(
        Topic.EVENTS,
        record ->
            tokens.stream()
                .filter(new String(record.value(), UTF_8)::contains)
                .forEach(leaks::add));
    assertThat(tokens).hasSizeGreaterThanOrEqualTo(BOXED);
    assertThat(leaks).isEmpty();
  }

  /** Reads each stored attempt too, which needs the very line of its trajectory. */
  void theExportersLeaveOneWholeCopy() {
    for (String run : List.of(plain, boxed)) {
      RunDirectory fetched = new RunDirectory(evalpipe.runDirectory(run));
      int items = fetched.manifest().itemCount();
      StoredAttempts attempts = new StoredAttempts(fetched, items);
      fetched.forEachResult(
          fetched.manifest(),
          (result, _) ->
              assertThat(attempts.get(result.index()).attempt().id())
                  .isEqualTo(result.attemptId()));
      assertThat(disk.path().resolve(run).resolve("results.jsonl"))
          .hasSameBinaryContentAs(fetched.results().file());
    }
    patiently().untilAsserted(() -> assertThat(disk.path().resolve(".work")).isEmptyDirectory());
    assertThat(disk.path().toFile().list()).containsExactlyInAnyOrder(plain, boxed, ".work");
  }

  /** When it submitted its runs. */
  Instant began() {
    return began;
  }

  void end() throws Exception {
    faults.stopSpares();
    assertThat(cluster.workers())
        .extracting(Cluster.WorkerProcess::service)
        .containsExactlyInAnyOrderElementsOf(Cluster.SERVICES);
    PrivateFiles.remove(disk.path().resolve(plain));
    PrivateFiles.remove(disk.path().resolve(boxed));
    System.out.printf(
        "seed %d: %d items, %d sandboxed; %d asked again, %d resumed; %d s%n",
        seed,
        ITEMS,
        BOXED,
        repeated.size(),
        errors(plain).size() + errors(boxed).size(),
        Duration.between(began, Instant.now()).toSeconds());
  }

  private Evalpipe.Running submit(String run) throws IOException {
    return evalpipe.start(
        "run",
        run.equals(plain) ? "sums" : "boxed",
        "--model",
        "openai/m",
        "--no-console",
        "--run-id",
        run,
        "--concurrency",
        run.equals(plain) ? 130 : 8);
  }

  private List<String> exported() throws IOException {
    return Files.readAllLines(disk.path().resolve(plain).resolve("results.jsonl"));
  }

  private List<JsonNode> errors(String run) {
    return beforeResume.get(run).stream().filter(result -> result.hasNonNull("error")).toList();
  }

  private String launchId() {
    AtomicReference<String> id = new AtomicReference<>();
    read(
        Topic.RUNS,
        record -> {
          if (plain.equals(record.key())) {
            id.set(connection.reader().decode(Topic.RUNS, record).getLaunchId());
          }
        });
    return id.get();
  }

  private void read(Topic<?> topic, Consumer<ConsumerRecord<String, byte[]>> reader) {
    connection.reader().readExisting(topic, began.toEpochMilli(), reader);
  }
}
