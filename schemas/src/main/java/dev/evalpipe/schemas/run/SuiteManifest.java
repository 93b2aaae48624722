package dev.evalpipe.schemas.run;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@code suite_manifest.json}: the cases that a suite's directory should hold, in their order.
 *
 * @param minimums the {@code --min} options of its latest start
 */
public record SuiteManifest(
    String suiteId,
    List<SuiteCase> cases,
    @JsonInclude(JsonInclude.Include.NON_EMPTY) @JsonSetter(nulls = Nulls.AS_EMPTY)
        List<String> minimums) {
  public SuiteManifest(String suiteId, List<SuiteCase> cases) {
    this(suiteId, cases, List.of());
  }

  /**
   * One entry of the suite.
   *
   * @param id the name of its run directory
   * @param weight its share of the overall figure, relative to the other cases'
   * @param score the figure that stands for it in the table, or null for its first scorer's mean
   */
  public record SuiteCase(String id, double weight, @Nullable String score) {
    /** A case about which nothing more was said. */
    public static SuiteCase plain(String id) {
      return new SuiteCase(id, 1, null);
    }
  }
}
