package dev.evalpipe.sandbox.container;

import com.github.dockerjava.api.model.AccessMode;
import com.github.dockerjava.api.model.Bind;
import com.github.dockerjava.api.model.Capability;
import com.github.dockerjava.api.model.HostConfig;
import com.github.dockerjava.api.model.LogConfig;
import com.github.dockerjava.api.model.RestartPolicy;
import com.github.dockerjava.api.model.SELContext;
import com.github.dockerjava.api.model.Ulimit;
import com.github.dockerjava.api.model.Volume;
import dev.evalpipe.api.sandbox.SandboxDetails.SandboxLimit;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.schemas.plan.Compose;
import dev.evalpipe.schemas.plan.Compose.ComposeService;
import dev.evalpipe.schemas.plan.Compose.Confinement;
import dev.evalpipe.schemas.plan.SandboxProfile;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The privileges, limits and mounts of a service's container. */
final class HostConfigs {
  private static final long CPU_PERIOD_MICROS = 100_000;

  /**
   * init.sh, its sleep, and two shells with their pipes, which do not count against the pids limit.
   */
  private static final int OWN_PROCESSES = 12;

  private static final Pattern NAME = Pattern.compile("\\w[\\w.-]*");

  /** With it, a program can send frames of its own making to whatever else is on its bridge. */
  static final String RAW_SOCKETS = "NET_RAW";

  private HostConfigs() {}

  /** The loader refuses these too, but a plan may have been written by anything. */
  static void requireConfined(Compose compose, SandboxRequest request) {
    compose
        .services()
        .forEach(
            (name, service) -> {
              Stream<String> names =
                  Stream.of(
                          Stream.of(name),
                          service.networking().networks().keySet().stream(),
                          service.volumes().stream().map(Compose.VolumeMount::volume))
                      .flatMap(each -> each);
              if (hasOfflineBridge(request)
                  && service.confinement().capAdd().contains(RAW_SOCKETS)) {
                throw new SandboxFailure(
                    SandboxFailure.Reason.REFUSED,
                    "the service '"
                        + name
                        + "' asks for NET_RAW, by which it could reach the host: remove it, or make the network public");
              }
              String networkOf = service.networking().networkOf();
              if (!Compose.CAPABILITIES.containsAll(service.confinement().capAdd())
                  || !names.allMatch(NAME.asMatchPredicate())
                  || !service.volumes().stream().allMatch(mount -> mount.path().matches("/[^:]*"))
                  || !service.networking().hosts().stream()
                      .allMatch(Compose.HOST_ENTRY.asMatchPredicate())
                  || (networkOf != null && !compose.services().containsKey(networkOf))) {
                throw new SandboxFailure(
                    SandboxFailure.Reason.REFUSED,
                    "the service '"
                        + name
                        + "' asks for a privilege, or for a file or a network of the host");
              }
            });
  }

  /** The engine's machine is on the bridge between side-cars, even with no address there. */
  private static boolean hasOfflineBridge(SandboxRequest request) {
    return request.offline() && !request.profile().container().sideCars().isEmpty();
  }

  static Set<String> capabilities(SandboxTemplate template, String service) {
    Confinement own = template.service(service).confinement();
    Set<String> capabilities = new TreeSet<>(template.request().capabilities());
    capabilities.removeIf(name -> own.capDrop().contains(name) || own.capDrop().contains("ALL"));
    capabilities.addAll(own.capAdd());
    if (hasOfflineBridge(template.request())) {
      capabilities.remove(RAW_SOCKETS);
    }
    return capabilities;
  }

  /** Each volume's name on the engine starts with the prefix. */
  static HostConfig of(SandboxTemplate template, String name, String volumePrefix) {
    ComposeService service = template.service(name);
    Confinement own = service.confinement();
    boolean dockerDefaults = template.request().profile().container().dockerDefaults();

    List<Bind> binds = new ArrayList<>(name.equals(Compose.MAIN) ? template.programs() : List.of());
    for (Compose.VolumeMount mount : service.volumes()) {
      // A directory of the case hides what the image has there. A named volume starts with it.
      binds.add(
          new Bind(
              volumePrefix + mount.volume(),
              new Volume(mount.path()),
              AccessMode.fromBoolean(!mount.readOnly()),
              SELContext.DEFAULT,
              template.compose().volumes().containsKey(mount.volume())));
    }
    HostConfig config =
        HostConfig.newHostConfig()
            .withAutoRemove(template.image(name).supervised())
            .withInit(false)
            .withCapDrop(Capability.ALL)
            .withCapAdd(
                capabilities(template, name).stream()
                    .map(Capability::valueOf)
                    .toArray(Capability[]::new))
            .withSecurityOpts(
                dockerDefaults && !own.noNewPrivileges() ? List.of() : List.of("no-new-privileges"))
            .withBinds(binds)
            .withTmpFs(service.tmpfs())
            .withShmSize(own.shmBytes())
            .withReadonlyRootfs(own.readOnly())
            .withUlimits(
                own.ulimits().entrySet().stream()
                    .map(
                        limit ->
                            new Ulimit(
                                limit.getKey(),
                                limit.getValue().getFirst(),
                                limit.getValue().getLast()))
                    .toList());
    if (!name.equals(Compose.MAIN)) {
      config.withLogConfig(
          new LogConfig(LogConfig.LoggingType.JSON_FILE, Map.of("max-size", "10m")));
    }
    if (!template.image(name).supervised()
        && service.process().restart() != Compose.RestartRule.NO) {
      config.withRestartPolicy(RestartPolicy.onFailureRestart(0));
    }
    return limited(config, template.request().limitsOf(name), template.traits());
  }

  private static HostConfig limited(
      HostConfig config, SandboxProfile.Resources limits, EngineTraits traits) {
    if (traits.enforces(SandboxLimit.MEMORY)) {
      config.withMemory(limits.memoryBytes());
      config.withMemorySwap(traits.supports("SwapLimit") ? limits.memoryBytes() : null);
    }
    if (traits.enforces(SandboxLimit.PIDS)) {
      config.withPidsLimit(limits.pids() == null ? -1L : limits.pids() + OWN_PROCESSES);
    }
    if (limits.cpu() != null && traits.enforces(SandboxLimit.CPU)) {
      config
          .withCpuPeriod(CPU_PERIOD_MICROS)
          .withCpuQuota(Math.round(limits.cpu() * CPU_PERIOD_MICROS));
    }
    return config;
  }
}
