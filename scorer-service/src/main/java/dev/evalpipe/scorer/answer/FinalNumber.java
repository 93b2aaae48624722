package dev.evalpipe.scorer.answer;

import dev.evalpipe.scorer.math.Rational;
import java.util.BitSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the number that a reply gives as its answer. It never sees the target, so a reply gains
 * nothing by holding many numbers.
 */
final class FinalNumber {
  private static final int CLOSING_LENGTH = 4000;
  private static final int SHORT_LINE = 60;
  private static final Pattern ASIDE =
      Pattern.compile(
          "\\([^()]*+\\)|\\[\\d++]|<<[^<>]*+>>|\\b(?:not|rather than|instead of) \\W{0,3}\\d[\\d,.]*+");
  private static final Pattern REASON =
      Pattern.compile("(?i)\\b(?:because|since|which|assuming)\\b");
  private static final Pattern BOLD = Pattern.compile("\\*\\*([^*]{1,200})\\*\\*");
  private static final Pattern ALTERNATIVE =
      Pattern.compile(
          "(?i)[*$]*+(?<unit> [a-z]++)??[\\s*$,(]++(?:or|maybe|possibly|perhaps)\\b"
              + "(?:[\\s*$,]|maybe|possibly|perhaps|even|it could be)*+");

  /**
   * Stands between the numbers of "3 boxes cost $18", where the first may only repeat the question.
   */
  private static final Pattern PREDICATE =
      Pattern.compile(
          "(?: (?!(?:and|or|that|so|if|when|there)\\b)[a-z]++){1,4}? (?:is|are|be|costs?|makes?|gives?|holds?|takes?|needs?"
              + "|weighs?|contains?|equals?|totals?|ha(?:s|ve)|comes? to)(?: a total of| about)? \\$?");

  private static final Pattern NEXT_WORD = Pattern.compile("[*$]*+( [a-z]++)");
  private static final Pattern LONE_NUMBER =
      Pattern.compile("[*$\\s]*+#[*$.]*+(?: [a-z]++)?[*.\\s]*+");
  private static final Pattern NUMBER_WORD =
      Pattern.compile("\\W*+([a-z]++)(?:[- ]([a-z]++))?(?: [a-z]++)?\\W*+");
  private static final List<String> SMALL =
      List.of(
          ("zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
                  + " fifteen sixteen seventeen eighteen nineteen")
              .split(" ", -1));
  private static final List<String> TENS =
      List.of("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety");

  private final String question;

  /** One number, or with {@code rival} the two that a reply would not choose between. */
  record Found(Quantity number, @Nullable Quantity rival) {}

  /** Numbers that the question gives are passed over in a sentence that has another. */
  FinalNumber(String question) {
    this.question = question;
  }

  @Nullable Found in(String reply) {
    for (Statement statement : Statements.in(reply)) {
      Found found = stated(statement, reply);
      if (found != null
          && (statement.kind() != Statement.Kind.LABELLED
              || !statement.feedsNextStep(reply, found.number().text()))) {
        return found;
      }
    }
    Found opening = opening(reply);
    return opening == null ? closing(reply) : opening;
  }

  private @Nullable Found stated(Statement statement, String reply) {
    String text = statement.text();
    String signed =
        statement.kind() == Statement.Kind.ENCLOSED && text.startsWith("- ") ? "= " + text : text;
    String sentence = Prose.firstSentence(Prose.plain(signed));
    List<Quantity> numbers = Quantity.in(sentence);
    if (numbers.isEmpty()) {
      return spelled(sentence);
    }
    boolean leads = Prose.isFiller(sentence.substring(0, numbers.getFirst().start()));
    return switch (statement.kind()) {
      case ENCLOSED -> pick(sentence, true, true);
      case LABELLED ->
          leads || !statement.opensWorking(reply)
              ? pick(sentence, leads && !sentence.startsWith("that "), false)
              : null;
      case SPOKEN, SUPPOSED -> leads ? pick(sentence, !sentence.startsWith("that "), false) : null;
    };
  }

  /** A number alone in the first paragraph is the answer, and the rest explains it. */
  private static @Nullable Found opening(String reply) {
    String start = reply.stripLeading();
    int end = start.indexOf("\n\n");
    if (end < 0 || end > SHORT_LINE) {
      return null;
    }
    String line = Prose.plain(start.substring(0, end));
    List<Quantity> numbers = Quantity.in(line);
    boolean alone =
        numbers.size() == 1
            && LONE_NUMBER.matcher(line.replace(numbers.getFirst().text(), "#")).matches();
    return alone ? new Found(numbers.getFirst(), null) : null;
  }

  /**
   * The last sentence with a number, where remarks after the result count only if all else fails.
   */
  private @Nullable Found closing(String reply) {
    int end = reply.length();
    while (end > 0 && !Character.isDigit(reply.charAt(end - 1))) {
      end--;
    }
    String tail =
        reply.substring(Math.max(0, end - CLOSING_LENGTH), Math.min(reply.length(), end + 200));
    Found inRemark = null;
    List<String> lines = tail.lines().toList();
    BitSet remarks = Prose.remarkLines(lines);
    for (int i = lines.size() - 1; i >= 0; i--) {
      for (String sentence : Prose.sentences(Prose.plain(lines.get(i))).reversed()) {
        Found found = pick(sentence, false, false);
        if (found != null && !remarks.get(i) && !Prose.isRemark(sentence)) {
          return found;
        }
        inRemark = inRemark == null ? found : inRemark;
      }
    }
    return inRemark != null || reply.length() > SHORT_LINE ? inRemark : spelled(reply);
  }

  private @Nullable Found pick(String sentence, boolean leads, boolean enclosed) {
    List<Quantity> all = Quantity.in(sentence);
    if (all.size() <= 1) {
      return all.isEmpty() || sentence.startsWith("not ", all.getFirst().start() - "not ".length())
          ? null
          : new Found(all.getFirst(), null);
    }
    List<Quantity> numbers = narrowed(all, ASIDE.matcher(sentence), false);
    numbers = narrowed(numbers, BOLD.matcher(sentence), true);
    Matcher reason = REASON.matcher(sentence);
    int mainEnd = reason.find(numbers.getFirst().end()) ? reason.start() : sentence.length();
    numbers = numbers.stream().filter(number -> number.start() < mainEnd).toList();
    Quantity chosen = result(sentence, numbers, leads);
    if (chosen == null) {
      chosen = leads ? numbers.get(isSubject(sentence, numbers) ? 1 : 0) : notGiven(numbers);
    }
    int position = all.indexOf(chosen);
    for (int left = Math.max(0, position - 1); left <= position && left + 1 < all.size(); left++) {
      if (rivals(sentence, all.get(left), all.get(left + 1), leads || enclosed)) {
        return new Found(all.get(left), all.get(left + 1));
      }
    }
    boolean restated =
        position > 0 && sentence.contains(" or ") && rounds(all.get(position - 1), chosen);
    return new Found(restated ? all.get(position - 1) : chosen, null);
  }

  /** The numbers inside, or outside, the matches; all of them where that would leave none. */
  private static List<Quantity> narrowed(List<Quantity> numbers, Matcher spans, boolean inside) {
    BitSet covered = new BitSet();
    while (spans.find()) {
      if (!spans.group().endsWith(":**")) {
        covered.set(spans.start(), spans.end());
      }
    }
    List<Quantity> kept =
        numbers.stream().filter(number -> covered.get(number.end() - 1) == inside).toList();
    return kept.isEmpty() ? numbers : kept;
  }

  /** What a calculation comes to. In "18 = 9 × 2" that stands on the left. */
  private static @Nullable Quantity result(String sentence, List<Quantity> numbers, boolean leads) {
    for (int i = numbers.size() - 1; i > 0; i--) {
      String between = sentence.substring(numbers.get(i - 1).end(), numbers.get(i).start());
      boolean approximates = between.contains("≈") && !(leads && i == 1);
      if (between.contains("=") || approximates) {
        String after = sentence.substring(numbers.get(i).end());
        if (after.matches("\\s*+[-+×÷*x/]\\s*+\\$?\\d.*")) {
          return numbers.get(i - 1);
        }
        boolean goesOn =
            !leads
                && i < numbers.size() - 1
                && after.matches("(?i).*\\b(?:so|and|then|leaving|giving)\\b.*");
        return goesOn ? null : numbers.get(i);
      }
    }
    return null;
  }

  private boolean isSubject(String sentence, List<Quantity> numbers) {
    return numbers.size() > 1
        && PREDICATE
            .matcher(sentence)
            .region(numbers.get(0).end(), numbers.get(1).start())
            .matches()
        && isAmong(given(), numbers.getFirst())
        && !isAmong(given(), numbers.get(1));
  }

  private Quantity notGiven(List<Quantity> numbers) {
    if (numbers.size() == 1) {
      return numbers.getFirst();
    }
    List<Quantity> given = given();
    return numbers.reversed().stream()
        .filter(number -> !isAmong(given, number))
        .findFirst()
        .orElse(numbers.getLast());
  }

  private List<Quantity> given() {
    return Quantity.in(
        Prose.plain(question.substring(Math.max(0, question.length() - CLOSING_LENGTH))));
  }

  private static boolean isAmong(List<Quantity> numbers, Quantity number) {
    return numbers.stream().anyMatch(it -> Objects.equals(it.value(), number.value()));
  }

  /** "18 or 20" and "18-20" offer two answers. "120 minutes, or 2 hours" restates one. */
  private static boolean rivals(String sentence, Quantity left, Quantity right, boolean stated) {
    if (left.matches(right, Rational::equals)) {
      return false;
    }
    String between = sentence.substring(left.end(), right.start());
    Matcher alternative = ALTERNATIVE.matcher(between);
    if (alternative.matches()) {
      Matcher unit = NEXT_WORD.matcher(sentence).region(right.end(), sentence.length());
      String leftUnit = alternative.group("unit");
      boolean converted = leftUnit != null && unit.lookingAt() && !unit.group(1).equals(leftUnit);
      return !converted && !rounds(left, right) && !rounds(right, left);
    }
    boolean range =
        between.matches("[*$ ]*+and[*$ ]*+")
            && sentence.substring(0, left.start()).contains("between");
    boolean dashed = between.matches("-\\$?") && !sentence.contains("=");
    return range
        || dashed
        || (stated && between.matches(" ?(?:-|to|,|and|[+×÷*]) ?\\$?") && !sentence.contains("="));
  }

  /** Whether one number is the other written to fewer places, as 0.33 is of 1/3. */
  private static boolean rounds(Quantity exact, Quantity decimal) {
    Rational value = exact.value();
    Rational rounded = decimal.value();
    int point = decimal.text().indexOf('.');
    if (value == null || rounded == null || point < 0 || !exact.text().contains("/")) {
      return false;
    }
    long places = decimal.text().substring(point).chars().filter(Character::isDigit).count();
    Rational gap = value.over(decimal.scale()).minus(rounded).abs();
    return gap.compareTo(Rational.of(10).pow((int) -places)) < 0;
  }

  /** A number below a hundred in words, as the whole answer. */
  private static @Nullable Found spelled(String text) {
    Matcher words = NUMBER_WORD.matcher(text.toLowerCase(Locale.ROOT));
    if (!words.matches()) {
      return null;
    }
    String next = Objects.requireNonNullElse(words.group(2), "");
    int tens = TENS.indexOf(words.group(1));
    int value =
        tens < 0
            ? SMALL.indexOf(words.group(1))
            : 20 + 10 * tens + Math.max(0, SMALL.indexOf(next));
    if (value < 0
        || text.matches(
            "(?is).*\\b(?:of|or|hundred|thousand|\\w+illion|half|thirds?|\\w+ths?|quarters?|dozen)\\b.*")) {
      return null;
    }
    return new Found(new Quantity(text.strip(), Rational.of(value), Rational.ONE, 0, 0), null);
  }
}
