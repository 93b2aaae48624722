package dev.evalpipe.console;

import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.schemas.live.ItemQuery;
import dev.evalpipe.schemas.live.ItemReport;
import dev.evalpipe.schemas.live.RunningItem;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The items that agent workers are running. Each request from a page is one question to them. */
final class RunningItemRoutes {
  private static final Duration TIMEOUT = Duration.ofSeconds(3);
  private static final int MAX_LISTED = 1000;
  private static final int MIN_LISTED_BY_WORKER = 5;
  private static final int MAX_IMAGES = 10_000;

  /**
   * The longest-running items, in the order in which they started.
   *
   * @param live whether the run is live on this console's broker
   * @param silent how many workers did not answer, and whose items are therefore missing
   */
  record RunningList(boolean live, int running, List<RunningItem> items, int silent) {}

  /** The item and its transcript are null if no worker that answered has it. */
  record RunningTranscript(
      @Nullable RunningItem item, ItemReport.@Nullable Part transcript, int silent) {}

  private record Reports(List<ItemReport> all, int silent) {}

  private final @Nullable LiveSources sources;

  /** The blobs that transcripts have named as images. No other is served from the blob store. */
  private final SequencedSet<String> images = new LinkedHashSet<>();

  private RunningItemRoutes(@Nullable LiveSources sources) {
    this.sources = sources;
  }

  /** Add these before the route for a run's files, which takes the blobs that they pass on. */
  static void addTo(Routes routes, @Nullable LiveSources sources) {
    RunningItemRoutes running = new RunningItemRoutes(sources);
    routes.slowJson("/api/runs/:run/running", running::list);
    routes.slowJson("/api/runs/:run/running/:index", running::transcript);
    routes.get("/api/runs/:run/blobs/:blob", running::image);
  }

  private RunningList list(PageRequest request) {
    int limit = Math.clamp(request.number("limit"), 1, MAX_LISTED);
    String launchId = launchId(request);
    // Twice a worker's even share, so that the answers do not grow with the cluster.
    Reports reports =
        ask(
            launchId,
            workers ->
                new ItemQuery.Oldest(
                    launchId,
                    Math.min(limit, Math.max(MIN_LISTED_BY_WORKER, 2 * limit / workers))));
    return new RunningList(
        !launchId.isEmpty(),
        reports.all().stream().mapToInt(ItemReport::matching).sum(),
        reports.all().stream()
            .flatMap(report -> report.items().stream())
            .sorted(
                Comparator.comparingLong(RunningItem::startedMillis)
                    .thenComparingInt(RunningItem::index))
            .limit(limit)
            .toList(),
        reports.silent());
  }

  /** Of several workers that have run the item, the one that started last is followed. */
  private RunningTranscript transcript(PageRequest request) {
    String launchId = launchId(request);
    ItemQuery query =
        new ItemQuery.Entries(
            launchId, request.number("index"), request.text("transcript"), request.number("from"));
    Reports reports = ask(launchId, _ -> query);
    ItemReport newest =
        reports.all().stream()
            .filter(report -> !report.items().isEmpty())
            .min(Comparator.comparingLong(report -> report.items().getFirst().ageMillis()))
            .orElse(ItemReport.NONE);
    ItemReport.Part part = newest.transcript();
    if (part == null) {
      return new RunningTranscript(null, null, reports.silent());
    }
    part.entries()
        .forEach(
            entry -> entry.at("/message/images").findValuesAsText("blob").forEach(this::admit));
    return new RunningTranscript(newest.items().getFirst(), part, reports.silent());
  }

  /** Empty for a run that is not live on this console's broker. */
  private String launchId(PageRequest request) {
    Launch launch =
        sources == null ? null : sources.connection().runs().latest().get(request.text("run"));
    return launch == null || launch.over() ? "" : launch.id();
  }

  private Reports ask(String launchId, IntFunction<ItemQuery> queryForWorkers) {
    if (sources == null || launchId.isEmpty()) {
      return new Reports(List.of(), 0);
    }
    BrokerConnection connection = sources.connection();
    int workers = Math.max(1, (int) connection.workerCount("agent"));
    try {
      List<ItemReport> reports =
          connection.itemQueries().ask(queryForWorkers.apply(workers), workers, TIMEOUT);
      return new Reports(reports, Math.max(0, workers - reports.size()));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return new Reports(List.of(), workers);
    }
  }

  private synchronized void admit(String blob) {
    images.addLast(blob);
    if (images.size() > MAX_IMAGES) {
      images.removeFirst();
    }
  }

  private synchronized boolean isAdmitted(String blob) {
    return images.contains(blob);
  }

  /** An item's images reach the run directory only with its result. */
  private void image(PageRequest request) {
    String type = request.text("as");
    String blob = request.text("blob");
    if (sources == null || !ItemRoutes.IMAGE_TYPES.contains(type) || !isAdmitted(blob)) {
      request.context().next();
      return;
    }
    try {
      request.send(type, sources.blobs().read(blob));
    } catch (UncheckedIOException removed) {
      request.context().next();
    }
  }
}
