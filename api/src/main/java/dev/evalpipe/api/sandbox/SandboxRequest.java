package dev.evalpipe.api.sandbox;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.evalpipe.schemas.plan.AgentImage;
import dev.evalpipe.schemas.plan.Compose;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.schemas.plan.SandboxProfile.Resources;
import java.util.List;
import java.util.Set;

/**
 * Everything that decides how a sandbox is made.
 *
 * @param readOnly the profile's read-only directories, none of which lies in another
 * @param users the agents' {@code os_user}s
 * @param agentImages images whose /opt/evalpipe is added to the profile's image
 * @param privatePaths the case, the data set and the results on the user's machine, which no
 *     sandbox may see
 */
public record SandboxRequest(
    String name,
    SandboxProfile profile,
    List<String> readOnly,
    List<String> users,
    List<AgentImage> agentImages,
    List<String> privatePaths) {
  private static final Resources DEFAULT_LIMITS = new Resources(null, 2L << 30, 512, null);

  /** What package managers and servers need to act for other users. */
  private static final Set<String> FEW_CAPABILITIES =
      Set.of(
          "CHOWN",
          "DAC_OVERRIDE",
          "FOWNER",
          "FSETID",
          "KILL",
          "NET_BIND_SERVICE",
          "SETGID",
          "SETUID");

  /**
   * A service's limits: its own in the compose file, else for {@code main} the profile's, else the
   * defaults. Null is no limit.
   */
  public Resources limitsOf(String service) {
    Compose compose = requireNonNullElse(profile.container().compose(), Compose.ALONE);
    Resources own = requireNonNull(compose.services().get(service)).confinement().limits();
    Resources asked = service.equals(Compose.MAIN) ? own.or(profile.limits()) : own;
    return profile.container().dockerDefaults() ? asked : asked.or(DEFAULT_LIMITS);
  }

  public long memoryBytes() {
    return requireNonNullElse(limitsOf(Compose.MAIN).memoryBytes(), Long.MAX_VALUE);
  }

  public int pids() {
    return requireNonNullElse(limitsOf(Compose.MAIN).pids(), Integer.MAX_VALUE);
  }

  /** The Linux capabilities of root in its containers, without the prefix CAP_. */
  public Set<String> capabilities() {
    return profile.container().dockerDefaults() ? Compose.CAPABILITIES : FEW_CAPABILITIES;
  }

  /** How much of a worker's capacity it takes: one place for itself, and one for each side-car. */
  public int places() {
    return 1 + profile.container().sideCars().size();
  }

  /** Whether it must have no route out. An allowlist's proxy needs none. */
  public boolean offline() {
    return profile.network() != SandboxProfile.Network.PUBLIC;
  }
}
