package dev.evalpipe.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.runtime.settings.Settings;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SandboxSettingsTest {
  @Test
  void theServiceAndItsBackendsShareTheSection() {
    SandboxSettings settings = read("capacity: 3\n  work_directory: /scratch");
    assertThat(settings.capacity()).isEqualTo(3);
    assertThat(settings.bind()).isEqualTo("127.0.0.1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          work_directry: /scratch | s.yaml:2: sandbox.work_directry: unknown key | work_directory
          work_directory: scratch | s.yaml:1: sandbox:                           | must be absolute
          local_paths: 3          | s.yaml:2: sandbox.local_paths:               | wrong kind
          capacity: 0             | s.yaml:1: sandbox:                           | 1 or more
          image_backend: local    | s.yaml:2: sandbox.image_backend:         | kubernetes
          kubernetes: {namespce: a}      | s.yaml:2: sandbox.kubernetes.namespce: | namespace
          kubernetes: {request_share: 2} | s.yaml:2: sandbox.kubernetes:          | at most 1
          rock: {url: rock:8080}  | s.yaml:2: sandbox.rock:                      | url must be like
          rock: {url: "http://r", header: {}} | s.yaml:2: sandbox.rock.header:   | headers
          """)
  void aBadKeyOfEitherIsRefusedAtItsLine(String entry, String where, String what) {
    assertThatThrownBy(() -> read(entry)).hasMessageContainingAll(where, what);
  }

  private static SandboxSettings read(String entries) {
    return SandboxSettings.of(Settings.parse("s.yaml", "sandbox:\n  " + entries, Map.of()));
  }
}
