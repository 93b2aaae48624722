package dev.evalpipe.sandbox.kubernetes;

import static java.util.Objects.requireNonNullElse;
import static java.util.Objects.requireNonNullElseGet;

import dev.evalpipe.api.NoOptions;
import dev.evalpipe.api.sandbox.BackendContext;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.SandboxBackend.BackendConnection;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxDetails;
import dev.evalpipe.api.sandbox.SandboxDetails.SandboxLimit;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.kubernetes.WorkerPods.StartedPod;
import io.fabric8.kubernetes.api.model.ContainerStateTerminated;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodStatus;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One worker's use of a cluster. */
final class KubernetesConnection implements BackendConnection<NoOptions> {
  /** Only a node's own configuration limits the number of a pod's processes. */
  private static final Set<SandboxLimit> ENFORCED =
      Set.of(SandboxLimit.CPU, SandboxLimit.MEMORY, SandboxLimit.STORAGE, SandboxLimit.READ_ONLY);

  private final ClusterClient cluster;
  private final WorkerPods pods;
  private final NetworkCheck network;

  private KubernetesConnection(ClusterClient cluster, String workerId) {
    this.cluster = cluster;
    this.pods = new WorkerPods(cluster, workerId);
    this.network = new NetworkCheck(cluster, pods);
  }

  static BackendConnection<NoOptions> open(KubernetesSettings settings, BackendContext context) {
    return new KubernetesConnection(
        new ClusterClient(settings, context.timeout()), context.workerId());
  }

  @Override
  public SandboxFactory prepare(
      SandboxRequest request, NoOptions options, Consumer<String> progress) {
    cluster.create((request.offline() ? NetworkRole.NONE : NetworkRole.PUBLIC).policy());
    AtomicBoolean reported = new AtomicBoolean();
    return new PodFactory(
        request,
        notice -> {
          if (!reported.getAndSet(true)) {
            progress.accept(notice);
          }
        });
  }

  @Override
  public void removeSandboxesOf(String workerId) {
    pods.removeOf(workerId);
  }

  @Override
  public String description() {
    return cluster.description();
  }

  @Override
  public void close() {
    network.close();
    pods.close();
    cluster.close();
  }

  /** Who an image runs as, and where. */
  private record ImageDefaults(String user, String directory) {
    /** From the lines that the container {@link PodSpecs#INSPECT} printed. */
    static ImageDefaults of(PodStatus status) {
      List<String> lines =
          PodStates.termination(status, PodSpecs.INSPECT)
              .map(ContainerStateTerminated::getMessage)
              .orElse("")
              .lines()
              .toList();
      if (lines.size() != 3) {
        throw new SandboxFailure(Reason.LOST, "the pod did not tell its image's user: " + lines);
      }
      String user = lines.get(0);
      return new ImageDefaults(
          user.equals(Command.ROOT) ? user : user + ":" + lines.get(1), lines.get(2));
    }
  }

  private final class PodFactory implements SandboxFactory {
    private final SandboxRequest request;
    private final Consumer<String> progress;
    private volatile @Nullable ImageDefaults imageDefaults;

    PodFactory(SandboxRequest request, Consumer<String> progress) {
      this.request = request;
      this.progress = progress;
    }

    @Override
    public SandboxInstance start(String token) throws InterruptedException {
      PodSpecs specs = new PodSpecs(cluster.settings(), request);
      Function<String, PodSpec> spec = first -> specs.sandbox(token, first, imageDefaults == null);
      StartedPod started =
          request.offline()
              ? network.startOffline(spec, progress)
              : pods.start(NetworkRole.PUBLIC, spec.apply(""), PodStates::allRunning, progress);
      Runnable onRelease = request.offline() ? network::release : () -> {};
      try {
        PodSandbox sandbox =
            new PodSandbox(cluster, started.pod(), request, details(started.status()), onRelease);
        sandbox.setUp();
        return sandbox;
      } catch (SandboxFailure e) {
        started.pod().removeQuietly();
        onRelease.run();
        // No agent has run yet, so it is the image that has ended the sandbox.
        throw e.reason() == Reason.BROKEN
            ? new SandboxFailure(Reason.REFUSED, String.valueOf(e.getMessage()), e)
            : e;
      }
    }

    private SandboxDetails details(PodStatus status) {
      ImageDefaults image = requireNonNullElseGet(imageDefaults, () -> ImageDefaults.of(status));
      imageDefaults = image;
      String imageId = PodStates.container(status, PodSpecs.SANDBOX).orElseThrow().getImageID();
      return new SandboxDetails(
          KubernetesBackend.NAME,
          request.profile().image(),
          imageId.replaceFirst(".*@", ""),
          requireNonNullElse(request.profile().workdir(), image.directory()),
          image.user(),
          ENFORCED,
          List.of(),
          "",
          List.of());
    }
  }
}
