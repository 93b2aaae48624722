package dev.evalpipe.agent.attempt;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.agent.external.gateway.request.PortableMessages;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.OptionValues;
import dev.evalpipe.api.Plugins;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.tool.ToolOutput;
import dev.evalpipe.clients.agent.AgentContext;
import dev.evalpipe.clients.agent.Harness;
import dev.evalpipe.clients.agent.Outcome;
import dev.evalpipe.clients.agent.program.AgentProgram;
import dev.evalpipe.clients.agent.program.AgentServer;
import dev.evalpipe.clients.model.Model;
import dev.evalpipe.clients.model.ProgramRequest;
import dev.evalpipe.clients.sandbox.RemoteSandbox;
import dev.evalpipe.clients.sandbox.SandboxPaths;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Attempt;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.schemas.chat.Message;
import dev.evalpipe.schemas.live.RunningItem.Kind;
import dev.evalpipe.schemas.plan.AgentSpec;
import dev.evalpipe.schemas.plan.CaseFile;
import dev.evalpipe.schemas.plan.ModelRef;
import dev.evalpipe.schemas.plan.Sampling;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.TaskSetup;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One agent in one attempt. Whatever it is told, says and does goes into the transcript. */
public final class AgentSession implements AgentContext {
  private static final String NOT_RUN = "The call was recorded. It has no result.";

  private final AttemptContext attempt;
  private final AgentSpec spec;
  private final Harness harness;
  private final Toolbox toolbox;
  private final RowTools rowTools;
  private final ModelTurns turns;
  private final @Nullable String sandboxName;
  private final Events events;
  private final AgentResources resources;

  private final ObjectNode state = Json.object();
  private final List<Message> resultImages = new ArrayList<>();

  private volatile @Nullable String programAnswer;

  public AgentSession(
      AttemptContext attempt, AgentSpec spec, Function<AgentSession, Toolbox> toolbox) {
    this.attempt = attempt;
    this.spec = spec;
    this.harness = requireNonNull(Plugins.installed(Harness.class).get(spec.harness()));
    this.resources = attempt.resources();
    this.sandboxName = attempt.sandboxes().held() ? spec.sandbox() : null;
    this.events = attempt.events().at(spec.id(), sandboxName);
    this.toolbox = toolbox.apply(this);
    boolean first = spec.id().equals(attempt.scenario().agents().getFirst().id());
    this.rowTools = new RowTools(first ? attempt.task().tools() : List.of());
    this.turns = new ModelTurns(this, attempt, rowTools);
  }

  public Harness harness() {
    return harness;
  }

  public AttemptContext attempt() {
    return attempt;
  }

  public AgentSpec spec() {
    return spec;
  }

  /** Starts its conversation, for the task or for one step of it, with no notes from before. */
  public void open() {
    state.removeAll();
    programAnswer = null;
    if (hasSandbox()) {
      sandbox().enterPhase(attempt.task().agentSettings());
    }
    TaskSkills.listedIn(attempt.scenario().opening(spec, attempt.task()), this)
        .forEach(this::prompt);
  }

  /** Events about this agent and its sandbox. */
  public Events events() {
    return events;
  }

  @Override
  public boolean hasSandbox() {
    return sandboxName != null;
  }

  @Override
  public RemoteSandbox sandbox() {
    return attempt.sandboxes().use(requireNonNull(sandboxName, "the agent has no sandbox"));
  }

  @Override
  public CommandResult exec(Command command) {
    return sandbox().exec(attempt.budget().capped(asAgent(command)));
  }

  /** The command with the task's variables, as the case's user, else the task's or the image's. */
  public Command asAgent(Command command) {
    TaskSetup.RunSettings task = attempt.task().agentSettings();
    Map<String, String> variables =
        new HashMap<>(spec.needs().referenceSolution() ? attempt.task().solutionEnv() : task.env());
    variables.putAll(command.env());
    return command.asUser(spec.osUser() == null ? task.user() : spec.osUser()).withEnv(variables);
  }

  @Override
  public Scenario.Limits limits() {
    return attempt.scenario().limits();
  }

  @Override
  public BlobStore blobs() {
    return attempt.blobs();
  }

  @Override
  public <T extends Record> T settings(Class<T> type) {
    return resources.settings().section(spec.harness(), type);
  }

  @Override
  public Map<String, CaseFile> referenceSolution() {
    return spec.needs().referenceSolution() ? attempt.task().solution() : Map.of();
  }

  @Override
  public Map<String, CaseFile> caseFiles(String path) {
    return SandboxPaths.filesWithin(List.of(path), attempt.plan().files());
  }

  /** With several agents, each has a directory of its own. */
  @Override
  public void keep(String name, byte[] content) {
    if (!SandboxPaths.resolve("/", name).equals("/" + name)) {
      throw new IllegalArgumentException(
          "an artifact's name is a plain relative path, not " + name);
    }
    byte[] clean = resources.secrets().scrub(content);
    String path = attempt.scenario().agents().size() > 1 ? agentId() + "/" + name : name;
    attempt.stepArtifact(new Attempt.Artifact(path, blobs().put(clean), clean.length, 0644));
  }

  @Override
  public Outcome run(AgentProgram program) throws InterruptedException {
    return resources.external().run(this, program);
  }

  @Override
  public Outcome run(AgentServer server) throws InterruptedException {
    return resources.external().run(this, server);
  }

  @Override
  public ModelRef model() {
    return requireNonNull(attempt.cell().models().get(spec.modelSlot()), spec.modelSlot());
  }

  @Override
  public Sampling sampling() {
    return spec.sampling().forSample(attempt.sampleIndex());
  }

  /** Its answer when a limit or a failure stops it. */
  public String answerSoFar() {
    return Objects.requireNonNullElseGet(programAnswer, this::lastText);
  }

  /** For a program, whose model's last text may be that of a side call. */
  public void setAnswerSoFar(String text) {
    programAnswer = text;
  }

  /** The last text that its model wrote. */
  public String lastText() {
    return attempt
        .lastReply(reply -> isOwn(reply) && !reply.message().text().isBlank())
        .map(reply -> reply.message().text())
        .orElse("");
  }

  public Entry.@Nullable Reply lastReply() {
    return attempt.lastReply(this::isOwn).orElse(null);
  }

  private boolean isOwn(Entry.Reply reply) {
    return reply.agent().equals(agentId());
  }

  /** Whether the provider, and not the model's own work, made its latest call take long. */
  public boolean lastCallDelayed() {
    return turns.lastCallDelayed();
  }

  @Override
  public void record(String name, CommandResult result) {
    attempt.record(
        new Entry.StepRun(
            System.currentTimeMillis(),
            name,
            spec.harness(),
            sandboxName,
            !result.succeeded(),
            result.durationMillis(),
            result.stdout(),
            result.stderr()));
  }

  @Override
  public String agentId() {
    return spec.id();
  }

  @Override
  public JsonNode options() {
    return OptionValues.filled(harness, spec.options(), attempt.task().row());
  }

  @Override
  public ObjectNode state() {
    return state;
  }

  @Override
  public List<Message> conversation() {
    return attempt.conversation(agentId());
  }

  @Override
  public void prompt(Message message) {
    closeRowCalls();
    attempt.record(new Entry.Prompt(System.currentTimeMillis(), spec.id(), message));
  }

  /**
   * Hands the agent a turn of the user.
   *
   * @param answer what the agent had said to the user, or null before its first turn
   * @param call the call that wrote the text, if a model did
   */
  public void hearUser(String text, @Nullable String answer, Entry.@Nullable SideCall call) {
    closeRowCalls();
    Entry.Reply last = lastReply();
    String inReplyTo = last != null && last.message().text().equals(answer) ? null : answer;
    attempt.record(
        new Entry.Prompt(
            System.currentTimeMillis(), spec.id(), Message.user(text), true, inReplyTo, call));
  }

  /** Whether the call is only recorded. With no tools but its row's, any call of an agent is. */
  public boolean isRowCall(Message.ToolCall call) {
    return !rowTools.all().isEmpty() && (spec.tools().isEmpty() || rowTools.has(call.name()));
  }

  /** Providers refuse a conversation that goes on after a call with no result. */
  private void closeRowCalls() {
    Entry.Reply last = rowTools.all().isEmpty() ? null : lastReply();
    if (last == null) {
      return;
    }
    Set<String> answered =
        conversation().reversed().stream()
            .takeWhile(message -> message.role() != Message.Role.ASSISTANT)
            .map(Message::toolCallId)
            .collect(Collectors.toSet());
    for (Message.ToolCall call : last.message().toolCalls()) {
      if (isRowCall(call) && !answered.contains(call.id())) {
        toolResult(call.id(), call.name(), NOT_RUN, false);
      }
    }
  }

  @Override
  public List<Model.Tool> tools() {
    return Stream.concat(
            toolbox.descriptions().stream().filter(tool -> !rowTools.has(tool.name())),
            rowTools.all().stream())
        .toList();
  }

  @Override
  public Model.Reply complete(List<Model.Tool> offered) throws InterruptedException {
    closeRowCalls();
    return complete(null, conversation(), offered, sampling(), null);
  }

  /**
   * One model call within the item's limits. Only the reply is recorded.
   *
   * @param server what is asked in place of the agent's model, or null
   * @param program the same request in a program's own words, or null
   */
  public Model.Reply complete(
      @Nullable Model server,
      List<Message> messages,
      List<Model.Tool> offered,
      Sampling sampling,
      @Nullable ProgramRequest program)
      throws InterruptedException {
    return turns.complete(server, messages, offered, sampling, program);
  }

  @Override
  public Model.Reply pickChoice(String delimiter) throws InterruptedException {
    return turns.pickChoice(delimiter);
  }

  @Override
  public Message call(Message.ToolCall call) throws InterruptedException {
    if (isRowCall(call)) {
      return Message.toolResult(call.id(), NOT_RUN);
    }
    attempt.budget().checkClock();
    ToolOutput result;
    try (Service _ = attempt.activities().begin(Kind.TOOL, agentId(), call.name())) {
      result = toolbox.run(call);
    }
    toolResult(call.id(), call.name(), result.text(), result.failed());
    if (!result.images().isEmpty()) {
      resultImages.add(PortableMessages.imagesOf(call.id(), result.images()));
    }
    if (!resultImages.isEmpty() && isLastToRun(call)) {
      resultImages.forEach(this::prompt);
      resultImages.clear();
    }
    return Message.toolResult(call.id(), result.text());
  }

  /** Providers take images only in a user message, and none between the results of one reply. */
  private boolean isLastToRun(Message.ToolCall call) {
    List<Message.ToolCall> asked = lastCalls().stream().filter(each -> !isRowCall(each)).toList();
    return !asked.contains(call) || asked.getLast().equals(call);
  }

  /** The calls that its latest reply asks for. */
  public List<Message.ToolCall> lastCalls() {
    Entry.Reply last = lastReply();
    return last == null ? List.of() : last.message().toolCalls();
  }

  public Toolbox toolbox() {
    return toolbox;
  }

  /** Records what a tool gave back, whoever ran it. */
  public void toolResult(String callId, String tool, String text, boolean failed) {
    attempt.record(
        new Entry.ToolResult(
            System.currentTimeMillis(), spec.id(), sandboxName, callId, tool, text, failed));
    attempt.recordRefusals();
    events.emit(
        EventType.TOOL_CALL,
        Json.object().put("tool", tool).put("failed", failed).put("characters", text.length()));
  }

  /** Hands the agent a message from a channel. */
  public void receive(String from, String channel, String text) {
    closeRowCalls();
    attempt.record(
        new Entry.MessageDelivered(System.currentTimeMillis(), spec.id(), from, channel, text));
    events.emit(
        EventType.MESSAGE_DELIVERED, Json.object().put("from", from).put("channel", channel));
  }

  /** In a fork, goes on numbering its model calls where the source stopped. */
  public void continueCalls() {
    turns.continueAfter(
        (int)
            attempt.transcript().stream()
                .filter(entry -> entry instanceof Entry.Reply reply && isOwn(reply))
                .count());
  }
}
