package dev.evalpipe.exporter.report;

import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.Difference;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Lays out a comparison of two runs. */
final class ComparisonDocument {
  private static final int MOST_TASKS_NAMED = 12;

  private record PairedMean(String run, String scorer, String tasks, @Nullable Double mean) {}

  private record TaskList(String pairing, String change, List<String> ids) {}

  private ComparisonDocument() {}

  static Document of(Comparison comparison) {
    List<Difference> differences =
        comparison.pairings().stream().map(Comparison.Pairing::figures).toList();
    List<PairedMean> means = new ArrayList<>();
    List<TaskList> tasks = new ArrayList<>();
    for (Comparison.Pairing pairing : comparison.pairings()) {
      Difference pair = pairing.figures();
      String pairs = Figures.pairedTasks(pair);
      means.add(new PairedMean(pair.first(), pair.scorer(), pairs, pair.firstMean()));
      means.add(new PairedMean(pair.second(), pair.scorer(), pairs, pair.secondMean()));
      String which =
          differences.size() == 1
              ? ""
              : pair.first() + " minus " + pair.second() + ", " + pair.scorer();
      tasks.add(new TaskList(which, "gained", ids(pairing.gainedTasks())));
      tasks.add(new TaskList(which, "lost", ids(pairing.lostTasks())));
      tasks.add(new TaskList(which, "left out with no score", pairing.leftOutTasks()));
    }
    tasks.removeIf(list -> list.ids().isEmpty());
    return new Document(
        comparison.firstRun() + " minus " + comparison.secondRun(),
        List.of("Paired by task. A task is gained where the first scores higher."),
        List.of(
            SummaryDocument.differences(differences, whole -> whole),
            new TableBuilder<>("Means over the paired tasks", means.stream().distinct().toList())
                .label("run", PairedMean::run)
                .label("scorer", PairedMean::scorer)
                .label("tasks", PairedMean::tasks)
                .scores("mean", PairedMean::mean, PairedMean::scorer)
                .build(),
            new TableBuilder<>("Tasks", tasks)
                .label("pairing", TaskList::pairing)
                .label("change", TaskList::change)
                .label("ids", list -> firstFew(list.ids()))
                .build()),
        comparison.notes(),
        List.of());
  }

  private static List<String> ids(List<Comparison.Flip> flips) {
    return flips.stream().map(Comparison.Flip::taskId).toList();
  }

  private static String firstFew(List<String> ids) {
    String named = ids.stream().limit(MOST_TASKS_NAMED).collect(Collectors.joining(", "));
    int more = ids.size() - MOST_TASKS_NAMED;
    return more > 0 ? named + " and " + Figures.count(more) + " more" : named;
  }
}
