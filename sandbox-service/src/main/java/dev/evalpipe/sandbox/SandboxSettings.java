package dev.evalpipe.sandbox;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.api.Plugins;
import dev.evalpipe.api.sandbox.BackendAbilities.ImageSupport;
import dev.evalpipe.api.sandbox.BackendContext;
import dev.evalpipe.api.sandbox.SandboxBackend;
import dev.evalpipe.runtime.settings.Default;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.Spelling;
import dev.evalpipe.schemas.plan.SandboxProfile;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The section {@code sandbox}, less the keys that belong to backends.
 *
 * @param capacity how many sandboxes one worker holds for items
 * @param scorerCapacity how many more it holds for scorers
 * @param keptCapacity how many more it keeps for {@code --keep-sandboxes}
 * @param imageBackend what runs the images for which a case names no backend
 * @param port 0 for any free one
 * @param advertise the host by which other workers reach this one, or a whole URL
 */
public record SandboxSettings(
    Integer capacity,
    Integer scorerCapacity,
    @Default("100") int keptCapacity,
    @Default(SandboxProfile.DEFAULT_IMAGE_BACKEND) String imageBackend,
    @Default("127.0.0.1") String bind,
    @Default("0") int port,
    @Nullable String advertise,
    @Default("60") int engineTimeoutSeconds) {

  public SandboxSettings {
    int cores = Runtime.getRuntime().availableProcessors();
    capacity = Objects.requireNonNullElse(capacity, Math.max(16, 4 * cores));
    scorerCapacity = Objects.requireNonNullElse(scorerCapacity, Math.max(4, cores));
    if (capacity < 1 || scorerCapacity < 1 || keptCapacity < 1 || engineTimeoutSeconds < 1) {
      throw new IllegalArgumentException(
          "capacity, scorer_capacity, kept_capacity and engine_timeout_seconds must be 1 or more");
    }
    if (port < 0 || port > 65_535) {
      throw new IllegalArgumentException("port must be from 0 to 65535");
    }
  }

  /** Checks the whole section, the backends' keys included. */
  public static SandboxSettings of(Settings settings) {
    JsonNode section = settings.tree().path("sandbox");
    if (!section.isObject()) {
      return settings.section("sandbox", SandboxSettings.class);
    }
    List<String> known = new ArrayList<>(BackendContext.settingKeys(SandboxSettings.class));
    for (SandboxBackend<?> backend : Plugins.installed(SandboxBackend.class).values()) {
      BackendContext.readSettings(settings, backend.settingsType());
      known.addAll(BackendContext.settingKeys(backend.settingsType()));
    }
    section.forEachEntry(
        (key, _) -> {
          if (!known.contains(key)) {
            throw settings.problem("sandbox." + key, "unknown key", Spelling.suggest(key, known));
          }
        });
    SandboxSettings own = BackendContext.readSettings(settings, SandboxSettings.class);
    List<String> runImages =
        Plugins.installed(SandboxBackend.class).values().stream()
            .filter(backend -> backend.abilities().images() != ImageSupport.NONE)
            .map(backend -> backend.name())
            .toList();
    if (!runImages.contains(own.imageBackend)) {
      throw settings.problem(
          "sandbox.image_backend",
          "is no backend that runs images",
          "use one of " + String.join(", ", runImages));
    }
    return own;
  }

  public Duration engineTimeout() {
    return Duration.ofSeconds(engineTimeoutSeconds);
  }
}
