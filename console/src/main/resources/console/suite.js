// A suite: its table of cases by models, the differences between them, and its gates.
import { follow, link } from './api.js';
import { chartOfModels } from './chart.js';
import { costs, costTile } from './cost.js';
import { card, empty, h, notes, pill, table, update } from './dom.js';
import { directionPill, scaleOf, uncertainty } from './figure.js';
import {
  cost,
  count,
  meter,
  plural,
  precision,
  statePill,
  suiteState,
  withSign,
} from './format.js';
import { naturalOrder, shortener } from './names.js';

const STATISTIC = /:(majority|macro_mean)$/;

import { note, tile } from './tile.js';

const GATE_TONES = { passed: 'good', failed: 'bad', undecided: 'warn' };
const MOST_MODELS_AS_GIVEN = 4;
const HEADING_WIDTH = 28;

const rowName = (row) => `${row.id} ${row.variant}`.trim();

/** The cases' rows, each with its run and its cells there, and the overall row if there are several. */
function rowsOf({ id, table: { summary, cells } }) {
  const rows = summary.cases.map((row, i) => ({ ...row, run: `${id}/${row.id}`, cells: cells[i] }));
  return rows.length > 1 ? [...rows, summary.overall] : rows;
}

const isRun = (row) => row.run && Object.keys(row.cells).length > 0;

/** The suite's figures as points of a chart, with a series for each row. */
export function suitePoints(suite) {
  const rows = suite.table ? rowsOf(suite) : [];
  return [...rows.slice(-1), ...rows.slice(0, -1)].flatMap((row) =>
    Object.entries(row.scores).map(([name, figure]) => ({
      series: [rowName(row), row.score].filter(Boolean).join(' · '),
      name,
      href: isRun(row) ? link(['run', row.run]) : link(['suite', suite.id]),
      figure,
    })),
  );
}

function caseColumn(weighted) {
  const about = (row) => [
    row.score || 'weighted mean, 0 to 1',
    scaleOf(row.range),
    weighted && row.run && `weight ${Number(row.weight.toPrecision(3))}`,
  ];
  const name = (row) =>
    isRun(row)
      ? h('a.strong', { href: link(['run', row.run]) }, rowName(row))
      : h('span.strong', rowName(row));
  const said = (row) =>
    row.run && !isRun(row) ? 'has no run' : about(row).filter(Boolean).join(' · ');
  return ['Case', 'pinned', (row) => [name(row), h('.soft.small', said(row))]];
}

const cell = (href, ...lines) => h(href ? 'a.cell' : '.cell', { href }, lines);

function scoreTable(rows, models, heading) {
  const formats = new Map(
    rows.map((row) => [row, precision(Object.values(row.scores).map(({ value }) => value))]),
  );
  const column = (model) => [
    heading(model),
    'figure',
    (row) => {
      const figure = row.scores[model];
      const show = formats.get(row);
      const missing = row.run && !(model in row.cells);
      return cell(
        row.run && !missing && link(['run', row.run]),
        missing ? pill('missing', 'warn') : h('.strong', show(figure.value)),
        uncertainty(figure, show, 'items'),
      );
    },
  ];
  const weighted = rows.some((row) => row.run && row.weight !== 1);
  return card(
    'Scores',
    'with 95% intervals',
    table([caseColumn(weighted), ...models.map(column)], rows),
  );
}

function differenceTable(rows, models, heading) {
  const place = ({ first, second }) =>
    models.indexOf(second) * models.length + models.indexOf(first);
  const pairs = rows[0].differences
    .map((pair, position) => ({ ...pair, position }))
    .sort((one, other) => place(one) - place(other));
  const column = ({ first, second, position }) => [
    [heading(first), h('div', 'minus ', heading(second))],
    'figure',
    (row) => {
      const { difference, direction, gained, lost } = row.differences[position];
      const show = withSign(precision([difference.value]));
      const compare = () =>
        link(['compare'], {
          a: row.run,
          a_cell: row.cells[first],
          b: row.run,
          b_cell: row.cells[second],
          scorer: row.score.replace(STATISTIC, ''),
          instead_of: row.score.match(STATISTIC)?.[1],
        });
      const paired = difference.value != null;
      return cell(
        row.run && paired && row.cells[first] !== row.cells[second] && compare(),
        h('div', directionPill(direction), ' ', paired && h('span.strong', show(difference.value))),
        uncertainty(difference, show, 'tasks'),
        paired && h('.soft.small', `${count(gained)} gained, ${count(lost)} lost`),
      );
    },
  ];
  return (
    pairs.length > 0 &&
    card(
      'Paired differences',
      'a figure opens the tasks that flipped',
      table([caseColumn(false), ...pairs.map(column)], rows),
    )
  );
}

function gateTable(gates, heading) {
  const order = ['failed', 'undecided', 'passed'];
  const columns = [
    ['Outcome', '', (gate) => pill(gate.state, GATE_TONES[gate.state])],
    ['Case', '', (gate) => gate.case_id],
    ['Check', '', (gate) => gate.check],
    ['Model', '', (gate) => heading(gate.model)],
    ['Figure', '', (gate) => gate.detail],
  ];
  const rows = gates.toSorted(
    (one, other) => order.indexOf(one.state) - order.indexOf(other.state),
  );
  return gates.length > 0 && card('Gates', '', table(columns, rows));
}

function gateTile(gates) {
  const having = (state) => gates.filter((gate) => gate.state === state).length;
  const others = ['failed', 'undecided']
    .filter(having)
    .map((state) => pill(`${having(state)} ${state}`, GATE_TONES[state]));
  return (
    gates.length > 0 &&
    tile(
      'Gates passed',
      [count(having('passed')), h('span.soft.small', ` of ${gates.length}`)],
      h('.line', others),
    )
  );
}

const finished = ({ scored, error }) => count(scored + error);

function tiles(cards, summary) {
  const total = (field) => cards.reduce((all, run) => all + run.progress[field], 0);
  const items = { expected: total('expected'), scored: total('scored'), error: total('error') };
  return h(
    '.tiles',
    tile(
      'Finished',
      [finished(items), h('span.soft.small', ` of ${count(items.expected)}`)],
      meter(items),
    ),
    tile('Errors', count(items.error), note('never counted as wrong')),
    gateTile(summary.gates),
    costTile(
      summary.usage,
      [summary.usage_by_role],
      cards.some((run) => run.state === 'running'),
    ),
  );
}

function caseTable({ id, cases }) {
  const progress = (items) => [
    meter(items),
    h(
      '.soft.small.nowrap',
      `${finished(items)} of ${count(items.expected)}`,
      items.error > 0 && `, ${plural(items.error, 'error')}`,
    ),
  ];
  const name = (one) =>
    one.card
      ? h('a.strong', { href: link(['run', `${id}/${one.id}`]) }, one.id)
      : h('span.strong', one.id);
  const columns = [
    ['Case', '', name],
    [
      'State',
      '',
      ({ card: run }) =>
        run
          ? [
              statePill(run.state),
              h('.soft.small', run.state === 'stopped' ? run.reason.message : run.notice),
            ]
          : pill('missing', 'warn'),
    ],
    ['Progress', '', (one) => one.card && progress(one.card.progress)],
    ['Cost', 'figure.wide', (one) => one.card && cost(one.card.progress.usage)],
  ];
  return card('Cases', '', table(columns, cases));
}

function figures(suite, cards) {
  const { summary } = suite.table;
  const rows = rowsOf(suite);
  const many = summary.models.length > MOST_MODELS_AS_GIVEN;
  const models = many ? summary.models.toSorted(naturalOrder) : summary.models;
  const short = shortener(models, many ? HEADING_WIDTH / 2 : HEADING_WIDTH);
  const heading = (model) => h('span.name', { title: model }, short(model));
  return [
    notes(summary.notes),
    tiles(cards, summary),
    chartOfModels(suitePoints(suite)),
    scoreTable(rows, models, heading),
    gateTable(summary.gates, heading),
    differenceTable(rows, models, heading),
  ];
}

function page(suite) {
  const cards = suite.cases.map((one) => one.card).filter(Boolean);
  const state = suiteState(suite.cases.map((one) => one.card?.state ?? 'unfinished'));
  const summary = suite.table?.summary;
  const about = [
    `suite ${suite.suite_id}`,
    plural(suite.cases.length, 'case'),
    summary && plural(summary.models.length, 'model'),
  ];
  return [
    h(
      'div',
      h(
        '.line',
        h('h1', suite.id),
        statePill(state),
        h('a.button.push', { href: link(['history'], { suite: suite.id }) }, 'History'),
      ),
      h('p.soft', about.filter(Boolean).join(' · ')),
    ),
    summary ? figures(suite, cards) : empty('No case has begun.'),
    caseTable(suite),
    summary && costs('', [{ byRole: summary.usage_by_role }]),
  ];
}

export const suitePage = (view, { parts: [id], signal }) =>
  follow(['suites', id], {}, signal, (suite) => {
    update(view, page(suite));
  });
