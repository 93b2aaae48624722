package dev.evalpipe.console;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.evalpipe.console.SearchPhrase.Snippet;
import dev.evalpipe.runtime.rundir.JsonLines;
import dev.evalpipe.schemas.Json;
import java.io.IOException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds a phrase in what was said and done in one line of {@code trajectories.jsonl}. That file has
 * each text of a transcript once and uncompressed, so it is searched in place of the attempts.
 */
final class TrajectorySearch {
  /** By its path in a step, each field that is searched whole, and what a snippet calls it. */
  private static final Map<String, String> SEARCHED =
      Map.ofEntries(
          Map.entry("reasoning_content", "reasoning"),
          Map.entry("tool_calls.function_name", "tool call"),
          Map.entry("tool_calls.arguments", "tool call"),
          Map.entry("tool_calls.extra.malformed_arguments", "tool call"),
          Map.entry("observation.results.content", "tool result"),
          Map.entry("extra.text", "message"),
          Map.entry("extra.paraphrased", "message"),
          Map.entry("extra.stdout", "step"),
          Map.entry("extra.stderr", "step"),
          Map.entry("extra.host", "refused host"),
          Map.entry("extra.data", "event"));

  private final SearchPhrase phrase;
  private final JsonParser parser;

  private TrajectorySearch(SearchPhrase phrase, JsonParser parser) {
    this.phrase = phrase;
    this.parser = parser;
  }

  /** The first hit, or null. */
  static @Nullable Snippet find(SearchPhrase phrase, JsonLines.Line line) {
    if (!phrase.mayBeIn(line.bytes())) {
      return null;
    }
    try (JsonParser parser = Json.MAPPER.createParser(line.bytes())) {
      parser.nextToken();
      return new TrajectorySearch(phrase, parser).inTrajectory();
    } catch (IOException e) {
      throw line.damaged();
    }
  }

  private @Nullable Snippet inTrajectory() throws IOException {
    for (String field = nextField(); field != null; field = nextField()) {
      boolean steps = field.equals("steps");
      if (steps || field.equals("subagent_trajectories")) {
        while (parser.nextToken() == JsonToken.START_OBJECT) {
          Snippet found = steps ? inStep() : inTrajectory();
          if (found != null) {
            return found;
          }
        }
      } else {
        parser.skipChildren();
      }
    }
    return null;
  }

  /** A system step's message is evalpipe's own remark, unless it has a time and no extra. */
  private @Nullable Snippet inStep() throws IOException {
    String source = "";
    Snippet inSystemMessage = null;
    boolean prompt = false;
    for (String field = nextField(); field != null; field = nextField()) {
      Snippet found = null;
      if (field.equals("source")) {
        source = parser.getText();
      } else if (field.equals("message") && source.equals("system")) {
        inSystemMessage = inMessage("system prompt");
      } else if (field.equals("message")) {
        found = inMessage(source.equals("agent") ? "reply" : "prompt");
      } else {
        prompt = field.equals("timestamp") || (prompt && !field.equals("extra"));
        found = inField(field);
      }
      if (found != null) {
        return found;
      }
    }
    return prompt ? inSystemMessage : null;
  }

  /** A message is a text, or a list of one text and images. */
  private @Nullable Snippet inMessage(String source) throws IOException {
    if (!parser.isExpectedStartArrayToken()) {
      return inValues(source);
    }
    Snippet found = null;
    while (parser.nextToken() == JsonToken.START_OBJECT) {
      for (String field = nextField(); field != null; field = nextField()) {
        found = found == null && field.equals("text") ? inValues(source) : found;
        parser.skipChildren();
      }
    }
    return found;
  }

  private @Nullable Snippet inField(String path) throws IOException {
    String source = SEARCHED.get(path);
    if (source != null) {
      return inValues(source);
    }
    Snippet found = null;
    if (path.equals("metrics")) {
      parser.skipChildren();
    } else if (parser.isExpectedStartArrayToken()) {
      while (found == null && parser.nextToken() != JsonToken.END_ARRAY) {
        found = inField(path);
      }
    } else if (parser.isExpectedStartObjectToken()) {
      String field;
      while (found == null && (field = nextField()) != null) {
        found = inField(path + "." + field);
      }
    }
    return found;
  }

  /** In the strings and numbers of the current value, at any depth, and not in its keys. */
  private @Nullable Snippet inValues(String source) throws IOException {
    int depth = 0;
    for (JsonToken token = parser.currentToken(); ; token = parser.nextToken()) {
      depth += token.isStructStart() ? 1 : token.isStructEnd() ? -1 : 0;
      Snippet found = null;
      if (token == JsonToken.VALUE_STRING || token.isNumeric()) {
        char[] text = parser.getTextCharacters();
        int from = parser.getTextOffset();
        found = phrase.find(source, text, from, from + parser.getTextLength());
      }
      if (found != null || depth == 0) {
        return found;
      }
    }
  }

  /** Moves to the next field's value and gives its name, or null at the object's end. */
  private @Nullable String nextField() throws IOException {
    String field = parser.nextFieldName();
    if (field != null) {
      parser.nextToken();
    }
    return field;
  }
}
