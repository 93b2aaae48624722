package dev.evalpipe.console;

import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.util.Objects;

/** A request from the page. A parameter is taken from its path, else from its query. */
record PageRequest(RoutingContext context, RunCatalog catalog) {

  /** Empty where it is not given. */
  String text(String name) {
    String inPath = context.pathParam(name);
    return inPath != null
        ? inPath
        : Objects.requireNonNullElse(context.queryParams().get(name), "");
  }

  /** 0 where it is not given. */
  int number(String name) {
    String text = text(name);
    return text.isEmpty() ? 0 : Integer.parseInt(text);
  }

  /** The run that the parameter {@code run} names. */
  RunReader run() {
    return catalog.find(text("run"));
  }

  HttpServerResponse response() {
    return context.response();
  }

  void send(String type, byte[] body) {
    response().putHeader("Content-Type", type).end(Buffer.buffer(body));
  }
}
