package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.ProfileBuilder;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The contract, on the stand-in for ROCK. */
@Tag("slow")
class RockBackendTest extends ImageContract {
  @AutoClose private RockStandIn rock;

  static ProfileBuilder rockProfile() {
    return new ProfileBuilder("rock").image(Engines.PYTHON).network(SandboxProfile.Network.PUBLIC);
  }

  @Override
  String kind() {
    return "rock";
  }

  @Override
  void requireBackend() {
    rock = new RockStandIn(Engines.requireDocker());
  }

  @Override
  String settings() {
    return rock.settings(RockStandIn.KEY);
  }

  @Override
  ProfileBuilder profile() {
    return rockProfile();
  }

  @Override
  List<String> unenforced() {
    return List.of("pids");
  }

  /** ROCK's server in the container needs glibc. */
  @Override
  String smallImage() {
    return Engines.PYTHON;
  }

  /** ROCK runs everything as the image's user, so only root leaves a choice. */
  @Test
  @Override
  void commandsRunAsTheImagesUserUnlessTheyNameAnother() throws Exception {
    assertThatThrownBy(() -> bench.start(profile().image(Engines.NON_ROOT)))
        .hasMessageContainingAll(Engines.NON_ROOT, "USER root");

    SandboxProfile profile = profile().workdir(null).build();
    RunningSandbox sandbox =
        bench.start(
            new SandboxRequest("box", profile, List.of(), List.of("dev"), List.of(), List.of()));
    assertThat(output(sandbox, "id -un; pwd")).isEqualTo("root\n/");
    assertThat(sandbox.exec(Command.shell("id -un; id -G; echo $HOME").asUser("dev")).stdout())
        .isEqualTo("dev\n20001\n/home/dev\n");
    assertThat(sandbox.exec(Command.shell("id -u; id -G").asUser("7000:8000")).stdout())
        .isEqualTo("7000\n8000\n");
    CommandResult stranger = sandbox.exec(Command.of("true").asUser("stranger"));
    assertThat(stranger.exitCode()).isEqualTo(126);
    assertThat(stranger.stderr()).contains("stranger");
  }
}
