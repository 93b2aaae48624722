package dev.evalpipe.console;

import dev.evalpipe.runtime.Service;
import dev.evalpipe.schemas.BadInputException;
import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.ext.web.Router;
import java.util.Objects;
import java.util.concurrent.CompletionException;

/** The web server: the page's files, and the JSON that the page reads. */
final class WebServer implements Service {
  private static final int WORKERS = 4;

  private final RunCatalog catalog;
  private final Vertx vertx;
  private final HttpServer server;

  WebServer(RunCatalog catalog, ConsoleAddress address) {
    String host = address.host();
    int port = address.port();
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
    AccessCheck access = new AccessCheck(address.token(), address.name());
    Router router = Router.router(vertx);
    router.route("/" + address.token() + "/*").subRouter(routes());
    try {
      this.server =
          vertx
              .createHttpServer(new HttpServerOptions().setHttp2ClearTextEnabled(false))
              .requestHandler(
                  request -> {
                    if (access.admits(request)) {
                      router.handle(request);
                    }
                  })
              .listen(port, host)
              .toCompletionStage()
              .toCompletableFuture()
              .join();
    } catch (CompletionException | IllegalArgumentException e) {
      vertx.close();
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

  int port() {
    return server.actualPort();
  }

  @Override
  public void close() {
    vertx.close();
    catalog.close();
  }

  private Router routes() {
    Routes routes = new Routes(vertx, catalog);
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
