// Parses a model's Markdown with markdown-it, less each rule that would drop or change its words.
// HTML, links, images, entities and underscores stay as written, and so do line breaks and indents.
import './lib/markdown-it/dist/markdown-it.min.js';

const parser = globalThis
  .markdownit('zero', { maxNesting: 20 })
  .enable(['table', 'fence', 'blockquote', 'hr', 'list', 'heading'])
  .enable(['backticks', 'emphasis', 'strikethrough']);

/** Characters that the parser may take as marks. It must keep every other. */
const MARKS = /[\s*_~`#>|:+.)\\-]+/g;

// Marks that are part of a term, as in 2*3*4, (a)*(b) and __init__.
function operator({ src, pos }) {
  const [run] = /^(?:\*{1,3}|_+)/.exec(src.slice(pos, pos + 8)) ?? [];
  if (!run || run[0] === '_') return run;
  const [before, after] = [src[pos - 1] ?? ' ', src[pos + run.length] ?? ' '];
  return /[\w)\]/^]/.test(before) && /[\w(/]/.test(after) && run;
}

/** A backslash stays, as in a path or in bare LaTeX, except before a dollar sign or an asterisk. */
parser.inline.ruler.before('backticks', 'literal', (state) => {
  const pair = state.src.slice(state.pos, state.pos + 2);
  const escaped = /^\\[\\$*`]/.test(pair);
  const literal = escaped ? pair : operator(state);
  if (!literal) return false;
  state.pending += escaped && /[$*]/.test(pair) ? pair[1] : literal;
  state.pos += literal.length;
  return true;
});

function wordsOf({ type, content, info, children }) {
  if (type === 'inline') return children.map(wordsOf).join('');
  return info + content;
}

/**
 * markdown-it's tokens, or null where they lack part of the text, as with a table's row that has too
 * many cells or with very deep nesting.
 */
export function parseMarkdown(source) {
  const tokens = parser.parse(source, {});
  const whole = tokens.map(wordsOf).join('').replace(MARKS, '') === source.replace(MARKS, '');
  return whole ? tokens : null;
}
