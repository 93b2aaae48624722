package dev.evalpipe.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.clients.sandbox.Frame;
import dev.evalpipe.clients.sandbox.HeldLease;
import dev.evalpipe.clients.sandbox.RemoteProcess;
import dev.evalpipe.clients.sandbox.RemoteSandbox;
import dev.evalpipe.clients.sandbox.Tunnel;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.testkit.Engines;
import dev.evalpipe.testkit.ProfileBuilder;
import dev.evalpipe.testkit.TestBroker;
import dev.evalpipe.testkit.model.Answer;
import dev.evalpipe.testkit.model.ScriptedModel;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files and tunnels, through the client and the HTTP API. */
class SandboxTransferTest {
  @TempDir static Path directory;
  private static TestBroker broker;
  private static ServiceFixture rig;

  @BeforeAll
  static void start() throws Exception {
    Map<String, String> environment = new HashMap<>(System.getenv());
    environment.put("EVALPIPE_STATE_DIR", directory.resolve("state").toString());
    broker = new TestBroker(directory);
    rig =
        new ServiceFixture(
            broker.withFreshTopics(Settings.of(environment)).with("workers", "drain_seconds", 0),
            directory);
    Engines.requireBubblewrap();
  }

  @AfterAll
  static void stop() {
    rig.close();
    broker.close();
  }

  @ParameterizedTest
  @CsvSource({"local, true", "docker, true", "podman, rm /usr/bin/python3"})
  void filesStreamAndATunnelReachesItsOneTarget(String backend, String chooseRelay)
      throws Exception {
    if (!backend.equals("local")) {
      Engines.requireDocker();
      Engines.requirePodman();
    }
    String reply = "x".repeat(300_000);
    try (HeldLease held = rig.run(new ProfileBuilder(backend)).claim();
        ScriptedModel model = ScriptedModel.start(_ -> Answer.text(reply))) {
      RemoteSandbox sandbox = held.sandbox("box0");
      byte[] content = new byte[3_000_000];
      new Random(2).nextBytes(content);
      sandbox.write("data/big", content, 0644);
      sandbox.exec(Command.shell("ln -s data/big link; " + chooseRelay));
      assertThat(sandbox.read("link", content.length).orElseThrow()).isEqualTo(content);
      assertThat(sandbox.read("absent", 1)).isEmpty();
      assertRefused(() -> sandbox.read("link", 10));
      assertRefused(() -> sandbox.write("data/big/under-a-file", new byte[1], 0644));

      try (Tunnel tunnel = sandbox.tunnel(new InetSocketAddress("127.0.0.1", model.port()))) {
        String client =
            """
            import concurrent.futures, json, sys, urllib.request
            def ask(n):
                body = json.dumps({"messages": [{"role": "user", "content": "y" * 200000}]})
                url = f"http://127.0.0.1:{sys.argv[1]}/v1/chat/completions"
                return len(json.load(urllib.request.urlopen(url, body.encode()))["choices"][0]["message"]["content"])
            print(list(concurrent.futures.ThreadPoolExecutor(3).map(ask, range(3))))
            """;
        String python = backend.equals("local") ? "python3" : "python3.11";
        assertThat(sandbox.exec(Command.of(python, "-c", client, "" + tunnel.port())).stdout())
            .isEqualTo("[300000, 300000, 300000]\n");
        assertThat(sandbox.exec(Command.of(python, "-c", client, "" + model.port())).stderr())
            .contains("Connection refused");

        // The tunnel's port serves as a server that only the sandbox can reach.
        String request =
            "POST /v1/chat/completions HTTP/1.0\r\ncontent-length: 15\r\n\r\n{\"messages\":[]}";
        assertThat(askThroughRelay(sandbox, tunnel.port(), request)).contains(reply);
        assertThat(askThroughRelay(sandbox, model.port(), request)).isEmpty();
      }
    }
  }

  private static String askThroughRelay(RemoteSandbox sandbox, int port, String request)
      throws IOException {
    RemoteProcess relay = sandbox.relayTo(InetSocketAddress.createUnresolved("localhost", port));
    relay.write(new Frame(7, request.getBytes(UTF_8)).bytes());
    StringBuilder answer = new StringBuilder();
    try (DataInputStream frames = new DataInputStream(relay.stdout())) {
      while (true) {
        Frame frame = Frame.read(frames, Frame.MAX_RELAYED);
        answer.append(new String(frame.data(), UTF_8));
        if (frame.number() == 7 && frame.data().length == 0) {
          return answer.toString();
        }
      }
    }
  }

  private static void assertRefused(ThrowingCallable call) {
    assertThatThrownBy(call)
        .isInstanceOfSatisfying(
            SandboxFailure.class, e -> assertThat(e.reason()).isEqualTo(Reason.REFUSED));
  }
}
