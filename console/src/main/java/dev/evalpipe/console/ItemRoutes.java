package dev.evalpipe.console;

import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;

/** A run's finished items, and their files. */
final class ItemRoutes {
  /** SVG is not among them, since it can hold a script. */
  static final Set<String> IMAGE_TYPES =
      Set.of("image/png", "image/jpeg", "image/gif", "image/webp");

  private static final int PREVIEW_BYTES = 200_000;

  private ItemRoutes() {}

  static void addTo(Routes routes) {
    routes.json("/api/runs/:run/items", request -> request.run().items().page(filter(request)));
    routes.json(
        "/api/runs/:run/items/:index",
        request -> request.run().items().item(request.number("index"), filter(request)));
    routes.get("/api/runs/:run/blobs/:blob", ItemRoutes::blob);
  }

  private static ItemFilter filter(PageRequest request) {
    return ItemFilter.of(request.context().queryParams()::get);
  }

  /** Serves an agent's file as a bitmap, the start of a text or a download, and never as HTML. */
  private static void blob(PageRequest request) throws IOException {
    Path file = request.run().blob(request.text("blob"));
    String as = request.text("as");
    HttpServerResponse response =
        request.response().putHeader("Content-Security-Policy", "sandbox; default-src 'none'");
    if (as.equals("text")) {
      try (InputStream in = Files.newInputStream(file)) {
        response.end(Buffer.buffer(in.readNBytes(PREVIEW_BYTES)));
      }
    } else if (IMAGE_TYPES.contains(as)) {
      response.putHeader("Content-Type", as).sendFile(file.toString());
    } else {
      response
          .putHeader("Content-Type", "application/octet-stream")
          .putHeader("Content-Disposition", "attachment")
          .sendFile(file.toString());
    }
  }
}
