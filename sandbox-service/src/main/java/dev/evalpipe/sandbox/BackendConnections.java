package dev.evalpipe.sandbox;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.OptionSpec;
import dev.evalpipe.api.OptionValues;
import dev.evalpipe.api.Plugins;
import dev.evalpipe.api.sandbox.BackendAbilities.ImageSupport;
import dev.evalpipe.api.sandbox.BackendContext;
import dev.evalpipe.api.sandbox.SandboxBackend;
import dev.evalpipe.api.sandbox.SandboxBackend.BackendConnection;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.schemas.plan.SandboxProfile.Network;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connects to each backend when it is first needed, and removes what dead workers left there. */
public final class BackendConnections implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(BackendConnections.class);

  private final BackendContext context;
  private final String imageBackend;
  private final WorkerRegistry registry;
  private final Map<String, OpenBackend<?>> byName = new ConcurrentHashMap<>();

  public BackendConnections(Settings settings, BlobStore blobs, String workerId) {
    SandboxSettings own = SandboxSettings.of(settings);
    this.context = new BackendContext(settings, blobs, workerId, own.engineTimeout());
    this.imageBackend = own.imageBackend();
    this.registry = new WorkerRegistry(settings, workerId);
  }

  /** Fails as UNAVAILABLE, with the fix, if this worker cannot use the profile's backend. */
  public SandboxFactory prepare(SandboxRequest request, Consumer<String> progress)
      throws InterruptedException {
    String named = request.profile().backend();
    return open(named.equals(SandboxProfile.DEFAULT_IMAGE_BACKEND) ? imageBackend : named)
        .prepare(request, progress);
  }

  /**
   * For {@code doctor}: connects, and tries a sandbox if that takes neither an image nor an option.
   */
  public String diagnose(String name) throws InterruptedException {
    SandboxBackend<?> backend = open(name).backend();
    String description = connect(name).description();
    if (backend.abilities().images() != ImageSupport.NONE
        || !backend.abilities().networks().contains(SandboxProfile.Network.NONE)
        || OptionSpec.of(backend.optionsType()).stream().anyMatch(OptionSpec::required)) {
      return description;
    }
    SandboxRequest trial = SandboxRequests.of(SandboxProfile.plain(name));
    RunningSandbox.start(
            prepare(trial, _ -> {}),
            trial,
            RunningSandbox.newToken(),
            context.blobs(),
            context.timeout())
        .destroy();
    return description + " made a sandbox that passed the self-check";
  }

  BackendConnection<?> connect(String name) {
    return open(name).connection();
  }

  /** Contacts only the backends that an earlier worker has used. */
  void removeLeftovers() {
    for (SandboxBackend<?> backend : Plugins.installed(SandboxBackend.class).values()) {
      try {
        if (registry.anyAt(backend.location(context))) {
          connect(backend.name());
        }
      } catch (SandboxFailure e) {
        LOG.warn("Leftover sandboxes could not be removed: {}", e.getMessage());
      }
    }
  }

  /** Removes those of this worker's sandboxes that are still there. */
  @Override
  public void close() {
    for (OpenBackend<?> open : byName.values()) {
      try (BackendConnection<?> connection = open.connection()) {
        connection.removeSandboxesOf(context.workerId());
        registry.unregister(open.location());
      } catch (SandboxFailure e) {
        LOG.debug("The next worker will clean up at {}", open.location(), e);
      }
    }
    registry.close();
  }

  private OpenBackend<?> open(String name) {
    SandboxBackend<?> backend = Plugins.installed(SandboxBackend.class).get(name);
    if (backend == null) {
      throw new SandboxFailure(
          Reason.UNAVAILABLE,
          "the sandbox worker has no backend '"
              + name
              + "': put its jar in EVALPIPE_PLUGINS there");
    }
    return byName.computeIfAbsent(name, _ -> open(backend));
  }

  private <O extends Record> OpenBackend<O> open(SandboxBackend<O> backend) {
    OpenBackend<O> open =
        new OpenBackend<>(backend, backend.location(context), backend.connect(context));
    registry.register(open.location(), open.connection()::removeSandboxesOf);
    return open;
  }

  private record OpenBackend<O extends Record>(
      SandboxBackend<O> backend, String location, BackendConnection<O> connection) {
    SandboxFactory prepare(SandboxRequest request, Consumer<String> progress)
        throws InterruptedException {
      requireAbilities(request.profile());
      O options = OptionValues.read(request.profile().options(), backend.optionsType());
      return connection.prepare(request, options, progress);
    }

    /** The loader checks only the backend that a case names, which may leave it to the worker. */
    private void requireAbilities(SandboxProfile profile) {
      ImageSupport images = backend.abilities().images();
      Network network = profile.network() == Network.ALLOWLIST ? Network.NONE : profile.network();
      if (profile.container().compose() != null && images != ImageSupport.COMPOSED) {
        throw refusal(profile, "has a compose file", "runs no side-cars: use docker or podman");
      } else if (!profile.build().isEmpty() && images == ImageSupport.PREBUILT) {
        throw refusal(
            profile,
            "is built from a Dockerfile",
            "builds no images: build and push it yourself, and name it in 'image', or in a Harbor task's 'docker_image'");
      } else if (!backend.abilities().networks().contains(network)) {
        throw refusal(
            profile,
            "has the network " + profile.network().name().toLowerCase(Locale.ROOT),
            "cannot enforce that: choose another backend");
      }
    }

    private SandboxFailure refusal(SandboxProfile profile, String need, String lack) {
      return new SandboxFailure(
          Reason.REFUSED,
          "the sandbox '%s' %s, and the backend %s %s"
              .formatted(profile.name(), need, backend.name(), lack));
    }
  }
}
