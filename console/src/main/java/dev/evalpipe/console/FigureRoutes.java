package dev.evalpipe.console;

/** Comparisons, and the case flow. */
final class FigureRoutes {
  private FigureRoutes() {}

  static void addTo(Routes routes, RunCatalog catalog) {
    routes.json(
        "/api/runs/:run/flow", request -> catalog.flow(request.run(), request.number("cell")));
    routes.json(
        "/api/compare",
        request ->
            catalog.compare(
                catalog.find(request.text("a")), request.number("a_cell"),
                catalog.find(request.text("b")), request.number("b_cell")));
  }
}
