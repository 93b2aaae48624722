// Typesets formulas with KaTeX. One that it cannot show whole stays as it was written.
import './lib/katex/dist/katex.min.js';
import { h } from './dom.js';

/** Beyond so many at once, formulas wait until they come near the screen. */
const AT_ONCE = 120;

/** A browser's tab can crash on laying out much deeper formulas. */
const DEEPEST = 30;

/** Commands that can hide their argument, or put one text over another. */
const CONCEALING =
  /\\(?:[hv]?phantom(?!\{[^a-z{}]{0,4}\})|(?:[gex]?def|let|futurelet|(?:re)?newcommand|providecommand|(?:math)?[lrc]lap|smash|m?kern|[hm]skip|raisebox|rule|mathchoice|TextOrMath|message|errmessage|show|href|url|includegraphics|html[A-Za-z]+|f?colorbox)(?![a-zA-Z])|hspace\*?\s*\{\s*-|[a-z]*@|\\\s*\[\s*-)|(?:\\!\s*){6}/;

/** Environments that KaTeX lacks or would number, and the nearest that it has. */
const ENVIRONMENTS = {
  align: 'align*',
  alignat: 'alignat*',
  equation: 'equation*',
  gather: 'gather*',
  multline: 'gather*',
  'multline*': 'gather*',
  eqnarray: 'align*',
  'eqnarray*': 'align*',
};

const waiting = new WeakMap();
let done = 0;

/** A model means a bare % as a sign, where LaTeX would drop the rest of the line. */
const forKatex = (tex) =>
  tex.replace(/\\(begin|end)\{([a-z]+\*?)\}|\\[\s\S]|[%#]/g, (all, side, name) => {
    if (all.length === 1) return `\\${all}`;
    return side && Object.hasOwn(ENVIRONMENTS, name) ? `\\${side}{${ENVIRONMENTS[name]}}` : all;
  });

function depthOf(tex) {
  let depth = 0;
  let deepest = 0;
  for (const [mark] of tex.matchAll(/\\(?:left|right|begin|end)(?![a-z])|\\.|[{}]/g)) {
    if (['{', '\\left', '\\begin'].includes(mark)) deepest = Math.max(deepest, ++depth);
    if (['}', '\\right', '\\end'].includes(mark)) depth--;
  }
  return deepest;
}

function render(element, { written, tex, display }) {
  try {
    if (CONCEALING.test(tex)) throw new Error('It could hide text.');
    if (depthOf(tex) > DEEPEST) throw new Error('It is nested too deeply.');
    const options = { displayMode: display, strict: 'ignore', maxSize: 10, maxExpand: 2000 };
    globalThis.katex.render(forKatex(tex), element, options);
  } catch (failure) {
    element.replaceChildren(written);
    element.classList.add('unread');
    element.title = `Shown as written. ${failure.rawMessage ?? failure.message}`;
  }
}

const nearScreen = new IntersectionObserver(
  (changes) => {
    for (const { target } of changes.filter(({ isIntersecting }) => isIntersecting)) {
      nearScreen.unobserve(target);
      for (const element of target.querySelectorAll('.formula')) {
        if (waiting.has(element)) render(element, waiting.get(element));
        waiting.delete(element);
      }
    }
  },
  { rootMargin: '100% 0px' },
);

/** A formula's element, which shows its source until `typeset` is given a block around it. */
export function formula(found, hit) {
  const classes = `formula.${found.display ? 'display' : ''}`;
  const element = h(`${hit ? 'mark' : 'span'}.${classes}`, found.written);
  waiting.set(element, found);
  return element;
}

export function typeset(block) {
  const elements = block.querySelectorAll('.formula');
  if (elements.length === 0) return;
  if (done === 0) setTimeout(() => (done = 0));
  done += elements.length;
  if (done > AT_ONCE) nearScreen.observe(block);
  else for (const element of elements) render(element, waiting.get(element));
}
