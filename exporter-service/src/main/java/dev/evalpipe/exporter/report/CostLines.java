package dev.evalpipe.exporter.report;

import dev.evalpipe.schemas.chat.Usage;
import dev.evalpipe.schemas.run.UsageByRole;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Tokens and cost in words: the total, and the parts that add up to it. */
final class CostLines {
  private final Usage total;
  private final Map<String, Usage> parts;
  private final double smallestCost;

  CostLines(UsageByRole usage) {
    this.total = usage.total();
    this.parts = parts(usage);
    this.smallestCost =
        parts.values().stream()
            .map(Usage::costUsd)
            .filter(Objects::nonNull)
            .mapToDouble(Double::doubleValue)
            .filter(dollars -> dollars > 0)
            .min()
            .orElse(0);
  }

  /** The roles that consumed anything, by their names. */
  static Map<String, Usage> parts(UsageByRole usage) {
    Map<String, Usage> parts = new LinkedHashMap<>();
    parts.put("Agents", usage.agents());
    parts.put("Simulated user", usage.simulatedUser());
    parts.put("Paraphrasers", usage.paraphrasers());
    parts.put("Judges", usage.judges());
    parts.values().removeIf(part -> part.totalTokens() == 0 && part.costUsd() == null);
    return parts;
  }

  List<String> total() {
    return facts(total);
  }

  /** A line for each role, unless only the agents consumed anything. */
  List<String> byRole() {
    List<String> lines = new ArrayList<>();
    double unit = smallestCost < 1 ? 1e-4 : 1e-2;
    double spent = 0;
    for (Map.Entry<String, Usage> part : parts.entrySet()) {
      Usage usage = part.getValue();
      Double dollars = usage.costUsd();
      if (dollars != null && smallestCost >= 10 * unit) {
        // Rounding the running sum makes the parts, as shown, add up to the total.
        usage =
            usage.withCost((Math.rint((spent + dollars) / unit) - Math.rint(spent / unit)) * unit);
        spent += dollars;
      }
      boolean unpriced = dollars == null && total.costUsd() != null;
      lines.add(
          part.getKey() + ": " + String.join(", ", facts(usage)) + (unpriced ? ", no price" : ""));
    }
    return parts.size() == 1 && parts.containsKey("Agents") ? List.of() : lines;
  }

  private List<String> facts(Usage usage) {
    List<String> facts = new ArrayList<>();
    if (usage.totalTokens() > 0) {
      facts.add(
          Figures.count(usage.inputTokens())
              + " tokens in and "
              + Figures.count(usage.outputTokens())
              + " out");
    }
    if (usage.costUsd() != null) {
      facts.add(Figures.cost(usage.costUsd(), smallestCost));
    }
    return facts;
  }
}
