package dev.evalpipe.runtime;

import dev.evalpipe.runtime.cluster.Peers;
import dev.evalpipe.runtime.cluster.Presence;
import dev.evalpipe.schemas.BadInputException;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerRequest;
import java.util.concurrent.CompletionException;

/** A worker's {@code /health}, {@code /live} and {@code /metrics}. None holds a run's content. */
public final class Monitoring implements Service {
  private final Peers peers;
  private final PrometheusMeterRegistry metrics;
  private final HttpServer server;
  private final Service announcing;

  /** Port 0 takes any free one. */
  public Monitoring(
      Peers peers,
      Vertx vertx,
      PrometheusMeterRegistry metrics,
      String service,
      String host,
      int port) {
    this.peers = peers;
    this.metrics = metrics;
    try {
      this.server =
          vertx
              .createHttpServer()
              .requestHandler(this::answer)
              .listen(port, host)
              .toCompletionStage()
              .toCompletableFuture()
              .join();
    } catch (CompletionException e) {
      throw new BadInputException(
          "cannot listen on " + host + ":" + port + ": " + e.getMessage(),
          "choose another --health-port or --health-host");
    }
    this.announcing = peers.announce(Presence.SUBJECT, () -> new Presence(service));
  }

  public int port() {
    return server.actualPort();
  }

  @Override
  public void close() {
    announcing.close();
    server.close();
  }

  private void answer(HttpServerRequest request) {
    switch (String.valueOf(request.path())) {
      case "/health" -> {
        // Reading its own heartbeat shows that the worker can both write to Kafka and read from it.
        boolean up = peers.live(Presence.SUBJECT, Presence.class).containsKey(peers.workerId());
        request
            .response()
            .setStatusCode(up ? 200 : 503)
            .putHeader("Content-Type", "application/json")
            .end(up ? "{\"status\":\"up\"}\n" : "{\"status\":\"down\"}\n");
      }
      // A restart cannot mend a broker's outage, and would lose the items under way.
      case "/live" -> request.response().end();
      case "/metrics" ->
          request
              .response()
              .putHeader("Content-Type", "text/plain; version=0.0.4")
              .end(metrics.scrape());
      default -> request.response().setStatusCode(404).end();
    }
  }
}
