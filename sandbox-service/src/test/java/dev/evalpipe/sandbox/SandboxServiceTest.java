package dev.evalpipe.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.clients.sandbox.HeldLease;
import dev.evalpipe.clients.sandbox.RemoteSandbox;
import dev.evalpipe.clients.sandbox.ScorerSandboxes;
import dev.evalpipe.runtime.LazyVertx;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.bus.Outgoing;
import dev.evalpipe.runtime.cluster.Events;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.sandbox.lease.LeaseTable;
import dev.evalpipe.sandbox.lease.Provisioner;
import dev.evalpipe.sandbox.network.SandboxNetwork;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.sandbox.running.SelfCheck;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Sandboxing.Mode;
import dev.evalpipe.schemas.avro.Item;
import dev.evalpipe.schemas.avro.Lease;
import dev.evalpipe.schemas.avro.Readiness;
import dev.evalpipe.schemas.avro.SandboxStatus;
import dev.evalpipe.schemas.avro.Scored;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.ProfileBuilder;
import dev.evalpipe.testkit.TestBroker;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.net.HttpURLConnection;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Leases, capacity and pools, through the client and the HTTP API. The worker holds two sandboxes.
 */
class SandboxServiceTest {

  @TempDir static Path directory;
  private static TestBroker broker;
  private static ServiceFixture rig;

  @BeforeAll
  static void start() throws Exception {
    broker = new TestBroker(directory);
    rig = rig(Map.of());
    Engines.requireBubblewrap();
  }

  @AfterAll
  static void stop() {
    rig.close();
    broker.close();
  }

  @Test
  void aSecondClaimFencesTheFirstAttemptAndEndsItsCommand() throws Exception {
    Lease lease = rig.run(local()).lease();
    try (HeldLease first = HeldLease.claim(lease, "first")) {
      RemoteSandbox sandbox = first.sandbox("box0");
      CompletableFuture<CommandResult> running = begin(sandbox);
      assertFails(() -> HeldLease.claim(lease, "second"), Reason.LOST);
      assertThatThrownBy(running::join)
          .cause()
          .satisfies(e -> assertThat(((SandboxFailure) e).reason()).isEqualTo(Reason.FENCED));
      rig.awaitNoSandboxes();
      assertFails(first::finish, Reason.FENCED);
    }
  }

  @Test
  void aLeaseOpensOnlyToItsOwnToken() throws Exception {
    ServiceFixture.Run run = rig.run(local());
    Lease one = run.lease();
    Lease other = run.lease();
    assertThat(one.getAddress()).startsWith("http://127.0.0.1:");
    assertFails(
        () -> HeldLease.claim(new Lease(one.getId(), one.getAddress(), other.getToken()), "a"),
        Reason.LOST);
    for (String operation : List.of("/new_lease", "/exec")) {
      HttpURLConnection bare =
          (HttpURLConnection) URI.create(one.getAddress() + operation).toURL().openConnection();
      assertThat(bare.getResponseCode()).isEqualTo(403);
    }
    HeldLease.claim(one, "a").close();
    run.stop();
    rig.awaitNoSandboxes();
  }

  @Test
  void finishingStopsTheAgentsCommandAndLeavesItsServerForTheScorer() throws Exception {
    Lease forScorer;
    try (HeldLease held = HeldLease.claim(rig.run(local()).lease(), "attempt")) {
      RemoteSandbox sandbox = held.sandbox("box0");
      held.baseline(true);
      run(sandbox, "sleep 81 &");
      CompletableFuture<CommandResult> running = begin(sandbox);
      assertThat(held.finish().sandboxes().getFirst().changes())
          .extracting(Sandboxing.FileChange::path)
          .containsExactly("/workspace/begun");
      assertThatThrownBy(running::join).hasCauseInstanceOf(SandboxFailure.class);
      forScorer = held.handOver();
    }
    // A redelivered record must not take the sandbox from under the scorer.
    assertFails(() -> HeldLease.claim(forScorer, "redelivered"), Reason.LOST);
    try (HeldLease held = HeldLease.resume(forScorer, "attempt")) {
      assertThat(processes(held.sandbox("box0"))).contains("sleep 81").doesNotContain("sleep 80");
    }
  }

  @Test
  void anInterruptedCallerTakesItsCommandWithIt() {
    try (HeldLease held = rig.run(local()).claim()) {
      RemoteSandbox sandbox = held.sandbox("box0");
      Thread caller =
          Thread.startVirtualThread(() -> assertFails(() -> run(sandbox, "sleep 82"), Reason.LOST));
      await().atMost(ServiceFixture.PATIENCE).until(() -> processes(sandbox).contains("sleep 82"));
      caller.interrupt();
      await().atMost(ServiceFixture.PATIENCE).until(() -> !processes(sandbox).contains("sleep 82"));
    }
  }

  @Test
  void aCallerInTheWorkersOwnProcessIsCheckedInterruptedAndFencedAsOverHttp() {
    try (ServiceFixture own =
        new ServiceFixture(settings(Map.of(), 60), directory, SandboxService::takingDirectCalls)) {
      Lease lease = own.run(local()).lease();
      assertFails(
          () -> HeldLease.claim(new Lease(lease.getId(), lease.getAddress(), "wrong"), "a"),
          Reason.LOST);
      try (HeldLease first = HeldLease.claim(lease, "first")) {
        RemoteSandbox sandbox = first.sandbox("box0");
        Thread caller =
            Thread.startVirtualThread(
                () -> assertFails(() -> run(sandbox, "sleep 83"), Reason.LOST));
        await()
            .atMost(ServiceFixture.PATIENCE)
            .until(() -> processes(sandbox).contains("sleep 83"));
        caller.interrupt();
        await()
            .atMost(ServiceFixture.PATIENCE)
            .until(() -> !processes(sandbox).contains("sleep 83"));

        CompletableFuture<CommandResult> running = begin(sandbox);
        assertFails(() -> HeldLease.claim(lease, "second"), Reason.LOST);
        assertThatThrownBy(running::join)
            .cause()
            .satisfies(e -> assertThat(((SandboxFailure) e).reason()).isEqualTo(Reason.FENCED));
      }
    }
  }

  @Test
  void aFullWorkerHoldsUpNeitherScorersNorItemsWithoutSandboxes() {
    ServiceFixture.Run pair = rig.run(local(), local());
    CompletableFuture<SandboxStatus> waiting;
    try (HeldLease single = rig.run(local()).claim()) {
      waiting = pair.submit();
      await()
          .atMost(ServiceFixture.PATIENCE)
          .until(() -> rig.gauge("evalpipe.sandboxes.waiting") == 1);
      assertThat(rig.run().submit().join().getReadiness()).isEqualTo(Readiness.SKIPPED);
      try (HeldLease fresh =
          new ScorerSandboxes(rig.connection.peers(), rig.connection.runs())
              .lease(pair.item(), local().build())) {
        assertThat(fresh.sandbox("default").token()).isNotEqualTo(single.sandbox("box0").token());
      }
      assertThat(waiting).isNotDone();
      await().atMost(ServiceFixture.PATIENCE).until(() -> rig.gauge("evalpipe.sandboxes") == 1);
    }
    try (HeldLease both = HeldLease.claim(waiting.join().getLease(), "a")) {
      assertThat(both.sandboxes()).hasSize(2);
      assertThat(both.sandboxing().mode()).isEqualTo(Mode.EXPLICIT_SANDBOX);
    }
    assertThat(rig.run(local(), local(), local()).submit().join().getFailure().getMessage())
        .contains("needs 3 sandboxes", "sandbox.capacity");
  }

  @Test
  void aLeaseThatNobodyClaimsEndsWithItsItemsNextAttemptOrResult() {
    ServiceFixture.Run run = rig.run(local().pool(1, true, false));
    SandboxStatus first = run.submit().join();
    Item again = Item.newBuilder(first.getItem()).setAttempt(2).build();

    assertThat(run.submit(again).join().getReadiness()).isEqualTo(Readiness.READY);
    rig.connection
        .publisher()
        .post(
            Outgoing.of(new Scored(again, first.getTask(), "a", first.getTask(), first.getTask())));
    run.claim().close();

    run.stop();
    rig.awaitNoSandboxes();
  }

  @Test
  void aQueuedLeaseOutlivesItsTimeToLive() {
    Lease lease = rig.run(local().autoClearSeconds(3)).lease();
    await()
        .during(Duration.ofSeconds(4))
        .atMost(ServiceFixture.PATIENCE)
        .until(() -> rig.gauge("evalpipe.sandboxes") > 0);
    try (HeldLease held = HeldLease.claim(lease, "late")) {
      assertThat(run(held.sandbox("box0"), "echo here")).isEqualTo("here");
      assertThat(held.sandboxing().sandboxes().getFirst().autoClearSeconds()).isEqualTo(3);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "1, true, false, FRESH_PREDEPLOYED_POOL, false, ''",
    "1, false, false, PREDEPLOYED_POOL, true, ''",
    "1, false, true, AUTO_SINGLE_SANDBOX, true, left",
    "3, true, false, PARTIAL_FRESH_PREDEPLOYED_POOL, false, ''",
    "3, false, false, PARTIAL_PREDEPLOY, , ''"
  })
  void aPoolSaysWhatItReallyGave(
      int size, boolean fresh, boolean runScope, Mode mode, Boolean same, String files) {
    ServiceFixture.Run run = rig.lenientRun(local().pool(size, fresh, runScope));
    String token;
    try (HeldLease first = run.claim()) {
      token = first.sandbox("box0").token();
      run(first.sandbox("box0"), "touch left");
    }
    try (HeldLease second = run.claim()) {
      assertThat(second.sandboxing().mode()).isEqualTo(mode);
      assertThat(run(second.sandbox("box0"), "ls")).isEqualTo(files);
      if (same != null) {
        assertThat(second.sandbox("box0").token().equals(token)).isEqualTo(same);
      }
    }
    run.stop();
    rig.awaitNoSandboxes();
  }

  @Test
  void anIdlePoolMakesWayAndAStrictRunTakesNoPartialPool() {
    ServiceFixture.Run pooled = rig.run(local().pool(2, true, false));
    pooled.claim().close();
    try (HeldLease both = rig.run(local(), local()).claim()) {
      assertThat(both.sandboxes()).hasSize(rig.gauge("evalpipe.sandboxes"));
    }
    pooled.claim().close();
    pooled.stop();

    ServiceFixture.Run strict = rig.run(local().pool(3, true, false));
    assertThat(strict.submit().join().getFailure().getMessage()).contains("a pool of 3");
    await().atMost(ServiceFixture.PATIENCE).until(() -> strict.launch().stopped());
  }

  @Test
  void anEngineIsContactedOnlyForARunThatNeedsItAndOneThatHangsStopsThatRun() throws Exception {

    try (ServerSocket engine = new ServerSocket(0, 8, InetAddress.getLoopbackAddress());
        ServiceFixture other =
            rig(Map.of("DOCKER_HOST", "tcp://127.0.0.1:" + engine.getLocalPort()), 1)) {
      engine.setSoTimeout(1);
      assertThat(other.run().submit().join().getReadiness()).isEqualTo(Readiness.SKIPPED);
      assertThatThrownBy(engine::accept).isInstanceOf(SocketTimeoutException.class);

      ServiceFixture.Run boxed = other.run(new ProfileBuilder("docker"));
      assertThat(boxed.submit().join().getFailure().getMessage())
          .contains("did not answer within 1 s", "DOCKER_HOST");
      await().atMost(ServiceFixture.PATIENCE).until(() -> boxed.launch().stopped());
      ServiceFixture.Run lenient = other.lenientRun(new ProfileBuilder("docker"));
      assertThat(lenient.submit().join().getReadiness()).isEqualTo(Readiness.FAILED);
      assertThat(other.run().submit().join().getReadiness()).isEqualTo(Readiness.SKIPPED);
      assertThat(lenient.launch().stopped()).isFalse();
    }
  }

  @Test
  void afterALeakTheWorkerMakesNoMoreSandboxes() {
    ServiceFixture.Run run = rig.run(local());
    Provisioner.ItemRequest wanted =
        new Provisioner.ItemRequest(
            run.item(), List.of(SandboxRequests.of(local().build())), Map.of(), true);
    Events events = rig.events;
    try (BackendConnections backends =
            new BackendConnections(rig.settings, rig.blobs, Tokens.id());
        Provisioner provisioner =
            new Provisioner(
                SandboxSettings.of(rig.settings),
                (request, progress) -> withWrongToken(backends.prepare(request, progress)),
                new LeaseTable(),
                rig.blobs,
                new SandboxNetwork.WorkerNetwork(new LazyVertx(), rig.settings),
                new SimpleMeterRegistry())) {
      assertThatThrownBy(() -> provisioner.forItem(run.launch(), wanted, events))
          .isInstanceOf(SelfCheck.IsolationLeak.class);
      assertThatThrownBy(() -> provisioner.forItem(run.launch(), wanted, events))
          .hasMessageContaining("takes no more work");
    }
  }

  private static ServiceFixture rig(Map<String, String> variables) {
    return rig(variables, 60);
  }

  private static ServiceFixture rig(Map<String, String> variables, int engineTimeoutSeconds) {
    return new ServiceFixture(settings(variables, engineTimeoutSeconds), directory);
  }

  private static Settings settings(Map<String, String> variables, int engineTimeoutSeconds) {
    Map<String, String> environment = new HashMap<>(System.getenv());
    environment.put("EVALPIPE_STATE_DIR", directory.resolve("state").toString());
    environment.putAll(variables);
    return broker
        .withFreshTopics(Settings.of(environment))
        .with("workers", "drain_seconds", 0)
        .with("sandbox", "capacity", 2)
        .with("sandbox", "engine_timeout_seconds", engineTimeoutSeconds);
  }

  /** The self-check then takes the sandbox's first process for a stranger's. */
  private static SandboxFactory withWrongToken(SandboxFactory factory) {
    return _ -> factory.start("a".repeat(32));
  }

  private static ProfileBuilder local() {
    return new ProfileBuilder("local");
  }

  private static String run(RemoteSandbox sandbox, String script) {
    return sandbox.exec(Command.shell(script)).stdout().strip();
  }

  private static String processes(RemoteSandbox sandbox) {
    return run(sandbox, "cat /proc/[0-9]*/cmdline | tr '\\0' ' '");
  }

  /** Returns once a long command is under way. */
  private static CompletableFuture<CommandResult> begin(RemoteSandbox sandbox) {
    CompletableFuture<CommandResult> running =
        CompletableFuture.supplyAsync(
            () -> sandbox.exec(Command.shell("touch begun; sleep 80")), Thread::startVirtualThread);
    await().atMost(ServiceFixture.PATIENCE).until(() -> sandbox.read("begun", 1).isPresent());
    return running;
  }

  private static void assertFails(ThrowingCallable call, Reason reason) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            SandboxFailure.class, e -> assertThat(e.reason()).isEqualTo(reason));
  }
}
