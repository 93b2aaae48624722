package dev.evalpipe.runtime.redact;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.attempt.Entry;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Removes configured keys and recognized credentials from logs, events and run directories. It
 * takes time linear in the text, and is best effort.
 */
public final class Redactor {
  private static final int CHUNK = 1 << 20;

  /** JSON's escapes of a backslash, a slash and any printable ASCII character. */
  private static final Pattern ESCAPE = Pattern.compile("\\\\(?:[\\\\/]|u00([2-7]\\p{XDigit}))");

  private final Secrets secrets;
  private final boolean forData;
  private final Collection<String> spared;

  /** A redactor for messages. */
  public Redactor(Secrets secrets) {
    this(secrets, false, List.of());
  }

  private Redactor(Secrets secrets, boolean forData, Collection<String> spared) {
    this.secrets = secrets;
    this.forData = forData;
    this.spared = spared;
  }

  /**
   * A redactor for stored data, in the sense of {@link Secrets}.
   *
   * @param spared values that stay though they look like credentials, such as planted canaries
   */
  public Redactor forData(Collection<String> spared) {
    return new Redactor(secrets, true, spared);
  }

  /** A redactor for the data of the attempt with that transcript. Its canaries stay. */
  public Redactor forTranscript(List<Entry> transcript) {
    return forData(
        transcript.stream()
            .filter(Entry.CanaryPlanted.class::isInstance)
            .map(entry -> ((Entry.CanaryPlanted) entry).token())
            .toList());
  }

  public String redact(String text) {
    return Credentials.remove(
        forData ? secrets.scrubData(text) : secrets.scrub(text), this::isSpared);
  }

  /** Redacts a tree in place, and says whether that changed it. */
  public boolean redact(ObjectNode tree) {
    boolean changed = false;
    for (Map.Entry<String, JsonNode> entry : tree.properties()) {
      changed |= redact(entry.getKey(), entry.getValue(), entry::setValue);
    }
    return changed;
  }

  /** Whether {@link #redact(ObjectNode)} would change that document. It builds no tree. */
  public boolean alters(byte[] json) throws IOException {
    return alters(json, null, "");
  }

  /** The same, where the text of one top-level field is at hand and need not be decoded again. */
  public boolean alters(byte[] json, @Nullable String field, String fieldText) throws IOException {
    String longestClean = "";
    try (JsonParser parser = Json.MAPPER.createParser(json)) {
      for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
        if (token != JsonToken.VALUE_STRING) {
          continue;
        }
        JsonStreamContext holder = parser.getParsingContext();
        boolean known =
            holder.getNestingDepth() == 1 && field != null && field.equals(holder.getCurrentName());
        if ((known ? fieldText.length() : parser.getTextLength()) >= Credentials.SHORTEST) {
          while (holder.inArray()) {
            holder = holder.getParent();
          }
          String text = known ? fieldText : parser.getText();
          // A task has its question twice, in the row and in the input.
          if (isSensitive(String.valueOf(holder.getCurrentName()), text)
              || (!text.equals(longestClean) && !redactValue(text).equals(text))) {
            return true;
          }
          longestClean = text.length() > longestClean.length() ? text : longestClean;
        }
      }
    }
    return false;
  }

  /**
   * Copies text in any encoding that extends ASCII, keeping every other byte as it is.
   *
   * @return whether anything was removed
   */
  public boolean redact(InputStream in, OutputStream out) throws IOException {
    boolean changed = false;
    String carried = "";
    for (boolean more = true; more; ) {
      byte[] chunk = in.readNBytes(CHUNK);
      more = chunk.length == CHUNK;
      String text = carried + new String(chunk, StandardCharsets.ISO_8859_1);
      int end = more ? breakNearEnd(text) : text.length();
      String part = text.substring(0, end);
      String clean = redact(part);
      changed |= !clean.equals(part);
      out.write(clean.getBytes(StandardCharsets.ISO_8859_1));
      carried = text.substring(end);
    }
    return changed;
  }

  private boolean redact(String key, JsonNode value, Consumer<JsonNode> replace) {
    if (value instanceof ObjectNode object) {
      return redact(object);
    }
    if (value instanceof ArrayNode array) {
      boolean changed = false;
      for (int i = 0; i < array.size(); i++) {
        int position = i;
        changed |= redact(key, array.get(i), clean -> array.set(position, clean));
      }
      return changed;
    }
    if (!value.isTextual()) {
      return false;
    }
    String text = value.asText();
    String clean = isSensitive(key, text) ? Secrets.MARK : redactValue(text);
    if (clean.equals(text)) {
      return false;
    }
    replace.accept(TextNode.valueOf(clean));
    return true;
  }

  /**
   * A value can be JSON itself, as a tool call's arguments are, whose writer escaped a slash or an
   * equals sign. A trajectory has those decoded, so a credential is looked for in that form too.
   */
  private String redactValue(String text) {
    if (text.startsWith("{") && (text.contains("\\u00") || text.contains("\\/"))) {
      String decoded = ESCAPE.matcher(text).replaceAll(Redactor::decodedIfPlain);
      String clean = redact(decoded);
      if (!clean.equals(decoded)) {
        return clean;
      }
    }
    return redact(text);
  }

  private static String decodedIfPlain(MatchResult escape) {
    String code = escape.group(1);
    char meant = code == null ? escape.group().charAt(1) : (char) Integer.parseInt(code, 16);
    return Matcher.quoteReplacement(
        meant == '"' || meant == '\\' ? escape.group() : String.valueOf(meant));
  }

  private boolean isSensitive(String key, String text) {
    return Credentials.isUnder(key, text) && !isSpared(text);
  }

  private boolean isSpared(String credential) {
    return spared.stream().anyMatch(credential::contains);
  }

  /** A place to cut where no credential is likely to be split. */
  private static int breakNearEnd(String text) {
    int earliest = text.length() - CHUNK / 2;
    int privateKey = text.lastIndexOf("-----BEGIN ");
    if (privateKey > earliest) {
      return privateKey;
    }
    for (char separator : new char[] {'\n', ',', ' '}) {
      int at = text.lastIndexOf(separator);
      if (at > earliest) {
        return at + 1;
      }
    }
    return text.length();
  }
}
