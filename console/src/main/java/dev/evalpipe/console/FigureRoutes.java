package dev.evalpipe.console;

/** Suites, comparisons, and the case flow. */
final class FigureRoutes {
  private FigureRoutes() {}

  static void addTo(Routes routes, RunCatalog catalog) {
    SuitePages suites = new SuitePages(catalog, catalog.statistics());
    ComparePages comparisons = new ComparePages(catalog, catalog.statistics());
    routes.json("/api/suites/:suite", request -> suites.page(request.text("suite")));
    routes.json(
        "/api/compare",
        request ->
            comparisons.page(
                new ComparePages.CellAddress(request.text("a"), request.number("a_cell")),
                new ComparePages.CellAddress(request.text("b"), request.number("b_cell")),
                request.text("scorer")));
    routes.json(
        "/api/runs/:run/flow",
        request -> CaseDiagram.of(catalog, request.run(), request.number("cell")));
  }
}
