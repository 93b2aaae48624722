// A run's scores, by variant and by group, and the differences between its variants.
import { link } from './api.js';
import { card, clip, h, table } from './dom.js';
import { boundsLine, directionPill, figureOf, scaleOf } from './figure.js';
import {
  bounds,
  count,
  isPartial,
  precision,
  probability,
  range,
  scoredItems,
  withSign,
} from './format.js';
import { modelOf, naturalOrder, shortener, variantOf } from './names.js';
import { differenceAxis, plot, scoreAxis, tickLabel } from './plot.js';
import { note, tile } from './tile.js';

const LABEL_WIDTH = 28;

export const cellOf = (manifest, label) => manifest.cells.findIndex((cell) => cell.label === label);

/** For each cell, its label with its model's name made short, and the whole label on hover. */
export function cellLabels({ cells }) {
  const short = shortener(cells.map(modelOf), LABEL_WIDTH);
  const varied = new Set(cells.map(modelOf)).size > 1;
  return (position) => {
    const cell = cells[position];
    const parts = [varied && short(modelOf(cell)), variantOf(cell)];
    return h('span.name', { title: cell.label }, parts.filter(Boolean).join(' · '));
  };
}

/** A function from a row to what `of` gives for all the rows of its scorer. */
function byScorer(rows, of) {
  const groups = [...Map.groupBy(rows, (row) => row.scorer)];
  const found = new Map(groups.map(([scorer, own]) => [scorer, of(own)]));
  return (row) => found.get(row.scorer);
}

const rowsOf = (scores, cell, group) =>
  Object.entries(scores).map(([scorer, estimate]) => ({ ...estimate, scorer, cell, group }));

/** Rows that a reader compares stand together: all variants of one score. */
const scorerByScorer = (rows) => [...Map.groupBy(rows, (row) => row.scorer).values()].flat();

/** Until the console has a result, it has only the running means from events. */
function cellRows({ card: run, manifest, summary }) {
  const running = run.progress.scores.map((mean) => ({
    ...mean,
    cell: cellOf(manifest, mean.cell),
    scored: mean.count,
    expected: run.tasks * run.epochs,
    range: { low: 0, high: 1 },
    at_k: [],
  }));
  const counted = summary.cells.flatMap((cell, position) => rowsOf(cell.scores, position));
  return scorerByScorer(summary.items.scored > 0 || running.length === 0 ? counted : running);
}

function groupRows({ summary }) {
  const rows = summary.cells.flatMap((cell, position) =>
    cell.groups.flatMap(({ column, value, scores }) =>
      rowsOf(scores, position, `${column}=${value}`),
    ),
  );
  return scorerByScorer(rows.toSorted((one, other) => naturalOrder(one.group, other.group)));
}

const itemsLink = (run, row) =>
  link(['run', run.id, 'items'], {
    cell: run.cells.length > 1 ? row.cell : '',
    group: row.group,
    scorer: row.scorer,
  });

/** The run's means as points of a chart, with a series for each score and variant. */
export function runPoints(run) {
  const { cells } = run.manifest;
  return cellRows(run).map((row) => ({
    series: [row.scorer, variantOf(cells[row.cell])].filter(Boolean).join(' · '),
    name: modelOf(cells[row.cell]),
    href: itemsLink(run.card, row),
    figure: figureOf(row),
  }));
}

export function scoreTile({ card: run, manifest, summary }) {
  const running = run.progress.scores.find(
    (mean) => mean.scorer === run.scorer && cellOf(manifest, mean.cell) === 0,
  );
  const summed = summary.cells[0].scores[run.scorer];
  const settled = summed && (!running || running.count <= summed.scored);
  const latest = settled
    ? summed
    : running && { ...running, scored: running.count, expected: run.tasks * run.epochs };
  const partial = latest && isPartial(latest);
  const show = precision([
    latest?.mean,
    ...summary.cells.slice(1).map((cell) => cell.scores[run.scorer]?.mean),
  ]);
  return tile(
    clip(run.scorer ?? 'Score'),
    show(latest?.mean),
    run.cells.length > 1 && note(cellLabels(manifest)(0)),
    latest?.interval && note(`95%: ${range(latest.interval, show)}`),
    partial && [
      h('.small.warning', `Rests on ${scoredItems(latest)}`),
      h('.small.warning', `Bounds: ${bounds(latest.bounds, show)}`),
    ],
  );
}

/** A plot column's heading: the ends of its axis, where every row has the same. */
function scale(axes) {
  const [first] = axes;
  const label = (end) => h('span', tickLabel(Number(end.toPrecision(3))));
  return axes.every((axis) => String(axis) === String(first)) && h('.scale', first.map(label));
}

/** On a narrow screen the interval goes under its value. */
const figure = (value, interval, show, limits) => [
  h('span.strong', show(value)),
  h('.soft.small.narrow', range(interval, show)),
  limits,
];

function estimates(title, aside, { card: run, manifest }, rows) {
  const label = cellLabels(manifest);
  const axis = byScorer(rows, scoreAxis);
  const alike = (row) => `${row.scorer} ${row.group}`;
  const compared = Map.groupBy(rows, alike);
  const formats = new Map(
    [...compared].map(([key, own]) => [key, precision(own.map((row) => row.mean))]),
  );
  const show = (row) => formats.get(alike(row));
  const limits = (row, ends) => isPartial(row) && boundsLine(ends, show(row));
  const other = (heading, find) =>
    rows.some((row) => find(row)?.value != null) && [
      heading,
      'figure.wide',
      (row) => {
        const { value, k, interval, ends } = find(row) ?? {};
        return (
          value != null && [
            show(row)(value),
            k && h('span.soft.small', ` k=${k}`),
            interval && h('.soft.small', range(interval, show(row))),
            limits(row, ends),
          ]
        );
      },
    ];
  const atK = (field) => (row) => {
    const at = row.at_k.findLast((one) => one[field] != null);
    return (
      at && {
        value: at[field],
        k: at.k,
        interval: at[`${field}_interval`],
        ends: at[`${field}_bounds`],
      }
    );
  };
  const href = (row) => itemsLink(run, row);
  const scorer = (row) => [
    h('a', { href: href(row) }, row.scorer),
    scaleOf(row.range) && h('.soft.small.nowrap', scaleOf(row.range)),
  ];
  const columns = () => [
    ['Scorer', '', scorer],
    rows[0].group && ['Group', '', (row) => row.group],
    run.cells.length > 1 && ['Variant', '', (row) => label(row.cell)],
    ['Scored', 'figure.wide', scoredItems],
    [
      'Mean',
      'figure',
      (row) => [
        figure(row.mean, row.interval, show(row), limits(row, row.bounds)),
        isPartial(row) && h('.small.warning.narrow', scoredItems(row)),
      ],
    ],
    [scale(rows.map(axis)), 'wide.plotted', (row) => plot(row.mean, row.interval, axis(row))],
    ['95% interval', 'figure.wide', (row) => range(row.interval, show(row))],
    other('pass@k', atK('pass_at_k')),
    other('maj@k', atK('maj_at_k')),
    other('Macro mean', (row) => ({
      value: row.macro_mean,
      interval: row.macro_interval,
      ends: row.macro_bounds,
    })),
  ];
  return rows.length > 0 && card(title, aside, table(columns(), rows, href));
}

export const scores = (run, aside) => estimates('Scores', aside, run, cellRows(run));

export const groups = (run, aside) => estimates('Groups', aside, run, groupRows(run));

export function differences({ card: run, manifest, summary }) {
  const pairs = scorerByScorer(summary.differences);
  const label = cellLabels(manifest);
  const name = (whole) => label(cellOf(manifest, whole));
  const axis = byScorer(pairs, differenceAxis);
  const show = (pair) => withSign(precision([pair.difference]));
  const href = (pair) =>
    link(['compare'], {
      a: run.id,
      a_cell: cellOf(manifest, pair.first),
      b: run.id,
      b_cell: cellOf(manifest, pair.second),
      scorer: pair.scorer,
    });
  const columns = () => [
    ['Scorer', '', (pair) => h('a', { href: href(pair) }, pair.scorer)],
    ['Variants', '', (pair) => [name(pair.first), h('.soft.small', 'minus ', name(pair.second))]],
    [
      'Pairs',
      'figure.wide',
      (pair) => `${count(pair.pairs)} of ${count(pair.pairs + pair.left_out)}`,
    ],
    [
      'Difference',
      'figure',
      (pair) => [
        directionPill(pair.direction),
        ' ',
        figure(
          pair.difference,
          pair.interval,
          show(pair),
          pair.missing > 0 && boundsLine(pair.bounds, show(pair)),
        ),
      ],
    ],
    [
      scale(pairs.map(axis)),
      'wide.plotted',
      (pair) => plot(pair.difference, pair.interval, axis(pair)),
    ],
    ['95% interval', 'figure.wide', (pair) => range(pair.interval, show(pair))],
    ['', 'figure.wide', (pair) => pair.p_value != null && probability(pair.p_value)],
  ];
  return (
    pairs.length > 0 &&
    card('Paired differences', 'a row opens the tasks that flipped', table(columns(), pairs, href))
  );
}
