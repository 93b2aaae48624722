package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.json.JsonWriteFeature;
import dev.evalpipe.console.SearchPhrase.Snippet;
import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

class TrajectorySearchTest {
  @Property(seed = "19", tries = 3000)
  void findsWhatAPlainComparisonDoesHoweverTheJsonIsEscaped(
      @ForAll("texts") String before,
      @ForAll("texts") String text,
      @ForAll("phrases") String phrase,
      @ForAll boolean planted,
      @ForAll boolean escaped)
      throws IOException {
    String said = before + (planted ? phrase.toUpperCase(Locale.ROOT) : "") + text;
    JsonWriteFeature[] escapes = {
      JsonWriteFeature.ESCAPE_NON_ASCII, JsonWriteFeature.ESCAPE_FORWARD_SLASHES
    };
    byte[] json =
        Json.MAPPER
            .writer()
            .withFeatures(escaped ? escapes : new JsonWriteFeature[0])
            .writeValueAsBytes(Map.of("steps", List.of(Map.of("reasoning_content", said))));

    Snippet found =
        TrajectorySearch.find(
            new SearchPhrase(phrase), new JsonLines.Line(Path.of("lines"), 1, 0, json));

    assertThat(found != null).isEqualTo(plain(said).contains(plain(phrase)));
    if (found != null) {
      assertThat(plain(found.hit())).isEqualTo(plain(phrase));
      assertThat(said).contains(found.before() + found.hit() + found.after());
    }
  }

  @Provide
  Arbitrary<String> texts() {
    return Arbitraries.of(
            "n", "N", "u", "0", " ", "\n", "\t", "\"", "\\", "/", "é", "É", "ж", "数", "😀", "{")
        .list()
        .ofMaxSize(8)
        .map(parts -> String.join("", parts));
  }

  @Provide
  Arbitrary<String> phrases() {
    return texts().map(String::strip).filter(phrase -> !phrase.isEmpty());
  }

  private static String plain(String text) {
    return text.toLowerCase(Locale.ROOT).replaceAll("\\s+", " ");
  }
}
