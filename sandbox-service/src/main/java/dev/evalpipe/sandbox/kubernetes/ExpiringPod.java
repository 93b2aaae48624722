package dev.evalpipe.sandbox.kubernetes;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.schemas.Json;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReferenceBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.PodStatus;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import io.fabric8.kubernetes.api.model.batch.v1.JobBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.dsl.Resource;
import io.fabric8.kubernetes.client.dsl.base.PatchContext;
import io.fabric8.kubernetes.client.dsl.base.PatchType;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.commons.lang3.ObjectUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * A pod that the cluster removes unless its deadline is moved on.
 *
 * <p>A pod's own deadline cannot be extended, and ends the pod without removing it. So the pod's
 * owner is a Job that starts no pods. When the Job's deadline passes, the cluster deletes the Job,
 * and with it the pod. Until then, a pod that has ended stays, and shows why it did.
 */
final class ExpiringPod {
  static final String WORKER_LABEL = "evalpipe.dev/worker";

  /** The deadline is at most this far ahead, since a dead worker's sandbox serves nobody. */
  static final Duration LONGEST_LEAD = Duration.ofMinutes(5);

  private final ClusterClient cluster;
  private final Pod pod;
  private final Consumer<ExpiringPod> onRelease;
  private @Nullable Instant created;
  private Instant wantedUntil = Instant.MAX;
  private volatile boolean released;

  /** {@code onRelease} runs once the pod needs no more extensions. */
  ExpiringPod(ClusterClient cluster, Pod pod, Consumer<ExpiringPod> onRelease) {
    this.cluster = cluster;
    this.pod = pod;
    this.onRelease = onRelease;
  }

  String name() {
    return pod.getMetadata().getName();
  }

  /** May be called again after a failure. */
  synchronized void create() {
    if (created == null) {
      Instant now = Instant.now();
      Job owner = cluster.create(job());
      created = now;
      ObjectMeta metadata =
          (owner == null ? cluster.call("read a Job", api -> job(api).require()) : owner)
              .getMetadata();
      pod.getMetadata()
          .setOwnerReferences(
              List.of(
                  new OwnerReferenceBuilder()
                      .withApiVersion("batch/v1")
                      .withKind("Job")
                      .withName(name())
                      .withUid(metadata.getUid())
                      .build()));
    }
    cluster.create(pod);
  }

  /** Its template is never run, so it need not repeat the sandbox's variables. */
  private Job job() {
    PodSpec template = new PodSpecBuilder(pod.getSpec()).build();
    template.getContainers().forEach(container -> container.setEnv(List.of()));
    return new JobBuilder()
        .withMetadata(pod.getMetadata())
        .withNewSpec()
        .withParallelism(0)
        .withActiveDeadlineSeconds(LONGEST_LEAD.toSeconds())
        .withTtlSecondsAfterFinished(0)
        .withNewTemplate()
        .withSpec(template)
        .endTemplate()
        .endSpec()
        .build();
  }

  private Resource<Job> job(KubernetesClient api) {
    return api.batch().v1().jobs().withName(name());
  }

  /** Empty once it is removed, or is being removed. */
  Optional<PodStatus> status() {
    return released
        ? Optional.empty()
        : Optional.ofNullable(cluster.call("read a pod", api -> api.pods().withName(name()).get()))
            .filter(found -> !found.isMarkedForDeletion())
            .map(Pod::getStatus);
  }

  /** From now on, it is extended no further than this. */
  synchronized void renew(Duration timeToLive) {
    wantedUntil = Instant.now().plus(timeToLive);
    extend();
  }

  /** To be called several times within {@link #LONGEST_LEAD}. */
  synchronized void extend() {
    if (created != null && !released) {
      patch(ObjectUtils.min(wantedUntil, Instant.now().plus(LONGEST_LEAD)), Map.of());
    }
  }

  /** Leaves it for the whole of its time to live, and to no worker. */
  synchronized void keep() {
    patch(wantedUntil, Map.of(WORKER_LABEL, "none"));
    release();
  }

  private void patch(Instant deadline, Map<String, String> labels) {
    // The cluster counts whole seconds from the Job's start, which it rounds down.
    long seconds = Duration.between(requireNonNull(created), deadline).toSeconds() + 2;
    String patch =
        Json.text(
            Map.of(
                "metadata", Map.of("labels", labels),
                "spec", Map.of("activeDeadlineSeconds", seconds)));
    cluster.run("renew a pod", api -> job(api).patch(PatchContext.of(PatchType.JSON_MERGE), patch));
  }

  void remove() {
    release();
    cluster.run(
        "remove a pod",
        api -> {
          job(api).delete();
          // The cluster would follow the Job with the pod, but only a few times a second.
          api.pods().withName(name()).delete();
        });
  }

  /** What cannot be removed now is left to its deadline. */
  void removeQuietly() {
    boolean interrupted = Thread.interrupted();
    try {
      remove();
    } catch (SandboxFailure e) {
      LoggerFactory.getLogger(ExpiringPod.class).debug("{} is left to its deadline", name(), e);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void release() {
    released = true;
    onRelease.accept(this);
  }
}
