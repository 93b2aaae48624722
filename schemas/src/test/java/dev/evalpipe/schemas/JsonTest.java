package dev.evalpipe.schemas;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.annotation.JsonSerialize;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class JsonTest {
  private static final List<String> PIECES =
      List.of("a", "word ", "\"", "\\", "\n", "\0", "é", "×", "漢", "😀", "\ud83d");

  record Reply(@JsonSerialize(using = Json.LongTextSerializer.class) String text) {}

  @Test
  void aLongTextIsWrittenLikeAnyOtherString() {
    for (int seed = 0; seed < 200; seed++) {
      Random random = new Random(seed);
      StringBuilder pieces = new StringBuilder();
      random
          .ints(random.nextInt(9000), 0, PIECES.size())
          .forEach(i -> pieces.append(PIECES.get(i)));
      String text = pieces.toString();

      assertThat(Json.bytes(new Reply(text)))
          .as("seed %d", seed)
          .isEqualTo(Json.bytes(Map.of("text", text)));
      JsonNode tree = Json.MAPPER.valueToTree(new Reply(text));
      assertThat(tree.path("text").textValue()).as("seed %d", seed).isEqualTo(text);
    }
  }
}
