package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static dev.evalpipe.sandbox.BackendFixture.processes;
import static dev.evalpipe.sandbox.BackendFixture.run;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.sandbox.running.SelfCheck;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.ProfileBuilder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** What every backend does alike. Each load here is bounded, and so harmless if a guard fails. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class BackendContract {
  BackendFixture bench;

  abstract String kind();

  /** Skips the test where the backend is not to be had. */
  abstract void requireBackend();

  ProfileBuilder profile() {
    return new ProfileBuilder(kind());
  }

  /** The worker's settings file. It is asked for after {@link #requireBackend}. */
  String settings() {
    return "";
  }

  /** What the backend records as unenforced for {@link #profile}. */
  List<String> unenforced() {
    return List.of();
  }

  /** Whether a sandbox of {@link #profile} has a network interface. */
  boolean hasRoutes() {
    return false;
  }

  @BeforeAll
  void connect(@TempDir Path state) {
    requireBackend();
    bench = new BackendFixture(state, Map.of(), settings());
  }

  @AfterEach
  void destroySandboxes() {
    bench.destroySandboxes();
  }

  @AfterAll
  void disconnect() {
    if (bench != null) {
      bench.close();
    }
  }

  @Test
  void aCommandGetsItsArgumentsInputAndVariablesAsTheyAre() throws Exception {
    RunningSandbox sandbox = bench.start(profile().env(Map.of("FROM_PROFILE", "é 'x'")));
    String odd = "a 'b' \"c\" $HOME `d` \\n %s\n\tü ā ǈ 世界 🙂";
    CommandResult result =
        sandbox.exec(
            Command.of(
                    "sh",
                    "-c",
                    "printf %s \"$1|$ODD|$FROM_PROFILE|$PWD|\"; cat; echo no >&2; exit 7",
                    "sh",
                    odd)
                .withEnv(Map.of("ODD", odd))
                .in("/tmp")
                .withStdin(odd.getBytes(UTF_8)));
    assertThat(result.stdout()).isEqualTo(odd + "|" + odd + "|é 'x'|/tmp|" + odd);
    assertThat(result.stderr()).isEqualTo("no\n");
    assertThat(result.exitCode()).isEqualTo(7);

    byte[] unread = "touch /workspace/ran\n".repeat(50_000).getBytes(UTF_8);
    assertThat(sandbox.exec(Command.of("true").withStdin(unread)).succeeded()).isTrue();
    assertThat(output(sandbox, "cat; pwd; ls")).isEqualTo("/workspace");
    for (int i = 0; i < 30; i++) {
      // An engine may deliver the end of one stream before the start of the other.
      assertThat(sandbox.exec(Command.of("sh", "-c", "echo " + i + " >&2")).stderr())
          .isEqualTo(i + "\n");
    }
    assertThat(sandbox.exec(Command.of("no-such-program")).exitCode()).isEqualTo(127);
    assertThat(sandbox.exec(Command.of("true").in("/no/such/place")).exitCode()).isEqualTo(126);
    assertThat(sandbox.exec(Command.of("echo", "a\0b")).exitCode()).isEqualTo(126);
  }

  @Test
  void aSandboxHasItsOwnIdentityAndNeitherNetworkNorPrivileges() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    assertThat(output(sandbox, "uname -n; echo $INSTANCE_ID; cat /etc/machine-id").lines())
        .containsExactly(sandbox.token(), sandbox.token(), sandbox.token());
    String status = output(sandbox, "cat /proc/self/status");
    assertThat(status).contains("NoNewPrivs:\t1");
    long capabilities = Long.parseLong(status.replaceFirst("(?s).*CapBnd:\t(\\w+).*", "$1"), 16);
    assertThat(capabilities & ~0x4fb).isZero();
    assertThat(output(sandbox, "env")).doesNotContain("DOCKER_HOST", "JAVA_HOME");
    assertThat(output(sandbox, "tail -n +2 /proc/net/route").isEmpty()).isNotEqualTo(hasRoutes());
    assertThat(sandbox.realized().backend()).isEqualTo(kind());
    assertThat(sandbox.realized().unenforced()).isEqualTo(unenforced());
  }

  @Test
  void twoSandboxesShareNoFileAndNoProcess() throws Exception {
    RunningSandbox one = bench.start(profile());
    RunningSandbox other = bench.start(profile());
    output(one, "touch mine /tmp/mine; sleep 61 &");
    SelfCheck.checkAgainstEachOther(List.of(one, other));
    assertThat(output(other, "find /workspace /tmp -mindepth 1")).isEmpty();
    assertThat(processes(other)).doesNotContain("sleep 61");
  }

  @Test
  void theSelfCheckFindsTwoSandboxesThatAreReallyOne() throws Exception {
    SandboxRequest request = SandboxRequests.of(profile().build());
    String token = RunningSandbox.newToken();
    SandboxInstance instance = bench.factory(request).start(token);
    List<RunningSandbox> twins = new ArrayList<>();
    try {
      for (String part : List.of(token.substring(0, 16), token.substring(16))) {
        twins.add(
            RunningSandbox.start(_ -> instance, request, part, bench.blobs, Duration.ofMinutes(1)));
      }
      assertThatThrownBy(() -> SelfCheck.checkAgainstEachOther(twins))
          .isInstanceOf(SelfCheck.IsolationLeak.class);
    } finally {
      twins.forEach(RunningSandbox::destroy);
    }
  }

  @Test
  void aBackgroundServerNeitherHoldsTheCallNorDiesWithIt() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    String chatty =
        "until [ -e go ]; do sleep 0.05; done; seq 100000 && seq 100000 >&2 && touch spoke";
    assertThat(output(sandbox, "(" + chatty + ") & echo started")).isEqualTo("started");
    CommandResult next =
        run(sandbox, "touch go; until [ -e spoke ]; do sleep 0.05; done; echo mine");
    assertThat(next.stdout() + next.stderr()).isEqualTo("mine\n");
  }

  @Test
  void aTimeoutKillsTheCommandsWholeTreeAndNothingElse() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    output(sandbox, "sleep 70 >/dev/null 2>&1 &");
    String tree = "(setsid sleep 71 &); (env -i sleep 72 &); trap '' TERM; echo begun; sleep 73";
    CommandResult result = sandbox.exec(Command.shell(tree).withTimeout(Duration.ofSeconds(1)));
    assertThat(result.timedOut()).isTrue();
    assertThat(result.stdout()).isEqualTo("begun\n");
    assertThat(processes(sandbox))
        .contains("sleep 70")
        .doesNotContain("sleep 71", "sleep 72", "sleep 73");
  }

  @Test
  void aFloodOfOutputIsCutToItsStartAndEnd() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    int bytes = Engines.size(20_000_000, 1_000_000_000);
    CommandResult result =
        sandbox.exec(
            Command.shell("echo first; head -c " + bytes + " /dev/zero; echo last")
                .withOutputLimit(100));
    assertThat(result.truncated()).isTrue();
    assertThat(result.stdout())
        .startsWith("first")
        .contains("[" + (bytes - 89) + " bytes left out]")
        .endsWith("last\n");
  }

  @Test
  void tooManyProcessesOrTooMuchMemoryCostOnlyTheCommand() throws Exception {
    RunningSandbox sandbox =
        bench.start(profile().limits(new SandboxProfile.Resources(null, 96L << 20, 24, null)));
    output(sandbox, "echo kept >file");
    CommandResult greedy = run(sandbox, "python3 -c 'b\"x\" * (300 << 20); print(\"got it\")'");
    assertThat(greedy.succeeded()).isFalse();
    assertThat(greedy.stdout()).isEmpty();

    String forks = "i=0; while [ $i -lt 100 ]; do sleep 60 & i=$((i + 1)); done; echo all";
    assertThat(sandbox.exec(Command.of("dash", "-c", forks)).stdout())
        .isEqualTo(unenforced().contains("pids") ? "all\n" : "");
    sandbox.exec(Command.of("dash", "-c", "kill -9 -1"));
    assertThat(output(sandbox, "cat file")).isEqualTo("kept");
  }

  @Test
  void aSandboxOutlivesCommandsThatKillEverythingOrRemoveTheirDirectory() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    assertThat(run(sandbox, "kill -INT 1; kill 1; kill -9 1; kill -9 -1").cutOff()).isTrue();
    output(sandbox, "rm -rf /workspace");
    assertThat(output(sandbox, "pwd")).isEqualTo("/workspace");
  }

  @Test
  void aCommandThatOnlyMentionsAFullDiskIsAResult() throws Exception {
    assertThat(output(bench.start(profile()), "echo No space left on device")).startsWith("No");
  }

  @Test
  void aSandboxThatIsRemovedFromOutsideIsLostAndNotAResult() throws Exception {
    SandboxRequest request = SandboxRequests.of(profile().build());
    SandboxInstance instance = bench.factory(request).start("a".repeat(32));
    RunningSandbox sandbox =
        RunningSandbox.start(
            _ -> instance, request, "a".repeat(32), bench.blobs, Duration.ofMinutes(1));
    instance.destroy();
    assertThatThrownBy(() -> run(sandbox, "true"))
        .isInstanceOfSatisfying(
            SandboxFailure.class,
            e -> assertThat(e.reason()).isEqualTo(SandboxFailure.Reason.LOST));
    sandbox.destroy();
  }

  @Test
  void aSandboxThatNobodyRenewsRemovesItself() throws Exception {
    SandboxInstance instance =
        bench
            .factory(SandboxRequests.of(profile().autoClearSeconds(1).build()))
            .start(RunningSandbox.newToken());
    await().atMost(Duration.ofMinutes(1)).until(() -> !instance.running());
    instance.destroy();
  }
}
