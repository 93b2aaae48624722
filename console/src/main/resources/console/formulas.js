// Finds the LaTeX in a model's text. It is taken out before Markdown is parsed, which would read its
// underscores, bars and minus signs as marks.

const LONGEST = 6000;
const ENVIRONMENTS =
  '(?:align|alignat|aligned|array|cases|eqnarray|equation|gather|gathered|multline|split|[bBpvV]?matrix)\\*?';

/** Each matches at an opening mark. Its group `tex` is the formula, or else all of it is. */
const FORMS = [
  { start: '$$', display: true, pattern: /\$\$(?<tex>(?:[^$\\`]|\\[\s\S]){1,6000})\$\$/y },
  { start: '\\[', display: true, pattern: /\\\[(?<tex>(?:[^\\`]|\\[^[\]]){1,6000})\\\]/y },
  { start: '\\(', display: false, pattern: /\\\((?<tex>(?:[^\\`]|\\[^()]){1,6000})\\\)/y },
  {
    start: '\\begin',
    display: true,
    pattern: new RegExp(
      `\\\\begin\\{(${ENVIRONMENTS})\\}[^\`]{1,${LONGEST}}?\\\\end\\{\\1\\}`,
      'y',
    ),
  },
];
const DOLLARS = /\$((?:[^$\\`\n]|\\.){1,1000})\$/y;

/** Code, an opening mark, or an escaped character, whichever comes first. */
const NEXT =
  /^[ \t>]*(?:[-*+] +|\d+[.)] +)?(?<fence>`{3,}(?=[^`\n]*$)|~{3,})|(?<ticks>`+)|\$\$?|\\(?:begin|boxed)(?=\{)|\\./gm;

/** Whether the text between two dollar signs is a formula, and not prices or a shell's variables. */
function isFormula(tex, before, after) {
  const inner = tex.trim();
  const padded = inner !== tex;
  const command = /\\[a-z]/i.test(inner);
  // 20$ and 30$; $5-$10; $a${b}; $a $b
  if (/\d/.test(before) || /[\d{]/.test(after) || (padded && /\w/.test(after))) return false;
  // $5 and $x$
  if (padded && /^\S|\S$/.test(tex)) return !/^[\d.]/.test(tex) && (command || /[=^]/.test(inner));
  // $2=$<<; $HOME/$USER
  if (/[-+*/=:(]$/.test(inner) && (/^[\d.]/.test(inner) || /\w/.test(after))) return false;
  if (command) return true;
  // "$file" "$dir"; $10, or 20$; $(ls -l)$
  if (/["“”]|^\d.* [a-z]{2,} |^\(.*\s[-|]\w/.test(inner) && !/[=^]/.test(inner)) return false;
  const words = padded ? /[a-z]{3}|^\d.*[a-z]{2}|^\W*$/ : /[a-z]{3,} +[a-z]{2,}|[\u2E80-\uFFFF]/;
  return !words.test(inner);
}

/** Where the braces that open at that position close, or -1. */
function bracesEnd(source, open) {
  let depth = 0;
  for (let at = open; at < Math.min(source.length, open + LONGEST); at++) {
    if (source[at] === '\\') at++;
    else if (source[at] === '{') depth++;
    else if (source[at] === '}' && --depth === 0) return at + 1;
  }
  return -1;
}

function matchAt(pattern, source, at) {
  pattern.lastIndex = at;
  return pattern.exec(source);
}

function formulaAt(source, at, mark) {
  if (mark === '\\boxed') {
    const end = bracesEnd(source, at + mark.length);
    return end > 0 && { written: source.slice(at, end), tex: source.slice(at, end) };
  }
  if (mark === '$') {
    const [written, tex] = matchAt(DOLLARS, source, at) ?? [];
    const around = () => [source[at - 1] ?? '', source[at + written.length] ?? ''];
    return written && isFormula(tex, ...around()) && { written, tex };
  }
  const { pattern, display } = FORMS.find(({ start }) => start === mark) ?? {};
  const match = pattern && matchAt(pattern, source, at);
  const tex = match?.groups?.tex ?? match?.[0];
  const prose = mark === '$$' && !/[\\^_=]/.test(tex) && /[a-z]{2} +[a-z]{2}/i.test(tex);
  return tex?.trim() && !prose && { written: match[0], tex, display };
}

/** Where the code that starts with that match of NEXT ends. An open fence takes all the rest. */
function codeEnd(source, after, { fence, ticks }) {
  if (fence) {
    const closing = new RegExp(`\\n[ \\t>]*${fence[0]}{${fence.length},}[ \\t\\r]*$`, 'gm');
    return matchAt(closing, source, after) ? closing.lastIndex : source.length;
  }
  const line = source.slice(after, after + LONGEST).split('\n', 1)[0];
  for (const { 0: run, index } of line.matchAll(/`+/g)) {
    if (run === ticks) return after + index + run.length;
  }
  return after;
}

/** Each formula outside code, in order: {start, written, tex, display}. */
export function* formulasIn(source) {
  let at = 0;
  for (let match = matchAt(NEXT, source, at); match; match = matchAt(NEXT, source, at)) {
    at = match.index + match[0].length;
    const { fence, ticks } = match.groups;
    const formula = !fence && !ticks && formulaAt(source, match.index, match[0]);
    if (fence || ticks) at = codeEnd(source, at, match.groups);
    if (formula) {
      at = match.index + formula.written.length;
      yield { start: match.index, ...formula };
    }
  }
}
