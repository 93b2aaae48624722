package dev.evalpipe.agent.attempt;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.agent.fork.ForkPoint;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.clients.model.ItemModels;
import dev.evalpipe.clients.model.Model;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.chat.StopReason;
import dev.evalpipe.schemas.chat.ToolDefinition;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.schemas.plan.TaskSetup;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One execution of an item, from its first step to the {@link Attempt} that it becomes. */
public final class AttemptContext {
  private final String id = Tokens.id();
  private final long startedMillis = System.currentTimeMillis();
  private final long startedNanos = System.nanoTime();
  private final AgentResources resources;
  private final Item item;
  private final Plan plan;
  private final Task storedTask;
  private final @Nullable ForkPoint fork;
  private final Events events;
  private final Budget budget;
  private final ItemModels models;

  private final Map<String, String> harnesses = new TreeMap<>();
  private final Map<String, JsonNode> scriptResults = new LinkedHashMap<>();
  private final Map<String, Attempt.Artifact> artifacts = new LinkedHashMap<>();
  private final Map<String, Map<String, ToolDefinition>> tools = new TreeMap<>();
  private final SideModels sideModels = new SideModels(this);
  private final Activities activities = new Activities();
  private final AttemptSandboxes sandboxes;
  private volatile Task task;
  private volatile BlobStore blobs;
  private Attempt.@Nullable Forked forked;
  private Transcript transcript = new Transcript();
  private String output = "";
  private @Nullable String stepFailure;
  private StopReason stopReason = StopReason.COMPLETED;

  public AttemptContext(SandboxStatus status, AgentResources resources) {
    this.resources = resources;
    this.item = status.getItem();
    this.plan = resources.payloads().plan(item.getPlanHash());
    this.storedTask = resources.payloads().read(status.getTask(), Task.class);
    this.task = storedTask;
    this.blobs = resources.blobs();
    this.fork = ForkPoint.of(plan, resources.blobs());
    this.events = resources.events().about(item).inAttempt(id);
    this.models = resources.models().forAttempt(item);
    this.budget = new Budget(scenario().limits());
    this.sandboxes = new AttemptSandboxes(status.getFailure() != null, budget);
  }

  public String id() {
    return id;
  }

  public AgentResources resources() {
    return resources;
  }

  /** Who makes a model call: an agent or an extension, which has made {@code call} calls before. */
  public Model.Caller caller(String name, int call) {
    return new Model.Caller(item.getTaskId(), sampleIndex(), cell().variant(), name, call);
  }

  public Item item() {
    return item;
  }

  public Plan plan() {
    return plan;
  }

  public Cell cell() {
    return plan.cells().get(item.getCell());
  }

  public Scenario scenario() {
    return cell().scenario();
  }

  /**
   * At its present step, if it has several. It holds the gold answer, so only its input may reach
   * an agent.
   */
  public Task task() {
    return task;
  }

  /** The task as the item's records have it. */
  public Task storedTask() {
    return storedTask;
  }

  /** Gives the task the values of the launch's variables, and keeps them out of stored files. */
  public void fillVariables(Launch launch) {
    task = launch.withVariables(storedTask);
    blobs = launch.maskingVariables(resources.blobs());
    TaskSetup filled = task.setup();
    TaskSetup stored = storedTask.setup();
    if (filled != null
        && stored != null
        && !(filled.profile().equals(stored.profile())
            && filled.agent().equals(stored.agent())
            && Objects.equals(filled.steps(), stored.steps()))) {
      sandboxes.takeNoSnapshots("the files may hold a value of --env, so they were not kept");
    }
  }

  public void goToStep(int position) {
    task = task.atStep(position);
  }

  /** Where the attempt goes on from, if it is a fork. */
  public @Nullable ForkPoint fork() {
    return fork;
  }

  /** The item's epoch. A fork is a run of one item, and has its source's. */
  public int sampleIndex() {
    return fork == null ? item.getSampleIndex() : fork.sampleIndex();
  }

  public Events events() {
    return events;
  }

  public ItemModels models() {
    return models;
  }

  public SideModels sideModels() {
    return sideModels;
  }

  public Budget budget() {
    return budget;
  }

  /** The blob store. The time that storing takes is not on the item's clock. */
  public BlobStore blobs() {
    return new OffClockBlobs(blobs, budget);
  }

  public AttemptSandboxes sandboxes() {
    return sandboxes;
  }

  public Activities activities() {
    return activities;
  }

  long startedMillis() {
    return startedMillis;
  }

  long startedNanos() {
    return startedNanos;
  }

  /** Adds to the transcript, and returns the entry's position. */
  public synchronized int record(Entry entry) {
    return transcript.add(entry);
  }

  /** Adds the hosts that the sandboxes' allowlists have refused since the last call. */
  public void recordRefusals() {
    sandboxes.all().forEach(sandbox -> sandbox.takeRefusals().forEach(this::record));
  }

  /** Completes a checkpoint that was recorded before all of it was known. */
  public synchronized void amend(int position, Entry.Checkpoint checkpoint) {
    transcript.amend(position, checkpoint);
  }

  /** Makes this a fork, whose transcript so far is its source's. */
  public synchronized void continueFrom(Attempt.Forked source, List<Entry> earlier) {
    forked = source;
    transcript = new Transcript();
    earlier.forEach(transcript::add);
    budget.inherit(earlier);
  }

  public synchronized List<Entry> transcript() {
    return transcript.entries();
  }

  /** The entries so far. Later snapshots with the same id only add to them. */
  record Snapshot(String id, List<Entry> entries) {}

  synchronized Snapshot snapshot() {
    return new Snapshot(forked == null ? id : id + "-fork", transcript.entries());
  }

  synchronized List<Message> conversation(String agent) {
    return transcript.conversation(agent);
  }

  synchronized Optional<Entry.Reply> lastReply(Predicate<Entry.Reply> condition) {
    return transcript.lastReply(condition);
  }

  /** Records a harness's version. A later call, as with the version that a CLI reports, wins. */
  public synchronized void harnessVersion(String harness, String version) {
    harnesses.put(harness, version);
  }

  /** Notes what an agent's model is offered. Of tools with one name, the first is kept. */
  synchronized void offered(String agent, List<Model.Tool> offered) {
    for (Model.Tool tool : offered) {
      tools
          .computeIfAbsent(agent, _ -> new LinkedHashMap<>())
          .computeIfAbsent(
              tool.name(), name -> new ToolDefinition(name, tool.description(), tool.parameters()));
    }
  }

  public synchronized void scriptResult(String stepId, JsonNode result) {
    scriptResults.put(stepId, result);
  }

  /** Keeps a file that is in the blob store, in place of any earlier one with its path. */
  public synchronized void artifact(Attempt.Artifact artifact) {
    artifacts.put(artifact.path(), artifact);
  }

  /** The same, in a directory of the task's present step if it has several. */
  public void stepArtifact(Attempt.Artifact file) {
    String directory = task.step().map(step -> "steps/" + step.name() + "/").orElse("");
    artifact(new Attempt.Artifact(directory + file.path(), file.blob(), file.size(), file.mode()));
  }

  /** Records what the agents answered, and why they stopped. */
  public synchronized void agentsStopped(String answer, StopReason reason) {
    output = answer;
    stopReason = reason;
  }

  /** Records that a step failed on what the agents left. */
  public synchronized void stepFailed(String reason) {
    stepFailure = reason;
  }

  public synchronized void sandboxBroken() {
    stopReason = StopReason.SANDBOX_BROKEN;
  }

  public synchronized StopReason stopReason() {
    return stopReason;
  }

  /** The attempt as it stands. With an error it has no stop reason, and is never scored. */
  public synchronized Attempt finish(@Nullable ItemError error) {
    Map<String, List<ToolDefinition>> offered = new TreeMap<>();
    tools.forEach((agent, byName) -> offered.put(agent, List.copyOf(byName.values())));
    return new Attempt(
        id,
        item.getAttempt(),
        startedMillis,
        TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startedNanos),
        output,
        error == null ? stopReason : null,
        error,
        budget.usage(),
        new TreeMap<>(harnesses),
        transcript(),
        new LinkedHashMap<>(scriptResults),
        List.copyOf(artifacts.values()),
        sandboxes.realized(),
        forked,
        false,
        stepFailure,
        null,
        sideModels.usage(SideModels.Role.USER),
        sideModels.usage(SideModels.Role.PARAPHRASER),
        offered);
  }
}
