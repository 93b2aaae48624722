package dev.evalpipe.sandbox.running;

import dev.evalpipe.api.sandbox.SandboxInstance;
import dev.evalpipe.api.sandbox.SandboxRequest;
import dev.evalpipe.api.sandbox.ShellCode;
import dev.evalpipe.runtime.ItemFailure;
import dev.evalpipe.runtime.Tokens;
import dev.evalpipe.schemas.attempt.ErrorKind;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;

/** Looks from inside for what a sandbox must not see. It connects to no address. */
public final class SelfCheck {
  /** Loopback, and the idle tunnel devices that some kernels put in every network namespace. */
  private static final Pattern HARMLESS =
      Pattern.compile("lo|(tunl|sit|ip6tnl|gre|gretap|erspan|ip_vti|ip6_vti|ip6gre)0");

  /** Prints a line of the network interfaces, and then the command line of process 1. */
  static final String LOOK_AROUND =
      """
      while IFS=: read -r name counters; do
        [ -z "$counters" ] || printf '%s ' "$name"
      done </proc/net/dev || exit
      echo
      while IFS= read -r line || [ "$line" ]; do printf '%s\\n' "$line"; done </proc/1/cmdline
      true""";

  /** A sandbox can see what it must not. */
  public static final class IsolationLeak extends ItemFailure {
    private static final long serialVersionUID = 1;

    IsolationLeak(String sandbox, String what) {
      super(
          Consequence.END_ITEM,
          ErrorKind.ISOLATION_LEAK,
          "the isolation self-check failed: sandbox '" + sandbox + "' " + what);
    }
  }

  private SelfCheck() {}

  /**
   * Checks what {@link #LOOK_AROUND} printed. Only the sandbox's own first process has the marker.
   */
  static void checkAgainstMachine(
      String printed, SandboxRequest request, SandboxInstance instance, String token) {
    String[] seen = printed.split("\n", 2);
    if (!seen[1].contains(instance.initMarker(token))) {
      throw new IsolationLeak(request.name(), "sees processes outside it");
    }
    List<String> interfaces =
        Stream.of(StringUtils.split(seen[0])).filter(HARMLESS.asMatchPredicate().negate()).toList();
    // With side-cars it has an interface on the network that they share.
    if (request.offline()
        && request.places() == 1
        && !instance.networkFiltered()
        && !interfaces.isEmpty()) {
      throw new IsolationLeak(request.name(), "has the network interfaces " + interfaces);
    }
  }

  /** Checks that no sandbox of an item sees a file or a process of another. */
  public static void checkAgainstEachOther(List<RunningSandbox> sandboxes)
      throws InterruptedException {
    if (sandboxes.size() < 2) {
      return;
    }
    String probe = ".evalpipe-probe-" + Tokens.id();
    for (RunningSandbox sandbox : sandboxes) {
      inEachDirectory(sandbox, "{ true >\"$d/" + probe + sandbox.token() + "\"; } 2>/dev/null");
    }
    for (RunningSandbox sandbox : sandboxes) {
      String seen =
          inEachDirectory(sandbox, "echo \"$d/" + probe + "\"*")
              + sandbox.commands().runScript("cat /proc/[0-9]*/cmdline; true");
      for (RunningSandbox other : sandboxes) {
        if (!other.equals(sandbox) && seen.contains(other.token())) {
          throw new IsolationLeak(
              sandbox.name(), "sees a file or a process of '" + other.name() + "'");
        }
      }
    }
    for (RunningSandbox sandbox : sandboxes) {
      inEachDirectory(sandbox, "rm -f \"$d/" + probe + "\"*");
    }
  }

  private static String inEachDirectory(RunningSandbox sandbox, String script)
      throws InterruptedException {
    List<String> directories = new ArrayList<>(List.of("/tmp", "/dev/shm", sandbox.workdir()));
    directories.addAll(
        SandboxRequests.directories(
            sandbox.request().profile(), directory -> !directory.readOnly()));
    return sandbox
        .commands()
        .runScript("for d in " + ShellCode.words(directories) + "; do " + script + "; done; true");
  }
}
