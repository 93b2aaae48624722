package dev.evalpipe.sandbox.running;

import dev.evalpipe.api.BlobStore;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.HealthChecks;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxDetails;
import dev.evalpipe.api.sandbox.SandboxDetails.SandboxLimit;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.clients.sandbox.ArchiveWriter;
import dev.evalpipe.clients.sandbox.SandboxPaths;
import dev.evalpipe.clients.sandbox.Snapshot;
import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.sandbox.network.SandboxNetwork;
import dev.evalpipe.schemas.attempt.Sandboxing;
import dev.evalpipe.schemas.attempt.Sandboxing.FileChange;
import dev.evalpipe.schemas.plan.Compose;
import dev.evalpipe.schemas.plan.HealthCheck;
import dev.evalpipe.schemas.plan.SandboxProfile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A sandbox that is set up, checked and ready for work. It renews itself until it is destroyed. */
public final class RunningSandbox {
  private static final Logger LOG = LoggerFactory.getLogger(RunningSandbox.class);

  private final Instant started = Instant.now();
  private final SandboxRequest request;
  private final String token;
  private final SandboxInstance instance;
  private final BlobStore blobs;
  private final CommandRunner commands;
  private final ArchiveUploader uploader;
  private final SandboxSetup setup;
  private final MachineCheck machine;
  private final Map<String, RunningSandbox> sideCars = new TreeMap<>();
  private Service renewal = () -> {};
  private volatile boolean kept;

  /** What {@link #reset} goes back to, in a pool that uses its sandboxes again. */
  private @Nullable FileBaseline initialFiles;

  private volatile @Nullable FileBaseline baseline;
  private final AtomicReference<@Nullable Instant> firstUsed = new AtomicReference<>();
  private volatile @Nullable SandboxNetwork network;

  private RunningSandbox(
      SandboxInstance instance,
      SandboxFactory factory,
      SandboxRequest request,
      String token,
      BlobStore blobs,
      Duration timeout) {
    this.request = request;
    this.token = token;
    this.instance = instance;
    this.blobs = blobs;
    this.commands = new CommandRunner(instance, factory, timeout);
    this.uploader =
        new ArchiveUploader(
            instance, enforces(SandboxLimit.READ_ONLY) ? request.readOnly() : List.of());
    this.setup = new SandboxSetup(commands, request);
    this.machine = new MachineCheck(instance, commands, request.memoryBytes());
    SandboxRequest plain = SandboxRequests.of(SandboxProfile.plain(request.profile().backend()));
    instance
        .sideCars()
        .forEach(
            (service, sideCar) ->
                sideCars.put(
                    service, new RunningSandbox(sideCar, factory, plain, token, blobs, timeout)));
  }

  /** A token that no other sandbox has, in the form of a machine id. */
  public static String newToken() {
    return Tokens.secret().substring(0, 32);
  }

  /** Leaves nothing behind if it fails. {@code timeout} bounds the wait for a command to start. */
  public static RunningSandbox start(
      SandboxFactory factory,
      SandboxRequest request,
      String token,
      BlobStore blobs,
      Duration timeout)
      throws InterruptedException {
    RunningSandbox sandbox =
        new RunningSandbox(factory.start(token), factory, request, token, blobs, timeout);
    Duration timeToLive = Duration.ofSeconds(request.profile().autoClearSeconds());
    sandbox.renewal = Threads.every(timeToLive.dividedBy(4), sandbox::renew);
    try {
      sandbox.setUp();
      return sandbox;
    } catch (RuntimeException | InterruptedException e) {
      sandbox.destroy();
      throw e;
    }
  }

  private void setUp() throws InterruptedException {
    String seen = commands.runScript(setup.script(token) + SelfCheck.LOOK_AROUND);
    SelfCheck.checkAgainstMachine(seen, request, instance, token);
    setup.copyFiles(uploader, blobs);
    HealthCheck check = request.profile().container().healthCheck();
    if (check != null) {
      HealthChecks.await(check, "the sandbox", commands::exec);
    }
    SandboxProfile.Pool pool = request.profile().pool();
    if (pool != null && !pool.fresh() && !pool.runScope()) {
      initialFiles = new FileBaseline(commands, request, false, null);
    }
  }

  /** Gives a sandbox with an allowlist its proxy. Leaves nothing behind if it fails. */
  public void connect(SandboxNetwork.WorkerNetwork outside) {
    if (request.profile().network() != SandboxProfile.Network.ALLOWLIST) {
      return;
    }
    try {
      network =
          new SandboxNetwork(
              outside, request, token, (frames, listener) -> relay(List.of(), frames, listener));
      network().open();
    } catch (RuntimeException e) {
      destroy();
      throw e;
    }
  }

  public SandboxNetwork network() {
    SandboxNetwork allowlisted = network;
    if (allowlisted == null) {
      throw new SandboxFailure(Reason.REFUSED, "the sandbox has no network allowlist");
    }
    return allowlisted;
  }

  private Command withProxy(Command command) {
    return network == null ? command : network().withProxy(command);
  }

  public String name() {
    return request.name();
  }

  public String token() {
    return token;
  }

  public String workdir() {
    return instance.details().workdir();
  }

  public Map<String, RunningSandbox> sideCars() {
    return sideCars;
  }

  public CommandResult exec(Command command) throws InterruptedException {
    noteUse();
    Command proxied = withProxy(command);
    int breaks = network == null ? 0 : network().breaks();
    CommandResult result = commands.exec(proxied);
    if (network != null && network().breaks() > breaks) {
      throw new SandboxFailure(Reason.LOST, "the allowlist's tunnel broke under a command");
    }
    machine.requireMemory();
    machine.requireDiskSpace(result);
    return result;
  }

  public void requireRunning() {
    instance.requireRunning();
  }

  public void upload(InputStream tar) {
    noteUse();
    uploader.write(tar);
  }

  public void download(List<String> paths, OutputStream out)
      throws IOException, InterruptedException {
    ArchiveWriter archive = new ArchiveWriter(out, "/");
    ArchiveDownload.read(commands, SandboxPaths.outermost(paths), archive::copy);
    archive.finish();
  }

  /** {@code forSnapshots} says whether any will be asked for. */
  public void takeBaseline(boolean forSnapshots) throws InterruptedException {
    closeBaseline();
    baseline =
        new FileBaseline(
            commands,
            request,
            forSnapshots,
            new OriginalFiles.History(blobs, started, firstUsed.get()));
  }

  public Snapshot snapshot() throws InterruptedException {
    FileBaseline taken = baseline;
    if (taken == null) {
      throw new SandboxFailure(Reason.REFUSED, "a snapshot needs a baseline");
    }
    return taken.snapshot(blobs);
  }

  public void restore(Snapshot snapshot) throws InterruptedException, IOException {
    for (Snapshot.SnapshotLayer layer : snapshot.layers()) {
      FileBaseline.remove(commands, layer.deleted());
      if (layer.blob() != null) {
        try (InputStream tar = blobs.open(layer.blob())) {
          uploader.write(tar);
        }
      }
    }
  }

  /** Starts a command with its standard streams attached. It has no timeout. */
  public SandboxProcess start(
      Command command, InputStream stdin, SandboxProcess.OutputListener listener) {
    noteUse();
    return commands.start(withProxy(command), stdin, listener);
  }

  /**
   * Starts the relay that a {@code Tunnel} talks to, or with a port and a host one that connects
   * there.
   */
  public SandboxProcess relay(
      List<String> target, InputStream frames, SandboxProcess.OutputListener listener) {
    return instance.start(
        ShellCode.with(RelayScript.SCRIPT, target), Command.ROOT, frames, listener);
  }

  /** The sandbox as it was made, with no changes listed. */
  public Sandboxing.Realized realized() {
    return realized(unenforced(), List.of());
  }

  /** The sandbox as it was made, with the changes since the baseline. */
  public Sandboxing.Realized realizedWithChanges() throws InterruptedException {
    machine.requireMemory();
    instance.sideCars().values().forEach(SandboxInstance::requireRunning);
    FileBaseline taken = baseline;
    List<String> gaps = new ArrayList<>(unenforced());
    List<FileChange> changes = taken == null ? List.of() : taken.changes(gaps);
    return realized(gaps, changes);
  }

  public boolean usable() throws InterruptedException {
    try {
      machine.requireMemory();
      return commands.responsive();
    } catch (SandboxFailure e) {
      return false;
    }
  }

  /**
   * Ends its processes and puts the watched files back as they were made. Returns whether it could.
   */
  public boolean reset() throws InterruptedException {
    try {
      closeBaseline();
      commands.killAllProcesses();
      Optional.ofNullable(network).ifPresent(SandboxNetwork::reset);
      if (initialFiles == null
          || !initialFiles.removeAdditions(request.profile().files().keySet())) {
        return false;
      }
      setup.copyFiles(uploader, blobs);
      return true;
    } catch (SandboxFailure e) {
      return false;
    }
  }

  /**
   * Leaves the sandbox to its time to live, which starts afresh, and returns the command that opens
   * a shell there. Empty if its backend cannot do that.
   */
  public Optional<String> keep() {
    renewal.close();
    instance.renew();
    Optional<String> command = instance.keep();
    kept = command.isPresent();
    return command;
  }

  public boolean kept() {
    return kept;
  }

  /** Never fails. Of a sandbox that is kept, it only lets go. */
  public void destroy() {
    renewal.close();
    Optional.ofNullable(network).ifPresent(SandboxNetwork::close);
    if (kept) {
      commands.closeShells();
    } else {
      commands.destroySandbox();
    }
    sideCars.values().forEach(sideCar -> sideCar.commands.closeShells());
    closeBaseline();
  }

  CommandRunner commands() {
    return commands;
  }

  public SandboxRequest request() {
    return request;
  }

  private void noteUse() {
    firstUsed.compareAndSet(null, Instant.now());
  }

  private void closeBaseline() {
    FileBaseline taken = baseline;
    if (taken != null) {
      taken.close();
    }
  }

  private void renew() {
    try {
      instance.renew();
    } catch (SandboxFailure e) {
      LOG.debug("Sandbox {} was not renewed; its next user will get the error", name(), e);
    }
  }

  /** The limits that apply to the request and that its backend does not enforce. */
  private List<String> unenforced() {
    SandboxProfile.Resources asked = request.limitsOf(Compose.MAIN);
    List<String> unenforced = new ArrayList<>();
    for (SandboxLimit limit : SandboxLimit.values()) {
      boolean applies =
          switch (limit) {
            case CPU -> asked.cpu() != null;
            case MEMORY -> asked.memoryBytes() != null;
            case PIDS -> asked.pids() != null;
            case STORAGE -> asked.storageBytes() != null;
            case READ_ONLY -> !request.readOnly().isEmpty();
          };
      if (applies && !enforces(limit)) {
        unenforced.add(limit.name().toLowerCase(Locale.ROOT));
      }
    }
    if (!instance.details().hasImage() && !request.users().stream().allMatch("root"::equals)) {
      unenforced.add("os_user");
    }
    unenforced.addAll(instance.details().caveats());
    return unenforced;
  }

  private boolean enforces(SandboxLimit limit) {
    return instance.details().enforced().contains(limit);
  }

  private Sandboxing.Realized realized(List<String> unenforced, List<FileChange> changes) {
    SandboxDetails details = instance.details();
    return new Sandboxing.Realized(
        name(),
        details.backend(),
        details.image(),
        details.imageDigest(),
        request.profile().network(),
        request.profile().autoClearSeconds(),
        unenforced,
        changes);
  }
}
