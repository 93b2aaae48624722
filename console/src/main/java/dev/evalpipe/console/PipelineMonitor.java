package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.cluster.BrokerConnection;
import dev.evalpipe.runtime.cluster.Deployment;
import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.runtime.stage.WorkerLoad;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the workers' heartbeats say of the pipeline, and whether they arrive at all. */
final class PipelineMonitor implements Service {
  private static final Duration LOST_AFTER = Peers.PERIOD.multipliedBy(3);

  /**
   * One stage over all its workers and all live runs.
   *
   * @param scalable whether workers can be added, which they cannot to an embedded run
   */
  record StageLoad(
      String name,
      double rate,
      long backlog,
      int inFlight,
      long held,
      long workers,
      boolean scalable) {}

  private final BrokerConnection connection;
  private final Deployment deployment;
  private final long startedNanos = System.nanoTime();
  private final Service ownHeartbeat;
  private volatile long heardMillis = System.currentTimeMillis();

  PipelineMonitor(LiveSources sources) {
    this.connection = sources.connection();
    this.deployment = sources.deployment();
    // Its own heartbeat tells a broker that is down from one that has no workers.
    this.ownHeartbeat = connection.peers().announce("console", Map::of);
  }

  /** When the broker was last heard, or null while it is. */
  @Nullable Long lostSinceMillis() {
    Duration silence = connection.peers().silence();
    long since = System.currentTimeMillis() - silence.toMillis();
    if (since - heardMillis > Peers.PERIOD.toMillis() / 2) {
      heardMillis = since;
    }
    boolean lost =
        deployment.scalable
            && silence.compareTo(LOST_AFTER) > 0
            && System.nanoTime() - startedNanos > LOST_AFTER.toNanos();
    return lost ? heardMillis : null;
  }

  /** Empty while a service that has not been heard may yet be. */
  List<StageLoad> stages() {
    List<StageLoad> stages = BrokerConnection.SERVICES.stream().map(this::stage).toList();
    boolean known =
        connection.peers().canDetectDeadWorkers()
            || stages.stream().allMatch(stage -> stage.workers() > 0);
    return known ? stages : List.of();
  }

  @Override
  public void close() {
    ownHeartbeat.close();
  }

  /** The loader is no stage with a heartbeat, so its rate is what reaches the next one. */
  private StageLoad stage(String name) {
    Collection<WorkerLoad> workers = WorkerLoad.ofStage(connection.peers(), name);
    double rate =
        name.equals("loader")
            ? WorkerLoad.ofStage(connection.peers(), "sandbox").stream()
                .mapToDouble(WorkerLoad::intake)
                .sum()
            : workers.stream().mapToDouble(WorkerLoad::rate).sum();
    return new StageLoad(
        name,
        rate,
        workers.stream().mapToLong(WorkerLoad::backlog).sum(),
        workers.stream().mapToInt(WorkerLoad::inFlight).sum(),
        workers.stream().mapToLong(WorkerLoad::held).sum(),
        connection.workerCount(name),
        deployment.scalable);
  }
}
