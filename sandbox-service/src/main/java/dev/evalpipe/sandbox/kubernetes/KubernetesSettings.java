package dev.evalpipe.sandbox.kubernetes;

import static java.util.Objects.requireNonNullElse;

import dev.evalpipe.runtime.settings.Default;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The settings' section {@code sandbox.kubernetes}.
 *
 * @param toolsImage an image with a static BusyBox at /bin/busybox
 * @param agentImages where the cluster pulls an agent's image from, by the name that cases use
 * @param requestShare the part of a sandbox's limits that its pod requests
 */
record KubernetesSettings(
    @Nullable String kubeconfig,
    @Nullable String context,
    @Nullable String namespace,
    @Nullable String runtimeClass,
    @Nullable String priorityClass,
    List<String> imagePullSecrets,
    Map<String, String> nodeSelector,
    List<TolerationSetting> tolerations,
    @Default("busybox:1.37.0-musl") String toolsImage,
    Map<String, String> agentImages,
    @Default("1") double requestShare,
    @Default("600") int pendingTimeoutSeconds) {

  /** As in a pod's spec. */
  record TolerationSetting(
      @Nullable String key,
      @Nullable String operator,
      @Nullable String value,
      @Nullable String effect) {}

  KubernetesSettings {
    imagePullSecrets = requireNonNullElse(imagePullSecrets, List.of());
    tolerations = requireNonNullElse(tolerations, List.of());
    if (!(requestShare > 0 && requestShare <= 1)) {
      throw new IllegalArgumentException("request_share must be above 0, and at most 1");
    }
    if (pendingTimeoutSeconds < 1) {
      throw new IllegalArgumentException("pending_timeout_seconds must be 1 or more");
    }
    if (namespace != null && !namespace.matches("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")) {
      throw new IllegalArgumentException("namespace must be lower-case letters, digits and '-'");
    }
  }
}
