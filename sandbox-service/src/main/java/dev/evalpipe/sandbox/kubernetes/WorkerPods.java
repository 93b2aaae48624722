package dev.evalpipe.sandbox.kubernetes;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.runtime.Tokens;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Starts one worker's pods, and extends their deadlines for as long as the worker lives. */
final class WorkerPods implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(WorkerPods.class);

  /** A pod whose containers have all started, with its status at that moment. */
  record StartedPod(ExpiringPod pod, PodStatus status) {}

  private final ClusterClient cluster;
  private final String workerId;
  private final Set<ExpiringPod> live = ConcurrentHashMap.newKeySet();
  private final Thread extender = Thread.ofVirtual().unstarted(this::extendUntilClosed);

  WorkerPods(ClusterClient cluster, String workerId) {
    this.cluster = cluster;
    this.workerId = workerId;
    extender.start();
  }

  /** Waits for room in the cluster, and until the status is as wanted. A failure leaves no pod. */
  StartedPod start(
      NetworkRole role, PodSpec spec, Predicate<PodStatus> wanted, Consumer<String> progress)
      throws InterruptedException {
    Pod manifest =
        new PodBuilder()
            .withNewMetadata()
            .withName("evalpipe-" + Tokens.id())
            .addToLabels("app.kubernetes.io/managed-by", "evalpipe")
            .addToLabels(ExpiringPod.WORKER_LABEL, workerId)
            .addToLabels(NetworkRole.LABEL, role.label())
            .addToAnnotations("cluster-autoscaler.kubernetes.io/safe-to-evict", "false")
            .addToAnnotations("karpenter.sh/do-not-disrupt", "true")
            // A service mesh's proxy would accept every connection, and so defeat the self-check.
            .addToLabels("sidecar.istio.io/inject", "false")
            .addToAnnotations("linkerd.io/inject", "disabled")
            .endMetadata()
            .withSpec(spec)
            .build();
    ExpiringPod pod = new ExpiringPod(cluster, manifest, live::remove);
    live.add(pod);
    try {
      return new StartedPod(pod, new PodStartup(cluster, pod, progress).await(wanted));
    } catch (RuntimeException | InterruptedException e) {
      pod.removeQuietly();
      throw e;
    }
  }

  void removeOf(String worker) {
    cluster.run(
        "remove a worker's pods",
        api -> api.batch().v1().jobs().withLabel(ExpiringPod.WORKER_LABEL, worker).delete());
  }

  private void extendUntilClosed() {
    try {
      while (true) {
        Thread.sleep(ExpiringPod.LONGEST_LEAD.dividedBy(5));
        live.forEach(pod -> Thread.startVirtualThread(() -> extend(pod)));
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }

  private static void extend(ExpiringPod pod) {
    try {
      pod.extend();
    } catch (SandboxFailure e) {
      LOG.debug("The deadline of {} was not extended", pod.name(), e);
    }
  }

  @Override
  public void close() {
    extender.interrupt();
  }
}
