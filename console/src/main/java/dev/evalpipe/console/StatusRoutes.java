package dev.evalpipe.console;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What every page asks of the console itself: what is wrong, and how to find it again. */
final class StatusRoutes {
  /** {@code brokerLostMillis} is when the broker was last heard, or null unless it is lost. */
  record ConsoleStatus(
      @Nullable Long brokerLostMillis,
      List<String> faults,
      @Nullable String reopen,
      boolean sameToken,
      Handover.Ticket ticket) {}

  private StatusRoutes() {}

  static void addTo(
      Routes routes, RunCatalog catalog, Reopening reopening, Handover handover, OpenPages pages) {
    routes.json(
        "/api/status",
        _ ->
            new ConsoleStatus(
                catalog.brokerLostMillis(),
                catalog.faults(reopening.stateDirectory()),
                reopening.command(),
                reopening.sameToken(),
                handover.issue()));
    routes
        .router()
        .get("/api/socket")
        .handler(context -> context.request().toWebSocket().onSuccess(pages::add));
    routes
        .router()
        .getWithRegex("/([a-z]+\\.js)?")
        .handler(
            context -> {
              pages.expectOne();
              context.next();
            });
  }
}
