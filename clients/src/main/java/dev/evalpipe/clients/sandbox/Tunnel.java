package dev.evalpipe.clients.sandbox;

import dev.evalpipe.api.sandbox.SandboxFailure;
import dev.evalpipe.runtime.Threads;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.StreamCorruptedException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.commons.io.IOUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A port in a sandbox that leads to one address outside it.
 *
 * <p>A relay in the sandbox listens, and carries all connections over its standard streams as
 * {@link Frame}s, whose number is the connection's. A connection's first empty frame opens it, and
 * the next ends it. The very first frame has the port for a number. No frame names an address, so
 * whatever takes the relay over can reach only the same target.
 *
 * <p>Where a program reads slowly, the relay holds that connection back with a frame of the negated
 * number, and ends each such hold with an empty one. The other connections go on meanwhile.
 */
public final class Tunnel implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Tunnel.class);

  private static final int MAX_CONNECTIONS = 128;

  private final Consumer<byte[]> relay;
  private final InetSocketAddress target;
  private final int port;
  private final Map<Integer, TunnelConnection> connections = new ConcurrentHashMap<>();
  private final CompletableFuture<End> ended = new CompletableFuture<>();
  private final Thread reader;

  /** Why a tunnel ended. */
  public enum End {
    /** The relay's process died, or something else wrote to its stream. */
    KILLED,
    /** The connection to the sandbox broke, or the tunnel was closed. */
    LOST
  }

  /** A connection to the target, which is not read while the relay holds it back. */
  private static final class TunnelConnection {
    private final Socket socket = new Socket(Proxy.NO_PROXY);
    private int holds;

    synchronized void addHolds(int change) {
      holds += change;
      notifyAll();
    }

    int read(byte[] buffer) throws IOException, InterruptedException {
      synchronized (this) {
        while (holds > 0 && !socket.isClosed()) {
          wait();
        }
      }
      return socket.getInputStream().read(buffer);
    }

    synchronized void close() {
      IOUtils.closeQuietly(socket);
      notifyAll();
    }
  }

  /** {@code relay} writes to the relay, and throws {@link SandboxFailure} once that is gone. */
  public Tunnel(InputStream fromRelay, Consumer<byte[]> relay, InetSocketAddress target)
      throws IOException {
    DataInputStream frames = new DataInputStream(fromRelay);
    this.relay = relay;
    this.target = target;
    this.port = (int) (frames.readLong() >> Integer.SIZE);
    this.reader = Thread.startVirtualThread(() -> forwardFromSandbox(frames));
  }

  /** The port on 127.0.0.1 inside the sandbox. */
  public int port() {
    return port;
  }

  public CompletableFuture<End> ended() {
    return ended;
  }

  /** Waits at most that long for {@link #ended}. An interrupt is kept for the caller. */
  public void awaitEnd(Duration limit) {
    try {
      reader.join(limit);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @Override
  public void close() {
    reader.interrupt();
    Threads.join(reader);
  }

  private void forwardFromSandbox(DataInputStream frames) {
    try (frames) {
      int newest = 0;
      while (true) {
        Frame frame = Frame.read(frames, Frame.MAX_RELAYED);
        int number = frame.number();
        // The relay numbers connections upwards, and announces each with an empty frame.
        if (number > newest) {
          newest = number;
          connect(number);
        } else {
          deliver(number, frame.data());
        }
      }
    } catch (IOException e) {
      LOG.debug("The tunnel to {} ended", target, e);
      // The response ends properly only if the relay died. A broken connection is another error.
      ended.complete(
          e instanceof EOFException || e instanceof StreamCorruptedException
              ? End.KILLED
              : End.LOST);
    } finally {
      List.copyOf(connections.keySet()).forEach(this::disconnect);
    }
  }

  private void connect(int number) {
    try {
      if (connections.size() >= MAX_CONNECTIONS) {
        throw new IOException("too many connections");
      }
      TunnelConnection connection = new TunnelConnection();
      connections.put(number, connection);
      connection.socket.setTcpNoDelay(true);
      connection.socket.connect(target, 10_000);
      Thread.startVirtualThread(() -> forwardToSandbox(number, connection));
    } catch (IOException e) {
      disconnect(number);
      send(number, new byte[0]);
    }
  }

  private void deliver(int number, byte[] data) {
    TunnelConnection connection = connections.get(number < 0 ? -number : number);
    if (connection == null) {
      return;
    }
    try {
      if (number < 0) {
        connection.addHolds(data.length > 0 ? 1 : -1);
      } else if (data.length > 0) {
        connection.socket.getOutputStream().write(data);
      } else {
        connection.socket.shutdownOutput();
      }
    } catch (IOException e) {
      disconnect(number);
    }
  }

  private void forwardToSandbox(int number, TunnelConnection connection) {
    byte[] buffer = new byte[Frame.MAX_RELAYED];
    try {
      int length = connection.read(buffer);
      while (length > 0 && send(number, Arrays.copyOf(buffer, length))) {
        length = connection.read(buffer);
      }
    } catch (IOException | InterruptedException e) {
      LOG.debug("A connection to {} broke", target, e);
    }
    send(number, new byte[0]);
    disconnect(number);
  }

  /** False if the tunnel is closed. */
  private boolean send(int number, byte[] data) {
    try {
      relay.accept(new Frame(number, data).bytes());
      return true;
    } catch (SandboxFailure e) {
      LOG.debug("The tunnel to {} is closed", target, e);
      return false;
    }
  }

  private void disconnect(int number) {
    Optional.ofNullable(connections.remove(number)).ifPresent(TunnelConnection::close);
  }
}
