package dev.evalpipe.exporter.stats;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.runtime.rundir.RunDirectory;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.plan.DataSelection;
import dev.evalpipe.schemas.run.Result;
import dev.evalpipe.schemas.run.RunManifest;
import dev.evalpipe.schemas.run.RunState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One run, or several that are disjoint shards of one case, read as if they were one run. */
public final class JoinedRun {
  private final List<RunDirectory> shards;
  private final List<RunManifest> manifests;
  private final RunManifest manifest;

  /** Throws {@link BadInputException} where the runs did not measure the same thing. */
  public JoinedRun(List<RunDirectory> shards) {
    this.shards = shards;
    this.manifests = shards.stream().map(RunDirectory::manifest).toList();
    for (int i = 1; i < shards.size(); i++) {
      String difference = difference(manifests.getFirst(), manifests.get(i));
      if (difference != null) {
        throw refusal(
            0, i, "they differ in " + difference, "run every shard with the same case and options");
      }
    }
    this.manifest = shards.size() == 1 ? manifests.getFirst() : joinedManifest();
  }

  public List<RunDirectory> shards() {
    return shards;
  }

  public RunManifest manifest() {
    return manifest;
  }

  /** What a reader must know of the shards, beyond the notes of the first. */
  public List<String> notes() {
    if (shards.size() == 1) {
      return List.of();
    }
    List<String> notes = new ArrayList<>();
    notes.add("These shards are joined: " + joined(RunManifest::runId) + ".");
    if (manifests.stream().map(RunManifest::dataHash).distinct().count() > 1) {
      notes.add(
          "The shards read different data: "
              + joined(run -> String.valueOf(run.dataSource()))
              + ".");
    }
    manifests.forEach(
        run -> run.selection().notes().forEach(note -> notes.add(run.runId() + ": " + note)));
    return notes;
  }

  /**
   * Visits each result, with its index in the joined run.
   *
   * @throws BadInputException where two shards have the same task
   */
  void forEachResult(Consumer<Result> visitor) {
    Map<String, Integer> shardOfTask = new HashMap<>();
    int items = 0;
    for (int i = 0; i < shards.size(); i++) {
      int shard = i;
      int offset = items;
      shards
          .get(shard)
          .forEachResult(
              manifests.get(shard),
              (result, _) -> {
                int owner =
                    shards.size() == 1
                        ? 0
                        : shardOfTask.computeIfAbsent(result.taskId(), _ -> shard);
                if (owner != shard) {
                  throw refusal(
                      owner,
                      shard,
                      "both have the task '" + result.taskId() + "'",
                      "name runs whose tasks are disjoint, and give the rows of split files ids");
                }
                visitor.accept(
                    offset == 0
                        ? result
                        : changed(result, Map.of("index", offset + result.index()), Result.class));
              });
      items += manifests.get(shard).itemCount();
    }
  }

  private static @Nullable String difference(RunManifest one, RunManifest other) {
    if (!one.caseHash().equals(other.caseHash()) && !differOnlyInWhere(one, other)) {
      return "the case";
    }
    if (one.epochs() != other.epochs()) {
      return "the epochs";
    }
    return one.cells().equals(other.cells()) ? null : "the models or the scorers' versions";
  }

  /** {@code dataset.where} only selects rows, so it may be what divides the shards. */
  private static boolean differOnlyInWhere(RunManifest one, RunManifest other) {
    return !one.resolvedCase()
            .at("/dataset/where")
            .equals(other.resolvedCase().at("/dataset/where"))
        && withoutSelection(one).equals(withoutSelection(other))
        && one.caseFiles().equals(other.caseFiles());
  }

  private static JsonNode withoutSelection(RunManifest run) {
    JsonNode copy = run.resolvedCase().deepCopy();
    copy.withObjectProperty("dataset").remove(List.of("where", "path"));
    return copy;
  }

  /** It has the state and the conditions of a shard that is not done, if there is one. */
  private RunManifest joinedManifest() {
    return changed(
        manifests.stream()
            .filter(run -> run.state() != RunState.DONE)
            .findFirst()
            .orElse(manifests.getFirst()),
        Map.of(
            "run_id", joined(RunManifest::runId),
            "data_hash",
                String.join(
                    " ", new TreeSet<>(manifests.stream().map(RunManifest::dataHash).toList())),
            "tasks_hash", joined(RunManifest::tasksHash),
            "tasks", manifests.stream().mapToInt(RunManifest::tasks).sum(),
            "seconds", manifests.stream().mapToDouble(RunManifest::seconds).sum(),
            "selection",
                DataSelection.ALL.withGroupSizes(
                    manifests.stream()
                        .flatMap(run -> run.selection().groupSizes().stream())
                        .toList())),
        RunManifest.class);
  }

  private String joined(Function<RunManifest, String> part) {
    return manifests.stream().map(part).collect(Collectors.joining(" + "));
  }

  private static <T> T changed(T record, Map<String, Object> fields, Class<T> type) {
    ObjectNode tree = Json.MAPPER.valueToTree(record);
    fields.forEach(tree::putPOJO);
    return Json.read(Json.bytes(tree), type);
  }

  private BadInputException refusal(int one, int other, String reason, String fix) {
    return new BadInputException(
        "%s and %s are runs of one case and model, but cannot be joined as shards: %s"
            .formatted(shards.get(one).path(), shards.get(other).path(), reason),
        fix + "; 'evalpipe compare' sets two runs side by side");
  }
}
