// Text as it was written.
import { h } from './dom.js';
import { count } from './format.js';
import { hitsIn, marked } from './hits.js';

const SHOWN_AT_EACH_END = 2000;
const SHOWN_AROUND_A_HIT = 300;
const SHORTEST_FOLD = 2000;

/** The stretches, as [start, end], that are far from both ends and from every hit. */
function folds(content, pattern) {
  const shown = [
    ...hitsIn(content, pattern).map(([start, end]) => [
      start - SHOWN_AROUND_A_HIT,
      end + SHOWN_AROUND_A_HIT,
    ]),
    [content.length - SHOWN_AT_EACH_END, content.length],
  ];
  const whole = (at) => (/[\uDC00-\uDFFF]/.test(content[at]) ? at + 1 : at);
  const found = [];
  let reached = SHOWN_AT_EACH_END;
  for (const [start, end] of shown) {
    if (start - reached >= SHORTEST_FOLD) found.push([whole(reached), whole(start)]);
    reached = Math.max(reached, end);
  }
  return found;
}

function fold(hidden, pattern) {
  const click = (event) => event.currentTarget.replaceWith(h('span', marked(hidden, pattern)));
  return h('button.more.fold', { click }, `… show ${count(hidden.length)} more characters …`);
}

/**
 * A long text shows its start, its end and a search's hits until asked, so that megabytes do not
 * stall the page.
 */
export function text(content, classes = '', pattern = null) {
  const parts = [];
  let done = 0;
  for (const [start, end] of folds(content, pattern)) {
    parts.push(marked(content.slice(done, start), pattern));
    parts.push(fold(content.slice(start, end), pattern));
    done = end;
  }
  const version = `${pattern} ${content}`;
  return h(`.text.${classes}`, { version }, parts, marked(content.slice(done), pattern));
}
