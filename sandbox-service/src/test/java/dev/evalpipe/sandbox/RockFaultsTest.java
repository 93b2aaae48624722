package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static dev.evalpipe.sandbox.BackendFixture.processes;
import static dev.evalpipe.sandbox.BackendFixture.run;
import static dev.evalpipe.sandbox.RockBackendTest.rockProfile;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.api.sandbox.BlockingRun;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.runtime.redact.Secrets;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.sandbox.RockStandIn.CallFate;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.testkit.Engines;
import java.io.InputStream;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** ROCK's traps and outages, and whose failure each is. */
class RockFaultsTest {
  @TempDir Path state;
  private RockStandIn rock;
  private BackendFixture bench;

  @BeforeEach
  void connect() {
    rock = new RockStandIn(Engines.requireDocker());
    bench = new BackendFixture(state, Map.of(), rock.settings(RockStandIn.KEY));
  }

  @AfterEach
  void disconnect() {
    if (rock != null) {
      rock.fate = _ -> CallFate.ANSWERED;
      bench.close();
      rock.close();
    }
  }

  @Test
  void aCommandOutlastsTheCutAndTheIdleTimerIsRoundedUp() throws Exception {
    RunningSandbox sandbox = bench.start(rockProfile().autoClearSeconds(3601));
    int before = rock.calls.size();
    for (int i = 0; i < 10; i++) {
      output(sandbox, "true");
    }
    // One each on a quiet machine. A slow one reports the start, the exit and the end apart.
    assertThat(rock.calls.size() - before).isBetween(10, 40);
    assertThat(output(sandbox, "echo a; sleep " + (RockStandIn.CUT_SECONDS + 1) + "; echo b"))
        .isEqualTo("a\nb");
    assertThat(output(sandbox, "grep SigIgn /proc/self/status")).endsWith("0000");

    rock.passMinutes(60);
    assertThat(output(sandbox, "echo alive")).isEqualTo("alive");
    rock.passMinutes(61);
    assertFails(() -> run(sandbox, "true"), Reason.LOST, "stopped");
  }

  @Test
  void lostAnswersAndRejectedCallsRepeatNoCommandAndLoseNoByte() throws Exception {
    Random random = new Random(7);
    rock.fate = _ -> CallFate.values()[Math.max(0, random.nextInt(4) - 1)];
    RunningSandbox sandbox = bench.start(rockProfile());
    assertThat(rock.running()).hasSize(1);

    for (int i = 0; i < 6; i++) {
      assertThat(output(sandbox, "printf " + i + " >>log; cat log"))
          .isEqualTo("012345".substring(0, i + 1));
    }
    byte[] data = new byte[13_000_000];
    new Random(1).nextBytes(data);
    CommandResult hashed =
        sandbox.exec(
            Command.shell("sha256sum; seq 400000 >&2").withStdin(data).withOutputLimit(4 << 20));
    assertThat(hashed.stdout())
        .startsWith(HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(data)));
    assertThat(hashed.stderr().lines().mapToLong(Long::parseLong).sum()).isEqualTo(80_000_200_000L);

    sandbox.destroy();
    assertThat(rock.running()).isEmpty();
  }

  @Test
  void anOutageDoesNotCountAgainstACommandsTimeout() throws Exception {
    RunningSandbox sandbox = bench.start(rockProfile());
    // The pauses after eight rejections add up to more than four seconds.
    AtomicInteger calls = new AtomicInteger();
    rock.fate =
        _ ->
            calls.incrementAndGet() == 1 || calls.get() > 9 ? CallFate.ANSWERED : CallFate.REJECTED;
    CommandResult result =
        sandbox.exec(Command.shell("sleep 1; echo done").withTimeout(Duration.ofSeconds(4)));
    assertThat(result.stdout()).isEqualTo("done\n");
  }

  @Test
  void aLongOutageOrADeadContainerIsLostAndNeverAResult() throws Exception {
    String impatient = rock.settings(RockStandIn.KEY) + "  engine_timeout_seconds: 4\n";
    try (BackendFixture other = new BackendFixture(state, Map.of(), impatient)) {
      RunningSandbox sandbox = other.start(rockProfile());
      rock.fate = _ -> CallFate.ANSWER_LOST;
      assertFails(() -> run(sandbox, "true"), Reason.LOST, "failed for 4 s");
      rock.fate = _ -> CallFate.ANSWERED;
      assertFails(() -> run(sandbox, "true"), Reason.LOST, "failed for 4 s");
    }
    assertThat(rock.running()).isEmpty();

    RunningSandbox sandbox = bench.start(rockProfile());
    rock.kill(rock.running().getFirst());
    assertFails(() -> run(sandbox, "true"), Reason.LOST, "has died");
  }

  @Test
  void aStartThatIsCancelledLeavesNoContainer() throws InterruptedException {
    Thread starting =
        Thread.ofVirtual().unstarted(new FutureTask<>(() -> bench.start(rockProfile())));
    AtomicBoolean cancelled = new AtomicBoolean();
    rock.fate =
        _ -> {
          if (!rock.running().isEmpty() && !cancelled.getAndSet(true)) {
            starting.interrupt();
          }
          return CallFate.ANSWERED;
        };
    starting.start();
    starting.join();

    assertThat(cancelled).isTrue();
    assertThat(rock.running()).isEmpty();
  }

  @Test
  void shellsThatWereKilledWhileIdleCostNoOtherProcess() throws Exception {
    RunningSandbox sandbox = bench.start(rockProfile());
    output(sandbox, "sleep 64 >/dev/null 2>&1 &");
    String meet = "touch $$.here; until [ $(ls | wc -l) = 3 ]; do sleep 0.05; done";
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      Callable<String> command = () -> output(sandbox, meet);
      for (Future<String> each : threads.invokeAll(List.of(command, command, command))) {
        each.get();
      }
    }
    Command kill =
        Command.sh("kill -9 $(grep -ls 'evalpipe_lin[e]' /proc/[0-9]*/cmdline | cut -d/ -f3)");
    BlockingRun.complete(
        listener -> sandbox.start(kill, InputStream.nullInputStream(), listener), _ -> {});

    assertThat(processes(sandbox)).contains("sleep 64");
  }

  @Test
  void withoutPrivilegesItSaysWhatItLacksAndSparesRocksOwnServer() throws Exception {
    rock.privileged = false;
    RunningSandbox sandbox =
        bench.start(rockProfile().pool(1, false, false).directory("/fixed", true, false));
    assertThat(sandbox.realized().unenforced()).containsExactly("pids", "read_only");
    output(sandbox, "env -i setsid sleep 63 &");
    assertThat(sandbox.reset()).isTrue();
    assertThat(processes(sandbox)).doesNotContain("sleep 63");
  }

  @Test
  void whatCannotBeHadIsSaidWithItsFixAndLeavesNoContainer() {
    assertFails(
        () -> bench.start(rockProfile().image("evalpipe-test/absent:1")),
        Reason.REFUSED,
        "absent:1");
    assertFails(
        () ->
            bench.start(rockProfile().limits(new SandboxProfile.Resources(64.0, null, null, null))),
        Reason.REFUSED,
        "exceed the maximum");
    assertThat(rock.running()).isEmpty();

    Map.of("", "sandbox.rock.url", rock.settings("another-key"), "sandbox.rock.headers")
        .forEach(
            (settings, fix) -> {
              try (BackendFixture other = new BackendFixture(state, Map.of(), settings)) {
                assertFails(() -> other.start(rockProfile()), Reason.UNAVAILABLE, fix);
              }
            });
  }

  @Test
  void aHeadersValueIsASecret() {
    Settings settings =
        Settings.parse("s.yaml", rock.settings("Bearer " + RockStandIn.KEY), Map.of());
    assertThat(Secrets.configuredIn(settings).scrub("got " + RockStandIn.KEY))
        .isEqualTo("got [REDACTED]");
  }

  private static void assertFails(ThrowingCallable call, Reason reason, String words) {
    assertThatThrownBy(call)
        .hasMessageContaining(words)
        .isInstanceOfSatisfying(
            SandboxFailure.class, e -> assertThat(e.reason()).isEqualTo(reason));
  }
}
