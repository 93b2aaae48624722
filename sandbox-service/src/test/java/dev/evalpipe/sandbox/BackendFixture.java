package dev.evalpipe.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.clients.sandbox.ArchiveWriter;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.runtime.blob.DirectoryBlobStore;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.sandbox.running.RunningSandbox;
import dev.evalpipe.sandbox.running.SandboxRequests;
import dev.evalpipe.schemas.plan.CaseFile;
import dev.evalpipe.testkit.ProfileBuilder;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.commons.io.function.IOConsumer;

/** One backend with its own state directory, and the sandboxes that a test makes on it. */
final class BackendFixture implements AutoCloseable {
  final String workerId = Tokens.id();
  final BackendConnections backends;
  final BlobStore blobs;
  final List<String> progress = new CopyOnWriteArrayList<>();

  /** Each with the thread that made it, since a backend's tests may run side by side. */
  private final Map<RunningSandbox, Thread> made = new ConcurrentHashMap<>();

  BackendFixture(Path state) {
    this(state, Map.of(), "");
  }

  BackendFixture(Path state, Map<String, String> variables, String yaml) {
    Map<String, String> environment = new HashMap<>(System.getenv());
    environment.put("EVALPIPE_STATE_DIR", state.toString());
    environment.putAll(variables);
    this.blobs = new DirectoryBlobStore(state.resolve("blobs"));
    this.backends =
        new BackendConnections(Settings.parse("settings.yaml", yaml, environment), blobs, workerId);
  }

  SandboxFactory factory(SandboxRequest request) throws InterruptedException {
    return backends.prepare(request, progress::add);
  }

  RunningSandbox start(ProfileBuilder profile) throws InterruptedException {
    return start(SandboxRequests.of(profile.build()));
  }

  RunningSandbox start(SandboxRequest request) throws InterruptedException {
    return start(factory(request), request);
  }

  RunningSandbox start(SandboxFactory factory, SandboxRequest request) throws InterruptedException {
    RunningSandbox sandbox =
        RunningSandbox.start(
            factory, request, RunningSandbox.newToken(), blobs, Duration.ofMinutes(1));
    made.put(sandbox, Thread.currentThread());
    return sandbox;
  }

  CaseFile file(String text) {
    byte[] content = text.getBytes(UTF_8);
    return new CaseFile(blobs.put(content), content.length, 0644);
  }

  static CommandResult run(RunningSandbox sandbox, String script) throws InterruptedException {
    return sandbox.exec(Command.shell(script).withTimeout(Duration.ofMinutes(1)));
  }

  /** The output of a script that must succeed. */
  static String output(RunningSandbox sandbox, String script) throws InterruptedException {
    CommandResult result = run(sandbox, script);
    assertThat(result.exitCode()).as(result.toString()).isZero();
    return result.stdout().strip();
  }

  /** The command lines of the sandbox's processes. */
  static String processes(RunningSandbox sandbox) throws InterruptedException {
    return output(sandbox, "cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '");
  }

  static void upload(RunningSandbox sandbox, IOConsumer<ArchiveWriter> members) throws IOException {
    ByteArrayOutputStream tar = new ByteArrayOutputStream();
    ArchiveWriter archive = new ArchiveWriter(tar, "/");
    members.accept(archive);
    archive.finish();
    sandbox.upload(new ByteArrayInputStream(tar.toByteArray()));
  }

  /** Those that this thread made. */
  void destroySandboxes() {
    for (RunningSandbox sandbox : made.keySet()) {
      if (made.remove(sandbox, Thread.currentThread())) {
        sandbox.destroy();
      }
    }
  }

  @Override
  public void close() {
    made.keySet().forEach(RunningSandbox::destroy);
    backends.close();
  }
}
