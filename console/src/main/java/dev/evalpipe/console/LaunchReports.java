package dev.evalpipe.console;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Launch;
import dev.evalpipe.runtime.cluster.StatusUpdates;
import dev.evalpipe.schemas.EventType;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.run.Pace;
import dev.evalpipe.schemas.run.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The progress and the notices of a broker's launches, as a terminal hears them. It only listens,
 * so it runs from the start, and a page that opens late misses nothing.
 */
final class LaunchReports implements Service {
  private static final int MOST_NOTICES = 20;
  private static final Duration REPLAYED = Duration.ofMinutes(1);

  /** Longer than the time after which a worker repeats a notice that still holds. */
  private static final Duration FRESH = Duration.ofSeconds(45);

  /** {@code current} is false once the run has gone on since. */
  record RunNotice(String message, long millis, boolean current) {}

  private final BrokerConnection connection;
  private final Service subscription;

  /** By launch id. Notices that concern every run are under the empty string. */
  private final Map<String, SequencedMap<String, Long>> notices = new HashMap<>();

  private final Map<String, Progress> progress = new HashMap<>();

  /** By group id, since the runs of one command share their concurrency. */
  private final Map<String, Pace> paces = new HashMap<>();

  LaunchReports(BrokerConnection connection) {
    this.connection = connection;
    this.subscription =
        connection.status().listen(update -> accept(update, System.currentTimeMillis()));
  }

  /** Catches up with the launches that began before this process. */
  static LaunchReports withRecent(BrokerConnection connection) {
    List<Runnable> recent = new ArrayList<>();
    LaunchReports reports = new LaunchReports(connection);
    connection.replayStatus(
        REPLAYED,
        (update, millis) ->
            recent.add(() -> reports.accept(update, Math.min(millis, System.currentTimeMillis()))));
    synchronized (reports) {
      reports.paces.clear();
      recent.forEach(Runnable::run);
    }
    return reports;
  }

  synchronized @Nullable Progress progress(Launch launch) {
    return progress.get(launch.id());
  }

  /** For all the runs of the launch's command. Null until one of them has finished an item. */
  @Nullable Long secondsLeft(Launch launch) {
    List<Launch> group = connection.runs().groupOf(launch);
    synchronized (this) {
      Pace pace = paces.get(launch.groupId());
      Progress total = total(group.stream().filter(member -> !member.over()).toList());
      return pace == null
          ? null
          : pace.secondsLeft(total.expected() - total.finished(), System.currentTimeMillis());
    }
  }

  /** Newest first. */
  synchronized List<RunNotice> notices(Launch launch) {
    Pace pace = paces.get(launch.groupId());
    long lastItem = pace == null ? 0 : pace.lastChangeMillis();
    long fresh = System.currentTimeMillis() - FRESH.toMillis();
    List<RunNotice> found = new ArrayList<>();
    (launch.over() ? Stream.of(launch.id()) : Stream.of("", launch.id()))
        .flatMap(id -> Stream.ofNullable(notices.get(id)))
        .flatMap(byMessage -> byMessage.reversed().entrySet().stream())
        .filter(notice -> notice.getValue() >= launch.requestedMillis() - FRESH.toMillis())
        .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
        .forEach(
            notice -> {
              boolean holds =
                  notice.getValue() > fresh || (found.isEmpty() && notice.getValue() > lastItem);
              found.add(new RunNotice(notice.getKey(), notice.getValue(), holds && !launch.over()));
            });
    return found;
  }

  @Override
  public void close() {
    subscription.close();
  }

  private synchronized void accept(StatusUpdates.StatusUpdate update, long millis) {
    String launchId = Objects.requireNonNullElse(update.launchId(), "");
    if (update.type() == EventType.NOTICE) {
      SequencedMap<String, Long> byMessage =
          notices.computeIfAbsent(launchId, _ -> new LinkedHashMap<>());
      byMessage.putLast(Json.read(update.data(), JsonNode.class).path("message").asText(), millis);
      if (byMessage.size() > MOST_NOTICES) {
        byMessage.pollFirstEntry();
      }
      return;
    }
    progress.put(launchId, Json.read(update.data(), Progress.class));
    Launch launch = connection.runs().launch(launchId);
    if (launch.hasRequest() && connection.runs().hasWholeGroup(launch)) {
      keepPace(connection.runs().groupOf(launch), millis);
    }
  }

  /** Waits until all have reported, or a resumed run would add its earlier items to the rate. */
  private void keepPace(List<Launch> group, long millis) {
    if (group.stream().allMatch(member -> member.over() || progress.containsKey(member.id()))) {
      int finished = total(group).finished();
      // A console that joins late can still tell when the count was 0, unless that was a resume.
      boolean late =
          finished > 0
              && group.stream()
                  .map(Launch::opened)
                  .allMatch(opened -> opened == null || opened.getFinished() == null);
      Launch first = group.getFirst();
      paces
          .computeIfAbsent(
              first.groupId(),
              _ -> late ? new Pace(first.requestedMillis(), 0) : new Pace(millis, finished))
          .update(millis, finished);
    }
  }

  private Progress total(List<Launch> launches) {
    return Progress.total(
        launches.stream().flatMap(launch -> Stream.ofNullable(progress.get(launch.id()))).toList());
  }
}
