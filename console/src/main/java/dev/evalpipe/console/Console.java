package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.runtime.Tokens;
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
   *
   * @param port 0 takes any free one
   */
  public static Console start(
      @Nullable LiveSources live, Path runs, RunStatistics statistics, String host, int port) {
    String token = Tokens.secret();
    WebServer server = new WebServer(new RunCatalog(live, runs, statistics), token, host, port);
    return new Console(host, server.port(), token, server);
  }

  /** For a run in this process. Until a browser connects, it costs one listening socket. */
  public static Console beside(LiveSources live, Path runs, RunStatistics statistics) {
    String token = Tokens.secret();
    LazyServerProxy proxy =
        new LazyServerProxy(
            () -> new WebServer(new RunCatalog(live, runs, statistics), token, LOOPBACK, 0));
    return new Console(LOOPBACK, proxy.port(), token, proxy);
  }

  public String link() {
    return link;
  }

  @Override
  public void close() {
    parts.close();
  }
}
