package dev.evalpipe.console;

import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import io.vertx.core.Vertx;
import io.vertx.ext.web.Router;
import java.io.IOException;
import java.util.NoSuchElementException;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The server's routes. Handlers run on worker threads, and what they throw becomes a status. */
final class Routes {
  private static final Logger LOG = LoggerFactory.getLogger(Routes.class);

  /** Answers a request. NoSuchElementException gives 404, and bad input gives 400. */
  interface RequestHandler {
    void handle(PageRequest request) throws IOException;
  }

  private final Router router;
  private final RunCatalog catalog;

  Routes(Vertx vertx, RunCatalog catalog) {
    this.router = Router.router(vertx);
    this.catalog = catalog;
  }

  Router router() {
    return router;
  }

  void json(String path, Function<PageRequest, Object> answer) {
    get(path, asJson(answer));
  }

  /** For an answer that waits for other processes, which must not take up a worker thread. */
  void slowJson(String path, Function<PageRequest, Object> answer) {
    router
        .get(path)
        .handler(
            context ->
                Thread.startVirtualThread(
                    () -> answer(new PageRequest(context, catalog), asJson(answer))));
  }

  void get(String path, RequestHandler handler) {
    router
        .get(path)
        .blockingHandler(context -> answer(new PageRequest(context, catalog), handler), false);
  }

  private static RequestHandler asJson(Function<PageRequest, Object> answer) {
    return request -> {
      long began = System.nanoTime();
      byte[] body = Json.bytes(answer.apply(request));
      // The page asks less often for what takes long.
      long millis = (System.nanoTime() - began) / 1_000_000;
      request.response().putHeader("Server-Timing", "answer;dur=" + millis);
      request.send("application/json", body);
    };
  }

  private static void answer(PageRequest request, RequestHandler handler) {
    try {
      handler.handle(request);
    } catch (NoSuchElementException e) {
      request.response().setStatusCode(404).end(String.valueOf(e.getMessage()));
    } catch (BadInputException | IllegalArgumentException | IndexOutOfBoundsException e) {
      request.response().setStatusCode(400).end(String.valueOf(e.getMessage()));
    } catch (IOException | RuntimeException e) {
      LOG.debug("The console cannot answer", e);
      request.response().setStatusCode(500).end("The run cannot be read: " + e.getMessage());
    }
  }
}
