package dev.evalpipe.cli.launch;

import dev.evalpipe.cli.TerminalText;
import dev.evalpipe.console.Console;
import dev.evalpipe.console.ConsoleAddress;
import dev.evalpipe.console.LiveSources;
import dev.evalpipe.console.Reopening;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.wiring.Services;
import java.nio.file.Path;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Starts the consoles of {@code serve}, {@code view} and {@code run}. */
public final class Consoles {
  private Consoles() {}

  public static Console start(
      Services services, Path out, ConsoleAddress address, boolean fixedToken, Settings settings) {
    Reopening reopening = new Reopening(null, fixedToken, settings.stateDirectory());
    return Console.start(sources(services), out, new ExporterStatistics(), address, reopening);
  }

  /** A console on run directories alone. */
  public static Console view(Path runs, ConsoleAddress address, Settings settings) {
    return Console.start(null, runs, new ExporterStatistics(), address, byView(runs, settings));
  }

  /** A console on loopback that costs a run nothing until someone opens it. */
  static Console onDemand(Services services, Path out, Settings settings) {
    return Console.beside(sources(services), out, new ExporterStatistics(), byView(out, settings));
  }

  static String viewCommand(Path runs) {
    return Stream.of(RunOptions.program(), "view", runs.toString())
        .map(TerminalText::shellWord)
        .collect(Collectors.joining(" "));
  }

  /** A page may be read long after, and far from, the directory in which the command ran. */
  private static Reopening byView(Path runs, Settings settings) {
    return new Reopening(
        viewCommand(runs.toAbsolutePath().normalize()), false, settings.stateDirectory());
  }

  private static LiveSources sources(Services services) {
    return new LiveSources(
        services.connection(),
        services.deployment(),
        services.blobs(),
        services.payloads(),
        services.redactor());
  }
}
