package dev.evalpipe.sandbox;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.commons.io.IOUtils;

/** Passes connections on to a port of the loopback, and breaks them as a restarting server does. */
final class BreakableRelay implements AutoCloseable {
  private final ServerSocket server = new ServerSocket(0, 0, InetAddress.getLoopbackAddress());
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final AtomicInteger toRefuse = new AtomicInteger();

  BreakableRelay(int targetPort) throws IOException {
    Thread.startVirtualThread(() -> serve(targetPort));
  }

  int port() {
    return server.getLocalPort();
  }

  /** Ends every open connection, and that many of those to come. */
  void interrupt(int refusals) {
    toRefuse.set(refusals);
    sockets.forEach(IOUtils::closeQuietly);
  }

  private void serve(int targetPort) {
    try {
      while (true) {
        Socket client = server.accept();
        if (toRefuse.getAndDecrement() > 0) {
          client.close();
        } else {
          Socket target = new Socket(server.getInetAddress(), targetPort);
          sockets.add(client);
          Thread.startVirtualThread(() -> copy(client, target));
          Thread.startVirtualThread(() -> copy(target, client));
        }
      }
    } catch (IOException closed) {
      interrupt(0);
    }
  }

  private void copy(Socket from, Socket to) {
    try (from;
        to) {
      from.getInputStream().transferTo(to.getOutputStream());
    } catch (IOException broken) {
      sockets.remove(from);
    }
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}
