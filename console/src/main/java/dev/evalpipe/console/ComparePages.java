package dev.evalpipe.console;

import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.run.Comparison;
import dev.evalpipe.schemas.run.Estimate;
import dev.evalpipe.schemas.run.RunManifest;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the Compare page shows. A side that its address leaves open is one that can be compared. */
final class ComparePages {
  /** A pair may be refused only once its results are read, so the search is bounded. */
  private static final int MOST_PAIRS_TRIED = 20;

  /** An empty {@code run} leaves the choice open. */
  record CellAddress(String run, int cell) {}

  /** A cell of a run, with what names it and finds its items. */
  record CellChoice(
      String run, int cell, String label, Map<String, String> models, int tasks, int epochs) {}

  /**
   * The choices, and the comparison of the chosen.
   *
   * @param partners the choices on the first's data
   * @param refusal why the two cannot be compared
   */
  record ComparePage(
      List<CellChoice> choices,
      List<CellChoice> partners,
      CellChoice first,
      @Nullable CellChoice second,
      @Nullable ScorerComparison comparison,
      @Nullable String refusal) {}

  /** The pairing of one of the scores that both sides have, and each side's own estimate of it. */
  record ScorerComparison(
      List<String> scorers,
      Comparison.Pairing pairing,
      List<Estimate> estimates,
      List<String> notes) {}

  private record RunCell(RunReader run, RunManifest manifest, int cell) {
    CellChoice choice() {
      RunManifest.CellPlan plan = manifest.cells().get(cell);
      return new CellChoice(
          run.id(), cell, plan.label(), plan.models(), manifest.tasks(), manifest.epochs());
    }

    /** A cell's only score is paired whatever its name. */
    @Nullable Estimate estimate(String scorer) {
      Map<String, Estimate> scores = run.summary().cells().get(cell).scores();
      return scores.size() == 1 ? scores.values().iterator().next() : scores.get(scorer);
    }

    boolean hasScores() {
      return run.summary().cells().get(cell).items().scored() > 0;
    }

    boolean inRunOf(RunCell other) {
      return run.id().equals(other.run.id());
    }
  }

  private final RunCatalog catalog;
  private final RunStatistics statistics;
  private List<Object> keptSource = List.of();
  private @Nullable Comparison kept;

  ComparePages(RunCatalog catalog, RunStatistics statistics) {
    this.catalog = catalog;
    this.statistics = statistics;
  }

  ComparePage page(CellAddress a, CellAddress b, String scorer) {
    List<RunCell> all = new ArrayList<>();
    catalog.cards().forEach(card -> all.addAll(cellsOf(catalog.find(card.id()))));
    List<RunCell> firsts = a.run.isEmpty() ? all : List.of(cell(a));
    RunCell named = b.run.isEmpty() ? null : cell(b);
    if (firsts.isEmpty()) {
      throw new NoSuchElementException("There are no runs yet.");
    }
    ComparePage refused = null;
    int tried = 0;
    for (RunCell first : firsts) {
      List<RunCell> seconds = named != null ? List.of(named) : likelyPartners(first, all);
      for (int i = 0; i < seconds.size() && tried < MOST_PAIRS_TRIED; i++, tried++) {
        RunCell second = seconds.get(i);
        try {
          return page(all, first, second, ofScorer(first, second, scorer), null);
        } catch (BadInputException e) {
          refused = refused != null ? refused : page(all, first, named, null, e.getMessage());
        }
      }
    }
    return Objects.requireNonNullElseGet(
        refused, () -> page(all, firsts.getFirst(), null, null, null));
  }

  private static ComparePage page(
      List<RunCell> all,
      RunCell first,
      @Nullable RunCell second,
      @Nullable ScorerComparison comparison,
      @Nullable String refusal) {
    return new ComparePage(
        all.stream().map(RunCell::choice).toList(),
        partners(first, all).stream().map(RunCell::choice).toList(),
        first.choice(),
        second == null ? null : second.choice(),
        comparison,
        refusal);
  }

  private static List<RunCell> partners(RunCell first, List<RunCell> all) {
    return all.stream()
        .filter(other -> other.manifest.sameData(first.manifest))
        .filter(other -> !other.inRunOf(first) || other.cell != first.cell)
        .toList();
  }

  /** Those of the same run, then of the same tasks, then of the same case; the newest first. */
  private static List<RunCell> likelyPartners(RunCell first, List<RunCell> all) {
    RunManifest own = first.manifest;
    return partners(first, all).stream()
        .filter(other -> first.hasScores() && other.hasScores())
        .sorted(
            Comparator.comparing((RunCell other) -> !other.inRunOf(first))
                .thenComparing(other -> !other.manifest.tasksHash().equals(own.tasksHash()))
                .thenComparing(other -> !other.manifest.caseHash().equals(own.caseHash())))
        .toList();
  }

  private RunCell cell(CellAddress address) {
    List<RunCell> cells = cellsOf(catalog.find(address.run));
    if (address.cell < 0 || address.cell >= cells.size()) {
      throw new NoSuchElementException("The run " + address.run + " has no such variant.");
    }
    return cells.get(address.cell);
  }

  private static List<RunCell> cellsOf(RunReader run) {
    RunManifest manifest = run.manifest();
    return IntStream.range(0, manifest.cells().size())
        .mapToObj(cell -> new RunCell(run, manifest, cell))
        .toList();
  }

  /** The last comparison is kept, so that going back to it or to another score reads nothing. */
  private synchronized Comparison compare(RunCell first, RunCell second) {
    List<Object> source = List.of(first, first.run.summary(), second, second.run.summary());
    if (kept == null || !source.equals(keptSource)) {
      kept =
          statistics.compare(
              first.run.withResults(), first.cell, second.run.withResults(), second.cell);
      keptSource = source;
    }
    return kept;
  }

  private ScorerComparison ofScorer(RunCell first, RunCell second, String scorer) {
    Comparison comparison = compare(first, second);
    List<String> scorers =
        comparison.pairings().stream().map(pairing -> pairing.figures().scorer()).toList();
    int position = Math.max(0, scorers.indexOf(scorer));
    List<Estimate> estimates =
        Stream.of(first, second)
            .flatMap(side -> Stream.ofNullable(side.estimate(scorers.get(position))))
            .toList();
    return new ScorerComparison(
        scorers,
        comparison.pairings().get(position),
        estimates.size() == 2 ? estimates : List.of(),
        comparison.notes());
  }
}
