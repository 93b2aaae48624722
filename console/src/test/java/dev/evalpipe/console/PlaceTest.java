package dev.evalpipe.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.evalpipe.schemas.Json;
import dev.evalpipe.testkit.Browser;
import dev.evalpipe.testkit.model.Answer;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.util.Base64;
import java.util.Collections;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The page keeps the user's place through updates, Back and late images. */
class PlaceTest {
  private static TestConsole console;

  @BeforeAll
  static void runFortyItemsWithTallImages() throws Exception {
    console = TestConsole.shared();
    ByteArrayOutputStream png = new ByteArrayOutputStream();
    ImageIO.write(new BufferedImage(100, 700, BufferedImage.TYPE_BYTE_BINARY), "png", png);
    String image = Base64.getEncoder().encodeToString(png.toByteArray());
    console.write(
        "place/data.jsonl",
        IntStream.range(0, 40)
            .mapToObj(i -> Map.of("q", "Question " + i, "a", 1, "i", Collections.nCopies(4, image)))
            .map(Json::text)
            .collect(Collectors.joining("\n")));
    console.run(
        "place",
        console.write(
            "place/case.yaml",
            """
            schema_version: 5
            id: place
            dataset: {path: data.jsonl, input: q, target: a, images: [i]}
            scorers: [{id: correct, type: numeric}]
            """),
        console.model("place", _ -> Answer.text("It is 1").thinking("A thought.\n\n".repeat(200))));
  }

  @Test
  void backReturnsToTheSameRowFilterFocusAndFolds() throws Exception {
    String row = "document.querySelectorAll('tbody a.strong')[30]";
    Browser browser = console.open("#/run/place/items?status=scored").sees("tbody", "Question 39");
    int top =
        browser
            .script(
                "scrollTo(0, 800); %1$s.focus(); return Math.round(%1$s.getBoundingClientRect().top)"
                    .formatted(row))
            .asInt();
    browser
        .type("(//tbody//a[contains(@class, 'strong')])[31]", "\n")
        .sees(".entry", "Question 30");
    holds(browser, "scrollY === 0 && document.activeElement.matches('main')");

    browser.script("document.querySelector('.entry summary').click()");
    browser.type("//body", "j").sees(".entry", "Question 31");
    assertThat(browser.texts(".entry details[open]")).isEmpty();

    browser.back().sees(".entry", "Question 30").sees(".entry details[open]", "A thought.");
    browser.back().sees("tbody", "Question 39");
    holds(browser, "Math.abs(%s.getBoundingClientRect().top - %d) < 2".formatted(row, top));
    holds(browser, "scrollY > 0 && document.activeElement === " + row);
    holds(browser, "document.querySelector('select[aria-label=Status]').value === 'scored'");
    assertThat(browser.errors()).isEmpty();
  }

  @Test
  void aLinkToAnEntryBelowImagesLandsOnIt() throws Exception {
    Browser browser = console.open("#/run/place/items/0?entry=1").sees(".entry", "It is 1");
    browser.script("document.querySelectorAll('.entry img').forEach((i) => (i.loading = 'eager'))");
    holds(browser, "[...document.querySelectorAll('.entry img')].every((i) => i.naturalHeight)");
    String entry = "document.querySelector('[aria-current=location]').getBoundingClientRect()";
    holds(
        browser, "scrollY > 2000 && %1$s.top >= 0 && %1$s.bottom <= innerHeight".formatted(entry));
  }

  @Test
  void anUpdateGivesTheNewDrawingAndKeepsWhatDidNotChange() throws Exception {
    Browser browser = console.open("#/new").sees("h1", "New case");
    String faults =
        browser
            .script(
                """
                return import(new URL('dom.js', location)).then(({ h, update }) => {
                  let seed = 19;
                  const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
                  const tree = (depth) => Array.from({ length: random(5) }, () =>
                    depth === 0 || random(4) === 0 ? 'text'.slice(random(4)) :
                      h(['p', 'p.a', 'div.b'][random(3)], { key: random(2) === 0 && random(4) },
                        { style: { width: `${random(3)}px` } }, tree(depth - 1)));
                  let clicked;
                  const draw = (round) => [tree(3), h('form', { key: 'kept' }, tree(2),
                    h('input', { value: `round ${round}`, click: () => (clicked = round) }))];
                  const root = document.querySelector('main').appendChild(h('div', draw(0)));
                  const input = root.querySelector('input');
                  input.focus();
                  input.value = 'typed';
                  const faults = [];
                  for (let round = 1; round <= 300; round++) {
                    const drawn = h('div', draw(round));
                    const expected = drawn.cloneNode(true);
                    update(root, [...drawn.childNodes]);
                    input.click();
                    if (!root.isEqualNode(expected)) faults.push(`drawing ${round}`);
                    if (clicked !== round) faults.push(`listener ${round}`);
                    if (document.activeElement !== input || input.value !== 'typed')
                      faults.push(`field ${round}`);
                  }
                  return faults.join();
                });""")
            .asText();
    assertThat(faults).isEmpty();
    assertThat(browser.errors()).isEmpty();
  }

  private static void holds(Browser browser, String condition) {
    await(condition)
        .atMost(TestConsole.PATIENCE)
        .until(() -> browser.script("return " + condition).asBoolean());
  }
}
