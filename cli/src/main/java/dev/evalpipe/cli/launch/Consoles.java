package dev.evalpipe.cli.launch;

import dev.evalpipe.console.Console;
import dev.evalpipe.console.ConsoleAddress;
import dev.evalpipe.console.LiveSources;
import dev.evalpipe.wiring.Services;
import java.nio.file.Path;

/** Starts a console on the broker and the blob store of a process's services. */
public final class Consoles {
  private Consoles() {}

  public static Console start(Services services, Path out, ConsoleAddress address) {
    return Console.start(sources(services), out, new ExporterStatistics(), address);
  }

  /** A console on loopback that costs a run nothing until someone opens it. */
  static Console onDemand(Services services, Path out) {
    return Console.beside(sources(services), out, new ExporterStatistics());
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
