package dev.evalpipe.sandbox.running;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.runtime.ActiveClock;
import dev.evalpipe.runtime.Tokens;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * A shell that stays in a sandbox and runs one job after another, each in a subshell. That saves an
 * engine call per job, and keeps a job's text out of the process list.
 *
 * <p>Each job goes in as one line. The shell reports on it with {@link Signal}s, which run-job.sh
 * writes into the output streams after a secret marker. A background process that keeps the job's
 * output open delays only READY: the job returns, and the process's later output is dropped.
 */
final class PersistentShell implements SandboxProcess.OutputListener {
  /** {@code read} takes one line and nothing more, so a job's input can follow its line. */
  private static final String READ_LOOP =
      """
      evalpipe_newline='
      '
      while IFS= read -r evalpipe_line; do eval "$evalpipe_line"; done""";

  private static final String FUNCTIONS = ShellCode.resource(PersistentShell.class, "run-job.sh");

  /** How long to wait for READY after a job's exit, so that the next job can use this shell. */
  private static final Duration READY_WAIT = Duration.ofMillis(100);

  /** In the order in which they come. */
  private enum Signal {
    /** On standard output, with the shell's process id. */
    STARTED,
    /** On standard output, with the exit code. */
    EXITED,
    /** On standard error, after the job's last byte there. */
    STDERR_END,
    /** On both streams, once nothing can write to them any more. */
    READY
  }

  /** How a job ended. */
  enum JobEnd {
    EXITED,
    TIMED_OUT,
    /** The shell ended before it started the job. */
    NOT_STARTED,
    /** The shell neither started the job in time nor ended. */
    UNANSWERED,
    /** The shell ended, or lost the exit code, while the job ran. */
    CUT_OFF
  }

  /**
   * The end of one job.
   *
   * @param exitCode 137, as after SIGKILL, unless it EXITED
   * @param disconnected whether the shell's streams ended although it was not closed here
   */
  record JobResult(JobEnd end, int exitCode, PersistentShell shell, boolean disconnected) {}

  private final String user;
  private final String marker = Tokens.secret();
  private final QueuedInputStream stdin = new QueuedInputStream();
  private final SignalSplitter stdout = new SignalSplitter(marker, this::toOut, this::signal);
  private final SignalSplitter stderr = new SignalSplitter(marker, this::toErr, this::signal);
  private final ClippedOutput strayOutput = new ClippedOutput(1000);
  private volatile @Nullable SandboxProcess process;
  private @Nullable OutputStream out;
  private @Nullable OutputStream err;
  private @Nullable IOException writeFailure;
  private int pid;
  private int streamsReady;
  private int exitCode = -1;
  private boolean started;
  private boolean stderrEnded;
  private boolean ready;
  private boolean ended;
  private volatile boolean closed;

  private PersistentShell(String user) {
    this.user = user;
  }

  /** The new shell is reserved for the caller. */
  static PersistentShell open(SandboxInstance instance, String user) {
    PersistentShell shell = new PersistentShell(user);
    shell.sendLine("evalpipe_marker=" + shell.marker + "; eval " + quoteOnOneLine(FUNCTIONS));
    shell.process = instance.start(READ_LOOP, user, shell.stdin, shell);
    return shell;
  }

  synchronized boolean reserveFor(String wanted) {
    if (!ready || ended || out != null || !user.equals(wanted)) {
      return false;
    }
    ready = false;
    return true;
  }

  /** Runs a job on a reserved shell. Unless it EXITED, the shell cannot be used again. */
  synchronized JobResult run(ShellJob job, Duration timeout) throws InterruptedException {
    out = job.out();
    err = job.err();
    started = false;
    stderrEnded = false;
    streamsReady = 0;
    exitCode = -1;
    try {
      String function = job.mayLeaveProcesses() ? "evalpipe_command " : "evalpipe_script ";
      sendLine(function + quoteOnOneLine(job.script()) + " " + job.stdin().remaining());
      stdin.add(job.stdin().duplicate());
      if (!await(() -> started, timeout)) {
        return result(ended ? JobEnd.NOT_STARTED : JobEnd.UNANSWERED);
      }
      if (!await(() -> (exitCode >= 0 && stderrEnded) || ready, job.timeout()) || exitCode < 0) {
        return result(ended || ready ? JobEnd.CUT_OFF : JobEnd.TIMED_OUT);
      }
      await(() -> ready, READY_WAIT);
      if (writeFailure != null) {
        throw new UncheckedIOException(writeFailure);
      }
      return result(JobEnd.EXITED);
    } finally {
      if (exitCode < 0) {
        stdout.flush();
        stderr.flush();
        ready = false;
      }
      out = null;
      err = null;
    }
  }

  private JobResult result(JobEnd end) {
    return new JobResult(end, end == JobEnd.EXITED ? exitCode : 137, this, ended && !closed);
  }

  private void sendLine(String line) {
    stdin.add((line + "\n").getBytes(UTF_8));
  }

  private static String quoteOnOneLine(String text) {
    return ShellCode.quote(text).replace("\n", "'\"$evalpipe_newline\"'");
  }

  /** Its process id in the sandbox, once it has begun the job that it was sent. */
  synchronized OptionalInt awaitPid(Duration timeout) throws InterruptedException {
    return await(() -> started, timeout) ? OptionalInt.of(pid) : OptionalInt.empty();
  }

  boolean connectionBroke() {
    return requireNonNull(process).connectionBroke();
  }

  synchronized boolean gone() {
    return ended;
  }

  /** Output from outside any job, such as the reason why the shell could not start. */
  synchronized String strayOutput() {
    return strayOutput.text().strip();
  }

  void close() {
    closed = true;
    stdin.end();
    requireNonNull(process).close();
    ended();
  }

  @Override
  public synchronized void stdout(byte[] data) {
    stdout.accept(data);
  }

  @Override
  public synchronized void stderr(byte[] data) {
    stderr.accept(data);
  }

  @Override
  public synchronized void ended() {
    ended = true;
    stdin.end();
    notifyAll();
  }

  @Override
  public synchronized boolean idle() {
    return streamsReady == 2;
  }

  private void toOut(byte[] data) {
    write(started && exitCode < 0 ? out : null, data);
  }

  private void toErr(byte[] data) {
    if (!started) {
      write(null, data);
    }
    write(stderrEnded ? null : err, data);
  }

  private void write(@Nullable OutputStream to, byte[] data) {
    try {
      (to == null ? strayOutput : to).write(data);
    } catch (IOException e) {
      writeFailure = e;
    }
  }

  private void signal(String name, int number) {
    switch (Signal.valueOf(name)) {
      case STARTED -> {
        pid = number;
        started = true;
      }
      case EXITED -> exitCode = number;
      case STDERR_END -> stderrEnded = true;
      // The two streams overtake each other, so the job is over only when both have said so.
      case READY -> ready = ++streamsReady == 2;
    }
    notifyAll();
  }

  private boolean await(BooleanSupplier condition, Duration timeout) throws InterruptedException {
    long start = connectedNanos();
    long nanos = TimeUnit.NANOSECONDS.convert(timeout);
    while (!condition.getAsBoolean() && !ended && connectedNanos() - start < nanos) {
      TimeUnit.NANOSECONDS.timedWait(this, nanos - (connectedNanos() - start));
    }
    return condition.getAsBoolean();
  }

  /** A clock that stands still while the worker is suspended or the shell's streams are held up. */
  private long connectedNanos() {
    return ActiveClock.nanoTime() - requireNonNull(process).stalled().toNanos();
  }
}
