package dev.evalpipe.scorer.program;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.evalpipe.api.sandbox.Sandbox;
import dev.evalpipe.api.sandbox.ShellCode;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Saves a Python script that only computes the start of a sandbox and an interpreter for each item.
 * fork_server.py says how it keeps the items apart.
 */
final class ForkServer {
  private static final byte[] PROGRAM =
      ShellCode.resource(ForkServer.class, "fork_server.py").getBytes(UTF_8);
  private static final Pattern PYTHON = Pattern.compile("(?:.*/)?python[\\d.]*");

  private ForkServer() {}

  /** An interpreter's options could change how it runs a script. */
  static boolean canRun(List<String> interpreter, String script) {
    return interpreter.size() == 1
        && PYTHON.matcher(interpreter.getFirst()).matches()
        && script.endsWith(".py");
  }

  /** Copies the server beside the script's directory, and returns the interpreter's arguments. */
  static List<String> install(Sandbox sandbox, String directory, String script, int outputLimit) {
    String server = directory + ".py";
    sandbox.write(server, PROGRAM, 0644);
    return List.of(server, directory + "/" + script, Integer.toString(outputLimit));
  }
}
