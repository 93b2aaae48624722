package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.BadInputException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A running console. Its link holds the token, without which it answers nothing. */
public final class Console implements Service {
  private static final String LOOPBACK = "127.0.0.1";

  private final String link;
  private final Service parts;

  private Console(String host, int port, String token, Service parts) {
    String reachable = host.equals("0.0.0.0") || host.equals("::") ? LOOPBACK : host;
    this.link =
        "http://"
            + (reachable.contains(":") ? "[" + reachable + "]" : reachable)
            + ":"
            + port
            + "/"
            + token
            + "/";
    this.parts = parts;
  }

  /**
   * Serves the runs in {@code runs}, which may itself be one, and with {@code live} those of its
   * cluster.
   */
  public static Console start(
      @Nullable LiveSources live,
      Path runs,
      RunStatistics statistics,
      ConsoleAddress address,
      Reopening reopening) {
    LaunchReports reports = live == null ? null : LaunchReports.withRecent(live.connection());
    Handover handover = new Handover(reopening.stateDirectory(), runs, address.host());
    WebServer server =
        new WebServer(
            new RunCatalog(live, reports, runs, statistics), address, reopening, handover);
    Service parts = reports == null ? server : Service.of(server, reports);
    try {
      int port = handover.listen(address.port(), tried -> server.listen(address.host(), tried));
      return new Console(address.host(), port, address.token(), parts);
    } catch (BadInputException e) {
      parts.close();
      throw e;
    }
  }

  /** For a run in this process. Its web server starts only when a browser connects. */
  public static Console beside(
      LiveSources live, Path runs, RunStatistics statistics, Reopening reopening) {
    ConsoleAddress address = new ConsoleAddress(LOOPBACK, 0);
    LaunchReports reports = new LaunchReports(live.connection());
    Handover handover = new Handover(reopening.stateDirectory(), runs, LOOPBACK);
    LazyServerProxy proxy =
        new LazyServerProxy(
            () ->
                new WebServer(
                    new RunCatalog(live, reports, runs, statistics), address, reopening, handover));
    return new Console(
        LOOPBACK, handover.listen(0, proxy::listen), address.token(), Service.of(proxy, reports));
  }

  public String link() {
    return link;
  }

  @Override
  public void close() {
    parts.close();
  }
}
