package dev.evalpipe.schemas.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.schemas.attempt.ItemError;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Score;
import dev.evalpipe.schemas.attempt.ScoreNames;
import dev.evalpipe.schemas.plan.AgentSpec;
import dev.evalpipe.schemas.plan.Cell;
import dev.evalpipe.schemas.plan.DataSelection;
import dev.evalpipe.schemas.plan.ModelRef;
import dev.evalpipe.schemas.plan.Plan;
import dev.evalpipe.schemas.plan.ScorerSpec;
import dev.evalpipe.schemas.plan.ValueRange;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * {@code run_manifest.json}: what was run, and under which conditions it really ran.
 *
 * @param launchId the latest start of the run
 * @param reason why a cancelled run stopped
 * @param seconds the time for which the run was open, over the launches that ended
 * @param caseFiles the SHA-256 of each of the case's files
 * @param tasksHash covers the selected tasks, where {@code dataHash} covers the whole data set
 * @param modelFiles the SHA-256 of the file behind each model that reads one
 */
public record RunManifest(
    int formatVersion,
    String runId,
    String launchId,
    RunState state,
    @Nullable ItemError reason,
    String createdAt,
    @Nullable String endedAt,
    double seconds,
    String caseId,
    String caseHash,
    Map<String, String> caseFiles,
    @Nullable String dataSource,
    String dataHash,
    String tasksHash,
    int tasks,
    DataSelection selection,
    int epochs,
    List<String> models,
    Map<String, String> modelFiles,
    List<CellPlan> cells,
    Plan.@Nullable Origin origin,
    boolean strictIsolation,
    @JsonUnwrapped Provenance provenance,
    @JsonUnwrapped Conditions conditions,
    @JsonProperty("case") JsonNode resolvedCase) {

  /** Rises only with a change that an older reader would misread. */
  public static final int FORMAT_VERSION = 2;

  public RunManifest {
    selection = Objects.requireNonNullElse(selection, DataSelection.ALL);
  }

  /** Which rule gave a scorer's scores. */
  public record ScorerVersion(String type, String version) {
    /** The version of every scorer in a run of 0.1.0, which records none. */
    public static final String FIRST = "1";
  }

  /**
   * One variant with one model in each slot.
   *
   * @param scorers the ids of its scorers
   * @param scorerVersions by scorer id; empty in a run of 0.1.0
   * @param scoresReasoning whether a reply that holds only reasoning is scored on that text
   * @param referenceChecks where the task's reference solution runs in place of agents, the scorers
   *     that check it in its sandbox; else null
   * @param ranges what scorers stated of their values, by scorer id and then by name
   */
  public record CellPlan(
      String label,
      Map<String, String> variant,
      Map<String, String> models,
      List<String> scorers,
      Map<String, ScorerVersion> scorerVersions,
      boolean scoresReasoning,
      @Nullable List<String> referenceChecks,
      @JsonInclude(JsonInclude.Include.NON_EMPTY) Map<String, Map<String, ValueRange>> ranges) {
    public CellPlan {
      scorerVersions = Objects.requireNonNullElse(scorerVersions, Map.of());
      ranges = Objects.requireNonNullElse(ranges, Map.of());
    }

    /** The ranges that the scorer stated, by the names of its values. */
    public Map<String, ValueRange> rangesOf(String scorerId) {
      return ranges.getOrDefault(scorerId, Map.of());
    }

    /**
     * What an item with these scores counts as under the key, or null where it has no such value.
     */
    public @Nullable Score score(Map<String, Score> scores, String key) {
      if (scores.containsKey(key)) {
        return scores.get(key);
      }
      String scorer = ScoreNames.scorerOf(key, scorers);
      Score ungraded = ScoreNames.ungraded(ScoreNames.valuesOf(scorer, scores, scorers));
      return ungraded == null ? null : ungraded.withValue(least(key));
    }

    /** The low end of the range that the key's scorer stated for it, or else 0. */
    public double least(String key) {
      String scorer = ScoreNames.scorerOf(key, scorers);
      return ValueRange.least(ScoreNames.name(scorer, key), rangesOf(scorer));
    }

    public static CellPlan of(Cell cell) {
      Map<String, String> models = new TreeMap<>();
      cell.models().forEach((slot, model) -> models.put(slot, model.toString()));
      List<ScorerSpec> specs = cell.scenario().scorers();
      List<String> scorers = specs.stream().map(ScorerSpec::id).toList();
      Map<String, ScorerVersion> versions = new TreeMap<>();
      Map<String, Map<String, ValueRange>> ranges = new TreeMap<>();
      for (ScorerSpec scorer : specs) {
        versions.put(scorer.id(), new ScorerVersion(scorer.type(), scorer.version()));
        if (!scorer.needs().ranges().isEmpty()) {
          ranges.put(scorer.id(), scorer.needs().ranges());
        }
      }
      List<AgentSpec> agents = cell.scenario().agents();
      boolean reference =
          !agents.isEmpty() && agents.stream().allMatch(agent -> agent.needs().referenceSolution());
      List<String> checks =
          specs.stream().filter(scorer -> scorer.sandbox() != null).map(ScorerSpec::id).toList();
      return new CellPlan(
          cell.label(),
          cell.variant(),
          models,
          scorers,
          versions,
          specs.stream().anyMatch(ScorerSpec::scoresReasoning),
          reference ? checks : null,
          ranges);
    }
  }

  /**
   * What the results show was realized, as opposed to what was asked for.
   *
   * @param isolationMode the weakest among the items that needed a sandbox; null while no item
   *     shows one
   * @param autoClearSeconds the longest among the sandboxes, or null with none
   * @param unenforced the limits that a backend could not apply
   */
  public record Conditions(
      Sandboxing.@Nullable Mode isolationMode,
      Map<Sandboxing.Mode, Integer> isolationModeCounts,
      @Nullable Integer autoClearSeconds,
      Map<String, String> harnessVersions,
      Map<String, String> imageDigests,
      List<String> unenforced) {}

  /** The manifest of a run that has just begun. */
  public static RunManifest of(String runId, String launchId, Plan plan, JsonNode resolvedCase) {
    Map<String, String> files = new TreeMap<>();
    plan.files().forEach((path, file) -> files.put(path, file.blob()));
    List<ModelRef> models =
        plan.cells().stream()
            .flatMap(cell -> new TreeMap<>(cell.models()).values().stream())
            .distinct()
            .toList();
    Map<String, String> modelFiles = new TreeMap<>();
    for (ModelRef model : models) {
      if (model.blob() != null) {
        modelFiles.put(model.toString(), model.blob());
      }
    }
    boolean sandboxed =
        plan.cells().stream().anyMatch(cell -> !cell.scenario().sandboxes().isEmpty());
    return new RunManifest(
        FORMAT_VERSION,
        runId,
        launchId,
        RunState.RUNNING,
        null,
        now(),
        null,
        0,
        plan.caseId(),
        plan.caseHash(),
        files,
        plan.data().source(),
        plan.data().hash(),
        plan.data().tasksBlob(),
        plan.data().tasks(),
        plan.data().selection(),
        plan.epochs(),
        models.stream().map(ModelRef::toString).toList(),
        modelFiles,
        plan.cells().stream().map(CellPlan::of).toList(),
        plan.origin(),
        plan.strictIsolation(),
        Provenance.of(Map.of(), List.of()),
        new Conditions(
            sandboxed ? null : Sandboxing.Mode.SHARED_GATEWAY,
            Map.of(),
            null,
            Map.of(),
            Map.of(),
            List.of()),
        resolvedCase);
  }

  public RunManifest resumedBy(String launch) {
    return copy(
        launch, RunState.RUNNING, null, null, seconds, tasksHash, cells, provenance, conditions);
  }

  /** This run, going on with the launch, the tasks and the scorer versions of a fresh manifest. */
  public RunManifest resumedAs(RunManifest planned) {
    return resumedBy(planned.launchId).with(planned.tasksHash, planned.cells, provenance);
  }

  public RunManifest with(Provenance next) {
    return with(tasksHash, cells, next);
  }

  public RunManifest withCells(List<CellPlan> next) {
    return with(tasksHash, next, provenance);
  }

  /** Adds the endpoints of more models. */
  public RunManifest withEndpoints(Map<String, String> inUse) {
    Map<String, String> endpoints = new TreeMap<>(inUse);
    endpoints.putAll(provenance.endpoints());
    return with(Provenance.of(endpoints, provenance.earlierEndpoints()));
  }

  /** The run is done, or with a reason cancelled, after a launch that took {@code took}. */
  public RunManifest ended(@Nullable ItemError stoppedBy, Duration took, Conditions realized) {
    double total = Math.round(seconds * 1000 + (double) took.toMillis()) / 1000.0;
    RunState end = stoppedBy == null ? RunState.DONE : RunState.CANCELLED;
    return copy(launchId, end, stoppedBy, now(), total, tasksHash, cells, provenance, realized);
  }

  /** The cells' labels for a table: a model's long path is cut where the labels stay distinct. */
  public List<String> shortLabels() {
    List<String> labels = cells.stream().map(CellPlan::label).toList();
    List<String> cut =
        labels.stream().map(label -> label.replaceAll("=(?:[^ /=]*+/){3,64}", "=…/")).toList();
    return Set.copyOf(cut).size() == labels.size() ? cut : labels;
  }

  /** Whether the runs' tasks can be paired. With no data set, the one task is its case's own. */
  public boolean sameData(RunManifest other) {
    boolean noData = dataSource == null && other.dataSource == null;
    return dataHash.equals(other.dataHash) && (!noData || caseId.equals(other.caseId));
  }

  public int itemCount() {
    return tasks * cells.size() * epochs;
  }

  /** The position among the run's tasks of the item at that index. */
  public int taskPosition(int index) {
    return index / (cells.size() * epochs);
  }

  /** The position among the run's cells of the item at that index. */
  public int cellPosition(int index) {
    return index / epochs % cells.size();
  }

  private RunManifest with(String tasksHash, List<CellPlan> cells, Provenance provenance) {
    return copy(
        launchId, state, reason, endedAt, seconds, tasksHash, cells, provenance, conditions);
  }

  /** The parameters are all that can change after a run has begun. */
  private RunManifest copy(
      String launchId,
      RunState state,
      @Nullable ItemError reason,
      @Nullable String endedAt,
      double seconds,
      String tasksHash,
      List<CellPlan> cells,
      Provenance provenance,
      Conditions conditions) {
    return new RunManifest(
        FORMAT_VERSION,
        runId,
        launchId,
        state,
        reason,
        createdAt,
        endedAt,
        seconds,
        caseId,
        caseHash,
        caseFiles,
        dataSource,
        dataHash,
        tasksHash,
        tasks,
        selection,
        epochs,
        models,
        modelFiles,
        cells,
        origin,
        strictIsolation,
        provenance,
        conditions,
        resolvedCase);
  }

  private static String now() {
    return Instant.ofEpochMilli(System.currentTimeMillis()).toString();
  }
}
