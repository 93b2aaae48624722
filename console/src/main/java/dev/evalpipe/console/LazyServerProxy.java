package dev.evalpipe.console;

import static java.util.Objects.requireNonNull;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.BadInputException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds a loopback port, starts the web server when the first client comes, and relays bytes to it.
 * A web server takes longer to start than a small run can spare, and most runs are never looked at.
 */
final class LazyServerProxy implements Service {
  private static final Logger LOG = LoggerFactory.getLogger(LazyServerProxy.class);

  private final Supplier<WebServer> start;
  private @Nullable ServerSocket listener;
  private @Nullable WebServer webServer;
  private int webServerPort;
  private boolean closed;

  LazyServerProxy(Supplier<WebServer> start) {
    this.start = start;
  }

  /** Returns the port that it listens on. */
  synchronized int listen(int port) {
    try {
      ServerSocket bound = new ServerSocket(port, 0, InetAddress.getLoopbackAddress());
      listener = bound;
      Thread.ofPlatform().daemon().name("console-proxy").start(() -> accept(bound));
      return bound.getLocalPort();
    } catch (IOException e) {
      throw new BadInputException(
          "the console cannot listen on loopback: " + e.getMessage(), "add --no-console");
    }
  }

  /** The web server goes first, since open pages need the port for their last requests. */
  @Override
  public void close() {
    WebServer started;
    synchronized (this) {
      closed = true;
      started = webServer;
    }
    if (started != null) {
      started.close();
    }
    try {
      requireNonNull(listener).close();
    } catch (IOException e) {
      LOG.debug("The console's port did not close", e);
    }
  }

  private void accept(ServerSocket bound) {
    try {
      while (true) {
        Socket client = bound.accept();
        int port = webServerPort();
        Thread.startVirtualThread(() -> relay(client, port));
      }
    } catch (IOException e) {
      LOG.debug("The console takes no more connections", e);
    }
  }

  private synchronized int webServerPort() {
    if (webServer == null && !closed) {
      webServer = start.get();
      webServerPort = webServer.listen(InetAddress.getLoopbackAddress().getHostAddress(), 0);
    }
    return webServerPort;
  }

  private static void relay(Socket client, int port) {
    try (client;
        Socket server = new Socket(InetAddress.getLoopbackAddress(), port)) {
      client.setTcpNoDelay(true);
      Thread.startVirtualThread(() -> copy(client, server));
      copy(server, client);
    } catch (IOException e) {
      LOG.debug("The console cannot be reached", e);
    }
  }

  private static void copy(Socket from, Socket to) {
    try {
      try {
        from.getInputStream().transferTo(to.getOutputStream());
      } finally {
        to.shutdownOutput();
      }
    } catch (IOException e) {
      LOG.trace("A connection to the console ended", e);
    }
  }
}
