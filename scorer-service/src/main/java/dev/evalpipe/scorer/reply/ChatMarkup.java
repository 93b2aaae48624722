package dev.evalpipe.scorer.reply;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Removes the reasoning and the special tokens that a model's server left in the text. */
public final class ChatMarkup {
  private static final String TAG =
      "(?:(?:\\w{1,12}[:_])?think(?:ing)?|thoughts?|reasoning|scratchpad|analysis|reflection)";
  private static final Pattern MARKUP =
      Pattern.compile(
          // The lookahead turns most of a formula's brackets away before any name is tried.
          "[<\\[◁](?=[/|｜]|\\w[\\w:>])(?i:"
              + ("(?<open>(?:"
                  + TAG
                  + "[>▷]|THINK]|\\|(?:begin_of_thought|start_thinking|think|inner_prefix)\\|>")
              + "|\\|channel\\|?>(?:analysis|thought)))"
              + ("|(?<close>/"
                  + TAG
                  + "[>▷]|/THINK]|\\|(?:end_of_thought|end_thinking|/think|inner_suffix)\\|>")
              + "|channel\\|>|\\|channel\\|>final(?:[^<]{0,40}<\\|constrain\\|>\\w*+)?)"
              + "|(?<stop>/s>|END FINAL RESPONSE]|\\|endofturn\\|]|eos>|end_of_turn>|turn\\|>"
              + "|[|｜](?:im_end|eot_id|eom_id|endoftext|end_of_text|end▁of▁sentence|return|user|assistant_end|end_of_sentence|end_of_turn_token|eot)[|｜]>)"
              + "|(?<box>\\|(?:begin|end)_of_box\\|>)"
              + "|\\|(?:im_)?start\\|>assistant|\\|start_header_id\\|>assistant|start_of_turn>model"
              + "|[|｜][\\w▁]{1,40}[|｜]>|pad>|bos>|(?<=^<)s>)");

  /**
   * Words that open a reply with reasoning, and those that end it: gpt-oss where a server drops the
   * special tokens, Granite, Apriel, MedGemma, and the displays of Ollama and Open WebUI.
   */
  private static final Map<String, String> PLAIN_MARKERS =
      Map.of(
          "analysis", "assistantfinal",
          "Here is my thought process:", "Here is my response:",
          "Here are my reasoning steps:", "[BEGIN FINAL RESPONSE]",
          "<unused94>", "<unused95>",
          "Thinking...", "...done thinking.",
          "<details type=\"reasoning\"", "</details>");

  private static final Pattern UNCLOSED_REASONING = Pattern.compile("analysis\\p{Lu}|<unused94>");

  private ChatMarkup() {}

  /** Whether a user's pattern or target names such markup, and so must see it. */
  public static boolean occursIn(String text) {
    return MARKUP.matcher(text.replace("\\", "")).find();
  }

  /**
   * Reasoning runs from an opening tag to the closing one. Some chat templates put the opening tag
   * in the prompt, so a closing tag alone ends reasoning too. An opening tag that starts a sentence
   * and is never closed hides the rest. The reply ends at the first token that ends a turn.
   */
  public static String remove(String output) {
    String text = afterPlainReasoning(output);
    Matcher tag = MARKUP.matcher(text).useTransparentBounds(true).useAnchoringBounds(false);

    StringBuilder visible = new StringBuilder();
    int reasoningStart = -1;
    boolean startsSentence = false;
    int position = 0;
    int[] starts =
        Stream.of("<", "[", "◁").flatMapToInt(it -> Prose.indexesOf(text, it)).sorted().toArray();
    for (int start : starts) {
      if (start < position || !tag.region(start, text.length()).lookingAt()) {
        continue;
      }
      if (text.startsWith("`", tag.start() - 1) && text.startsWith("`", tag.end())) {
        continue;
      }
      visible.append(text, position, tag.start());
      position = tag.end();
      if (tag.start("open") >= 0 && reasoningStart < 0) {
        reasoningStart = visible.length();
        startsSentence = isAtSentenceStart(visible);
        visible.append(tag.group());
      } else if (tag.start("close") >= 0) {
        visible.setLength(Math.max(0, reasoningStart));
        reasoningStart = -1;
      } else if (tag.start("box") >= 0) {
        visible.append(tag.group().contains("begin") ? "\\boxed{" : "}");
      } else if (tag.start("stop") >= 0 && reasoningStart < 0 && !visible.isEmpty()) {
        // Without an opening tag, "</s>" ends a turn. With one, it is HTML.
        if (!tag.group().equals("</s>") || visible.indexOf("<s>") <= 0) {
          position = text.length();
          break;
        }
        visible.append(tag.group());
      }
    }
    if (position == 0) {
      return text;
    }
    return reasoningStart >= 0 && startsSentence
        ? visible.substring(0, reasoningStart)
        : visible.toString().concat(text.substring(position));
  }

  private static String afterPlainReasoning(String text) {
    for (Map.Entry<String, String> markers : PLAIN_MARKERS.entrySet()) {
      int end = text.startsWith(markers.getKey()) ? text.indexOf(markers.getValue()) : -1;
      if (end >= 0) {
        return text.substring(end + markers.getValue().length());
      }
    }
    return UNCLOSED_REASONING.matcher(text).lookingAt() ? "" : text;
  }

  private static boolean isAtSentenceStart(CharSequence text) {
    int end = text.length();
    while (end > 0 && text.charAt(end - 1) == ' ') {
      end--;
    }
    return end == 0 || ".!?\n".indexOf(text.charAt(end - 1)) >= 0;
  }
}
