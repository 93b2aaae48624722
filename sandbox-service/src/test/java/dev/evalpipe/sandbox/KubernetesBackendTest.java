package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static dev.evalpipe.sandbox.BackendFixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.api.sandbox.BlockingRun;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.plan.AgentImage;
import dev.evalpipe.schemas.plan.Compose;
import dev.evalpipe.schemas.plan.ContainerSetup;
import dev.evalpipe.schemas.plan.SandboxProfile;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.ProfileBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.FutureTask;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The contract on a real cluster, and what is particular to pods. Its tests mostly wait. */
@Execution(ExecutionMode.CONCURRENT)
class KubernetesBackendTest extends ImageContract {
  private static final String WITH_ENTRYPOINT = "evalpipe-test/entrypoint:1";
  private static final String AGENT = "evalpipe-test/agent:1";

  @TempDir private static Path directory;

  private TestNamespace namespace;

  @Override
  String kind() {
    return "kubernetes";
  }

  @Override
  void requireBackend() {
    namespace = new TestNamespace(directory, "");
  }

  @Override
  String settings() {
    return namespace.settings();
  }

  @Override
  List<String> unenforced() {
    return List.of("pids");
  }

  @Override
  boolean hasRoutes() {
    return true;
  }

  @AfterAll
  @Override
  void disconnect() {
    super.disconnect();
    if (namespace != null) {
      try (TestNamespace used = namespace) {
        await().atMost(ServiceFixture.PATIENCE).until(() -> used.pods().isEmpty());
      }
    }
  }

  @Test
  void aPodHasItsLimitsAndVariablesAndNoTokenAndReachesNoOtherPod() throws Exception {
    RunningSandbox sandbox =
        bench.start(
            profile()
                .image(Engines.BUSYBOX)
                .env(Map.of("A", "$(INSTANCE_ID) $$ $x", "Z", "$(A)"))
                .limits(new SandboxProfile.Resources(0.5, 100L << 20, null, 1L << 30)));
    RunningSandbox server =
        bench.start(profile().image(Engines.BUSYBOX).network(SandboxProfile.Network.PUBLIC));

    assertThat(sandbox.exec(Command.of("sh", "-c", "echo \"$A|$Z\"")).stdout())
        .isEqualTo("$(INSTANCE_ID) $$ $x|$(A)\n");
    assertThat(sandbox.exec(Command.of("ls", "/var/run/secrets")).succeeded()).isFalse();
    assertThat(
            namespace
                .podOf(sandbox)
                .orElseThrow()
                .getSpec()
                .getContainers()
                .getFirst()
                .getResources()
                .getLimits())
        .containsOnly(
            Map.entry("cpu", new Quantity("500m")),
            Map.entry("memory", new Quantity("100Mi")),
            Map.entry("ephemeral-storage", new Quantity("1Gi")));

    String target =
        namespace
            .admin
            .pods()
            .withLabel("evalpipe.dev/network", "self-check")
            .list()
            .getItems()
            .getFirst()
            .getStatus()
            .getPodIP();
    String connect = "nc -w 2 " + target + " 8080 </dev/null";
    assertThat(run(server, connect).succeeded()).isTrue();
    assertThat(run(sandbox, connect).succeeded()).isFalse();
  }

  @Test
  void megabytesPassThroughAProcessAndItsEndIsSeenDespiteItsBackgroundProcesses() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    byte[] content = new byte[8 << 20];
    new Random(2).nextBytes(content);
    ByteArrayOutputStream echoed = new ByteArrayOutputStream();

    assertThatThrownBy(
            () ->
                BlockingRun.complete(
                    listener ->
                        sandbox.start(
                            Command.shell("cat; sleep 3600 & printf '\\1left' >&2; exit 3"),
                            new ByteArrayInputStream(content),
                            listener),
                    out -> out.transferTo(echoed)))
        .hasMessage("\u0001left");
    assertThat(echoed.toByteArray()).isEqualTo(content);
  }

  @Test
  void anEvictedPodIsLostEvenUnderACommand() throws Exception {
    RunningSandbox sandbox = bench.start(profile());
    FutureTask<CommandResult> command =
        new FutureTask<>(() -> run(sandbox, "touch begun; sleep 50"));
    Thread.startVirtualThread(command);
    output(sandbox, "until [ -e begun ]; do sleep 0.05; done");

    namespace.admin.pods().resource(namespace.podOf(sandbox).orElseThrow()).evict();

    assertThatThrownBy(command::get)
        .cause()
        .isInstanceOfSatisfying(
            SandboxFailure.class, e -> assertThat(e.reason()).isEqualTo(Reason.LOST));
  }

  @Test
  void aBreakInTheApiServerLosesOnlyACommandThatIsUnderWay() throws Exception {
    try (TestNamespace other = new TestNamespace(directory, "");
        BreakableRelay relay = other.relay();
        BackendFixture worker = other.worker(other.settings())) {
      RunningSandbox sandbox = worker.start(profile().network(SandboxProfile.Network.PUBLIC));
      String server = output(sandbox, "sleep 3600 >/dev/null 2>&1 & echo $!");

      relay.interrupt(15);
      assertThat(output(sandbox, "cat /proc/" + server + "/comm")).isEqualTo("sleep");

      // A stopped shell does not count as alive, so only the backend can tell what happened.
      String stopShell =
          "p=$PPID; while [ $p -gt 1 ]; do kill -STOP $p; read -r _ _ _ p _ </proc/$p/stat; done";
      FutureTask<CommandResult> command =
          new FutureTask<>(() -> run(sandbox, stopShell + "; touch begun; sleep 3600"));
      Thread.startVirtualThread(command);
      output(sandbox, "until [ -e begun ]; do sleep 0.05; done");
      relay.interrupt(0);
      assertThatThrownBy(command::get).hasMessageContaining("connection to the sandbox broke");
    }
  }

  @Test
  void aPodThatIsKilledForItsOwnMemoryIsBroken() throws Exception {
    RunningSandbox sandbox =
        bench.start(
            profile()
                .directory("/tests", false, true)
                .file("/tests/a", bench.file("a"))
                .limits(new SandboxProfile.Resources(null, 32L << 20, null, null)));
    sandbox.takeBaseline(false);

    // No process holds this memory, so the kernel goes on until it has killed the first.
    fails(
        () -> {
          for (int i = 0; i < 20; i++) {
            run(sandbox, "head -c 40M /dev/zero >>/dev/shm/filler");
          }
        },
        Reason.BROKEN,
        "memory limit");
    assertThat(changedPaths(sandbox)).map(Sandboxing.FileChange::path).contains("/tests/a");
  }

  @Test
  void aKeptPodOutlivesItsWorkerAndAnyOtherDoesNot() throws Exception {
    ProfileBuilder profile = profile().network(SandboxProfile.Network.PUBLIC);
    try (BackendFixture dead = namespace.worker(settings())) {
      RunningSandbox kept = dead.start(profile);
      RunningSandbox left = dead.start(profile);
      RunningSandbox others = bench.start(profile);
      Pod pod = namespace.podOf(kept).orElseThrow();
      assertThat(kept.keep().orElseThrow()).contains("exec -it " + pod.getMetadata().getName());

      bench.backends.connect(kind()).removeSandboxesOf(dead.workerId);

      await().atMost(ServiceFixture.PATIENCE).until(() -> namespace.podOf(left).isEmpty());
      assertThat(output(kept, "echo here") + output(others, "echo here")).isEqualTo("herehere");
      namespace.admin.resource(pod).delete();
    }
  }

  @Test
  void aPodThatIsRenewedOutlivesItsTimeToLive() throws Exception {
    assertThat(output(bench.start(profile().autoClearSeconds(10)), "sleep 15; echo alive"))
        .isEqualTo("alive");
  }

  @Test
  void aTasksEntryPointRunsAndAnAgentsProgramIsAddedToItsImage() throws Exception {
    SandboxProfile task =
        new ProfileBuilder(SandboxProfile.DEFAULT_IMAGE_BACKEND)
            .image(WITH_ENTRYPOINT)
            .workdir(null)
            .container(new ContainerSetup(true, true, null, null))
            .build();
    List<AgentImage> agents =
        List.of(new AgentImage("evalpipe-absent", false), new AgentImage(AGENT, true));
    RunningSandbox sandbox =
        bench.start(new SandboxRequest("box", task, List.of(), List.of(), agents, List.of()));

    assertThat(
            output(
                sandbox, "pwd; cat prepared; touch /opt/evalpipe/tool || cat /opt/evalpipe/tool"))
        .isEqualTo("/app\nprepared\nagent");
    assertThat(sandbox.realized().backend()).isEqualTo(kind());
  }

  @Test
  void whatNeedsABuildOrSideCarsIsRefusedByName() {
    ProfileBuilder task = new ProfileBuilder(SandboxProfile.DEFAULT_IMAGE_BACKEND);
    fails(
        () -> bench.start(task.context(Map.of("Dockerfile", bench.file("FROM x")))),
        Reason.REFUSED,
        "'default' is built from a Dockerfile, and the backend kubernetes builds no images");
    fails(
        () -> bench.start(task.container(new ContainerSetup(true, true, null, Compose.ALONE))),
        Reason.REFUSED,
        "'default' has a compose file");
  }

  @Test
  void aClusterThatIgnoresPoliciesIsRefusedWithTheFix() {
    try (TestNamespace open = new TestNamespace(directory, "-unenforced");
        BackendFixture worker = open.worker(impatient(open.settings()))) {
      fails(
          () -> worker.start(profile()),
          Reason.UNAVAILABLE,
          "does not enforce NetworkPolicy",
          "Calico");
      assertThat(open.admin.pods().withLabel("evalpipe.dev/network", "none").list().getItems())
          .isEmpty();
    }
  }

  @Test
  void aPolicyThatOpensAnotherWayIsRefusedByName() throws Exception {
    try (TestNamespace other = new TestNamespace(directory, "");
        BackendFixture worker = other.worker(other.settings())) {
      String policy =
          "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: %s}, spec: %s}";
      other.apply(
          "---\n" + policy.formatted("deny", "{podSelector: {}, policyTypes: [Ingress, Egress]}"));
      other.apply(
          "---\n"
              + policy.formatted(
                  "a-public",
                  "{podSelector: {matchLabels: {evalpipe.dev/network: public}}, egress: [{}]}"));
      other.apply(
          "---\n" + policy.formatted("dns", "{podSelector: {}, egress: [{ports: [{port: 53}]}]}"));
      fails(() -> worker.start(profile()), Reason.UNAVAILABLE, "the NetworkPolicy 'dns' lets");
    }
  }

  @Test
  void aSandboxWaitsForRoomInTheQuotaWhileAnotherRuns() throws Exception {
    try (TestNamespace small = new TestNamespace(directory, "");
        BackendFixture worker = small.worker(small.settings())) {
      small.apply(
          "---\n{apiVersion: v1, kind: ResourceQuota, metadata: {name: one}, spec: {hard: {pods: 1}}}");
      await()
          .atMost(ServiceFixture.PATIENCE)
          .until(
              () ->
                  !small
                      .admin
                      .resourceQuotas()
                      .withName("one")
                      .get()
                      .getStatus()
                      .getUsed()
                      .isEmpty());
      ProfileBuilder profile = profile().network(SandboxProfile.Network.PUBLIC);
      RunningSandbox first = worker.start(profile);
      FutureTask<RunningSandbox> second = new FutureTask<>(() -> worker.start(profile));
      Thread.startVirtualThread(second);
      await().atMost(ServiceFixture.PATIENCE).until(() -> !worker.progress.isEmpty());
      assertThat(worker.progress.getFirst()).contains("waiting for room", "exceeded quota: one");

      first.destroy();

      assertThat(output(second.get(), "echo started")).isEqualTo("started");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          node_selector: {pool: gpu}  | REFUSED     | didn't match Pod's node affinity/selector
          runtime_class: gvisor       | REFUSED     | RuntimeClass "gvisor" not found
          context: production         | UNAVAILABLE | has no context 'production'
          """)
  void aSettingThatTheClusterCannotMeetIsNamed(String key, Reason reason, String message) {
    try (BackendFixture worker =
        namespace.worker(namespace.settings(key, "pending_timeout_seconds: 1"))) {
      fails(() -> worker.start(profile().network(SandboxProfile.Network.PUBLIC)), reason, message);
    }
  }

  @Test
  void anImageThatCannotBePulledIsNamed() {
    try (BackendFixture worker =
        namespace.worker(namespace.settings("pending_timeout_seconds: 1"))) {
      fails(
          () ->
              worker.start(
                  profile().image("localhost:1/absent:1").network(SandboxProfile.Network.PUBLIC)),
          Reason.REFUSED,
          "could not pull the image localhost:1/absent:1",
          "image_pull_secrets");
      assertThat(worker.progress).singleElement().asString().contains("is waiting", "absent:1");
    }
  }

  @Test
  void aNamespaceThatForbidsRootOrGrantsTooLittleIsRefusedWithTheFix() {
    try (TestNamespace strict = new TestNamespace(directory, "");
        BackendFixture worker = strict.worker(strict.settings());
        BackendFixture stranger =
            strict.worker(
                strict
                    .settings()
                    .replace("namespace: " + strict.name, "namespace: " + namespace.name))) {
      strict.enforce("restricted");
      fails(() -> worker.start(profile()), Reason.UNAVAILABLE, "enforce=baseline");
      fails(
          () -> stranger.start(profile()),
          Reason.UNAVAILABLE,
          "needs a Role",
          "create, get on pods/exec");
    }
  }

  /** For a test that waits until the backend gives up. */
  private static String impatient(String settings) {
    return settings.replace("sandbox:\n", "sandbox:\n  engine_timeout_seconds: 16\n");
  }

  private static void fails(ThrowingCallable action, Reason reason, String... message) {
    assertThatThrownBy(action)
        .hasMessageContainingAll(message)
        .isInstanceOfSatisfying(
            SandboxFailure.class, e -> assertThat(e.reason()).isEqualTo(reason));
  }
}
