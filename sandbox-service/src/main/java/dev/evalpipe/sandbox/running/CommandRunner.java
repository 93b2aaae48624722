package dev.evalpipe.sandbox.running;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.CommandResult;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.clients.sandbox.SandboxPaths;
import dev.evalpipe.runtime.ActiveClock;
import dev.evalpipe.runtime.Threads;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.sandbox.running.PersistentShell.JobEnd;
import dev.evalpipe.sandbox.running.PersistentShell.JobResult;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs commands in a sandbox, kills those that time out, and tells a broken sandbox from a lost
 * one.
 */
final class CommandRunner {
  private static final Logger LOG = LoggerFactory.getLogger(CommandRunner.class);
  private static final String KILL_TREE = ShellCode.resource(CommandRunner.class, "kill-tree.sh");
  private static final Pattern VARIABLE = Pattern.compile("[A-Za-z_][A-Za-z0-9_]*");
  private static final int MAX_OUTPUT = 64 << 20;
  private static final int CANNOT_START = 126;
  private static final int NOT_FOUND = 127;
  private static final int RECOVERY_TRIES = 5;
  private static final Duration KILL_TIMEOUT = Duration.ofSeconds(10);
  private static final Duration SCRIPT_TIMEOUT = Duration.ofMinutes(5);

  private final SandboxInstance instance;
  private final SandboxFactory factory;
  private final Duration timeout;
  private final List<PersistentShell> shells = new CopyOnWriteArrayList<>();
  private volatile boolean broken;

  /** {@code timeout} is how long the sandbox may take to start on a job. */
  CommandRunner(SandboxInstance instance, SandboxFactory factory, Duration timeout) {
    this.instance = instance;
    this.factory = factory;
    this.timeout = timeout;
  }

  SandboxInstance instance() {
    return instance;
  }

  CommandResult exec(Command command) throws InterruptedException {
    long start = ActiveClock.nanoTime();
    String marker = Tokens.id();
    String script = script(command, marker);
    if (script.indexOf('\0') >= 0) {
      return new CommandResult(
          CANNOT_START, "", "a command cannot hold a NUL byte", false, false, false, 0);
    }
    int limit = Math.min(command.outputLimit(), MAX_OUTPUT);
    ClippedOutput out = new ClippedOutput(limit);
    Duration allowed = Duration.ofMillis(command.timeoutMillis());
    ShellJob job =
        new ShellJob(script, true, command.stdin(), allowed, out, new ClippedOutput(limit));
    JobResult result = run(job, user(command.user()), marker);
    JobEnd end = result.end();
    int exitCode = end == JobEnd.NOT_STARTED ? CANNOT_START : result.exitCode();
    // An open shell goes on working after /bin/sh is removed, so check that a new one can start.
    if ((exitCode == CANNOT_START || exitCode == NOT_FOUND) && !succeeds("/bin/sh -c :")) {
      killAllProcesses();
    }
    return new CommandResult(
        exitCode,
        out.text(),
        job.err().text(),
        end == JobEnd.TIMED_OUT,
        end == JobEnd.CUT_OFF,
        out.truncated() || job.err().truncated(),
        TimeUnit.NANOSECONDS.toMillis(ActiveClock.nanoTime() - start));
  }

  /**
   * Starts the command in a shell of its own. A backend takes only ASCII, so the script is escaped.
   */
  SandboxProcess start(Command command, InputStream stdin, SandboxProcess.OutputListener listener) {
    StringBuilder escaped = new StringBuilder();
    for (byte each : script(command, Tokens.id()).getBytes(UTF_8)) {
      escaped.append('\\').append(Integer.toOctalString(Byte.toUnsignedInt(each)));
    }
    String script =
        "evalpipe_command_path=$PATH evalpipe_setsid=; eval \"$(printf '" + escaped + "')\"";
    return instance.start(script, user(command.user()), stdin, listener);
  }

  /** Runs one of the service's own scripts as root, outside the limits. It must succeed. */
  void runScript(String script, OutputStream out) throws InterruptedException {
    ShellJob job = new ShellJob(script, SCRIPT_TIMEOUT, out);
    int exitCode = run(job, Command.ROOT, Tokens.id()).exitCode();
    if (exitCode != 0) {
      throw new SandboxFailure(
          Reason.REFUSED, "status " + exitCode + " in the sandbox: " + job.err().text().strip());
    }
  }

  String runScript(String script) throws InterruptedException {
    ClippedOutput out = new ClippedOutput(MAX_OUTPUT);
    runScript(script, out);
    if (out.truncated()) {
      throw new SandboxFailure(Reason.REFUSED, "there are too many files to list");
    }
    return out.text();
  }

  /** Whether a brief script succeeds as root. It makes no attempt at recovery. */
  boolean succeeds(String script) throws InterruptedException {
    ShellJob job = new ShellJob(script, timeout, OutputStream.nullOutputStream());
    return attempt(job, Command.ROOT, null).exitCode() == 0;
  }

  /** Kills every process, and returns once the sandbox runs commands again. */
  void killAllProcesses() throws InterruptedException {
    shells.forEach(PersistentShell::close);
    instance.killAll();
    JobResult result = probe();
    for (int tries = 1; result.end() != JobEnd.EXITED; tries++) {
      if (result.end() == JobEnd.UNANSWERED || result.end() == JobEnd.TIMED_OUT) {
        throw new SandboxFailure(
            Reason.LOST, "the sandbox did not answer within " + timeout.toSeconds() + " s");
      }
      instance.requireRunning();
      if (tries == RECOVERY_TRIES) {
        broken = true;
        throw new SandboxFailure(
            Reason.BROKEN, "the sandbox cannot run a shell: " + result.shell().strayOutput());
      }
      Thread.sleep(100L * tries);
      // The sandbox counts as broken only if a new one on the same machine has just worked.
      if (tries == RECOVERY_TRIES - 1 && !broken && !newSandboxResponds()) {
        throw new SandboxFailure(
            Reason.LOST,
            "no shell starts in this sandbox or in a new one: " + result.shell().strayOutput());
      }
      result = probe();
    }
  }

  private boolean newSandboxResponds() throws InterruptedException {
    try {
      CommandRunner fresh =
          new CommandRunner(factory.start(RunningSandbox.newToken()), factory, timeout);
      try {
        return fresh.responsive();
      } finally {
        fresh.destroySandbox();
      }
    } catch (SandboxFailure e) {
      return false;
    }
  }

  boolean responsive() throws InterruptedException {
    return probe().end() == JobEnd.EXITED;
  }

  /**
   * Never fails: a sandbox that cannot be removed now is no longer renewed, and so removes itself.
   */
  void destroySandbox() {
    // On a thread of its own, an interrupt cannot cut the removal short.
    Threads.join(
        Thread.startVirtualThread(
            () -> {
              try {
                instance.destroy();
              } catch (SandboxFailure e) {
                LOG.warn("A sandbox is left to auto_clear_seconds: {}", e.getMessage());
              }
            }));
    closeShells();
  }

  void closeShells() {
    shells.forEach(PersistentShell::close);
  }

  private JobResult run(ShellJob job, String user, String marker) throws InterruptedException {
    JobResult result = attempt(job, user, marker);
    if (result.end() == JobEnd.NOT_STARTED || result.end() == JobEnd.UNANSWERED) {
      recover();
      result = attempt(job, user, marker);
    }
    switch (result.end()) {
      case EXITED, TIMED_OUT -> {}
      case CUT_OFF -> {
        requireKilled(result);
        recover();
      }
      case NOT_STARTED -> {
        recover();
        byte[] reason = ("\ncannot run a command as the user '" + user + "'\n").getBytes(UTF_8);
        job.err().write(reason, 0, reason.length);
      }
      case UNANSWERED ->
          throw new SandboxFailure(Reason.LOST, "the sandbox did not start a command in time");
    }
    return result;
  }

  /** Fails unless it was its job that killed the shell whose streams ended. */
  private void requireKilled(JobResult result) throws InterruptedException {
    if (result.disconnected() && (result.shell().connectionBroke() || alive(result.shell()))) {
      instance.requireRunning();
      throw new SandboxFailure(Reason.LOST, "the connection to the sandbox broke under a command");
    }
  }

  private boolean alive(PersistentShell shell) throws InterruptedException {
    OptionalInt pid = shell.awaitPid(Duration.ZERO);
    return pid.isPresent()
        && succeeds("read -r _ _ state _ </proc/" + pid.getAsInt() + "/stat && [ $state = S ]");
  }

  /** Kills every process if the sandbox is so full of them that nothing starts. Files stay. */
  private void recover() throws InterruptedException {
    if (!responsive()) {
      killAllProcesses();
    }
  }

  /** It takes as many processes as a command does. */
  private JobResult probe() throws InterruptedException {
    ShellJob job =
        new ShellJob(
            ":",
            true,
            ByteBuffer.allocate(0),
            timeout,
            OutputStream.nullOutputStream(),
            new ClippedOutput(1000));
    return attempt(job, Command.ROOT, null);
  }

  /** A backend that does not poll idle shells learns only now that one was killed meanwhile. */
  private JobResult attempt(ShellJob job, String user, @Nullable String marker)
      throws InterruptedException {
    while (true) {
      PersistentShell shell = reserve(user);
      boolean wasIdle = shell.idle();
      JobResult result = attemptOn(shell, job, user, marker);
      if (!wasIdle || result.end() != JobEnd.NOT_STARTED) {
        return result;
      }
    }
  }

  /** With a marker, a job that times out or is interrupted is killed with all that it started. */
  private JobResult attemptOn(
      PersistentShell shell, ShellJob job, String user, @Nullable String marker)
      throws InterruptedException {
    JobEnd end = JobEnd.TIMED_OUT;
    try {
      JobResult result = shell.run(job, timeout);
      end = result.end();
      return result;
    } finally {
      if (end == JobEnd.TIMED_OUT && marker != null) {
        killTree(shell, user, marker);
      }
      if (end != JobEnd.EXITED) {
        shell.close();
      }
    }
  }

  private void killTree(PersistentShell shell, String user, String marker)
      throws InterruptedException {
    OptionalInt pid = shell.awaitPid(timeout);
    if (pid.isEmpty()) {
      return;
    }
    String script = ShellCode.with(KILL_TREE, List.of(Integer.toString(pid.getAsInt()), marker));
    ShellJob killing = new ShellJob(script, KILL_TIMEOUT, OutputStream.nullOutputStream());
    if (attempt(killing, user, null).exitCode() != 0) {
      killAllProcesses();
    }
  }

  private PersistentShell reserve(String user) {
    List<PersistentShell> gone = shells.stream().filter(PersistentShell::gone).toList();
    gone.forEach(PersistentShell::close);
    shells.removeAll(gone);
    for (PersistentShell shell : shells) {
      if (shell.reserveFor(user)) {
        return shell;
      }
    }
    PersistentShell shell = PersistentShell.open(instance, user);
    shells.add(shell);
    return shell;
  }

  private String user(@Nullable String named) {
    String user = named == null ? instance.details().user() : named;
    return user.equals("root") || !instance.details().hasImage() ? Command.ROOT : user;
  }

  private String script(Command command, String marker) {
    String workdir = instance.details().workdir();
    List<String> lines = new ArrayList<>();
    if (command.workdir() == null) {
      // An agent that removes its working directory must not lose its shell for that.
      lines.add("[ -d %1$s ] || mkdir -p %1$s".formatted(ShellCode.quote(workdir)));
    }
    String directory =
        SandboxPaths.resolve(workdir, Objects.requireNonNullElse(command.workdir(), "."));
    lines.add("cd " + ShellCode.quote(directory) + " || exit " + CANNOT_START);
    lines.add("PATH=$evalpipe_command_path");
    lines.add(instance.details().preamble());
    for (Map.Entry<String, String> variable : command.env().entrySet()) {
      if (!VARIABLE.matcher(variable.getKey()).matches()) {
        throw new SandboxFailure(
            Reason.REFUSED, "'" + variable.getKey() + "' cannot name a variable");
      }
      lines.add("export " + variable.getKey() + "=" + ShellCode.quote(variable.getValue()));
    }
    lines.add("export EVALPIPE_COMMAND=" + marker);
    // When memory runs out, the kernel should kill a command and not the sandbox's init or shell.
    lines.add("{ echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null");
    lines.add("exec $evalpipe_setsid " + ShellCode.words(command.argv()));
    return String.join("\n", lines);
  }
}
