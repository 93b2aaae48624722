package dev.evalpipe.sandbox;

import static dev.evalpipe.sandbox.BackendFixture.output;
import static dev.evalpipe.sandbox.BackendFixture.run;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.sun.net.httpserver.HttpServer;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.runtime.LazyVertx;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.sandbox.network.SandboxNetwork;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.schemas.attempt.Entry;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.ProfileBuilder;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.function.UnaryOperator;
import org.apache.commons.codec.digest.DigestUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Both hosts are servers of this test, on loopback addresses. */
class AllowlistTest {
  private static final byte[] LARGE = new byte[1 << 20];

  private final LazyVertx vertx = new LazyVertx();
  private final List<HttpServer> servers = new ArrayList<>();
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private BackendFixture bench;
  private String allowed;
  private String other;

  @BeforeEach
  void start(@TempDir Path state) throws IOException {
    new Random(1).nextBytes(LARGE);
    bench = new BackendFixture(state);
    allowed = serve("127.0.0.2");
    other = serve("127.0.0.3");
  }

  @AfterEach
  void stop() {
    bench.close();
    servers.forEach(server -> server.stop(0));
    vertx.close();
  }

  @Test
  void aLocalSandboxReachesItsHostAndNoOther() throws InterruptedException {
    RunningSandbox sandbox = connected(new ProfileBuilder("local"));

    assertThat(output(sandbox, "curl -s -H 'Host: elsewhere' -d sent " + allowed + "/echo?a=%20"))
        .isEqualTo("sent");
    assertThat(output(sandbox, "curl -s --proxytunnel " + allowed + "/large | md5sum"))
        .startsWith(DigestUtils.md5Hex(LARGE));
    assertThat(output(sandbox, "curl -s " + other)).contains("is not on the network allowlist");
    assertThat(run(sandbox, "curl -s https://refused.invalid").exitCode()).isNotZero();
    assertThat(run(sandbox, "curl -s --noproxy '*' " + other).exitCode()).isNotZero();

    assertThat(requests).containsExactly(allowed + "/echo?a=%20", allowed + "/large");
    assertThat(sandbox.network().takeRefusals())
        .extracting(Entry.HostRefused::host)
        .containsExactly("127.0.0.3", "refused.invalid");
    assertThat(sandbox.network().takeRefusals()).isEmpty();
  }

  @Test
  void aRangeOrAWildcardNeverLeadsToTheWorkerItself() throws InterruptedException {
    RunningSandbox sandbox = connected(new ProfileBuilder("local"));
    sandbox.network().allow(List.of("*", "127.0.0.0/8"));

    assertThat(output(sandbox, "curl -s " + allowed)).contains("is not on the network allowlist");
    assertThat(requests).isEmpty();
  }

  @Test
  void theRelayComesBackAfterAnAgentKillsIt() throws InterruptedException {
    RunningSandbox sandbox = connected(new ProfileBuilder("local"));
    run(sandbox, "kill -9 -1");

    await()
        .atMost(Duration.ofMinutes(2))
        .until(() -> run(sandbox, "curl -s -d back " + allowed).stdout().equals("back"));
  }

  @Test
  void aCommandUnderWhichTheBackendLosesTheRelayIsLostAndNotAResult() throws Exception {
    SandboxRequest request = SandboxRequests.of(new ProfileBuilder("local").allow(allowed).build());
    SandboxFactory local = bench.factory(request);
    List<SandboxProcess> started = new CopyOnWriteArrayList<>();
    RunningSandbox sandbox =
        connect(bench.start(token -> losingConnections(local.start(token), started), request));
    SandboxProcess relay = started.getLast();
    FutureTask<CommandResult> command =
        new FutureTask<>(
            () ->
                run(
                    sandbox,
                    "curl -s -d here " + allowed + "; until [ -e go ]; do sleep 0.05; done"));
    Thread.startVirtualThread(command);

    await().atMost(Duration.ofMinutes(2)).until(() -> !requests.isEmpty());
    relay.close();
    await().atMost(Duration.ofMinutes(2)).until(() -> sandbox.network().breaks() == 1);
    output(sandbox, "touch go");

    assertThatThrownBy(command::get)
        .cause()
        .hasMessageContaining("tunnel broke")
        .isInstanceOfSatisfying(
            SandboxFailure.class, e -> assertThat(e.reason()).isEqualTo(Reason.LOST));
  }

  @ParameterizedTest
  @CsvSource({"local, true", "docker, true", "podman, rm /usr/bin/python3"})
  void aDownloadThatIsNotReadHoldsUpNoOther(String backend, String chooseRelay)
      throws InterruptedException {
    ProfileBuilder profile = new ProfileBuilder(backend);
    if (!backend.equals("local")) {
      Engines.requireDocker();
      Engines.requirePodman();
      profile.image(Engines.PYTHON);
    }
    RunningSandbox sandbox = bench.start(profile.allow(allowed));
    run(sandbox, chooseRelay);
    connect(sandbox);

    String client =
        """
        import sys, urllib.request as web
        unread = web.urlopen(sys.argv[1] + "/huge")
        print(sum(len(web.urlopen(sys.argv[1]).read()) for _ in range(16)) >> 20)
        print(len(unread.read()) >> 20)
        """;
    String python = backend.equals("local") ? "python3" : "python3.11";
    assertThat(sandbox.exec(Command.of(python, "-c", client, "http://" + allowed)).stdout())
        .isEqualTo("16\n32\n");
  }

  @Test
  void aContainerWithOnlyBusyBoxDownloadsInParallel() throws InterruptedException {
    Engines.requireDocker();
    RunningSandbox sandbox = connected(new ProfileBuilder("docker").image(Engines.BUSYBOX));

    String sums =
        output(
            sandbox,
            "for i in 1 2 3; do wget -qO- http://" + allowed + "/large | md5sum & done; wait");

    assertThat(sums.lines()).hasSize(3).allMatch(sum -> sum.startsWith(DigestUtils.md5Hex(LARGE)));
    assertThat(run(sandbox, "wget -qO- http://" + other).stderr()).contains("403");
  }

  /** The sandbox, but that it blames the end of any process on its own connection. */
  private static SandboxInstance losingConnections(
      SandboxInstance real, List<SandboxProcess> started) {
    return altered(
        SandboxInstance.class,
        real,
        "start",
        process -> {
          started.add((SandboxProcess) process);
          return altered(
              SandboxProcess.class, (SandboxProcess) process, "connectionBroke", _ -> true);
        });
  }

  /** The object, with what one of its methods returns changed. */
  private static <T> T altered(Class<T> type, T real, String name, UnaryOperator<Object> change) {
    InvocationHandler handler =
        (_, method, arguments) -> {
          Object result = method.invoke(real, arguments);
          return method.getName().equals(name) ? change.apply(result) : result;
        };
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private RunningSandbox connected(ProfileBuilder profile) throws InterruptedException {
    return connect(bench.start(profile.allow(allowed)));
  }

  private RunningSandbox connect(RunningSandbox sandbox) {
    sandbox.connect(
        new SandboxNetwork.WorkerNetwork(vertx, Settings.parse("settings.yaml", "", Map.of())));
    return sandbox;
  }

  private String serve(String address) throws IOException {
    HttpServer server = HttpServer.create(new InetSocketAddress(address, 0), 0);
    server.createContext(
        "/",
        exchange -> {
          requests.add(exchange.getRequestHeaders().getFirst("Host") + exchange.getRequestURI());
          byte[] body = exchange.getRequestBody().readAllBytes();
          exchange.sendResponseHeaders(200, 0);
          int copies = exchange.getRequestURI().getPath().equals("/huge") ? 32 : 1;
          for (int i = 0; i < copies; i++) {
            exchange.getResponseBody().write(body.length == 0 ? LARGE : body);
          }
          exchange.close();
        });
    server.setExecutor(Thread::startVirtualThread);
    server.start();
    servers.add(server);
    return address + ":" + server.getAddress().getPort();
  }
}
