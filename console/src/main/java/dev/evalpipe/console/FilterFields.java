package dev.evalpipe.console;

import java.util.Map;
import java.util.Set;

/**
 * The fields of a result that filters test. Items with equal fields share one instance. Each set
 * holds the values of an {@link ItemFilter}'s field that admit the item.
 */
record FilterFields(
    Set<String> statuses, Set<String> stops, Set<String> causes, Map<String, String> groups) {

  /** For each value of a filter, how many items the list would have if it were chosen. */
  record FilterCounts(
      Map<String, Integer> status, Map<String, Integer> stop, Map<String, Integer> cause) {}

  /** Adds that many items with these fields to the counts, and says whether they match. */
  boolean count(int items, ItemFilter filter, FilterCounts counts) {
    if (!inGroup(filter.group())) {
      return false;
    }
    boolean status = admits(filter.status(), statuses);
    boolean stop = admits(filter.stop(), stops);
    boolean cause = admits(filter.cause(), causes);
    add(counts.status(), statuses, stop && cause ? items : 0);
    add(counts.stop(), stops, status && cause ? items : 0);
    add(counts.cause(), causes, status && stop ? items : 0);
    return status && stop && cause;
  }

  private boolean inGroup(String wanted) {
    return wanted.isEmpty()
        || groups.entrySet().stream()
            .anyMatch(group -> wanted.equals(group.getKey() + "=" + group.getValue()));
  }

  private static boolean admits(String wanted, Set<String> values) {
    return wanted.isEmpty() || values.contains(wanted);
  }

  private static void add(Map<String, Integer> counts, Set<String> values, int items) {
    values.forEach(value -> counts.merge(value, items, Integer::sum));
  }
}
