package dev.evalpipe.exporter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.exporter.stats.Summarizer;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.blob.Payloads;
import dev.evalpipe.runtime.redact.Redactor;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.AttemptJson;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.attempt.ErrorKind;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.StoredAttempt;
import dev.evalpipe.schemas.attempt.Verdict;
import dev.evalpipe.schemas.avro.Attempted;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.KeepSandboxes;
import dev.evalpipe.schemas.avro.Payload;
import dev.evalpipe.schemas.avro.RunRequested;
import dev.evalpipe.schemas.avro.Scored;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.plan.AgentSpec;
import dev.evalpipe.schemas.plan.CaseTools;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.ModelRef;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Sampling;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.ScorerSpec;
import dev.evalpipe.schemas.plan.Step;
import dev.evalpipe.schemas.plan.Task;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** Writes a real run directory from made-up records, as one launch of the exporter does. */
public final class TestRun implements AutoCloseable {
  public static final Usage USAGE = new Usage(10, 5, 2, 4, 1, 3, 0.25);

  final List<String> notices = new CopyOnWriteArrayList<>();
  private final RunDirectory run;
  private final Plan plan;
  private final BlobStore blobs;
  private final Payloads payloads;
  private final String planHash;
  private final RedactingStore store;
  private final OpenRun openRun;
  private final RunWriter writer;

  public TestRun(Path directory, Plan plan) throws IOException {
    this(directory, plan, request().build());
  }

  TestRun(Path directory, Plan plan, RunRequested request) throws IOException {
    this.run = new RunDirectory(Files.createDirectories(directory));
    this.plan = plan;
    this.blobs = new DirectoryBlobStore(directory.resolveSibling(".store"));
    this.payloads = new Payloads(blobs, new Secrets());
    OriginalAttempts originals = new OriginalAttempts(directory.resolveSibling(".state"), null);
    this.planHash = payloads.store(plan);
    this.store = new RedactingStore(run, blobs, new Redactor(new Secrets()), originals);
    this.openRun = OpenRun.start(run, plan, "launch", request, store, notices::add);

    this.writer =
        new RunWriter(
            openRun, payloads, store, new DurableFiles(directory, notices::add), (_, _) -> {});
  }

  static RunRequested.Builder request() {
    return RunRequested.newBuilder()
        .setPlanHash("")
        .setConcurrency(1)
        .setKeepSandboxes(KeepSandboxes.NONE);
  }

  /** A plan with one scorer, {@code correct}, and a cell for each label. */
  public static Plan plan(int tasks, int epochs, String... labels) {
    return plan(tasks, epochs, List.of("solver"), Json.object(), labels);
  }

  static Plan plan(
      int tasks, int epochs, List<String> agents, JsonNode scorerOptions, String... labels) {
    Scenario scenario =
        new Scenario(
            agents.stream()
                .map(
                    id ->
                        new AgentSpec(
                            id,
                            "react",
                            "default",
                            null,
                            null,
                            List.of(),
                            null,
                            null,
                            Sampling.UNSET,
                            Json.object(),
                            null,
                            null))
                .toList(),
            List.of(),
            new Scenario.Limits(10, null, null),
            List.of(new Step.RunAgents("agents")),
            List.of(),
            Map.of(),
            List.of(),
            List.of(),
            List.of(
                new ScorerSpec(
                    "correct",
                    "numeric",
                    "1",
                    scorerOptions,
                    new ScorerSpec.Needs(
                        List.of(),
                        scorerOptions.path("sandbox").textValue(),
                        null,
                        false,
                        false,
                        List.of(),
                        Map.of()))),
            CaseTools.NONE,
            null);
    List<Cell> cells =
        Stream.of(labels.length == 0 ? new String[] {""} : labels)
            .map(
                label ->
                    new Cell(
                        label,
                        label.isEmpty() ? Map.of() : Map.of("style", label),
                        Map.of("default", new ModelRef("openai", "small", null)),
                        scenario))
            .toList();
    return new Plan(
        "sums",
        5,
        "case-hash",
        Json.object().put("id", "sums"),
        Map.of(),
        new Plan.Data("/data/sums.jsonl", "data-hash", "tasks-" + tasks, tasks, List.of("parity")),
        epochs,
        cells,
        true,
        null,
        List.of());
  }

  /** A question and its reply. Change it with {@link #with}. */
  public static Attempt attempt(String id, String output) {
    ObjectNode tree =
        Json.MAPPER.valueToTree(
            Attempt.failed(id, 1, new ItemError(new ErrorKind(""), ""), Sandboxing.NONE));
    tree.putNull("error")
        .put("output", output)
        .put("stop_reason", "completed")
        .put("duration_millis", 1500);
    tree.putPOJO("usage", USAGE).putPOJO("harnesses", Map.of("react", "1.0"));
    return withTranscript(
        Json.read(Json.bytes(tree), Attempt.class),
        new Entry.Prompt(1000, "solver", Message.user("What is the sum?")),
        reply("solver", Message.assistant(output)));
  }

  static Entry reply(String agent, Message message) {
    return new Entry.Reply(
        2000, agent, 1, "openai/small", message, StopReason.COMPLETED, USAGE, 900);
  }

  static Attempt withTranscript(Attempt attempt, Entry... entries) {
    return with(attempt, "transcript", entries);
  }

  /** A copy of a record with one JSON field replaced. */
  @SuppressWarnings("unchecked")
  public static <T> T with(T record, String field, Object value) {
    ObjectNode tree = Json.MAPPER.valueToTree(record);
    return (T) Json.read(Json.bytes(tree.putPOJO(field, value)), record.getClass());
  }

  public static Verdict verdict(double value) {
    return new Verdict(Map.of("correct", new Score(value, "4", "compared")), null, Usage.NONE);
  }

  /** Scores the items from index 0, many at once. NaN is an item that ended in error. */
  public TestRun scoreAll(double... values) throws Exception {
    List<Callable<TestRun>> work = new ArrayList<>();
    for (int i = 0; i < values.length; i++) {
      int index = i;
      work.add(
          () ->
              Double.isNaN(values[index])
                  ? fail(index, "endpoint")
                  : record(index, attempt("a" + index, "4"), verdict(values[index])));
    }
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Future<TestRun> done : threads.invokeAll(work)) {
        done.get();
      }
    }
    return this;
  }

  public TestRun fail(int index, String kind) throws IOException {
    ItemError error = new ItemError(new ErrorKind(kind), "it failed");
    return record(
        index, Attempt.failed("f" + index, 1, error, Sandboxing.NONE), Verdict.failed(error));
  }

  public TestRun record(int index, Attempt attempt, Verdict verdict) throws IOException {
    return record(index, task(index / plan.itemsPerTask() + 1), attempt, verdict);
  }

  TestRun record(int index, Task task, Attempt attempt, Verdict verdict) throws IOException {
    writer.writeResult(
        new Scored(
            item(index),
            payloads.write(task),
            attempt.id(),
            payloads.write(attempt, task.input()),
            payloads.write(verdict)));
    return this;
  }

  TestRun keep(int index, Attempt attempt) throws IOException {
    writer.writeAttempt(
        new Attempted(item(index), taskOf(index), attempt.id(), payloads.write(attempt), null));
    return this;
  }

  Attempt.Artifact artifact(String path, byte[] content) {
    return new Attempt.Artifact(path, blobs.put(content), content.length, 0640);
  }

  BlobStore blobs() {
    return blobs;
  }

  List<Integer> finished() {
    return openRun.finished().stream().boxed().toList();
  }

  /** The attempts that the loader is told need only scoring. */
  List<ToScore> toScore() throws IOException {
    String blob = openRun.toRunOpened(store).getStoredAttempts();
    List<ToScore> all = new ArrayList<>();
    for (String line :
        blob == null ? List.<String>of() : new String(blobs.read(blob), UTF_8).lines().toList()) {
      StoredAttempt stored = StoredAttempt.read(line.getBytes(UTF_8));
      all.add(new ToScore(stored.index(), AttemptJson.read(stored.json(), List.of())));
    }
    return all;
  }

  record ToScore(int index, Attempt attempt) {}

  /** Ends the run as done. Closing without this leaves it as a crash would. */
  public RunDirectory end() throws IOException {
    close();
    openRun.dropReplacedAttempts(writer.bytesAhead());
    openRun.end(Map.of(), null, Duration.ofSeconds(3)).run();
    assertThat(Json.text(run.summary().orElseThrow()))
        .as("the summary that the files alone give")
        .isEqualTo(Json.text(Summarizer.summarize(run)));
    return run;
  }

  @Override
  public void close() throws IOException {
    writer.close();
  }

  public static <T> List<T> read(JsonLines lines, Class<T> type) {
    List<T> all = new ArrayList<>();
    lines.forEach(line -> all.add(line.as(type)));
    return all;
  }

  private Item item(int index) {
    int cell = index / plan.epochs() % plan.cells().size();
    int sample = index % plan.epochs();
    String taskId = Integer.toString(index / plan.itemsPerTask() + 1);
    return new Item(
        String.valueOf(run.path().getFileName()),
        "launch",
        planHash,
        index,
        plan.cells().get(cell).itemId(taskId, sample),
        taskId,
        sample,
        cell,
        1);
  }

  private Payload taskOf(int index) {
    return payloads.write(task(index / plan.itemsPerTask() + 1));
  }

  static Task task(int number) {
    return new Task(
        Integer.toString(number),
        Json.object(),
        List.of(Message.user("What is the sum?")),
        List.of("4"),
        List.of(),
        Map.of("parity", number % 2 == 0 ? "even" : "odd"),
        null);
  }
}
