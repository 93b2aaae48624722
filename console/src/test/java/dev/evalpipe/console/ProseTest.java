package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.PublicData;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How Chromium shows a model's Markdown and LaTeX. */
class ProseTest {
  private Browser browser;

  @BeforeEach
  void open() throws Exception {
    browser = TestConsole.shared().open("#/new").sees("h1", "New case");
  }

  @AfterEach
  void brokeNoPolicy() {
    assertThat(browser.errors()).isEmpty();
  }

  @Test
  void typesetsEachFormOfFormula() {
    show(
        """
        $a_1 * b_1$, $ x + y $, the $n$th, \\(c^2\\), $$d$$ and **\\boxed{\\frac{1}{2}}**; $50% z$
        \\[
        e
        - f \\\\[2pt]
        \\]
        \\begin{align}
        g &= 1 \\\\

        h &= 2
        \\end{align}

        | size |
        |--:|
        | $|k|$ |
        """,
        "");

    assertThat(browser.texts(".katex annotation").stream().map(tex -> tex.replaceAll("\\s", "")))
        .containsExactly(
            "a_1*b_1",
            "x+y",
            "n",
            "c^2",
            "d",
            "\\boxed{\\frac{1}{2}}",
            "50\\%z",
            "e-f\\\\[2pt]",
            "\\begin{align*}g&=1\\\\h&=2\\end{align*}",
            "|k|");
    assertThat(browser.texts("strong .katex, td.right .katex")).hasSize(2);
    assertThat(browser.script("return document.fonts.load('1em KaTeX_Main').then((f) => f.length)"))
        .hasToString("1");
  }

  @Test
  void thePagesOwnStylesDoNotReachIntoAFormula() {
    show(
        "\\[ A = \\frac{1}{2} \\times \\text{base} \\times \\hat{h} \\text{ in square units} \\]",
        "");

    String height = "return document.querySelector('.formula .mord.text').offsetHeight";
    assertThat(browser.script(height).asInt()).isBetween(10, 25);
  }

  @Test
  void leavesAsWrittenWhatIsNoMarkupOrCouldHideText() {
    for (String written :
        List.of(
            "It costs $5 and $10, or $5-$10, or 20$ and 30$: 9*$2=$<<9*2=18>>18.",
            "cp $HOME/$USER \"$a\" \"$b\" ${c}${d}; kill $$ or else $$",
            "2*3*4 = (a)*b*(c), 2**3 + 4**2, __init__, src/*/lib/*/x, C:\\_a\\\\b &amp; \\{1\\}",
            "<img src=x onerror=alert(1)><script>alert(1)</script><!-- hidden -->",
            "[a](javascript:alert(1)) ![b](https://example.com/b.png) <https://example.com>",
            "[1]: https://example.com \"hidden\"",
            "#### 18",
            "    if a:\n        return b",
            "$\\frac{1}{$ and \\(\\nosuch{x}\\) and \\[ never closed",
            "$\\phantom{hidden}$ $\\def\\a{hidden}$ $\\href{https://example.com}{x}$ $\\llap{x}$",
            "| a |\n|---|\n| 1 | hidden |",
            "> ".repeat(5000) + "deep",
            "*a ".repeat(200) + "deep" + " a*".repeat(200),
            "$$" + "\\sqrt{".repeat(800) + "x" + "}".repeat(800) + "$$",
            "\\boxed{\\(\\[$ \\begin{align}".repeat(2000) + "end",
            "\uE0000\uE001 $x$")) {
      show(written, "");
      assertThat(browser.texts("main")).containsExactly(written);
      assertThat(browser.texts("main :is(a, img, script, em, .katex)")).as(written).isEmpty();
    }
  }

  @Test
  void keepsCodeAndTheNumbersOfAList() {
    show("## Plan\n3. `$a$` *b*\n3. c\n   + 5\n```sh\necho $a$ **b**\n```\n```\n$open$", "");

    assertThat(browser.texts("h4, em")).containsExactly("Plan", "b");
    assertThat(browser.texts(".marker")).containsExactly("3.", "3.", "+");
    assertThat(browser.texts(".prose code, .code .text"))
        .containsExactly("$a$", "echo $a$ **b**", "$open$");
  }

  @Test
  void marksHitsInTextInFormulasAndAcrossMarkup() {
    String reply = "**Solve** for `solve`:\n\n- $\\text{solve}$";
    show(reply, "SOLVE");
    assertThat(browser.texts("strong mark, code mark, mark.formula .katex")).hasSize(3);

    show(reply, "solve** for");
    assertThat(browser.texts("mark")).containsExactly("Solve** for");

    show(
        "```\n" + "filler\n".repeat(5000) + "a \"needle\"\n" + "filler\n".repeat(5000),
        "\"needle\" f");
    assertThat(browser.texts("mark")).containsExactly("\"needle\"\nf");
    assertThat(browser.texts(".fold")).hasSize(2);
  }

  @Test
  void typesetsALongTraceAsItComesIntoView() {
    show("So \\(x^2 + 1\\) is next.\n\n".repeat(4000) + "Thus $y$.", "");
    assertThat(browser.texts(".formula")).hasSize(4001);
    assertThat(browser.texts(".katex")).hasSizeLessThan(400);

    browser.script("document.querySelector('.prose').lastChild.scrollIntoView()");
    browser.sees("p:last-child .katex annotation", "y");
  }

  @Test
  void losesNoLetterOrDigitOfRandomMarkup() {
    List<String> parts =
        List.of(
            "a",
            "7",
            " ",
            "\n",
            "\n\n",
            "    ",
            "*",
            "**",
            "_",
            "`",
            "```",
            "~~",
            "$",
            "$$",
            "\\(",
            "\\)",
            "\\[",
            "\\]",
            "\\",
            "|",
            "\n|-|-|\n",
            "- ",
            "1. ",
            "> ",
            "# ",
            "[",
            "](",
            ")",
            "<",
            "&",
            "{",
            "}",
            "%");
    Random random = new Random(19);
    List<String> texts = new ArrayList<>();
    for (int i = 0; i < 2000; i++) {
      texts.add(String.join("", random.ints(25, 0, parts.size()).mapToObj(parts::get).toList()));
    }
    assertThat(survey(texts).path("changed")).isEmpty();
  }

  @Test
  void formatsPublishedRepliesWithNothingLost() throws IOException {
    JsonNode math = survey(replies("math/replies.jsonl"));
    assertThat(math.path("changed")).isEmpty();
    assertThat(math.path("formulas").asInt()).isGreaterThan(10_000);
    assertThat(math.path("plain")).isEmpty();

    JsonNode essays = survey(replies("ifeval/replies_gpt4.jsonl"));
    assertThat(essays.path("changed")).isEmpty();
    assertThat(essays.path("formulas").asInt()).isZero();
    assertThat(essays.path("plain")).isEmpty();
  }

  private static List<String> replies(String file) throws IOException {
    return Files.readAllLines(PublicData.file(file)).stream()
        .map(line -> Json.read(line, JsonNode.class).path("response").asText())
        .toList();
  }

  /** The texts whose letters and digits changed, those left unformatted, and the formulas. */
  private JsonNode survey(List<String> texts) {
    return browser.script(
        """
        return import('./prose.js').then(({ prose }) => {
          const letters = (text) => text.replace(/[^\\p{L}\\p{N}]/gu, '');
          const found = { changed: [], plain: [], formulas: 0 };
          for (const text of arguments[0]) {
            const shown = prose(text);
            for (const typeset of shown.querySelectorAll('.katex'))
              typeset.replaceWith(typeset.querySelector('annotation').textContent);
            for (const fold of shown.querySelectorAll('.fold')) fold.click();
            if (letters(shown.textContent) !== letters(text)) found.changed.push(text);
            if (!shown.matches('.prose')) found.plain.push(text);
            found.formulas += shown.querySelectorAll('.formula').length;
          }
          return found;
        })
        """,
        texts);
  }

  private void show(String text, String search) {
    browser.script(
        """
        return Promise.all([import('./prose.js'), import('./hits.js')]).then(([one, other]) => {
          const shown = one.prose(arguments[0], other.searchPattern(arguments[1]));
          document.querySelector('main').replaceChildren(shown);
          if (!arguments[1]) for (const fold of shown.querySelectorAll('.fold')) fold.click();
        })
        """,
        text,
        search);
  }
}
