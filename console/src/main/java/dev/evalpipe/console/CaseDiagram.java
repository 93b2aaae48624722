package dev.evalpipe.console;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.plan.AgentSpec;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.McpServerSpec;
import dev.evalpipe.schemas.plan.ModelRef;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.schemas.plan.SandboxSpec;
import dev.evalpipe.schemas.plan.Scenario;
import dev.evalpipe.schemas.plan.ScorerSpec;
import dev.evalpipe.schemas.plan.ScriptToolSpec;
import dev.evalpipe.schemas.plan.Step;
import dev.evalpipe.schemas.plan.Task;
import dev.evalpipe.schemas.plan.TaskSetup;
import dev.evalpipe.schemas.run.AttemptLine;
import dev.evalpipe.schemas.run.RunState;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the case flow draws for one cell. It holds no prompt, script or file.
 *
 * @param user the model of the simulated user, who talks to the first agent; or null
 * @param task where each task brings its own sandbox, the one whose sandbox is drawn; else null
 */
record CaseDiagram(
    int schemaVersion,
    @Nullable String user,
    List<AgentNode> agents,
    List<ChannelNode> channels,
    List<SandboxNode> sandboxes,
    Creation creation,
    List<ActionNode> steps,
    List<ActionNode> scorers,
    List<String> extensions,
    @Nullable String task) {

  /** Whether some item of the cell has had its sandboxes. */
  enum Creation {
    CREATED,
    NOT_CREATED_YET,
    NOT_CREATED
  }

  /** {@code sandbox} is null for an agent that has none. */
  record AgentNode(
      String id,
      String harness,
      @Nullable String model,
      List<String> tools,
      @Nullable String sandbox) {}

  /** {@code paraphraser} is the model that rewrites its messages, or null. */
  record ChannelNode(
      String id, List<String> members, double drop, int delayTurns, @Nullable String paraphraser) {}

  /** {@code servers} and {@code scripts} are the tools that run in it. */
  record SandboxNode(
      String name,
      String backend,
      @Nullable String image,
      SandboxProfile.Network network,
      List<String> allowedHosts,
      List<String> sideCars,
      List<String> servers,
      List<String> scripts) {}

  /** A step or a scorer, and the item's sandbox that it runs in, unless it gets a fresh one. */
  record ActionNode(
      String id,
      String type,
      @Nullable String sandbox,
      boolean freshSandbox,
      List<String> models) {}

  static CaseDiagram of(RunCatalog catalog, RunReader run, int position) {
    Plan plan = run.plan();
    Cell cell = plan.cells().get(position);
    Scenario scenario = cell.scenario();
    Task task = scenario.sandboxes().isEmpty() ? null : taskWithSetup(run, position);
    TaskSetup setup = task == null ? null : task.setup();
    return new CaseDiagram(
        plan.schemaVersion(),
        model(cell, scenario.user()),
        scenario.agents().stream().map(agent -> agent(cell, agent)).toList(),
        scenario.channels().stream().map(channel -> channel(cell, channel)).toList(),
        scenario.sandboxes().stream().map(spec -> sandbox(scenario, spec, setup)).toList(),
        creation(catalog, run, plan, position),
        scenario.steps().stream().map(CaseDiagram::step).toList(),
        scenario.scorers().stream().map(scorer -> scorer(cell, scorer, setup)).toList(),
        scenario.extensions().stream().map(Scenario.ExtensionSpec::as).toList(),
        task == null ? null : task.id());
  }

  /** Events do not name a sandbox's cell, so they count only where all cells have the same. */
  private static Creation creation(RunCatalog catalog, RunReader run, Plan plan, int position) {
    Map<Sandboxing.State, Integer> states = run.summary().cells().get(position).sandboxStates();
    List<SandboxSpec> own = plan.cells().get(position).scenario().sandboxes();
    boolean alike = plan.cells().stream().allMatch(cell -> cell.scenario().sandboxes().equals(own));
    if (states.containsKey(Sandboxing.State.READY)
        || (!own.isEmpty() && alike && catalog.madeSandbox(run))) {
      return Creation.CREATED;
    }
    boolean mayCome =
        run.manifest().state() == RunState.RUNNING && !states.containsKey(Sandboxing.State.FAILED);
    return mayCome ? Creation.NOT_CREATED_YET : Creation.NOT_CREATED;
  }

  /** The task of the cell's first finished item, if that task brings its own sandbox. */
  private static @Nullable Task taskWithSetup(RunReader run, int position) {
    ItemFilter inCell = ItemFilter.of(Map.of("cell", Integer.toString(position))::get);
    ItemIndex items = run.items();
    return items.page(inCell).rows().stream()
        .findFirst()
        .map(row -> items.item(row.index(), inCell).stored())
        .map(AttemptLine::task)
        .filter(task -> task.setup() != null)
        .orElse(null);
  }

  private static AgentNode agent(Cell cell, AgentSpec spec) {
    return new AgentNode(
        spec.id(), spec.harness(), model(cell, spec.modelSlot()), spec.tools(), spec.sandbox());
  }

  private static ChannelNode channel(Cell cell, Scenario.Channel spec) {
    return new ChannelNode(
        spec.id(), spec.members(), spec.drop(), spec.delayTurns(), model(cell, spec.paraphrase()));
  }

  private static SandboxNode sandbox(
      Scenario scenario, SandboxSpec spec, @Nullable TaskSetup setup) {
    SandboxProfile profile = setup == null ? spec.profile() : setup.profile();
    Stream<McpServerSpec> ofCase =
        scenario.tools().servers().stream().filter(server -> runsIn(scenario, server, spec.name()));
    Stream<McpServerSpec> ofTask =
        setup != null && scenario.hasAgentIn(spec.name())
            ? setup.mcpServers().stream()
            : Stream.empty();
    List<String> agentsHosts = setup == null ? null : setup.agent().hosts();
    return new SandboxNode(
        spec.name(),
        profile.backend(),
        profile.image(),
        profile.network(),
        Objects.requireNonNullElse(agentsHosts, profile.allowedHosts()),
        profile.container().sideCars(),
        Stream.concat(ofCase, ofTask).map(McpServerSpec::id).toList(),
        scenario.tools().scripts().stream()
            .filter(script -> script.sandbox().equals(spec.name()))
            .map(ScriptToolSpec::name)
            .toList());
  }

  /** A server that names no sandbox runs in that of each agent that lists it. */
  private static boolean runsIn(Scenario scenario, McpServerSpec server, String sandbox) {
    return server.sandbox() != null
        ? sandbox.equals(server.sandbox())
        : scenario.agents().stream()
            .anyMatch(
                agent -> sandbox.equals(agent.sandbox()) && agent.tools().contains(server.id()));
  }

  private static ActionNode scorer(Cell cell, ScorerSpec spec, @Nullable TaskSetup setup) {
    boolean separate = spec.needs().taskFiles() && setup != null && setup.separateScorer() != null;
    return new ActionNode(
        spec.id(),
        spec.type(),
        separate ? null : spec.sandbox(),
        separate || spec.needs().profile() != null,
        spec.needs().modelSlots().stream()
            .flatMap(slot -> Stream.ofNullable(model(cell, slot)))
            .toList());
  }

  private static ActionNode step(Step step) {
    JsonNode tree = Json.MAPPER.valueToTree(step);
    return new ActionNode(
        step.id(), tree.path("type").asText(), tree.path("sandbox").textValue(), false, List.of());
  }

  private static @Nullable String model(Cell cell, Scenario.@Nullable SideModel side) {
    return side == null ? null : model(cell, side.modelSlot());
  }

  private static @Nullable String model(Cell cell, String slot) {
    ModelRef model = cell.models().get(slot);
    return model == null ? null : model.toString();
  }
}
