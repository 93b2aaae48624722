package dev.evalpipe.sandbox.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElseGet;

import dev.evalpipe.api.sandbox.BlockingRun;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.sandbox.kubernetes.WorkerPods.StartedPod;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicy;
import io.fabric8.kubernetes.api.model.networking.v1.NetworkPolicySpec;
import java.io.ByteArrayOutputStream;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Proves that a pod with {@code network: none} is cut off, since a cluster accepts a NetworkPolicy
 * whether or not anything enforces it.
 *
 * <p>The worker runs a target pod, and sees a control pod connect to it. Each offline sandbox then
 * starts with a container that tries the target until it fails. That also covers the moment for
 * which a new pod's policy is not yet in effect. No other address is ever tried.
 */
final class NetworkCheck implements AutoCloseable {
  private static final String SCRIPT = ShellCode.resource(NetworkCheck.class, "network.sh");
  private static final String PORT = "8080";
  private static final int SCRIPT_GAVE_UP = 3;

  /** How long the target outlasts the last sandbox, so that the next one need not wait for it. */
  private static final Duration LINGER = Duration.ofSeconds(15);

  private final ClusterClient cluster;
  private final WorkerPods pods;
  private final ReentrantLock lock = new ReentrantLock();
  private final AtomicInteger users = new AtomicInteger();
  private final AtomicLong uses = new AtomicLong();
  private volatile @Nullable StartedPod target;
  private volatile @Nullable StartedPod confirmedWith;

  NetworkCheck(ClusterClient cluster, WorkerPods pods) {
    this.cluster = cluster;
    this.pods = pods;
  }

  /**
   * Starts a pod whose first container has proved it offline. Call {@link #release} after its end.
   *
   * @param spec makes the pod's spec from the script that the first container must run
   */
  StartedPod startOffline(Function<String, PodSpec> spec, Consumer<String> progress)
      throws InterruptedException {
    users.incrementAndGet();
    uses.incrementAndGet();
    StartedPod started = null;
    try {
      StartedPod reachable = target(progress);
      started =
          pods.start(
              NetworkRole.NONE,
              spec.apply(script("closed", reachable)),
              status -> PodStates.allRunning(status) || gaveUp(status),
              progress);
      requireNoOpeningPolicy(started.pod());
      if (gaveUp(started.status()) || !staysClosed(started.pod(), reachable)) {
        throw unavailable(
            "the cluster does not enforce NetworkPolicy, for a pod that a policy cuts off still reached another. Turn on enforcement in its network plug-in, or install one that has it, such as Calico or Cilium");
      }
      if (!isRunning(reachable)) {
        throw PodStates.disrupted("The target of its network check went away");
      }
      confirmedWith = reachable;
      return started;
    } catch (RuntimeException | InterruptedException e) {
      if (started != null) {
        started.pod().removeQuietly();
      }
      release();
      throw e;
    }
  }

  void release() {
    long usesNow = uses.get();
    if (users.decrementAndGet() == 0) {
      CompletableFuture.delayedExecutor(
              LINGER.toSeconds(), TimeUnit.SECONDS, Thread::startVirtualThread)
          .execute(() -> removeTargetIf(_ -> uses.get() == usesNow));
    }
  }

  private StartedPod target(Consumer<String> progress) throws InterruptedException {
    lock.lockInterruptibly();
    try {
      removeTargetIf(known -> !isRunning(known));
      StartedPod current = target;
      if (current == null) {
        current = startTarget(progress);
        target = current;
      }
      return current;
    } finally {
      lock.unlock();
    }
  }

  private StartedPod startTarget(Consumer<String> progress) throws InterruptedException {
    cluster.create(NetworkRole.SELF_CHECK.policy());
    StartedPod started =
        pods.start(
            NetworkRole.SELF_CHECK,
            PodSpecs.helper(cluster.settings(), "exec httpd -f -h /dev/pts -p " + PORT),
            status -> PodStates.allRunning(status) && status.getPodIP() != null,
            progress);
    try {
      StartedPod control =
          pods.start(
              NetworkRole.SELF_CHECK,
              PodSpecs.helper(cluster.settings(), script("open", started)),
              status -> "Succeeded".equals(status.getPhase()) || gaveUp(status),
              progress);
      control.pod().removeQuietly();
      if (gaveUp(control.status())) {
        throw unavailable(
            "the self-check proves nothing, because its control pod cannot reach its target. Let pods with the label %s=%s reach each other on port %s"
                .formatted(NetworkRole.LABEL, NetworkRole.SELF_CHECK.label(), PORT));
      }
      return started;
    } catch (RuntimeException | InterruptedException e) {
      started.pod().removeQuietly();
      throw e;
    }
  }

  /**
   * A pod's first try may fail only because its network is not yet up. So the first pods that use a
   * target try again once they run.
   */
  private boolean staysClosed(ExpiringPod pod, StartedPod reachable) {
    if (reachable.equals(confirmedWith)) {
      return true;
    }
    String script = "(" + script("open", reachable, Duration.ZERO) + "); echo $?";
    ByteArrayOutputStream status = new ByteArrayOutputStream();
    BlockingRun.complete(
        listener ->
            PodProcess.withTools(
                new PodConnection(cluster, pod),
                PodSpecs.FILES,
                script,
                InputStream.nullInputStream(),
                listener),
        out -> out.transferTo(status));
    return status.toString(UTF_8).strip().equals(Integer.toString(SCRIPT_GAVE_UP));
  }

  /** Policies add up, and one may open a way that does not lead to the target. */
  private void requireNoOpeningPolicy(ExpiringPod pod) {
    for (NetworkPolicy policy :
        cluster
            .call("list policies", api -> api.network().v1().networkPolicies().list())
            .getItems()) {
      NetworkPolicySpec spec = policy.getSpec();
      if ((!spec.getEgress().isEmpty() || !spec.getIngress().isEmpty())
          && !policy.getMetadata().getName().equals(NetworkRole.SELF_CHECK.policyName())
          && selects(requireNonNullElseGet(spec.getPodSelector(), LabelSelector::new), pod)) {
        throw unavailable(
            "the NetworkPolicy '%s' lets its traffic through. Make that policy leave out pods with the label %s=%s, or give sandboxes a namespace of their own"
                .formatted(
                    policy.getMetadata().getName(), NetworkRole.LABEL, NetworkRole.NONE.label()));
      }
    }
  }

  private boolean selects(LabelSelector selector, ExpiringPod pod) {
    return !cluster
        .call(
            "list pods",
            api ->
                api.pods()
                    .withLabelSelector(selector)
                    .withField("metadata.name", pod.name())
                    .list())
        .getItems()
        .isEmpty();
  }

  private String script(String wanted, StartedPod of) {
    return script(wanted, of, cluster.timeout().dividedBy(2));
  }

  private static String script(String wanted, StartedPod of, Duration patience) {
    return ShellCode.with(
        SCRIPT, List.of(wanted, of.status().getPodIP(), PORT, Long.toString(patience.toSeconds())));
  }

  private static boolean gaveUp(PodStatus status) {
    return PodStates.termination(status, PodSpecs.TOOLS)
        .filter(ended -> ended.getExitCode() == SCRIPT_GAVE_UP)
        .isPresent();
  }

  private static boolean isRunning(StartedPod started) {
    return started.pod().status().filter(PodStates::allRunning).isPresent();
  }

  private static SandboxFailure unavailable(String why) {
    return new SandboxFailure(
        Reason.UNAVAILABLE,
        "a sandbox cannot be kept offline: " + why + ". Only 'network: public' works until then");
  }

  private void removeTargetIf(Predicate<StartedPod> condition) {
    lock.lock();
    try {
      StartedPod old = target;
      if (old != null && condition.test(old)) {
        target = null;
        old.pod().removeQuietly();
      }
    } finally {
      lock.unlock();
    }
  }

  /** The target goes with the worker's other pods. */
  @Override
  public void close() {
    target = null;
  }
}
