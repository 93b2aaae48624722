package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.BadInputException;
import io.vertx.core.Handler;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.Router;
import java.util.Objects;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;

/** The web server: the page's files, and the JSON that the page reads. */
final class WebServer implements Service {
  private static final int WORKERS = 4;

  private final RunCatalog catalog;
  private final Vertx vertx;
  private final Handler<HttpServerRequest> handler;
  private final OpenPages pages = new OpenPages();

  WebServer(RunCatalog catalog, ConsoleAddress address, Reopening reopening, Handover handover) {
    this.catalog = catalog;
    this.vertx =
        Vertx.vertx(
            new VertxOptions()
                .setEventLoopPoolSize(1)
                .setWorkerPoolSize(WORKERS)
                .setFileSystemOptions(
                    new FileSystemOptions()
                        .setClassPathResolvingEnabled(false)
                        .setFileCachingEnabled(false)));
    AccessCheck access = new AccessCheck(address.token(), address.name(), handover, pages);
    Router router = Router.router(vertx);
    router.route("/" + address.token() + "/*").subRouter(routes(reopening, handover));
    this.handler =
        request -> {
          if (access.admits(request)) {
            router.handle(request);
          }
        };
  }

  /** Returns the port that it listens on. */
  int listen(String host, int port) {
    try {
      return vertx
          .createHttpServer(new HttpServerOptions().setHttp2ClearTextEnabled(false))
          .requestHandler(handler)
          .listen(port, host)
          .toCompletionStage()
          .toCompletableFuture()
          .join()
          .actualPort();
    } catch (CompletionException | IllegalArgumentException e) {
      throw new BadInputException(
          "cannot listen on "
              + host
              + ":"
              + port
              + ": "
              + Objects.requireNonNullElse(e.getCause(), e).getMessage(),
          "choose another --port");
    }
  }

  /** First lets the open pages fetch their last data. The port is free when it returns. */
  @Override
  public void close() {
    try {
      pages.dismiss();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    vertx
        .close()
        .toCompletionStage()
        .toCompletableFuture()
        .completeOnTimeout(null, 2, TimeUnit.SECONDS)
        .join();
    catalog.close();
  }

  private Router routes(Reopening reopening, Handover handover) {
    Routes routes = new Routes(vertx, catalog);
    StatusRoutes.addTo(routes, catalog, reopening, handover, pages);
    RunRoutes.addTo(routes, catalog);
    RunningItemRoutes.addTo(routes, catalog.sources());
    ItemRoutes.addTo(routes);
    WebJarRoutes.addTo(routes);
    FigureRoutes.addTo(routes, catalog);
    // Last, since it takes every path that is left.
    PageRoutes.addTo(routes);
    return routes.router();
  }
}
