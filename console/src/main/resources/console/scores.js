// A run's scores, by variant and by group, and the differences between its variants.
import { link } from './api.js';
import { card, clip, h, pill, table } from './dom.js';
import {
  bounds,
  count,
  isPartial,
  probability,
  range,
  score,
  scoredItems,
  signed,
} from './format.js';
import { differenceAxis, plot, scoreAxis } from './plot.js';
import { note, tile } from './tile.js';

export const cellOf = (manifest, label) => manifest.cells.findIndex((cell) => cell.label === label);

export function scoreTile({ card: run, manifest }) {
  const { progress } = run;
  const running = progress.scores.find(
    (mean) => mean.scorer === run.scorer && cellOf(manifest, mean.cell) === 0,
  );
  const settled = run.score && (!running || running.count === run.score.scored);
  const latest = running ?? run.score;
  const basis = { scored: running?.count ?? latest?.scored ?? 0, expected: run.tasks * run.epochs };
  const partial = latest && isPartial(basis);
  return tile(
    clip([run.scorer ?? 'Score', run.cells[0]].filter(Boolean).join(' · ')),
    [partial && h('.small.warning', `Rests on ${scoredItems(basis)}`), score(latest?.mean)],
    partial && note(`Bounds: ${bounds(latest.bounds)}`),
    settled && run.score.interval && note(`95%: ${range(run.score.interval)}`),
  );
}

/** A plot column's heading: the ends of its axis, where every row has the same. */
function scale(axes, show) {
  const [first] = axes;
  return (
    axes.every((axis) => String(axis) === String(first)) &&
    h(
      '.scale',
      first.map((end) => h('span', show(end).replace(/\.?0+$/, ''))),
    )
  );
}

const boundsLine = (limits) => limits && h('.small.warning', `bounds: ${limits}`);

/** On a narrow screen the interval goes under its value. */
const figure = (value, interval, limits) => [
  h('span.strong', value),
  boundsLine(limits),
  h('.soft.small.narrow', interval),
];

export function estimates(title, aside, run, rows) {
  const axes = new Map(
    [...Map.groupBy(rows, (row) => row.scorer)].map(([scorer, own]) => [scorer, scoreAxis(own)]),
  );
  const limits = (ends) => (!ends || ends.low < ends.high) && bounds(ends);
  const atK = (heading, field) => {
    const last = (row) => row.at_k.findLast((at) => at[field] != null);
    const cell = (at) => [
      score(at[field]),
      h('span.soft.small', ` k=${at.k}`),
      boundsLine(limits(at[`${field}_bounds`])),
    ];
    return rows.some(last) && [heading, 'figure.wide', (row) => last(row) && cell(last(row))];
  };
  const href = (row) =>
    link(['run', run.id, 'items'], {
      cell: run.cells.length > 1 ? row.cell : '',
      group: row.group,
      scorer: row.scorer,
    });
  return (
    rows.length > 0 &&
    card(
      title,
      aside,
      table(
        [
          run.cells.length > 1 && ['Variant', '', (row) => run.cells[row.cell]],
          rows[0].group && ['Group', '', (row) => row.group],
          ['Scorer', '', (row) => h('a', { href: href(row) }, row.scorer)],
          ['Scored', rows.some(isPartial) ? 'figure' : 'figure.wide', scoredItems],
          [
            'Mean',
            'figure',
            (row) => figure(score(row.mean), range(row.interval), limits(row.bounds)),
          ],
          [
            scale([...axes.values()], score),
            'wide.question',
            (row) => plot(row.mean, row.interval, axes.get(row.scorer)),
          ],
          ['95% interval', 'figure.wide', (row) => range(row.interval)],
          atK('pass@k', 'pass_at_k'),
          atK('maj@k', 'maj_at_k'),
          rows.some((row) => row.macro_mean != null) && [
            'Macro mean',
            'figure.wide',
            (row) =>
              row.macro_mean != null && [
                score(row.macro_mean),
                boundsLine(limits(row.macro_bounds)),
              ],
          ],
        ],
        rows,
        href,
      ),
    )
  );
}

export function differences({ card: run, manifest, summary: { differences: pairs } }) {
  const name = (label) => run.cells[cellOf(manifest, label)];
  const axis = (pair) => differenceAxis(pairs.filter((other) => other.scorer === pair.scorer));
  const href = (pair) =>
    link(['compare'], {
      a: run.id,
      a_cell: cellOf(manifest, pair.first),
      b: run.id,
      b_cell: cellOf(manifest, pair.second),
      scorer: pair.scorer,
    });
  return (
    pairs.length > 0 &&
    card(
      'Paired differences',
      '',
      table(
        [
          [
            'Variants',
            '',
            (pair) => [
              h('a', { href: href(pair) }, name(pair.first)),
              h('.soft.small', `minus ${name(pair.second)}`),
            ],
          ],
          ['Scorer', '', (pair) => pair.scorer],
          [
            'Pairs',
            'figure',
            (pair) => `${count(pair.pairs)} of ${count(pair.pairs + pair.left_out)}`,
          ],
          [
            'Difference',
            'figure',
            (pair) =>
              figure(
                [pair.undecided && [pill('undecided', 'warn'), ' '], signed(pair.difference)],
                range(pair.interval, signed),
                pair.missing > 0 && bounds(pair.bounds, signed),
              ),
          ],
          [
            scale(pairs.map(axis), signed),
            'wide.question',
            (pair) => plot(pair.difference, pair.interval, axis(pair)),
          ],
          ['95% interval', 'figure.wide', (pair) => range(pair.interval, signed)],
          ['', 'figure.wide', (pair) => pair.p_value != null && probability(pair.p_value)],
        ],
        pairs,
        href,
      ),
    )
  );
}
