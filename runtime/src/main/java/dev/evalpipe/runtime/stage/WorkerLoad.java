package dev.evalpipe.runtime.stage;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.cluster.Peers;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.function.Supplier;

/**
 * The heartbeat in which a worker says how busy its stage has been in the last few seconds.
 *
 * @param rate records finished in a second
 * @param intake records that arrived in a second
 * @param held the fewest records that it held, waiting or in flight
 */
public record WorkerLoad(double rate, double intake, long backlog, int inFlight, long held) {
  private static final int SAMPLES = 3;

  /** A worker's counts at one moment. */
  record LoadSample(long nanos, long finished, long backlog, int inFlight) {
    long held() {
      return backlog + inFlight;
    }
  }

  /** Of each live worker of the stage. */
  public static Collection<WorkerLoad> ofStage(Peers peers, String stage) {
    return peers.live(subject(stage), WorkerLoad.class).values();
  }

  static Service announce(Peers peers, String stage, Supplier<LoadSample> counts) {
    Deque<LoadSample> samples = new ArrayDeque<>();
    return peers.announce(subject(stage), () -> next(samples, counts.get()));
  }

  private static WorkerLoad next(Deque<LoadSample> samples, LoadSample last) {
    synchronized (samples) {
      samples.add(last);
      LoadSample first = samples.size() < SAMPLES ? samples.getFirst() : samples.removeFirst();
      double seconds = Math.max(1, (last.nanos() - first.nanos()) / 1e9);
      long finished = last.finished() - first.finished();
      return new WorkerLoad(
          finished / seconds,
          Math.max(0, finished + last.held() - first.held()) / seconds,
          last.backlog(),
          last.inFlight(),
          samples.stream().mapToLong(LoadSample::held).reduce(first.held(), Math::min));
    }
  }

  private static String subject(String stage) {
    return "load." + stage;
  }
}
