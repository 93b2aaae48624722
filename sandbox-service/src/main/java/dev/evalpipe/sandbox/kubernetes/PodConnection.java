package dev.evalpipe.sandbox.kubernetes;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import io.fabric8.kubernetes.client.http.WebSocket;
import io.fabric8.kubernetes.client.http.WebSocketHandshakeException;
import java.util.List;
import java.util.concurrent.ExecutionException;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * The way to a pod's containers, through the API server and the node. It waits out a short outage
 * of either. After a longer one the pod stays lost: a caller would otherwise take the processes
 * that did not start for a sign that the agent has filled the sandbox, and kill those that run
 * there.
 */
final class PodConnection {
  private final ClusterClient cluster;
  private final ExpiringPod pod;
  private volatile @Nullable String whyUnreachable;

  PodConnection(ClusterClient cluster, ExpiringPod pod) {
    this.cluster = cluster;
    this.pod = pod;
  }

  /** Opens the streams of a new process, or fails as LOST. */
  WebSocket open(String container, List<String> command, WebSocket.Listener listener)
      throws InterruptedException {
    long deadline = System.nanoTime() + cluster.timeout().toNanos();
    while (true) {
      requireReachable();
      try {
        return cluster.exec(pod.name(), container, command, listener).get();
      } catch (ExecutionException e) {
        if (hasEnded()) {
          throw new SandboxFailure(Reason.LOST, "the sandbox's pod has ended", e);
        } else if (System.nanoTime() - deadline > 0) {
          whyUnreachable = describe(e);
        } else {
          Thread.sleep(ClusterClient.RETRY_PAUSE);
        }
      }
    }
  }

  void requireReachable() {
    if (whyUnreachable != null) {
      throw unreachable(whyUnreachable);
    }
  }

  static SandboxFailure unreachable(String why) {
    return new SandboxFailure(Reason.LOST, "the sandbox's pod cannot be reached: " + why);
  }

  /** False if the cluster does not say. */
  private boolean hasEnded() {
    try {
      return pod.status().filter(PodStates::allRunning).isEmpty();
    } catch (SandboxFailure e) {
      return false;
    }
  }

  private static String describe(ExecutionException failure) {
    WebSocketHandshakeException refusal =
        ExceptionUtils.throwableOfType(failure, WebSocketHandshakeException.class);
    return refusal == null
        ? ExceptionUtils.getRootCauseMessage(failure)
        : "the API server answered an exec with status " + refusal.getResponse().code();
  }
}
