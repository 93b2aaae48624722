package dev.evalpipe.sandbox.kubernetes;

import static java.util.Objects.requireNonNullElse;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Event;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.time.Duration;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.commons.lang3.ObjectUtils;

/** Creates a pod and waits for it. It tells a cluster that is full from a pod that cannot start. */
final class PodStartup {
  private static final Duration PULL_TIMEOUT = Duration.ofMinutes(30);

  /** Items that each hold one sandbox and wait for another could otherwise wait for ever. */
  private static final Duration LONGEST_WAIT_FOR_ROOM = Duration.ofHours(2);

  private static final String QUOTA = "exceeded quota";
  private static final Pattern NO_ROOM = Pattern.compile("Insufficient |Too many pods|" + QUOTA);
  private static final Set<String> PULL_FAILED = Set.of("ErrImagePull", "ImagePullBackOff");
  private static final Set<String> CANNOT_CREATE =
      Set.of("InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError");

  /** A registry's answers that another try would not change. */
  private static final Pattern NO_SUCH_IMAGE =
      Pattern.compile("(?i)not found|manifest unknown|denied|unauthorized|no match for platform");

  private final ClusterClient cluster;
  private final ExpiringPod pod;
  private final Consumer<String> progress;

  /** When each stage of the start was first seen. */
  private final Map<Stage, Long> firstSeenNanos = new EnumMap<>(Stage.class);

  private enum Stage {
    BEGUN,
    NO_ROOM_IN_SIGHT,
    SCHEDULED,
    EVENTS_READ,
    PULL_FAILING
  }

  /** {@code progress} hears what holds the pod up, at each look. */
  PodStartup(ClusterClient cluster, ExpiringPod pod, Consumer<String> progress) {
    this.cluster = cluster;
    this.pod = pod;
    this.progress = progress;
  }

  PodStatus await(Predicate<PodStatus> wanted) throws InterruptedException {
    while (!create()) {
      pause();
    }
    while (true) {
      pause();
      PodStatus status = pod.status().orElseThrow(PodStates::removed);
      Optional<String> disruption = PodStates.disruption(status);
      if (disruption.isPresent()) {
        throw PodStates.disrupted(disruption.get());
      } else if (wanted.test(status)) {
        return status;
      } else if (PodStates.condition(status, "PodScheduled", "True").isPresent()) {
        PodStates.containers(status).forEach(this::requireStarting);
        requireNodeStarting();
      } else {
        awaitRoom(
            PodStates.condition(status, "PodScheduled", "False")
                .map(PodCondition::getMessage)
                .orElse(""));
      }
    }
  }

  private void pause() throws InterruptedException {
    Thread.sleep(Math.clamp(timeIn(Stage.BEGUN).toMillis() / 20, 200, 2000));
  }

  /** False while the namespace's quota has no room. */
  private boolean create() {
    try {
      pod.create();
      return true;
    } catch (SandboxFailure e) {
      String said = String.valueOf(e.getMessage());
      // The second is how the count of a quota fails when many pods are made at once.
      if (!said.contains(QUOTA) && !said.contains("fulfilled on resourcequotas")) {
        throw e;
      }
      awaitRoom(said.contains(QUOTA) ? said.substring(said.indexOf(QUOTA)) : "");
      return false;
    }
  }

  /** Returns if it is worth waiting on. The reason is empty if the cluster has given none. */
  private void awaitRoom(String reason) {
    if (!reason.isEmpty()) {
      progress.accept("Sandboxes are waiting for room in the cluster: " + reason);
    }
    Duration waited = timeIn(Stage.BEGUN);
    Duration patience = pendingTimeout();
    if (reason.isEmpty()) {
      // The scheduler has yet to look at the pod.
      patience = ObjectUtils.max(patience, cluster.timeout());
    }
    if (timeIn(Stage.NO_ROOM_IN_SIGHT).compareTo(patience.dividedBy(2)) > 0
        && NO_ROOM.matcher(reason).find()
        && sandboxesHoldRoom()) {
      firstSeenNanos.remove(Stage.NO_ROOM_IN_SIGHT);
    }
    if (timeIn(Stage.NO_ROOM_IN_SIGHT).compareTo(patience) < 0
        && waited.compareTo(ObjectUtils.max(patience, LONGEST_WAIT_FOR_ROOM)) < 0) {
      return;
    }
    throw new SandboxFailure(
        Reason.REFUSED,
        "the cluster had no room for the sandbox's pod in %d s (%s). Check the profile's limits, the namespace's quota, and node_selector and tolerations in the setting sandbox.kubernetes"
            .formatted(waited.toSeconds(), reason));
  }

  /** Whether any worker has one on a node, whose end will make room. */
  private boolean sandboxesHoldRoom() {
    return !cluster
        .call(
            "list pods",
            api ->
                api.pods()
                    .withLabelIn(
                        NetworkRole.LABEL, NetworkRole.NONE.label(), NetworkRole.PUBLIC.label())
                    .withoutField("spec.nodeName", "")
                    .list(new ListOptionsBuilder().withLimit(1L).build()))
        .getItems()
        .isEmpty();
  }

  private void requireStarting(ContainerStatus container) {
    ContainerStateTerminated ended = container.getState().getTerminated();
    if (ended != null && PodStates.endedByNode(ended)) {
      throw PodStates.disrupted(
          "Its container '" + container.getName() + "' was ended as it started");
    }
    if (ended != null
        && (ended.getExitCode() != 0 || container.getName().equals(PodSpecs.SANDBOX))) {
      throw new SandboxFailure(
          Reason.REFUSED,
          "the container '%s' of the image %s ended with status %d (%s)\n%s"
              .formatted(
                  container.getName(),
                  container.getImage(),
                  ended.getExitCode(),
                  ended.getReason(),
                  requireNonNullElse(ended.getMessage(), ""))
              .strip());
    }
    ContainerStateWaiting waiting = container.getState().getWaiting();
    String reason = waiting == null ? "" : requireNonNullElse(waiting.getReason(), "");
    String said = waiting == null ? "" : requireNonNullElse(waiting.getMessage(), reason);
    if (CANNOT_CREATE.contains(reason)) {
      throw new SandboxFailure(
          Reason.REFUSED, "the cluster cannot run the image " + container.getImage() + ": " + said);
    }
    if (PULL_FAILED.contains(reason)) {
      awaitPull(container.getImage(), said);
    }
  }

  /** Kubelet tries again, and fails pulls of its own accord when many begin at once. */
  private void awaitPull(String image, String said) {
    String setting =
        image.equals(cluster.settings().toolsImage()) ? "tools_image" : "image_pull_secrets";
    String message =
        "the cluster could not pull the image %s (%s). Check the name, and the setting sandbox.kubernetes.%s"
            .formatted(image, said, setting);
    if (NO_SUCH_IMAGE.matcher(said).find()
        || timeIn(Stage.PULL_FAILING).compareTo(pendingTimeout()) > 0) {
      throw new SandboxFailure(Reason.REFUSED, message);
    }
    progress.accept("A sandbox is waiting, since " + message);
  }

  /**
   * A node that is pulling, lacks the runtime, or has no address left, says so only in an event.
   */
  private void requireNodeStarting() {
    Duration waited = timeIn(Stage.SCHEDULED);
    if (timeIn(Stage.EVENTS_READ).compareTo(cluster.timeout()) < 0) {
      return;
    }
    firstSeenNanos.remove(Stage.EVENTS_READ);
    Event last =
        cluster
            .call(
                "list events",
                api -> api.v1().events().withField("involvedObject.name", pod.name()).list())
            .getItems()
            .stream()
            .filter(event -> event.getLastTimestamp() != null)
            .max(Comparator.comparing(Event::getLastTimestamp))
            .orElseGet(Event::new);
    String said = requireNonNullElse(last.getMessage(), "no event");
    boolean failing = "FailedCreatePodSandBox".equals(last.getReason());
    if (waited.compareTo(failing ? pendingTimeout() : PULL_TIMEOUT) > 0) {
      throw new SandboxFailure(
          Reason.REFUSED,
          "the node did not start the sandbox's pod in %d s: %s"
              .formatted(waited.toSeconds(), said));
    }
    progress.accept("A sandbox's pod is slow to start: " + said);
  }

  private Duration pendingTimeout() {
    return Duration.ofSeconds(cluster.settings().pendingTimeoutSeconds());
  }

  /** The time since the first call for that stage. */
  private Duration timeIn(Stage stage) {
    long since = firstSeenNanos.computeIfAbsent(stage, _ -> now());
    return Duration.ofNanos(now() - since);
  }

  private static long now() {
    return System.nanoTime();
  }
}
