// A model's text with its Markdown and LaTeX shown as meant. Elements are built from the parser's
// tokens, so nothing that a model wrote is ever parsed as HTML.
import { h } from './dom.js';
import { formulasIn } from './formulas.js';
import { hasHit, hitsIn, marked } from './hits.js';
import { parseMarkdown } from './markdown.js';
import { text } from './text.js';
import { formula, typeset } from './typeset.js';

const LONGEST = 400_000;
const DEEPEST = 60;

/** While Markdown is parsed, a formula's number stands in its place, between private characters. */
const PLACEHOLDER = /\uE000(\d+)\uE001/;

/** A minus or a plus before a number may be its sign, so a list shows the marks that it has. */
const BULLETS = { '-': '–', '*': '•', '+': '+' };

function withPlaceholders(content, formulas) {
  let done = 0;
  const parts = formulas.map(({ start, written }, number) => {
    const before = content.slice(done, start);
    done = start + written.length;
    return `${before}\uE000${number}\uE001`;
  });
  return parts.join('') + content.slice(done);
}

/** Builds the elements of one text. */
class Drawing {
  /** How many of a search's hits are marked. */
  hits = 0;

  constructor(source, formulas, pattern) {
    this.lines = source.split(/\r\n?|\n/);
    this.formulas = formulas;
    this.pattern = pattern;
  }

  /** The element that the tokens fill, or null where they nest too deeply. */
  fill(root, tokens) {
    const open = [root];
    for (const token of tokens.flatMap((each) => each.children ?? each)) {
      if (token.nesting < 0) open.pop();
      else if (token.nesting === 0) for (const part of this.leaf(token)) open.at(-1).append(part);
      else {
        const [outer, inner = outer] = this.container(token);
        open.at(-1).append(outer);
        if (open.push(inner) > DEEPEST) return null;
      }
    }
    return root;
  }

  /** The element of an opening token, and the one inside it that takes the content, if another. */
  container(token) {
    const { type, tag, info, markup, map, level } = token;
    const beside = (selector, mark) => {
      const body = h('div');
      return [h(selector, h('span.marker', mark), body), body];
    };
    if (type === 'list_item_open') return beside('li', BULLETS[markup] ?? info + markup);
    if (type === 'blockquote_open') return beside('blockquote', '>');
    if (type === 'paragraph_open')
      return [h('p', level === 0 && /^\s*/.exec(this.lines[map[0]])[0])];
    if (type === 'heading_open') {
      // "#### 18" is how GSM8K states an answer.
      const titled = /[\p{L}\uE000]/u.test(this.lines[map[0]]);
      return [titled ? h(`h${Math.min(markup.length + 2, 6)}`) : h('p', `${markup} `)];
    }
    if (type === 'table_open') {
      const table = h('table');
      return [h('.scroll', table), table];
    }
    return [h(`${tag}.${token.attrGet('style')?.replace('text-align:', '') ?? ''}`)];
  }

  leaf({ type, content, info }) {
    if (type === 'hr') return [h('hr')];
    if (type === 'code_inline') return [h('code', this.marked(this.restored(content)))];
    if (type === 'fence') {
      const code = this.restored(content).replace(/\n$/, '');
      this.hits += hitsIn(code, this.pattern).length;
      const language = info.trim() !== '' && h('.language', this.marked(this.restored(info)));
      return [h('.code', language, text(code, 'mono', this.pattern))];
    }
    const parts = content.split(PLACEHOLDER).map((part, i) => (i % 2 ? this.formulas[part] : part));
    return parts.flatMap((part, i) => {
      if (i % 2) {
        this.hits += hitsIn(part.written, this.pattern).length;
        return formula(part, hasHit(part.written, this.pattern));
      }
      // A displayed formula has lines of its own already.
      const rest = parts[i - 1]?.display ? part.replace(/^ *\n?/, '') : part;
      return this.marked(parts[i + 1]?.display ? rest.trimEnd() : rest);
    });
  }

  marked(content) {
    this.hits += hitsIn(content, this.pattern).length;
    return marked(content, this.pattern);
  }

  restored(content) {
    return content.replace(new RegExp(PLACEHOLDER, 'g'), (_, at) => this.formulas[at].written);
  }
}

function formatted(content, pattern) {
  if (content.length > LONGEST || content.includes('\uE000')) return null;
  const formulas = [...formulasIn(content)];
  const source = withPlaceholders(content, formulas);
  const tokens = parseMarkdown(source);
  const drawing = new Drawing(source, formulas, pattern);
  const root = tokens && drawing.fill(h('.prose', { version: `${pattern} ${content}` }), tokens);
  if (!root || drawing.hits < hitsIn(content, pattern).length) return null;
  for (const block of root.children) typeset(block);
  return root;
}

/** The text stays as written where formatting would lose some of it, or one of a search's hits. */
export const prose = (content, pattern = null) =>
  formatted(content, pattern) ?? text(content, '', pattern);
