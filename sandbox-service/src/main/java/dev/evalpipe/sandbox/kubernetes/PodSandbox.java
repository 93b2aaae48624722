package dev.evalpipe.sandbox.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.BlockingRun;
import dev.evalpipe.api.sandbox.SandboxDetails;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.SandboxProcess.StdoutReader;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.schemas.plan.Compose;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/** A sandbox whose pod has started. */
final class PodSandbox implements SandboxInstance {
  private static final String AWAIT_ENTRYPOINT =
      ShellCode.resource(PodSandbox.class, "await-entrypoint.sh");
  private static final Duration STATUS_POLL = Duration.ofMillis(250);

  private final ClusterClient cluster;
  private final ExpiringPod pod;
  private final PodConnection connection;
  private final SandboxRequest request;
  private final SandboxDetails details;
  private final Runnable onRelease;
  private final AtomicBoolean released = new AtomicBoolean();
  private final Set<PodProcess> processes = ConcurrentHashMap.newKeySet();

  /** {@code onRelease} runs once, when the sandbox is destroyed or kept. */
  PodSandbox(
      ClusterClient cluster,
      ExpiringPod pod,
      SandboxRequest request,
      SandboxDetails details,
      Runnable onRelease) {
    this.cluster = cluster;
    this.pod = pod;
    this.connection = new PodConnection(cluster, pod);
    this.request = request;
    this.details = details;
    this.onRelease = onRelease;
  }

  /** Gives each read-only directory the image's files, and lets an entry point do its work. */
  void setUp() {
    renew();
    for (String directory : request.readOnly()) {
      runTools(
          PodSpecs.FILES,
          ShellCode.with(
              "chmod 755 \"$2\"; [ ! -d \"$1\" ] || cp -a \"$1/.\" \"$2\"",
              List.of(directory, PodSpecs.writablePath(request, directory))));
    }
    if (request.profile().container().keepsEntrypoint()) {
      runTools(PodSpecs.SANDBOX, AWAIT_ENTRYPOINT);
    }
  }

  @Override
  public SandboxDetails details() {
    return details;
  }

  @Override
  public SandboxProcess start(
      String script, String user, InputStream stdin, SandboxProcess.OutputListener listener) {
    PodProcess process = PodProcess.asUser(connection, user, script, stdin, listener);
    processes.add(process);
    process.whenEnded(() -> processes.remove(process));
    if (released.get()) {
      process.close();
    }
    return process;
  }

  @Override
  public void upload(InputStream tar) {
    runTools(PodSpecs.SANDBOX, unpackIn("/"), tar, _ -> {});
  }

  @Override
  public void uploadReadOnly(String directory, InputStream tar) {
    runTools(PodSpecs.FILES, unpackIn(PodSpecs.writablePath(request, directory)), tar, _ -> {});
  }

  private static String unpackIn(String directory) {
    return "tar -xf - --numeric-owner -C " + directory;
  }

  @Override
  public void download(List<String> paths, TarReader reader) {
    pack(PodSpecs.SANDBOX, paths, reader);
  }

  @Override
  public void downloadFromImage(List<String> paths, TarReader reader) {
    pack(PodSpecs.FILES, paths, reader);
  }

  /** Status 1 means that a path was missing, or that a file changed while it was read. */
  private void pack(String container, List<String> paths, TarReader reader) {
    String names = paths.stream().map(path -> "." + path + "\0").collect(Collectors.joining());
    runTools(
        container,
        "cd / && xargs -0 sh -c 'tar -cf - \"$@\" || [ $? = 1 ]' sh",
        new ByteArrayInputStream(names.getBytes(UTF_8)),
        tar -> reader.read(tar, "/"));
  }

  /** In a pod so full that no process starts, this does nothing, as the caller then finds. */
  @Override
  public void killAll() {
    failureOf("kill -9 -1; true");
    connection.requireReachable();
  }

  @Override
  public boolean running() {
    return end().isEmpty();
  }

  /**
   * The pod's status lags behind its end by seconds. So the sandbox counts as running only if a
   * process starts there, or if its runtime refuses one for long after the status would have told.
   */
  @Override
  public void requireRunning() {
    long deadline = System.nanoTime() + cluster.timeout().dividedBy(2).toNanos();
    while (true) {
      Optional<SandboxFailure> end = end();
      if (end.isPresent()) {
        throw end.get();
      }
      Optional<String> failure = failureOf(":");
      connection.requireReachable();
      boolean late = System.nanoTime() - deadline > 0;
      if (failure.isEmpty() || (late && failure.get().contains("OCI runtime"))) {
        return;
      } else if (late || Thread.currentThread().isInterrupted()) {
        throw PodConnection.unreachable(failure.get());
      }
      LockSupport.parkNanos(STATUS_POLL.toNanos());
    }
  }

  private Optional<SandboxFailure> end() {
    boolean memoryLimited = request.limitsOf(Compose.MAIN).memoryBytes() != null;
    return pod.status()
        .map(status -> PodStates.end(status, memoryLimited))
        .orElseGet(() -> Optional.of(PodStates.removed()));
  }

  /** An entry point may stay the first process, and never pass the token on. */
  @Override
  public String initMarker(String token) {
    return request.profile().container().keepsEntrypoint() ? "" : token;
  }

  @Override
  public boolean networkFiltered() {
    return request.offline();
  }

  @Override
  public void renew() {
    pod.renew(Duration.ofSeconds(request.profile().autoClearSeconds()));
  }

  @Override
  public Optional<String> keep() {
    pod.keep();
    release();
    List<String> words = new ArrayList<>(List.of("kubectl"));
    Optional.ofNullable(cluster.settings().kubeconfig())
        .ifPresent(file -> words.add("--kubeconfig=" + file));
    Optional.ofNullable(cluster.settings().context())
        .ifPresent(context -> words.add("--context=" + context));
    words.addAll(
        List.of("-n", cluster.namespace(), "exec", "-it", pod.name(), "-c", PodSpecs.SANDBOX));
    words.addAll(
        List.of(
            "--", "sh", "-c", "cd " + ShellCode.commandLine(List.of(details.workdir())) + "; sh"));
    return Optional.of(ShellCode.commandLine(words));
  }

  @Override
  public void destroy() {
    release();
    processes.forEach(PodProcess::close);
    pod.remove();
  }

  private void release() {
    if (!released.getAndSet(true)) {
      onRelease.run();
    }
  }

  private void runTools(String container, String script) {
    runTools(container, script, InputStream.nullInputStream(), _ -> {});
  }

  private void runTools(String container, String script, InputStream stdin, StdoutReader stdout) {
    try {
      complete(container, script, stdin, stdout);
    } catch (SandboxFailure e) {
      requireRunning();
      throw e;
    }
  }

  /** Why the script failed in the sandbox, or empty if it succeeded. */
  private Optional<String> failureOf(String script) {
    try {
      complete(PodSpecs.SANDBOX, script, InputStream.nullInputStream(), _ -> {});
      return Optional.empty();
    } catch (SandboxFailure e) {
      return Optional.of(String.valueOf(e.getMessage()));
    }
  }

  private void complete(String container, String script, InputStream stdin, StdoutReader stdout) {
    BlockingRun.complete(
        listener -> PodProcess.withTools(connection, container, script, stdin, listener), stdout);
  }
}
