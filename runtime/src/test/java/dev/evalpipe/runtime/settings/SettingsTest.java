package dev.evalpipe.runtime.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.runtime.WorkerSettings;
import dev.evalpipe.runtime.bus.KafkaSettings;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.schemas.BadInputException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SettingsTest {
  @Test
  void absentSectionsTakeTheirDefaults() {
    assertThat(Settings.of(Map.of()).section("kafka", KafkaSettings.class).partitions())
        .isEqualTo(12);
  }

  @Test
  void aFileSavedOnWindowsReadsLikeAnyOther(@TempDir Path directory) throws IOException {
    Path file =
        Files.writeString(
            directory.resolve("s.yaml"),
            "\uFEFFkafka:\r\n  partitions: 3\r\n  properties:\r\n    linger.ms: 9");
    KafkaSettings kafka = Settings.load(file, Map.of()).section("kafka", KafkaSettings.class);
    assertThat(kafka.partitions()).isEqualTo(3);
    assertThat(kafka.properties()).containsEntry("linger.ms", "9");
  }

  @Test
  void anUnknownKeyIsNamedWithItsLineAndTheNearestKnownOne() {
    Settings settings =
        Settings.parse("s.yaml", "workers:\n  drain_seconds: 1\n  agent_slot: 3\n", Map.of());
    assertThatThrownBy(() -> settings.section("workers", WorkerSettings.class))
        .hasMessageContaining("s.yaml:3: workers.agent_slot")
        .hasMessageContaining("'agent_slots'");
    assertThatThrownBy(() -> Settings.parse("s.yaml", "kafak: {}", Map.of()))
        .hasMessageContaining("s.yaml:1")
        .hasMessageContaining("'kafka'");
  }

  @Test
  void aValueOutOfRangeOrOfTheWrongKindIsRefused() {
    assertThatThrownBy(
            () ->
                Settings.parse("s.yaml", "kafka: {partitions: 0}", Map.of())
                    .section("kafka", KafkaSettings.class))
        .hasMessageContaining("1 or more");
    assertThatThrownBy(
            () ->
                Settings.parse("s.yaml", "kafka: {partitions: many}", Map.of())
                    .section("kafka", KafkaSettings.class))
        .hasMessageContaining("kafka.partitions");
  }

  @Test
  void valuesComeFromTheEnvironmentWhereAsked() {
    String yaml = "kafka:\n  secret: ${env.THE_SECRET}\n";
    assertThat(
            Settings.parse("s.yaml", yaml, Map.of("THE_SECRET", "a$1b"))
                .section("kafka", KafkaSettings.class)
                .secret())
        .isEqualTo("a$1b");
    assertThatThrownBy(() -> Settings.parse("s.yaml", yaml, Map.of()))
        .hasMessageContaining("s.yaml:2")
        .hasMessageContaining("THE_SECRET is not set");
  }

  @Test
  void onlyAProcessThatReadsTheEndpointsNeedsTheirVariables() {
    Settings settings =
        Settings.parse(
                "s.yaml",
                "endpoints:\n  own: {api_key: '${env.OWN_KEY}'}\n  other: {api_key: '${env.KEY}'}\n",
                Map.of("KEY", "k3y-k3y-k3y"))
            .with("kafka", "partitions", 3);
    assertThat(settings.section("kafka", KafkaSettings.class).partitions()).isEqualTo(3);
    assertThat(Secrets.configuredIn(settings).scrub("k3y-k3y-k3y")).isEqualTo(Secrets.MARK);
    assertThatThrownBy(() -> settings.namedSections("endpoints", Object.class))
        .hasMessageContainingAll("s.yaml:2", "OWN_KEY is not set");
  }

  @Test
  void brokenYamlIsNotQuotedBecauseItMayHoldAKey() {
    assertThatThrownBy(
            () -> Settings.parse("s.yaml", "kafka:\n\tsecret: hunter2hunter2\n", Map.of()))
        .isInstanceOf(BadInputException.class)
        .hasMessageNotContaining("hunter2");
  }
}
