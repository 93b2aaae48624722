package dev.evalpipe.console;

import io.vertx.core.http.ServerWebSocket;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The pages that are open. Each holds a WebSocket, which reaches a background tab too, and does not
 * count against a browser's six connections to a server. A console that is about to stop says so,
 * and the page closes the socket once it has fetched its last data.
 */
final class OpenPages {
  private static final Duration LONGEST_WAIT = Duration.ofSeconds(8);

  /** A page that is loading opens its socket within this time. */
  private static final Duration LOADING = Duration.ofSeconds(3);

  private static final String CLOSING = "closing";

  private final Set<ServerWebSocket> sockets = new HashSet<>();
  private long loadingUntilNanos = System.nanoTime();
  private boolean closing;

  synchronized void expectOne() {
    loadingUntilNanos = System.nanoTime() + LOADING.toNanos();
  }

  synchronized void add(ServerWebSocket socket) {
    sockets.add(socket.closeHandler(_ -> remove(socket)));
    loadingUntilNanos = System.nanoTime();
    if (closing) {
      socket.writeTextMessage(CLOSING);
    }
    notifyAll();
  }

  /** Returns once every page has its last data. */
  synchronized void dismiss() throws InterruptedException {
    closing = true;
    List.copyOf(sockets).forEach(socket -> socket.writeTextMessage(CLOSING));
    long deadline = System.nanoTime() + LONGEST_WAIT.toNanos();
    while (true) {
      long left =
          (sockets.isEmpty() ? Math.min(loadingUntilNanos, deadline) : deadline)
              - System.nanoTime();
      if (left <= 0) {
        return;
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
  }

  private synchronized void remove(ServerWebSocket socket) {
    sockets.remove(socket);
    notifyAll();
  }
}
