package dev.evalpipe.sandbox.rock;

import static java.util.Objects.requireNonNullElse;

import dev.evalpipe.api.sandbox.BlockingRun;
import dev.evalpipe.api.sandbox.Command;
import dev.evalpipe.api.sandbox.SandboxBackend.SandboxFactory;
import dev.evalpipe.api.sandbox.SandboxDetails;
import dev.evalpipe.api.sandbox.SandboxDetails.SandboxLimit;
import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.api.sandbox.SandboxFailure.Reason;
import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxProcess;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.schemas.plan.SandboxProfile;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/** A ROCK container, once set-up.sh has prepared it. */
final class RockSandbox implements SandboxInstance {
  private static final String SET_UP = ShellCode.resource(RockSandbox.class, "set-up.sh");
  private static final String STREAMS = ShellCode.resource(RockSandbox.class, "streams.sh");
  private static final String ISOLATE = ShellCode.resource(RockSandbox.class, "isolate.sh");
  private static final String INIT =
      ShellCode.resource(RockSandbox.class, "/dev/evalpipe/sandbox/container/init.sh");

  /** Suits BusyBox's tar too. Status 1 means that a file changed while it was read. */
  private static final String PACK =
      """
      for path; do
        shift
        if [ -e "$path" ] || [ -L "$path" ]; then set -- "$@" ".$path"; fi
      done
      [ $# = 0 ] || tar -cf - "$@" || [ $? = 1 ]""";

  /** To streams.sh, root with all of the container's privileges. */
  private static final String PRIVILEGED = "";

  /** What a container was started from, and how to stop it or start another like it. */
  record RockOrigin(SandboxRequest request, String token, SandboxFactory factory, Runnable stop) {}

  private final RockChannel channel;
  private final SandboxDetails details;
  private final List<String> variables;
  private final boolean isolated;
  private final RockOrigin origin;

  private RockSandbox(RockChannel channel, RockOrigin origin, List<String> found) {
    SandboxProfile profile = origin.request().profile();
    this.channel = channel;
    this.origin = origin;
    this.isolated = found.getFirst().contains("isolated");
    boolean confined = found.getFirst().contains("confined");
    Set<SandboxLimit> enforced = EnumSet.of(SandboxLimit.CPU, SandboxLimit.MEMORY);
    if (isolated && confined) {
      enforced.add(SandboxLimit.READ_ONLY);
    }
    List<String> caveats = new ArrayList<>();
    if (!confined) {
      caveats.add("privileges");
    }
    if (profile.container().keepsEntrypoint()) {
      caveats.add("entrypoint");
    }
    this.details =
        new SandboxDetails(
            RockBackend.NAME,
            profile.image(),
            null,
            requireNonNullElse(profile.workdir(), found.get(1)),
            Command.ROOT,
            enforced,
            caveats,
            "",
            List.of());
    this.variables = new ArrayList<>(List.of("PATH=" + found.get(2), "HOSTNAME=" + origin.token()));
    profile.env().forEach((name, value) -> variables.add(name + "=" + value));
    variables.add("INSTANCE_ID=" + origin.token());
  }

  /** Fails as REFUSED, with the fix, if the image will not do. */
  static RockSandbox setUp(RockChannel channel, RockOrigin origin) {
    SandboxProfile profile = origin.request().profile();
    String privileges = setprivOptions(origin.request());
    List<String> arguments =
        new ArrayList<>(
            List.of(
                STREAMS,
                ISOLATE,
                privileges,
                INIT,
                origin.token(),
                Integer.toString(profile.autoClearSeconds())));
    arguments.addAll(origin.request().readOnly());
    String printed;
    try {
      printed = channel.runFirst(SET_UP, arguments);
    } catch (SandboxFailure e) {
      if (e.reason() != Reason.BROKEN) {
        throw e;
      }
      printed = String.valueOf(e.getMessage());
    }
    if (!printed.startsWith("ready")) {
      throw new SandboxFailure(
          Reason.REFUSED,
          "the image " + profile.image() + " cannot be used on ROCK: " + printed.strip());
    }
    return new RockSandbox(channel, origin, printed.lines().toList());
  }

  /** They leave a command the privileges that it has on Docker. */
  private static String setprivOptions(SandboxRequest request) {
    return (request.profile().container().dockerDefaults() ? "" : "--no-new-privs ")
        + "--inh-caps=-all --bounding-set=-all,+"
        + String.join(",+", request.capabilities()).toLowerCase(Locale.ROOT);
  }

  @Override
  public SandboxDetails details() {
    return details;
  }

  @Override
  public SandboxProcess start(
      String script, String user, InputStream stdin, SandboxProcess.OutputListener listener) {
    List<String> arguments = new ArrayList<>(List.of(user, script));
    arguments.addAll(variables);
    arguments.add("/bin/sh");
    return RockProcess.start(channel, arguments, stdin, listener);
  }

  @Override
  public void exec(String script, InputStream stdin, SandboxProcess.StdoutReader stdout) {
    execWithOwnTools(Command.ROOT, script, stdin, stdout);
  }

  /** The directory is writable only in a copy of the mounts, which no other process shares. */
  @Override
  public void uploadReadOnly(String directory, InputStream tar) {
    String unpack = "mount -o remount,bind,rw \"$0\" && tar -xpf - -C \"$0\"";
    List<String> command = List.of("unshare", "--mount", "sh", "-c", unpack, directory);
    execWithOwnTools(PRIVILEGED, ShellCode.words(command), tar, _ -> {});
  }

  @Override
  public void download(List<String> paths, TarReader reader) {
    exec(ShellCode.with(PACK, paths), InputStream.nullInputStream(), tar -> reader.read(tar, "/"));
  }

  /** ROCK gives no access to an image, so this takes a new container for a moment. */
  @Override
  public void downloadFromImage(List<String> paths, TarReader reader) {
    try {
      SandboxInstance fresh = origin.factory().start(origin.token());
      try {
        fresh.download(paths, reader);
      } finally {
        fresh.destroy();
      }
    } catch (InterruptedException e) {
      throw RockChannel.interrupted(e);
    }
  }

  /** Uses the programs that set-up.sh copied, and none of the profile's variables. */
  private void execWithOwnTools(
      String user, String script, InputStream stdin, SandboxProcess.StdoutReader stdout) {
    try {
      BlockingRun.complete(
          listener -> RockProcess.start(channel, List.of(user, script, "sh"), stdin, listener),
          stdout);
    } catch (SandboxFailure e) {
      requireRunning();
      throw channel.streamsCut()
          ? new SandboxFailure(Reason.BROKEN, String.valueOf(e.getMessage()), e)
          : e;
    }
  }

  @Override
  public void killAll() {
    runUnlessBroken("kill_all");
  }

  @Override
  public void renew() {
    channel.run("renew");
  }

  @Override
  public boolean running() {
    try {
      requireRunning();
      return true;
    } catch (SandboxFailure e) {
      return false;
    }
  }

  /** ROCK's own status cannot tell: asking for it keeps a sandbox from expiring. */
  @Override
  public void requireRunning() {
    runUnlessBroken(":");
  }

  @Override
  public boolean mayHaveKilledProcess() {
    return channel.hadMemoryKill();
  }

  @Override
  public String initMarker(String token) {
    return isolated ? token : "";
  }

  @Override
  public void destroy() {
    channel.lose("the sandbox was removed");
    origin.stop().run();
  }

  /** The caller's next command shows that a sandbox is broken. */
  private void runUnlessBroken(String script) {
    try {
      channel.run(script);
    } catch (SandboxFailure e) {
      if (e.reason() != Reason.BROKEN) {
        throw e;
      }
    }
  }
}
