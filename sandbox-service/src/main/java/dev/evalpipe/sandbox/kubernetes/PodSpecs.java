package dev.evalpipe.sandbox.kubernetes;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.schemas.plan.Compose;
import dev.evalpipe.schemas.plan.ContainerSetup;
import dev.evalpipe.schemas.plan.SandboxProfile;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.LocalObjectReference;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.PodSpecBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;
import io.fabric8.kubernetes.api.model.ResourceRequirementsBuilder;
import io.fabric8.kubernetes.api.model.Toleration;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMount;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The pod of a sandbox. Its containers, in the order in which they start:
 *
 * <ul>
 *   <li>{@link #TOOLS} puts BusyBox in a volume, which no later container can write to. So the
 *       image needs no tar, and an agent cannot replace the one that reads its files.
 *   <li>{@link #INSPECT} tells the image's user and directory, which Kubernetes does not report.
 *   <li>One for each agent's image copies its program.
 *   <li>{@link #SANDBOX} runs as root, since an exec cannot choose its user.
 *   <li>{@link #FILES} keeps the image's files as they were, and fills the read-only directories.
 * </ul>
 */
final class PodSpecs {
  static final String TOOLS = "tools";
  static final String INSPECT = "inspect";
  static final String SANDBOX = "sandbox";
  static final String FILES = "files";

  /** The scripts of this package name it too. */
  static final String TOOLS_DIRECTORY = "/.evalpipe";

  static final String SHELL = TOOLS_DIRECTORY + "/sh";

  private static final String INIT = ShellCode.resource(PodSpecs.class, "init.sh");
  private static final String INSTALL_TOOLS =
      "cp /bin/busybox %1$s/ && %1$s/busybox --install -s %1$s || exit\n"
          .formatted(TOOLS_DIRECTORY);
  private static final String AGENTS_DIRECTORY = "/opt/evalpipe";
  private static final String AGENTS = "agents";
  private static final double CPU_WITH_NO_LIMIT = 0.1;
  private static final long HELPER_MEMORY_BYTES = 64 << 20;

  private final KubernetesSettings settings;
  private final SandboxRequest request;
  private final String image;

  PodSpecs(KubernetesSettings settings, SandboxRequest request) {
    this.settings = settings;
    this.request = request;
    this.image = requireNonNull(request.profile().image());
  }

  /** Where {@link #FILES} can write to the read-only directory. */
  static String writablePath(SandboxRequest request, String readOnly) {
    return "/.evalpipe-read-only-" + request.readOnly().indexOf(readOnly);
  }

  /** A command that runs the script with nothing but the tools. */
  static List<String> withTools(String script) {
    return List.of(SHELL, "-c", "PATH=" + TOOLS_DIRECTORY + "\n" + script);
  }

  /** A pod that only runs a script in the tools' image, where a sandbox would run. */
  static PodSpec helper(KubernetesSettings settings, String script) {
    return pod(settings)
        .addToContainers(
            container(TOOLS, settings.toolsImage(), List.of("/bin/sh", "-c", script), Set.of())
                .withResources(helperResources(true))
                .build())
        .build();
  }

  /** {@code firstScript} must succeed before anything of the image runs. */
  PodSpec sandbox(String token, String firstScript, boolean inspect) {
    PodSpecBuilder pod = pod(settings).withHostname(token).addToVolumes(emptyVolume(TOOLS));
    pod.addToInitContainers(
        container(
                TOOLS,
                settings.toolsImage(),
                List.of("/bin/sh", "-c", INSTALL_TOOLS + firstScript),
                Set.of())
            .withResources(resources())
            .addToVolumeMounts(mount(TOOLS, TOOLS_DIRECTORY, false))
            .build());
    if (inspect) {
      pod.addToInitContainers(
          ofImage(INSPECT, image, withTools("{ id -u; id -g; pwd; } >/dev/termination-log"))
              .editSecurityContext()
              .withRunAsUser(null)
              .withRunAsGroup(null)
              .endSecurityContext()
              .build());
    }
    ContainerBuilder sandbox = sandboxContainer(token);
    ContainerBuilder files =
        ofImage(FILES, image, List.of(SHELL, "-c", INIT))
            .withResources(helperResources(request.limitsOf(Compose.MAIN).cpu() != null));
    for (String directory : request.readOnly()) {
      String volume = "read-only-" + request.readOnly().indexOf(directory);
      pod.addToVolumes(emptyVolume(volume));
      sandbox.addToVolumeMounts(mount(volume, directory, true));
      files.addToVolumeMounts(mount(volume, writablePath(request, directory), false));
    }
    addAgents(pod, sandbox);
    if (request.offline()) {
      // A lookup then fails at once, where the cluster's server would seem never to answer.
      pod.withDnsPolicy("None").withNewDnsConfig().withNameservers("127.0.0.1").endDnsConfig();
    }
    return pod.withContainers(sandbox.build(), files.build()).build();
  }

  private ContainerBuilder sandboxContainer(String token) {
    ContainerSetup setup = request.profile().container();
    ContainerBuilder sandbox = ofImage(SANDBOX, image, List.of(SHELL, "-c", INIT, token));
    if (setup.keepsEntrypoint()) {
      sandbox.withArgs(List.copyOf(sandbox.getCommand())).withCommand(List.of());
    }
    Map<String, String> variables = new TreeMap<>(request.profile().env());
    variables.put("INSTANCE_ID", token);
    variables.forEach(
        (name, value) -> sandbox.addNewEnv().withName(name).withValue(literal(value)).endEnv());
    return sandbox
        .editSecurityContext()
        .withAllowPrivilegeEscalation(setup.dockerDefaults())
        .endSecurityContext();
  }

  /** A harness's usual image is taken only if the settings say where the cluster finds it. */
  private void addAgents(PodSpecBuilder pod, ContainerBuilder sandbox) {
    List<String> agents =
        request.agentImages().stream()
            .filter(it -> it.required() || settings.agentImages().containsKey(it.name()))
            .map(it -> settings.agentImages().getOrDefault(it.name(), it.name()))
            .distinct()
            .toList();
    if (agents.stream().allMatch(image::equals)) {
      return;
    }
    pod.addToVolumes(emptyVolume(AGENTS));
    sandbox.addToVolumeMounts(mount(AGENTS, AGENTS_DIRECTORY, true));
    for (String agent : agents) {
      List<String> copy = withTools("cp -a " + AGENTS_DIRECTORY + "/. /.evalpipe-agents");
      pod.addToInitContainers(
          ofImage("agent-" + agents.indexOf(agent), agent, copy)
              .addToVolumeMounts(mount(AGENTS, "/.evalpipe-agents", false))
              .build());
    }
  }

  private ContainerBuilder ofImage(String name, String of, List<String> command) {
    Set<String> capabilities = new TreeSet<>(request.capabilities());
    // With it, a pod could forge its address. The Pod Security level "baseline" forbids it.
    capabilities.remove("NET_RAW");
    return container(name, of, command, capabilities)
        .withResources(resources())
        .addToVolumeMounts(mount(TOOLS, TOOLS_DIRECTORY, true));
  }

  /** An init container with the same resources adds nothing to what the pod requests. */
  private ResourceRequirements resources() {
    SandboxProfile.Resources limits = request.limitsOf(Compose.MAIN);
    double share = settings.requestShare();
    ResourceRequirementsBuilder resources =
        new ResourceRequirementsBuilder()
            .addToRequests(
                "cpu", cores(requireNonNullElse(limits.cpu(), CPU_WITH_NO_LIMIT) * share));
    if (limits.cpu() != null) {
      resources.addToLimits("cpu", cores(limits.cpu()));
    }
    BiConsumer<String, @Nullable Long> addBytes =
        (name, limit) -> {
          if (limit != null) {
            resources.addToLimits(name, bytes(limit)).addToRequests(name, bytes(limit * share));
          }
        };
    addBytes.accept("memory", limits.memoryBytes());
    addBytes.accept("ephemeral-storage", limits.storageBytes());
    return resources.build();
  }

  /** A namespace's quota may admit only containers that have limits. */
  private static ResourceRequirements helperResources(boolean limitCpu) {
    return new ResourceRequirementsBuilder()
        .addToRequests("cpu", cores(0.001))
        .addToRequests("memory", bytes(HELPER_MEMORY_BYTES / 8.0))
        .addToLimits("memory", bytes(HELPER_MEMORY_BYTES))
        .addToLimits(limitCpu ? Map.of("cpu", cores(0.2)) : Map.of())
        .build();
  }

  private static PodSpecBuilder pod(KubernetesSettings settings) {
    return new PodSpecBuilder()
        .withRestartPolicy("Never")
        .withTerminationGracePeriodSeconds(0L)
        .withAutomountServiceAccountToken(false)
        .withEnableServiceLinks(false)
        .withRuntimeClassName(settings.runtimeClass())
        .withPriorityClassName(settings.priorityClass())
        .withNodeSelector(settings.nodeSelector())
        .withImagePullSecrets(
            settings.imagePullSecrets().stream().map(LocalObjectReference::new).toList())
        .withTolerations(
            settings.tolerations().stream()
                .map(it -> new Toleration(it.effect(), it.key(), it.operator(), null, it.value()))
                .toList())
        .withNewSecurityContext()
        .withNewSeccompProfile()
        .withType("RuntimeDefault")
        .endSeccompProfile()
        .endSecurityContext();
  }

  private static ContainerBuilder container(
      String name, String image, List<String> command, Set<String> capabilities) {
    return new ContainerBuilder()
        .withName(name)
        .withImage(image)
        .withImagePullPolicy("IfNotPresent")
        .withCommand(command.stream().map(PodSpecs::literal).toList())
        .withTerminationMessagePolicy("FallbackToLogsOnError")
        .withNewSecurityContext()
        .withRunAsUser(0L)
        .withRunAsGroup(0L)
        .withAllowPrivilegeEscalation(false)
        .withNewCapabilities()
        .withDrop("ALL")
        .withAdd(List.copyOf(capabilities))
        .endCapabilities()
        .endSecurityContext();
  }

  /** In commands and variables, Kubernetes expands $(NAME), and reads $$ as $. */
  private static String literal(String text) {
    return text.replace("$", "$$");
  }

  private static Volume emptyVolume(String name) {
    return new VolumeBuilder().withName(name).withNewEmptyDir().endEmptyDir().build();
  }

  private static VolumeMount mount(String volume, String path, boolean readOnly) {
    return new VolumeMountBuilder()
        .withName(volume)
        .withMountPath(path)
        .withReadOnly(readOnly)
        .build();
  }

  private static Quantity cores(double count) {
    return new Quantity(Math.max(1, Math.round(count * 1000)) + "m");
  }

  private static Quantity bytes(double count) {
    return new Quantity(Long.toString(Math.round(count)));
  }
}
