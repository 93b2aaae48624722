package dev.evalpipe.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.testkit.Engines;
import org.junit.jupiter.api.Test;

class PodmanBackendTest extends ComposeContract {
  @Override
  String kind() {
    return "podman";
  }

  @Override
  String host() {
    return Engines.requirePodman();
  }

  /** Podman resets the connection of a shell that ends with input unread, and may lose output. */
  @Test
  void aCommandThatLeavesItsInputUnreadAlwaysGivesItsExitCode() throws InterruptedException {
    RunningSandbox sandbox = bench.start(profile());
    Command ignoring = Command.sh("exit 3").withStdin(new byte[1 << 20]);
    for (int i = 0; i < 30; i++) {
      assertThat(sandbox.exec(ignoring).exitCode()).isEqualTo(3);
    }
  }
}
