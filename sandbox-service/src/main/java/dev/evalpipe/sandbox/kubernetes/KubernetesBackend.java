package dev.evalpipe.sandbox.kubernetes;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.api.NoOptions;
import dev.evalpipe.api.sandbox.BackendAbilities;
import dev.evalpipe.api.sandbox.BackendAbilities.ImageSupport;
import dev.evalpipe.api.sandbox.BackendAbilities.IsolationLevel;
import dev.evalpipe.api.sandbox.BackendContext;
import dev.evalpipe.api.sandbox.SandboxBackend;
import dev.evalpipe.api.sandbox.SandboxBackend.BackendConnection;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.plan.SandboxProfile.Network;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Every command loads this class, so it names none of the Kubernetes client's. */
public final class KubernetesBackend extends SandboxBackend<NoOptions> {
  static final String NAME = "kubernetes";

  /** Its key in the settings. */
  record KubernetesSection(@Nullable KubernetesSettings kubernetes) {}

  /** A public pod is kept from the others only where the cluster enforces policies. */
  public KubernetesBackend() {
    super(
        NAME,
        "A pod in the cluster that the worker runs in, or that of its kubeconfig.",
        NoOptions.class,
        new BackendAbilities(
            ImageSupport.PREBUILT,
            IsolationLevel.REACHABLE_CONTAINER,
            Set.of(Network.NONE, Network.PUBLIC)));
  }

  @Override
  public Class<? extends Record> settingsType() {
    return KubernetesSection.class;
  }

  @Override
  public String location(BackendContext context) {
    KubernetesSettings own = settings(context);
    return NAME + Arrays.asList(own.kubeconfig(), own.context(), own.namespace());
  }

  @Override
  public BackendConnection<NoOptions> connect(BackendContext context) {
    return KubernetesConnection.open(settings(context), context);
  }

  private static KubernetesSettings settings(BackendContext context) {
    Settings settings = context.settings();
    if (!settings.tree().path("sandbox").hasNonNull(NAME)) {
      settings = settings.with("sandbox", NAME, Map.of());
    }
    return requireNonNull(
        BackendContext.readSettings(settings, KubernetesSection.class).kubernetes());
  }
}
