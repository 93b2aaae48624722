package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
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
      @Nullable LiveSources live, Path runs, RunStatistics statistics, ConsoleAddress address) {
    WebServer server = new WebServer(new RunCatalog(live, runs, statistics), address);
    return new Console(address.host(), server.port(), address.token(), server);
  }

  /** For a run in this process. Until a browser connects, it costs one listening socket. */
  public static Console beside(LiveSources live, Path runs, RunStatistics statistics) {
    ConsoleAddress address = new ConsoleAddress(LOOPBACK, 0);
    LazyServerProxy proxy =
        new LazyServerProxy(() -> new WebServer(new RunCatalog(live, runs, statistics), address));
    return new Console(LOOPBACK, proxy.port(), address.token(), proxy);
  }

  public String link() {
    return link;
  }

  @Override
  public void close() {
    parts.close();
  }
}
