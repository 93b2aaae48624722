package dev.evalpipe.loader.input;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.evalpipe.runtime.capacity.UserPatterns;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.Problem;
import dev.evalpipe.schemas.Spelling;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A place in a YAML file, which may be empty, read as a type. Values come with {@code ${variant.x}}
 * filled in. A bad value is reported and reads as unset.
 */
public final class Field {
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}");

  private final @Nullable Yaml value;
  private final Yaml.Location place;
  private final String path;
  private final Problems problems;

  /** Null leaves references as they are. */
  private final @Nullable VariantValues variant;

  private Field(
      @Nullable Yaml value,
      Yaml.Location place,
      String path,
      Problems problems,
      @Nullable VariantValues variant) {
    this.value = value;
    this.place = value == null ? place : value.place();
    this.path = path;
    this.problems = problems;
    this.variant = variant;
  }

  public static Field root(Yaml document, Problems problems) {
    return new Field(document, document.place(), "", problems, null);
  }

  /** The same place as one variant sees it. */
  public Field in(Map<String, Yaml> values) {
    return new Field(value, place, path, problems, new VariantValues(values));
  }

  public Field get(String key) {
    Yaml child = value instanceof Yaml.Mapping mapping ? mapping.entries().get(key) : null;
    return new Field(child, place, path.isEmpty() ? key : path + "." + key, problems, variant);
  }

  /** This place, as if nothing were written there. */
  public Field absent() {
    return new Field(null, place, path, problems, variant);
  }

  /** This mapping, with the section {@code key.choice} laid over it in place of {@code key}. */
  public Field overlaid(String key, String choice) {
    if (!(value instanceof Yaml.Mapping mapping)) {
      return this;
    }
    Map<String, Yaml> entries = new LinkedHashMap<>(mapping.entries());
    entries.remove(key);
    Yaml.Mapping rest = new Yaml.Mapping(place, entries);
    return new Field(
        get(key).get(choice).value instanceof Yaml.Mapping top ? rest.under(top) : rest,
        place,
        path,
        problems,
        variant);
  }

  public boolean isFromCommandLine() {
    return place.file().startsWith("--");
  }

  /** This place, as if it held the present variant's value of an axis. */
  public Field chosen(String axis) {
    return new Field(axis(axis), place, path, problems, variant);
  }

  /** This mapping, as if the key of an axis's name held the present variant's value. */
  public Field withChosen(String axis) {
    Map<String, Yaml> entries = new LinkedHashMap<>();
    entries().forEach((key, child) -> entries.put(key, requireNonNull(child.value)));
    entries.put(axis, axis(axis));
    return new Field(new Yaml.Mapping(place, entries), place, path, problems, variant);
  }

  /** The value as it was typed. There must be one. */
  public Yaml yaml() {
    return requireNonNull(value);
  }

  /** Where this field's problems are reported. */
  public Problems problems() {
    return problems;
  }

  /** False for an absent key and for null. */
  public boolean isSet() {
    return value != null && !(filled() instanceof Yaml.Scalar scalar && scalar.isNull());
  }

  /** False for blank text too, which is how a form submits an empty box. */
  public boolean hasValue() {
    return isSet() && !(filled() instanceof Yaml.Scalar scalar && scalar.text().isBlank());
  }

  /** The keys and positions that lead here, as in {@code scorers[0].script}. */
  public String path() {
    return path;
  }

  public boolean isScalar() {
    return filled() instanceof Yaml.Scalar;
  }

  public boolean isMapping() {
    return value instanceof Yaml.Mapping;
  }

  /** Whether the text here, as typed, refers to a variant. */
  public boolean varies() {
    return value instanceof Yaml.Scalar scalar && VariantValues.hasReference(scalar.text());
  }

  public void refuse(String message, String fix) {
    problems.add(problem(message, fix));
  }

  /**
   * Refuses a task for a feature, such as "GPUs", by which the tasks that cannot run are tallied.
   */
  public void refuseUnsupported(String feature, String message, String fix) {
    problems.add(problem(message, fix), feature);
  }

  private Problem problem(String message, String fix) {
    return new Problem(place.file(), place.line(), path.isEmpty() ? null : path, message, fix);
  }

  /** Refuses a name that is not among the known ones. {@code kind} reads like "an agent". */
  public void refuseUnknown(String name, String kind, Collection<String> known) {
    String all = "use one of: " + String.join(", ", known);
    refuse(
        Problems.quote(name) + " is not " + kind,
        known.isEmpty()
            ? "declare it first: the case has none"
            : Spelling.nearest(name, known)
                .map(near -> "did you mean '" + near + "'? Or " + all)
                .orElse(all));
  }

  public Field required(String fix) {
    if (!hasValue()) {
      refuse("is missing", fix);
    }
    return this;
  }

  /** Checks that this is a mapping with no other keys than these. */
  public Field keys(String... known) {
    return keys(List.of(known));
  }

  public Field keys(Collection<String> known) {
    for (String key : entries().keySet()) {
      if (!known.contains(key)) {
        get(key).refuse("is not a known key", Spelling.suggest(key, known));
      }
    }
    return this;
  }

  public Map<String, Field> entries() {
    Map<String, Field> entries = new LinkedHashMap<>();
    if (value instanceof Yaml.Mapping mapping) {
      mapping.entries().keySet().forEach(key -> entries.put(key, get(key)));
    } else if (isSet()) {
      refuse("is not a mapping", "write 'key: value' lines, with a space after each colon");
    }
    return entries;
  }

  /** The items of a list. One value alone is a list of one. */
  public List<Field> items() {
    if (!(filled() instanceof Yaml.Sequence list)) {
      return isSet() ? List.of(this) : List.of();
    }
    // A reference inside an axis's own list is not expanded.
    VariantValues inner = varies() ? null : variant;
    return IntStream.range(0, list.items().size())
        .mapToObj(i -> new Field(list.items().get(i), place, path + "[" + i + "]", problems, inner))
        .toList();
  }

  /** The values of a mapping or the items of a list. A single value has none. */
  public Collection<Field> children() {
    return isScalar() ? List.of() : isMapping() ? entries().values() : items();
  }

  public Yaml.@Nullable Scalar scalar() {
    if (filled() instanceof Yaml.Scalar scalar) {
      return scalar;
    }
    if (value != null) {
      refuse("is not a single value", "write one value, in quotes if it starts with [ or {");
    }
    return null;
  }

  /** One value or a list of single values, or null after a report. */
  public @Nullable Yaml scalarOrList() {
    if (value instanceof Yaml.Sequence) {
      return items().stream().allMatch(item -> item.scalar() != null) ? value : null;
    }
    return scalar();
  }

  public @Nullable String text() {
    Yaml.Scalar scalar = scalar();
    return scalar == null || scalar.isNull() ? null : scalar.text();
  }

  public String text(String otherwise) {
    String text = text();
    return text == null || text.isBlank() ? otherwise : text;
  }

  public List<String> texts() {
    List<String> texts = new ArrayList<>();
    for (Field item : items()) {
      String text = item.text();
      if (text == null) {
        item.refuse("is empty", "give a value, or remove the item");
      } else {
        texts.add(text);
      }
    }
    return texts;
  }

  /** A command's words: a list, or one text that spaces divide. */
  public List<String> words() {
    return filled() instanceof Yaml.Sequence || !hasValue()
        ? texts()
        : List.of(text("").strip().split("\\s+"));
  }

  public @Nullable Pattern pattern() {
    try {
      return hasValue() ? UserPatterns.compile(text("")) : null;
    } catch (PatternSyntaxException e) {
      refuse(
          "is not a regular expression: " + e.getDescription(),
          "correct it, and keep it in single quotes");
      return null;
    }
  }

  /** A required identifier, which is safe in file names, host names and column headings. */
  public String name() {
    return checkName(required("give it a short name").text(""));
  }

  /** Checks an identifier that belongs to this place, such as its key. */
  public String checkName(String name) {
    if (!NAME.matcher(name).matches()) {
      refuse(Problems.quote(name) + " is not a name", "use up to 100 letters, digits, _ . and -");
    }
    return name;
  }

  /** A name that no earlier item of the same list has. It is added to {@code earlier}. */
  public String unique(String name, Set<String> earlier) {
    if (!earlier.add(name)) {
      refuse(Problems.quote(name) + " is used twice", "give each its own name");
    }
    return name;
  }

  public String uniqueId(Set<String> earlier) {
    return get("id").unique(get("id").name(), earlier);
  }

  public String oneOf(String otherwise, String... allowed) {
    return oneOf(otherwise, List.of(allowed));
  }

  public String oneOf(String otherwise, Collection<String> allowed) {
    String text = text(otherwise);
    if (text.equals(otherwise) || allowed.contains(text)) {
      return text;
    }
    refuseUnknown(text, "a known value", allowed);
    return otherwise;
  }

  public boolean flag(boolean otherwise) {
    String text = text(String.valueOf(otherwise));
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> true;
      case "false", "no", "off" -> false;
      default -> {
        refuse(Problems.quote(text) + " is neither true nor false", "write true or false");
        yield otherwise;
      }
    };
  }

  public @Nullable Long whole(long min, long max) {
    return Quantity.WHOLE.whole(this, min, max);
  }

  public @Nullable Integer count(int max) {
    Long count = whole(1, max);
    return count == null ? null : count.intValue();
  }

  public int count(int max, int otherwise) {
    return Objects.requireNonNullElse(count(max), otherwise);
  }

  public @Nullable Double number(long min, long max) {
    BigDecimal number = Quantity.NUMBER.read(this, min, max);
    return number == null ? null : number.doubleValue();
  }

  /** Whatever is here, as JSON. */
  public JsonNode json() {
    return switch (filled()) {
      case null -> JsonNodeFactory.instance.nullNode();
      case Yaml.Scalar scalar -> scalar.json();
      case Yaml.Sequence _ ->
          JsonNodeFactory.instance.arrayNode().addAll(items().stream().map(Field::json).toList());
      case Yaml.Mapping _ -> object();
    };
  }

  /** A mapping with keys of the user's own; empty where unset. */
  public ObjectNode object() {
    ObjectNode object = Json.object();
    entries().forEach((key, child) -> object.set(key, child.json()));
    return object;
  }

  /** Fills the variant into text that belongs to this place, such as the file that it names. */
  public String fill(String text) {
    return variant == null ? text : variant.fill(text, this);
  }

  Yaml.Location place() {
    return place;
  }

  private @Nullable Yaml filled() {
    return variant != null && value instanceof Yaml.Scalar scalar && varies()
        ? variant.fill(scalar, this)
        : value;
  }

  private Yaml axis(String name) {
    return requireNonNull(variant).axis(name, this);
  }
}
