package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.schemas.plan.AgentImage;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.ProfileBuilder;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What Docker and Podman add to the contract. */
abstract class EngineContract extends ImageContract {

  @Test
  void aContainerThatWasNeverStartedGoesOnceItsTimeIsUp(@TempDir Path state) throws Exception {
    String create =
        "create --network none -l dev.evalpipe.start-by=%d " + Engines.BUSYBOX + " true";
    String overdue = docker(create.formatted(1));
    String recent = docker(create.formatted(Instant.now().getEpochSecond() + 600));
    try (BackendFixture next = new BackendFixture(state)) {
      next.backends.connect(kind());
      assertThat(docker("ps --all --quiet --no-trunc")).contains(recent).doesNotContain(overdue);
    } finally {
      docker("rm --force " + recent);
    }
  }

  /** The engine's address. */
  abstract String host();

  @Override
  void requireBackend() {
    host();
  }

  /** Runs the Docker command line, which Podman answers too, and returns its output. */
  String docker(String arguments) throws Exception {
    Process docker =
        new ProcessBuilder(("docker -H " + host() + " " + arguments).split(" ")).start();
    String output = new String(docker.getInputStream().readAllBytes(), UTF_8).strip();
    assertThat(docker.waitFor()).as(arguments).isZero();
    return output;
  }

  @Test
  void anImageIsBuiltOnceForItsContentAndCanTakeAnAgentFromAnother() throws Exception {
    String dockerfile = "FROM " + Engines.BUSYBOX + "\nCOPY tool /opt/evalpipe/tool\n";
    ProfileBuilder built =
        profile().context(Map.of("Dockerfile", bench.file(dockerfile), "tool", bench.file("v1")));
    String image = requireNonNull(bench.start(built).realized().image());
    bench.progress.clear();
    bench.factory(SandboxRequests.of(built.build()));
    assertThat(bench.progress).isEmpty();

    String other =
        requireNonNull(
            bench
                .start(
                    profile()
                        .context(
                            Map.of(
                                "Dockerfile",
                                bench.file(dockerfile.replace("pe/tool", "pe/other/tool")),
                                "tool",
                                bench.file(" v2"))))
                .realized()
                .image());
    SandboxRequest request =
        new SandboxRequest(
            "box",
            profile().build(),
            List.of(),
            List.of(),
            List.of(
                new AgentImage(image, true),
                new AgentImage("evalpipe-absent", false),
                new AgentImage(other, false)),
            List.of());
    RunningSandbox mounted = bench.start(request);
    assertThat(
            output(
                mounted,
                "cd /opt/evalpipe; touch tool || cat tool other/tool; python3 -c 'print(3)'"))
        .isEqualTo("v1 v23");
    assertThat(mounted.realized().image()).isEqualTo(Engines.PYTHON);
    bench.progress.clear();
    bench.factory(request);
    assertThat(bench.progress).isEmpty();

    ProfileBuilder faulty = profile().context(Map.of("Dockerfile", bench.file(dockerfile)));
    assertThatThrownBy(() -> bench.start(faulty))
        .hasMessageContaining("could not build")
        .hasMessageContaining("tool");
  }
}
