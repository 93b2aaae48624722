package dev.evalpipe.console;

import dev.evalpipe.runtime.Tokens;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Pattern;

/**
 * Lets a request in only with the token as the first part of its path. Unlike a cookie, a path is
 * never sent to another port of this machine, and every view's URL works when it is pasted.
 */
record AccessCheck(String token, String hostName, Handover handover, OpenPages pages) {
  private static final String POLICY =
      "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
          + " font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
          + " require-trusted-types-for 'script'";

  /** Host names that DNS rebinding cannot point at this machine. */
  private static final Pattern FIXED_HOST = Pattern.compile("localhost|[\\d.]+|\\[[\\da-f:.]+]");

  /** Sets the security headers. Where the request is refused, answers it and returns false. */
  boolean admits(HttpServerRequest request) {
    HttpServerResponse response =
        request
            .response()
            .putHeader("Content-Security-Policy", POLICY)
            .putHeader("X-Content-Type-Options", "nosniff")
            .putHeader("Referrer-Policy", "no-referrer")
            .putHeader("Cross-Origin-Resource-Policy", "same-origin")
            .putHeader("Cache-Control", "no-store")
            .putHeader("Content-Type", "text/plain; charset=utf-8");
    String authority =
        Objects.requireNonNullElse(request.getHeader("Host"), "").toLowerCase(Locale.ROOT);
    String host = authority.replaceFirst(":\\d+$", "");
    String origin = request.getHeader("Origin");
    String[] path = String.valueOf(request.path()).split("/", 3);
    if (!FIXED_HOST.matcher(host).matches() && !host.equalsIgnoreCase(hostName)) {
      response
          .setStatusCode(403)
          .end(
              "Open the console by its IP address, as localhost, or by the name given to --host or --advertise.\n");
    } else if (origin != null && !origin.replaceFirst("^https?://", "").equals(authority)) {
      response.setStatusCode(403).end("The console answers only its own page.\n");
    } else if (path.length < 2 || !Tokens.matches(token, path[1])) {
      answerWithoutToken(response, path.length < 2 ? "" : path[1]);
    } else if (path.length < 3) {
      response.setStatusCode(308).putHeader("Location", "/" + token + "/").end();
    } else {
      return true;
    }
    return false;
  }

  private void answerWithoutToken(HttpServerResponse response, String offered) {
    Handover.Ticket ticket = handover.useInherited();
    if (ticket != null && Tokens.matches(ticket.pass(), offered)) {
      pages.expectOne();
      response.end(token);
      return;
    }
    if (ticket != null) {
      response.putHeader("Console-Proof", ticket.proof());
    }
    response
        .setStatusCode(401)
        .end("Open the whole link that evalpipe printed: it holds the token.\n");
  }
}
