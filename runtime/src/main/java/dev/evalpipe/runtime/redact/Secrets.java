package dev.evalpipe.runtime.redact;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.runtime.blob.Sha256;
import dev.evalpipe.runtime.settings.Settings;
import dev.evalpipe.schemas.BadInputException;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Problem;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The values of the keys that this process was configured with.
 *
 * <p>Messages (logs, events, a server's errors) lose every key. Data (inputs, replies, tool output)
 * is checked only for keys that ordinary text cannot hold. A key such as {@code password} or {@code
 * 12345678} is left in data: it is there by chance, and removing it would change the data and show
 * the key by the gap.
 */
public final class Secrets {
  public static final String MARK = "[REDACTED]";

  /** How both {@link #MARK} and the reversible mask {@code [REDACTED:HASH]} start. */
  static final String MARK_START = "[REDACTED";

  static final Pattern MASK = Pattern.compile("\\[REDACTED:[0-9a-f]{8}]");
  private static final List<String> VARIABLES =
      List.of(
          "OPENAI_API_KEY",
          "ANTHROPIC_API_KEY",
          "EVALPIPE_SECRET",
          "AWS_SECRET_ACCESS_KEY",
          "HF_TOKEN");
  private static final Pattern SENSITIVE_SETTING =
      Pattern.compile("(?i).*(api.?key|secret(.key)?|password|token|authorization|jaas.config)");
  private static final Pattern PLACEHOLDER =
      Pattern.compile(
          "(?i)(sk-)?(empty|none|dummy|fake|placeholder|anything|changeme|unused|ollama|lm-?studio|x+|no.?key(.required)?|not.?(needed|used|required))(.?(api.?)?key)?");
  private static final Pattern WORD_OR_NUMBER =
      Pattern.compile("[A-Za-z][a-z]{0,11}|[A-Z]{1,12}|\\d{1,19}");

  /** Stock words and a short number, such as {@code test-key} or vLLM's {@code token-abc123}. */
  private static final Pattern STOCK_PHRASE =
      Pattern.compile(
          "(?i)((sk|my|your|not|no|a|real|test|dummy|fake|mock|local|dev|demo|example|api|key|token|password|abc|xyz|here)[-_]?){1,5}\\d{0,4}");

  private static final int SHORTEST_KEY = 8;

  /** Every key slows each search, and a token with this many successors is long out of use. */
  private static final int MAX_ISSUED = 32;

  private static final String ISSUED_SOURCE = "a token of api_key_command";

  /** The tokens that this process has obtained, oldest first. It also guards the set below. */
  private static final Deque<String> ISSUED = new ArrayDeque<>();

  private static final String HOST_SOURCE = "a variable of --env";

  /** A cluster's workers read the variables of every launch that there has been. */
  private static final int MAX_HOST_VALUES = 256;

  private static final Deque<String> HOST_VALUES = new ArrayDeque<>();

  private static final Set<Secrets> CONFIGURED = Collections.newSetFromMap(new WeakHashMap<>());

  /** One spelling of a key, and the variable or setting that it came from. */
  private record ConfiguredKey(String source, String text, boolean ordinaryText, String mask) {
    /** A variable of {@code --env} is meant for a sandbox, so an agent may repeat it. */
    boolean forbidden() {
      return !ordinaryText && !source.equals(HOST_SOURCE);
    }
  }

  /** Longest first, so that a key that contains another is replaced whole. */
  private final List<ConfiguredKey> keys = new CopyOnWriteArrayList<>();

  public static Secrets configuredIn(Settings settings) {
    Secrets secrets = new Secrets();
    VARIABLES.forEach(name -> secrets.addVariable(name, settings));
    secrets.collect(settings.tree(), settings);
    for (JsonNode header : settings.tree().at("/sandbox/rock/headers")) {
      secrets.add(
          "the setting sandbox.rock.headers", header.asText().replaceFirst("^(Bearer|Basic) ", ""));
    }
    synchronized (ISSUED) {
      ISSUED.forEach(token -> secrets.add(ISSUED_SOURCE, token));
      HOST_VALUES.forEach(value -> secrets.add(HOST_SOURCE, value));
      CONFIGURED.add(secrets);
    }
    return secrets;
  }

  /** Makes a token one of the keys of every instance from {@link #configuredIn}, now or later. */
  public static void addIssued(String token) {
    addRecent(ISSUED, MAX_ISSUED, ISSUED_SOURCE, token);
  }

  /** The same for a value of {@code --env}, which is removed like a key but refuses nothing. */
  public static void addHostVariable(String value) {
    addRecent(HOST_VALUES, MAX_HOST_VALUES, HOST_SOURCE, value);
  }

  private static void addRecent(Deque<String> recent, int most, String source, String value) {
    synchronized (ISSUED) {
      recent.remove(value);
      recent.add(value);
      String oldest = recent.size() > most ? recent.remove() : null;
      for (Secrets secrets : CONFIGURED) {
        secrets.add(source, value);
        secrets.keys.removeIf(key -> key.source().equals(source) && key.text().equals(oldest));
      }
    }
  }

  /** Adds a key, unless it is a placeholder or shorter than 8 characters. */
  public void add(String value) {
    add("a configured key", value);
  }

  /** Removes every key from a message. */
  public String scrub(String message) {
    String clean = message;
    for (ConfiguredKey key : keys) {
      clean = clean.replace(key.text(), MARK);
    }
    return clean;
  }

  /** Removes keys from data that no model or scorer reads. Returns the same array if none is in. */
  public byte[] scrub(byte[] data) {
    return replaceInBytes(data, ConfiguredKey::text, _ -> MARK);
  }

  /** Replaces each key with a mask that only a process with that key can {@link #unmask}. */
  public byte[] mask(byte[] data) {
    return replaceInBytes(data, ConfiguredKey::text, ConfiguredKey::mask);
  }

  /** Puts back the masked keys that this process has. */
  public byte[] unmask(byte[] data) {
    return replaceInBytes(data, ConfiguredKey::mask, ConfiguredKey::text);
  }

  /**
   * Refuses input that holds a key, because it could be neither stored as it is nor altered.
   *
   * @param origin the file or option that the input came from
   */
  public void requireAbsent(byte[] input, @Nullable String origin) {
    String text = keys.isEmpty() ? "" : new String(input, ISO_8859_1);
    for (ConfiguredKey key : keys) {
      if (key.forbidden() && text.contains(key.text())) {
        throw new BadInputException(
            new Problem(
                origin,
                0,
                null,
                "holds the value of "
                    + key.source()
                    + ". Keys are never stored, and inputs are never altered",
                "take the key out of it; if the key is a dummy, set it to EMPTY"));
      }
    }
  }

  /** Whether the value, written as JSON, holds a key that ordinary text cannot hold. */
  public boolean occurIn(Object value) {
    if (keys.isEmpty()) {
      return false;
    }
    String text = value instanceof String plain ? plain : Json.text(value);
    return keys.stream().anyMatch(key -> key.forbidden() && text.contains(key.text()));
  }

  /** Whether {@link #mask} would change the value's JSON. */
  public boolean wouldMask(Object value) {
    if (keys.isEmpty()) {
      return false;
    }
    byte[] json = Json.bytes(value);
    return !Arrays.equals(json, mask(json));
  }

  /** How many bytes of one chunk a search must keep, to see a key that ends in the next. */
  public int longestKey() {
    return keys.isEmpty() ? 0 : keys.getFirst().text().length();
  }

  /** The mask of each spelling of a key that data loses. */
  Map<String, String> masks() {
    return keys.stream()
        .filter(key -> !key.ordinaryText())
        .collect(Collectors.toMap(ConfiguredKey::text, ConfiguredKey::mask));
  }

  /** For stored data. Masks become plain marks, so that no hash of a key is published. */
  String scrubData(String text) {
    String clean = replace(text, ConfiguredKey::text, _ -> MARK);
    return clean.contains(MARK_START) ? MASK.matcher(clean).replaceAll(MARK) : clean;
  }

  private synchronized void add(String source, String value) {
    if (value.length() < SHORTEST_KEY || PLACEHOLDER.matcher(value).matches()) {
      return;
    }
    boolean ordinary =
        WORD_OR_NUMBER.matcher(value).matches() || STOCK_PHRASE.matcher(value).matches();
    String quoted = Json.text(value);
    String escaped = quoted.substring(1, quoted.length() - 1);
    for (String text : List.of(value, escaped, new String(escaped.getBytes(UTF_8), ISO_8859_1))) {
      if (keys.stream().noneMatch(key -> key.text().equals(text))) {
        String mask = MARK_START + ":" + Sha256.of(text.getBytes(UTF_8)).substring(0, 8) + "]";
        keys.add(new ConfiguredKey(source, text, ordinary, mask));
      }
    }
    keys.sort(Comparator.comparingInt(key -> -key.text().length()));
  }

  private byte[] replaceInBytes(
      byte[] data, Function<ConfiguredKey, String> from, Function<ConfiguredKey, String> to) {
    if (keys.isEmpty()) {
      return data;
    }
    String text = new String(data, ISO_8859_1);
    String replaced = replace(text, from, to);
    return replaced.equals(text) ? data : replaced.getBytes(ISO_8859_1);
  }

  private String replace(
      String text, Function<ConfiguredKey, String> from, Function<ConfiguredKey, String> to) {
    String replaced = text;
    for (ConfiguredKey key : keys) {
      if (!key.ordinaryText()) {
        replaced = replaced.replace(from.apply(key), to.apply(key));
      }
    }
    return replaced;
  }

  private void addVariable(String name, Settings settings) {
    settings.variable(name).ifPresent(value -> add(name, value));
  }

  private void collect(JsonNode node, Settings settings) {
    for (Map.Entry<String, JsonNode> entry : node.properties()) {
      JsonNode value = entry.getValue();
      if (value.isObject()) {
        collect(value, settings);
      } else if (entry.getKey().endsWith("_env")) {
        addVariable(value.asText(), settings);
      } else if (SENSITIVE_SETTING.matcher(entry.getKey()).matches()) {
        add("the setting " + entry.getKey(), value.asText());
      }
    }
  }
}
