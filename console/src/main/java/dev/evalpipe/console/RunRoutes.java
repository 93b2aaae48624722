package dev.evalpipe.console;

/** The list of runs, and the state of each. */
final class RunRoutes {
  private RunRoutes() {}

  static void addTo(Routes routes, RunCatalog catalog) {
    routes.json("/api/runs", _ -> catalog.cards());
    routes.json("/api/runs/:run", request -> catalog.overview(request.run()));
  }
}
