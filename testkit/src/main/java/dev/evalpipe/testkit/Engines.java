package dev.evalpipe.testkit;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Assumptions;

/**
 * The container engines and images that {@code .ci/engines} provides. A test that asks for one that
 * is missing is skipped with the reason, or fails where {@code CI=true}.
 */
public final class Engines {
  /** Static BusyBox alone. */
  public static final String BUSYBOX = "evalpipe-test/busybox:1";

  /** Debian with bash and Python 3.11. */
  public static final String PYTHON = "evalpipe-test/python:1";

  /** {@link #PYTHON} with the user {@code app} and the working directory {@code /home/app}. */
  public static final String NON_ROOT = "evalpipe-test/non-root:1";

  private Engines() {}

  /** Returns the value for {@code DOCKER_HOST}. */
  public static String requireDocker() {
    return requireEngine("DOCKER_HOST");
  }

  /** Returns the value for {@code CONTAINER_HOST}. */
  public static String requirePodman() {
    return requireEngine("CONTAINER_HOST");
  }

  /** The {@code local} backend's one need. */
  public static void requireBubblewrap() {
    require(
        succeeds("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"),
        "bubblewrap is missing, or may not make namespaces here");
  }

  /**
   * How much work a test does. Sandboxes are slow, so it is little unless evalpipe.thorough is set.
   */
  public static int size(int usual, int thorough) {
    return Boolean.getBoolean("evalpipe.thorough") ? thorough : usual;
  }

  /** Returns the value for {@code DOCKER_HOST}, where Docker has that agent's image. */
  public static String requireAgentImage(String agent) {
    String host = requireDocker();
    require(
        hasImage(host, "evalpipe-" + agent),
        "there is no image evalpipe-%1$s: run .ci/agent-images %1$s".formatted(agent));
    return host;
  }

  /** The prefix of a Python that has the Model Context Protocol's own SDK. */
  public static String requireMcpPython() {
    String prefix = System.getenv().getOrDefault("TEST_MCP_PYTHON", "");
    require(!prefix.isEmpty(), "no Python with the MCP SDK: eval \"$(.ci/mcp)\" installs one");
    return prefix;
  }

  /** Copies an agent's program from its image into a directory, and returns its prefix there. */
  public static Path copyAgent(String agent, Path directory) {
    String copy =
        """
        export DOCKER_HOST=$1; id=$(docker create "evalpipe-$2" true) || exit
        trap 'docker rm "$id"' EXIT; docker cp "$id:/opt/evalpipe/$2" "$3"
        """;
    require(
        succeeds("sh", "-c", copy, "sh", requireAgentImage(agent), agent, directory.toString()),
        "could not copy " + agent + " from its image");
    return directory.resolve(agent);
  }

  private static boolean hasImage(String host, String image) {
    return succeeds("docker", "--host", host, "image", "inspect", image);
  }

  private static String requireEngine(String variable) {
    String host = System.getenv().getOrDefault(variable, "");
    require(
        !host.isEmpty() && hasImage(host, NON_ROOT),
        variable + " names no engine with the test images: run eval \"$(.ci/engines)\"");
    return host;
  }

  /** Skips the test with the reason, or fails it under CI, unless what it needs is present. */
  public static void require(boolean present, String reason) {
    if (!present && "true".equals(System.getenv("CI"))) {
      throw new AssertionError(reason);
    }
    Assumptions.assumeTrue(present, reason);
  }

  private static boolean succeeds(String... command) {
    try {
      Process process =
          new ProcessBuilder(command)
              .redirectErrorStream(true)
              .redirectOutput(ProcessBuilder.Redirect.DISCARD)
              .start();
      boolean ended = process.waitFor(Duration.ofMinutes(1));
      process.destroyForcibly();
      return ended && process.exitValue() == 0;
    } catch (IOException e) {
      return false;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }
}
