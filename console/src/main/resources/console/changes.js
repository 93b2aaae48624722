// The files that the agents changed in a sandbox, each with its diff.
import { card, h, onDemand, pill } from './dom.js';
import { count, plural } from './format.js';

const TONES = { added: 'good', modified: 'warn', touched: 'warn', deleted: 'bad' };
const LINE_KINDS = { '+': 'added', '-': 'removed', ' ': 'kept' };
const GAPS = {
  cut: 'The diff is too long, so only its start was kept.',
  not_text: 'No diff: this is not a text file.',
  too_large: 'No diff: the file is too large.',
  over_budget: 'No diff: other files used up the room for diffs.',
  unreadable: 'No diff: the file could not be read.',
};
const HEADER = /^(?:diff --git|index|---|\+\+\+) |^(?:new|deleted) file mode 100644$/;
const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

/** Diffs are open until they fill this many lines. */
const OPEN_LINES = 400;
const FILES_AT_ONCE = 200;

/** Each line as {kind, before, after, text}, without the header that repeats the path. */
function linesOf(diff) {
  const lines = [];
  let next = null;
  for (const line of diff.replace(/\n$/, '').split('\n')) {
    const hunk = HUNK.exec(line);
    const kind = next && LINE_KINDS[line[0]];
    if (hunk) next = { before: Number(hunk[1]), after: Number(hunk[2]) };
    if (kind) {
      const before = kind !== 'added' && next.before++;
      lines.push({ kind, before, after: kind !== 'removed' && next.after++, text: line });
    } else if (next || !HEADER.test(line)) {
      lines.push({ kind: 'note', text: line });
    }
  }
  return lines;
}

const listing = (lines) =>
  h(
    '.diff.mono',
    lines.map(({ kind, before, after, text }) =>
      h(
        `.${kind}`,
        h('span.number', before),
        h('span.number', after),
        kind === 'note' ? [h('span'), text] : [h('span.sign', text[0]), h('span', text.slice(1))],
      ),
    ),
  );

function change({ path, kind, protected_path: guarded, diff_gap: gap }, lines, open) {
  const tally = (wanted, sign) => {
    const total = lines.filter((line) => line.kind === wanted).length;
    return total > 0 && h(`span.${wanted}`, sign + count(total));
  };
  const title = h(
    'span.line',
    h('code.text', path),
    pill(kind, TONES[kind]),
    guarded && pill('protected', 'bad'),
    gap && h('span.soft.small', GAPS[gap]),
    h('span.tally.small.push', tally('added', '+'), tally('removed', '−')),
  );
  if (lines.length === 0) return h('.change.bare', title);
  return open
    ? h('details.change', { open }, h('summary', title), listing(lines))
    : onDemand('change', title, () => listing(lines));
}

/** The first files, and the others on demand. */
export function someFiles(files, show) {
  const rest = files.slice(FILES_AT_ONCE);
  return [
    files.slice(0, FILES_AT_ONCE).map(show),
    rest.length > 0 &&
      onDemand('rest', `${count(rest.length)} more`, () => h('div', someFiles(rest, show))),
  ];
}

export function changes({ name, changes: files }) {
  let room = OPEN_LINES;
  const show = (file) => {
    const lines = file.diff ? linesOf(file.diff) : [];
    const open = lines.length <= room;
    if (open) room -= lines.length;
    return change(file, lines, open);
  };
  const about = `${files.length > 0 ? plural(files.length, 'path') : 'None'} in ${name}`;
  return card('Changed files', about, someFiles(files, show));
}
