package dev.evalpipe.loader.input;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One variant's value of each axis, which fill in {@code ${variant.x}}. */
record VariantValues(Map<String, Yaml> axes) {
  private static final Pattern REFERENCE =
      Pattern.compile("\\$\\{variant\\.((?:[^}$]++|\\$(?!\\{))*+)}");

  static boolean hasReference(String text) {
    return REFERENCE.matcher(text).find();
  }

  /** A value that is one reference and nothing else takes the type of the variant's value. */
  Yaml fill(Yaml.Scalar scalar, Field field) {
    Matcher whole = REFERENCE.matcher(scalar.text());
    return whole.matches()
        ? axis(whole.group(1), field)
        : new Yaml.Scalar(scalar.place(), fill(scalar.text(), field), false);
  }

  String fill(String text, Field field) {
    StringBuilder filled = new StringBuilder();
    Matcher reference = REFERENCE.matcher(text);
    while (reference.find()) {
      reference.appendReplacement(filled, "");
      filled.append(axisText(reference.group(1), field));
      if (filled.length() > DocumentLimits.MAX_CHARACTERS) {
        field.refuse(
            "is larger than 16 MiB with the variant's values filled in",
            "refer to them less often");
        throw field.problems().refusal();
      }
    }
    return reference.appendTail(filled).toString();
  }

  Yaml axis(String name, Field field) {
    Yaml found = axes.get(name);
    if (found == null) {
      field.refuseUnknown(name, "an axis under 'variants'", axes.keySet());
      return new Yaml.Scalar(field.place(), name, false);
    }
    return found;
  }

  private String axisText(String name, Field field) {
    Yaml value = axis(name, field);
    if (value instanceof Yaml.Sequence) {
      field.refuse(
          "puts the axis " + Problems.quote(name) + ", which holds a list, inside a text",
          "use it as a whole value");
    }
    return value.label();
  }
}
