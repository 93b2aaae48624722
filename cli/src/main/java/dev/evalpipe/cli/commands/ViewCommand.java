package dev.evalpipe.cli.commands;

import dev.evalpipe.broker.Broker;
import dev.evalpipe.cli.Shutdown;
import dev.evalpipe.cli.launch.Consoles;
import dev.evalpipe.console.Console;
import dev.evalpipe.console.ConsoleAddress;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code evalpipe view}. */
@Command(description = "Serve the console on run directories, until Ctrl-C. It needs no broker.")
public final class ViewCommand implements Callable<Integer> {
  private static final Duration CLOSING_TIME = Duration.ofSeconds(5);

  @Parameters(
      paramLabel = "DIR",
      arity = "0..1",
      description = "A directory of runs, or one run (default: results).")
  private Path runs = Path.of("results");

  @Option(names = "--port", paramLabel = "N", description = "The port (default: any free one).")
  private int port;

  @Override
  public Integer call() throws InterruptedException {
    if (!Files.isDirectory(runs)) {
      throw new BadInputException(
          runs + " is not a directory", "name the --out directory of your runs");
    }
    if (port < 0 || port > 65_535) {
      throw new BadInputException("--port is " + port, "give a number from 1 to 65535");
    }
    Shutdown.deferFor(CLOSING_TIME);
    try (Console console =
        Consoles.view(
            runs, new ConsoleAddress(Broker.LOOPBACK, port), Settings.of(System.getenv()))) {
      System.out.println(console.link());
      System.out.flush();
      System.err.println("Open that link in a browser. Ctrl-C stops the console.");
      Shutdown.awaitSignal();
    }
    return 0;
  }
}
