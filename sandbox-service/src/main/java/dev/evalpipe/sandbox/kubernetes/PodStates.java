package dev.evalpipe.sandbox.kubernetes;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads what a pod's status says about it. */
final class PodStates {
  /** How kubelet words an eviction for the pod's own limit, and not for the node's lack of disk. */
  private static final Pattern OWN_STORAGE =
      Pattern.compile(
          "exceeds the total limit of containers|exceeded its local ephemeral storage limit");

  private PodStates() {}

  static Stream<ContainerStatus> containers(PodStatus status) {
    return Stream.concat(
        status.getInitContainerStatuses().stream(), status.getContainerStatuses().stream());
  }

  static Optional<ContainerStatus> container(PodStatus status, String name) {
    return containers(status).filter(it -> it.getName().equals(name)).findFirst();
  }

  static Optional<ContainerStateTerminated> termination(PodStatus status, String container) {
    return container(status, container).map(it -> it.getState().getTerminated());
  }

  static boolean allRunning(PodStatus status) {
    return !status.getContainerStatuses().isEmpty()
        && status.getContainerStatuses().stream()
            .allMatch(it -> it.getState().getRunning() != null);
  }

  /** Why the cluster has ended the pod, if it has: an eviction, a preemption or a node's end. */
  static Optional<String> disruption(PodStatus status) {
    if (status.getReason() != null) {
      return Optional.of(status.getReason() + ": " + status.getMessage());
    }
    return condition(status, "DisruptionTarget", "True")
        .map(it -> it.getReason() + ": " + it.getMessage());
  }

  static Optional<PodCondition> condition(PodStatus status, String type, String value) {
    return status.getConditions().stream()
        .filter(it -> it.getType().equals(type) && it.getStatus().equals(value))
        .findFirst();
  }

  static SandboxFailure removed() {
    return new SandboxFailure(Reason.LOST, "the sandbox's pod was deleted, evicted or preempted");
  }

  static SandboxFailure disrupted(String why) {
    return new SandboxFailure(Reason.LOST, "the cluster ended the sandbox's pod. " + why);
  }

  /** As when the node restarts, or its container runtime does. */
  static boolean endedByNode(ContainerStateTerminated ended) {
    String reason = String.valueOf(ended.getReason());
    return reason.endsWith("Unknown")
        || (ended.getExitCode() == 137 && !reason.equals("OOMKilled"));
  }

  /** How a sandbox that had started has ended, or empty if it has not. */
  static Optional<SandboxFailure> end(PodStatus status, boolean memoryLimited) {
    Optional<String> disruption = disruption(status);
    if (disruption.isPresent()) {
      return Optional.of(
          OWN_STORAGE.matcher(disruption.get()).find()
              ? new SandboxFailure(Reason.BROKEN, "the sandbox went over its storage limit")
              : disrupted(disruption.get()));
    }
    return termination(status, PodSpecs.SANDBOX).map(ended -> end(ended, memoryLimited));
  }

  private static SandboxFailure end(ContainerStateTerminated ended, boolean memoryLimited) {
    if ("OOMKilled".equals(ended.getReason())) {
      return memoryLimited
          ? new SandboxFailure(Reason.BROKEN, "the sandbox went over its memory limit")
          : disrupted("Its node ran out of memory");
    }
    // Only an image's entry point ends by itself. Nothing inside can send it SIGKILL.
    boolean fromInside =
        Set.of("Completed", "Error").contains(String.valueOf(ended.getReason()))
            && ended.getExitCode() != 137;
    return new SandboxFailure(
        fromInside ? Reason.BROKEN : Reason.LOST,
        "the sandbox's first process ended with status " + ended.getExitCode());
  }
}
