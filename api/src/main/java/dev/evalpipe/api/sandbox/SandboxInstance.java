package dev.evalpipe.api.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * One sandbox, as its backend provides it. Commands, timeouts, diffs and snapshots are built on
 * this, the same for every backend. No call may wait for ever.
 *
 * <p>The defaults need only {@link #start}, and GNU tar in the sandbox. Root can replace that tar,
 * so override them where the files can be reached from outside.
 */
public interface SandboxInstance {
  /** Reads a tar archive whose members' names start at {@code directory}. */
  @FunctionalInterface
  interface TarReader {
    void read(InputStream tar, String directory) throws IOException;
  }

  /**
   * Where a sandbox's files show on the worker's machine. Root is the only user in such a sandbox.
   *
   * @param root its root directory, by a path that the sandbox cannot alter
   * @param distinctTimestamps whether each change to a file that has been looked at gives it a new
   *     time, even within one tick of the kernel's clock
   */
  record HostView(Path root, boolean distinctTimestamps) {}

  SandboxDetails details();

  /**
   * Starts {@code /bin/sh -c script}, which is ASCII, and returns at once. It may run for hours.
   */
  SandboxProcess start(
      String script, String user, InputStream stdin, SandboxProcess.OutputListener listener);

  /** False once it has been stopped, paused or removed. */
  boolean running();

  /** Starts {@code auto_clear_seconds} afresh, after which the sandbox must remove itself. */
  void renew();

  /** The other services of its compose file, by name. They are renewed and removed with it. */
  default Map<String, SandboxInstance> sideCars() {
    return Map.of();
  }

  /**
   * Lets the sandbox outlive its worker, until its time to live ends, and returns the command that
   * opens a shell there. It is then neither renewed nor destroyed. Empty if that cannot be done.
   */
  default Optional<String> keep() {
    return Optional.empty();
  }

  /** Removes the sandbox with all that is in it. */
  void destroy();

  /** Runs a script as root to its end. A status other than 0 fails as REFUSED. */
  default void exec(String script, InputStream stdin, SandboxProcess.StdoutReader stdout) {
    try {
      BlockingRun.complete(listener -> start(script, Command.ROOT, stdin, listener), stdout);
    } catch (SandboxFailure e) {
      requireRunning();
      throw e;
    }
  }

  /** Unpacks a tar archive at the root directory. */
  default void upload(InputStream tar) {
    exec("tar -xpf - -C /" + (details().hasImage() ? "" : " --no-same-owner"), tar, _ -> {});
  }

  /** Unpacks a tar archive in one of the read-only directories. Called if READ_ONLY is enforced. */
  default void uploadReadOnly(String directory, InputStream tar) {
    throw new SandboxFailure(SandboxFailure.Reason.REFUSED, directory + " is read-only");
  }

  /** Reads those of the absolute paths that exist, as one archive or several. */
  default void download(List<String> paths, TarReader reader) {
    String names = paths.stream().map(path -> "." + path + "\0").collect(Collectors.joining());
    // Status 1 means that a file changed while it was read.
    exec(
        "tar -cf - -C / --ignore-failed-read --null -T - || [ $? = 1 ]",
        new ByteArrayInputStream(names.getBytes(UTF_8)),
        tar -> reader.read(tar, "/"));
  }

  /**
   * As {@link #download}, from the image that the sandbox was made of, which it cannot alter. The
   * default reads nothing.
   */
  default void downloadFromImage(List<String> paths, TarReader reader) {}

  /**
   * With one, the worker reads and writes a few small files itself, and starts no process for that.
   */
  default Optional<HostView> hostView() {
    return Optional.empty();
  }

  /** Kills every process but the first. If possible, even when no new one can start. */
  default void killAll() {
    exec("kill -9 -1; true", InputStream.nullInputStream(), _ -> {});
  }

  /** Whether the machine, short of memory, killed a process of a sandbox that was in its limit. */
  default boolean machineKilledProcess() {
    return false;
  }

  /** False if no process was ever killed for memory. That saves a look after each command. */
  default boolean mayHaveKilledProcess() {
    return true;
  }

  /**
   * What the self-check must find in the command line of process 1, to know that the sandbox does
   * not see the machine's processes.
   */
  default String initMarker(String token) {
    return token;
  }

  /**
   * Whether the backend has itself proved that an offline sandbox's network interface leads
   * nowhere. Otherwise the self-check allows no interface but loopback.
   */
  default boolean networkFiltered() {
    return false;
  }

  /** Fails as LOST unless it is running. Override it to fail as BROKEN where the agent ended it. */
  default void requireRunning() {
    if (!running()) {
      throw new SandboxFailure(
          SandboxFailure.Reason.LOST, "the sandbox was stopped or removed from outside");
    }
  }
}
