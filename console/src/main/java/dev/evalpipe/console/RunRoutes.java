package dev.evalpipe.console;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.evalpipe.console.RunCatalog.RunCard;
import dev.evalpipe.schemas.BadInputException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** The list of runs, and the state of each. */
final class RunRoutes {
  /** {@code casesInSuite} counts those with no run too, and is 0 outside a suite. */
  record ListedRun(@JsonUnwrapped RunCard card, int casesInSuite) {}

  private final RunCatalog catalog;

  /** Each suite's number of cases, which is read again only while it has another number of runs. */
  private final Map<String, Integer> sizes = new ConcurrentHashMap<>();

  private RunRoutes(RunCatalog catalog) {
    this.catalog = catalog;
  }

  static void addTo(Routes routes, RunCatalog catalog) {
    RunRoutes runs = new RunRoutes(catalog);
    routes.json("/api/runs", _ -> runs.list());
    routes.json("/api/runs/:run", request -> catalog.overview(request.run()));
  }

  private List<ListedRun> list() {
    List<RunCard> cards = catalog.cards();
    cards.stream()
        .map(RunRoutes::suiteOf)
        .filter(suite -> !suite.isEmpty())
        .collect(Collectors.groupingBy(suite -> suite, Collectors.counting()))
        .forEach(this::readSize);
    return cards.stream()
        .map(card -> new ListedRun(card, sizes.getOrDefault(suiteOf(card), 0)))
        .toList();
  }

  private void readSize(String suite, long runs) {
    try {
      if (sizes.getOrDefault(suite, 0) != runs) {
        sizes.put(suite, catalog.suite(suite).cases().size());
      }
    } catch (NoSuchElementException | BadInputException | UncheckedIOException _) {
      // The suite's own page gives the reason.
    }
  }

  private static String suiteOf(RunCard card) {
    return card.id().substring(0, Math.max(0, card.id().indexOf('/')));
  }
}
