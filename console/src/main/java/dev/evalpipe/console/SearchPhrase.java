package dev.evalpipe.console;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.evalpipe.runtime.Excerpts;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A text to find. Letters match in either case, and any stretch of white space matches any other.
 * The page marks hits by the same rules, in {@code hits.js}.
 */
final class SearchPhrase {
  private static final int LONGEST = 500;
  private static final int SHOWN_BEFORE = 40;
  private static final int SHOWN_AFTER = 80;

  /** A space, or what some writer of JSON escapes. */
  private static final Pattern NOT_VERBATIM = Pattern.compile("[^!-~]|[\"\\\\/<>&'=]");

  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());

  /** For each character, the one that it is compared as. */
  private static final char[] FOLDED = foldingTable();

  /** Where a phrase was found: the kind of text, and the hit with what stands around it. */
  record Snippet(String source, String before, String hit, String after) {}

  private final char[] wanted;

  /** The parts that JSON holds as they are, longest first, as {@link #lowered} leaves them. */
  private final List<String> verbatim;

  SearchPhrase(String text) {
    if (text.length() > LONGEST) {
      throw new IllegalArgumentException("Search for at most " + LONGEST + " characters.");
    }
    StringBuilder folded = new StringBuilder();
    text.chars().forEach(each -> folded.append(FOLDED[each]));
    this.wanted = folded.toString().replaceAll(" +", " ").trim().toCharArray();
    this.verbatim =
        NOT_VERBATIM
            .splitAsStream(text)
            .map(part -> lowered(part.getBytes(ISO_8859_1)))
            .sorted(Comparator.comparingInt(String::length).reversed())
            .toList();
  }

  /** False only where no string in the JSON holds the phrase. It is far quicker than a parse. */
  boolean mayBeIn(byte[] json) {
    return verbatim.isEmpty() || verbatim.stream().allMatch(lowered(json)::contains);
  }

  @Nullable Snippet find(String source, String text) {
    return find(source, text.toCharArray(), 0, text.length());
  }

  /** The first hit in a part of the array. */
  @Nullable Snippet find(String source, char[] text, int from, int to) {
    if (wanted.length == 0) {
      return null;
    }
    char first = wanted[0];
    for (int start = from; start < to; start++) {
      int end = FOLDED[text[start]] == first ? matchEnd(text, start, to) : -1;
      if (end >= 0) {
        int shown = Math.max(from, start - SHOWN_BEFORE);
        shown += shown < start && Character.isLowSurrogate(text[shown]) ? 1 : 0;
        return new Snippet(
            source,
            (shown > from ? "…" : "") + new String(text, shown, start - shown),
            Excerpts.start(new String(text, start, end - start), LONGEST),
            Excerpts.start(
                new String(text, end, Math.min(to - end, SHOWN_AFTER + 1)), SHOWN_AFTER));
      }
    }
    return null;
  }

  private int matchEnd(char[] text, int start, int to) {
    int at = start;
    for (char next : wanted) {
      if (at == to || FOLDED[text[at++]] != next) {
        return -1;
      }
      while (next == ' ' && at < to && FOLDED[text[at]] == ' ') {
        at++;
      }
    }
    return at;
  }

  /**
   * Bit 0x20 lower-cases an ASCII letter. Other bytes may then match falsely, which is harmless.
   */
  private static String lowered(byte[] bytes) {
    byte[] copy = Arrays.copyOf(bytes, bytes.length + Long.BYTES);
    for (int at = 0; at < bytes.length; at += Long.BYTES) {
      LONGS.set(copy, at, (long) LONGS.get(copy, at) | 0x2020202020202020L);
    }
    return new String(copy, 0, bytes.length, ISO_8859_1);
  }

  /** As JavaScript's flag {@code i}: upper case, but never from outside ASCII into it. */
  private static char[] foldingTable() {
    char[] table = new char[Character.MAX_VALUE + 1];
    for (int each = 0; each < table.length; each++) {
      int upper = Character.toUpperCase(each);
      boolean space = Character.isWhitespace(each) || Character.isSpaceChar(each);
      table[each] = (char) (space ? ' ' : each >= 0x80 && upper < 0x80 ? each : upper);
    }
    return table;
  }
}
