// Short labels for long names, and the order in which people count.

/** Compares texts so that step-900 comes before step-1000. */
export const naturalOrder = new Intl.Collator('en', { numeric: true }).compare;

const wordsOf = (name) => name.match(/[^/\s:=_-]*[/\s:=_-]|[^/\s:=_-]+/g) ?? [];

const spelled = (words, kept) =>
  words.map((word, i) => (kept.has(i) ? word : i === 0 || kept.has(i - 1) ? '…' : '')).join('');

/**
 * The names, cut to about `width` characters and still distinct. Each loses its directories
 * where it can. It keeps the words at which it parts from another, then the words before those, then
 * as much of its end as fits.
 */
export function shortNames(names, width = 24) {
  const lastParts = names.map((name) => name.slice(name.lastIndexOf('/') + 1));
  const lastPartsDiffer = new Set(lastParts).size === new Set(names).size;
  const split = (lastPartsDiffer ? lastParts : names).map(wordsOf);
  const start = (words, length) => words.slice(0, length).join('');
  const next = new Map();
  for (const words of split) {
    for (let i = 0; i <= words.length; i++) {
      next.set(start(words, i), (next.get(start(words, i)) ?? new Set()).add(words[i]));
    }
  }
  const longest = Math.max(...names.map((name) => name.length));
  const short = split.map((words, position) => {
    if (names[position].length <= width) return names[position];
    const forks = [...words.keys()].filter((i) => next.get(start(words, i)).size > 1);
    const kept = new Set(forks.length > 0 ? forks : [words.length - 1]);
    // Names that differ by a digit or two, as step-900 and step-1000 do, are cut at the same word.
    const shorter = longest - names[position].length;
    const room = shorter <= 3 ? width - shorter : width;
    const keep = (i) => spelled(words, new Set(kept).add(i)).length <= room && kept.add(i);
    for (const fork of forks.toReversed()) if (!words[fork - 1]?.endsWith('/')) keep(fork - 1);
    [...words.keys()].toReversed().every((i) => kept.has(i) || keep(i));
    return spelled(words, kept);
  });
  return new Set(short).size === new Set(names).size ? short : names;
}

/** The model that a cell tests: the one in its default slot, or else in its first. */
export const modelOf = ({ models }) => models.default ?? Object.values(models)[0] ?? 'no model';

/** What a cell's label says besides that model. */
export const variantOf = (cell) =>
  ` ${cell.label} `
    .split(`=${modelOf(cell)} `)
    .map((part, i, parts) => (i < parts.length - 1 ? part.replace(/\S*$/, '') : part))
    .join('')
    .trim();

export const cellName = (cell) => [modelOf(cell), variantOf(cell)].filter(Boolean).join(' · ');

/** A function from each of the names to its short label. */
export function shortener(names, width) {
  const distinct = [...new Set(names)];
  const short = new Map(shortNames(distinct, width).map((label, i) => [distinct[i], label]));
  return (name) => short.get(name) ?? name;
}
