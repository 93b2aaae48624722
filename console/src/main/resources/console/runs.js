// The list of runs. The cases of a suite share a row.
import { follow, link } from './api.js';
import { clip, empty, h, table, update } from './dom.js';
import {
  bounds,
  cost,
  count,
  isPartial,
  meter,
  plural,
  precision,
  range,
  scoredItems,
  statePill,
  suiteState,
  when,
  words,
} from './format.js';
import { shortNames } from './names.js';
import { plot, scoreAxis } from './plot.js';

const PAGE = 100;
const FILTER_FROM = 10;

const href = (run) => link([run.cases ? 'suite' : 'run', run.id]);

function suiteRow(id, cases) {
  const sum = (of) => cases.reduce((total, run) => total + of(run.progress), 0);
  const priced = cases.every(
    ({ progress: { usage } }) => usage.cost_usd != null || usage.input_tokens === 0,
  );
  const missing = Math.max(0, cases[0].cases_in_suite - cases.length);
  const state = suiteState([...cases.map((run) => run.state), missing > 0 && 'unfinished']);
  const modes = new Set(cases.map((run) => run.isolation_mode));
  return {
    id,
    cases,
    missing,
    state,
    reason: cases.find((run) => run.state === state)?.reason,
    notice: cases.find((run) => run.notice)?.notice,
    models: [...new Set(cases.flatMap((run) => run.models))],
    created_at: cases.at(-1).created_at,
    isolation_mode: modes.size > 1 ? 'by case' : cases[0].isolation_mode,
    progress: {
      expected: sum((items) => items.expected),
      scored: sum((items) => items.scored),
      error: sum((items) => items.error),
      usage: { cost_usd: priced ? sum((items) => items.usage.cost_usd ?? 0) : null },
    },
  };
}

const rowsOf = (runs) =>
  [...Map.groupBy(runs, (run) => run.id.split('/')[0])].map(([id, cases]) =>
    cases[0].id === id ? cases[0] : suiteRow(id, cases),
  );

function name(run) {
  const models =
    run.models.length > 2
      ? plural(run.models.length, 'model')
      : shortNames(run.models, run.models.length > 1 ? 18 : 40).join(', ');
  return [
    h('a.strong', { href: href(run) }, clip(run.id)),
    h('span.clip.soft.small', { title: run.models.join('\n') }, models || run.case_id),
  ];
}

function state({ state: now, reason, notice }) {
  const why = now === 'stopped' ? words(reason.kind) : notice;
  return [statePill(now), why && h('.small.soft.wide', clip(why))];
}

function progress({ progress: items }) {
  const errors = items.error > 0 ? `, ${plural(items.error, 'error')}` : '';
  return [
    meter(items),
    h(
      '.soft.small.nowrap',
      `${count(items.scored + items.error)} of ${count(items.expected)}${errors}`,
    ),
  ];
}

function headline(run, peers) {
  if (run.cases) {
    const missing = run.missing > 0 ? `, ${count(run.missing)} missing` : '';
    return h('span.soft', `suite of ${plural(run.cases.length + run.missing, 'case')}${missing}`);
  }
  if (run.score?.mean == null) return h('span.soft', '–');
  const show = precision(
    peers
      .get(run.case_id)
      .map((peer) => peer.score?.mean)
      .filter((mean) => mean != null),
  );
  const which =
    run.cells.length > 1 ? `${run.scorer}, 1st of ${run.cells.length} variants` : run.scorer;
  const partial = isPartial(run.score);
  return [
    h(
      '.nowrap',
      h('span.strong', show(run.score.mean)),
      ' ',
      h('span.soft.small.wide', range(run.score.interval, show)),
    ),
    h('.soft.small', clip(which)),
    partial &&
      h(
        '.small.warning',
        `${scoredItems(run.score)}, `,
        h('span.nowrap', `bounds: ${bounds(run.score.bounds, show)}`),
      ),
  ];
}

function list(rows) {
  const peers = Map.groupBy(rows, (run) => run.case_id);
  const columns = [
    ['Run', '', name],
    ['State', '', state],
    ['Progress', 'wide', progress],
    ['Score', '', (run) => headline(run, peers)],
    [
      '95% interval',
      'wide',
      (run) =>
        run.score?.mean != null && plot(run.score.mean, run.score.interval, scoreAxis([run.score])),
    ],
    ['Cost', 'figure.wide', (run) => cost(run.progress.usage)],
    ['Isolation', 'wide', (run) => h('span.soft.nowrap', words(run.isolation_mode ?? '–'))],
    ['Started', 'figure.wide', (run) => h('span.soft', when(run.created_at))],
  ];
  return h('.card.runs', table(columns, rows, href));
}

function matches(run, search) {
  const text = [
    run.id,
    run.state,
    ...run.models,
    ...(run.cases ?? [run]).map((each) => each.case_id),
  ]
    .join(' ')
    .toLowerCase();
  return search
    .toLowerCase()
    .split(' ')
    .every((word) => text.includes(word));
}

export function runsPage(view, { query, signal }) {
  let rows = [];
  let { q = '', most = PAGE } = query;

  function change(search, shown) {
    [q, most] = [search, shown];
    history.replaceState(history.state, '', link([], { q, most: most > PAGE ? most : '' }));
    draw();
  }

  function draw() {
    const found = rows.filter((run) => matches(run, q));
    const filter = h('input.push', {
      type: 'search',
      value: q,
      placeholder: 'Filter by run, case, model or state',
      size: 32,
      'aria-label': 'Filter runs',
      'aria-keyshortcuts': '/',
      input: (event) => change(event.target.value, PAGE),
    });
    const none =
      rows.length > 0
        ? 'No run matches.'
        : ['No runs yet. ', h('a', { href: link(['new']) }, 'Start from the template.')];
    update(
      view,
      h('.line', h('h1', 'Runs'), (q || rows.length >= FILTER_FROM) && filter),
      found.length > 0 ? list(found.slice(0, most)) : empty(none),
      found.length > most &&
        h(
          '.line',
          h('span.soft.push', `${count(Number(most))} of ${plural(found.length, 'run')}`),
          h('button.button', { click: () => change(q, Number(most) + PAGE) }, 'Show more'),
        ),
    );
  }

  return follow(['runs'], {}, signal, (runs) => {
    rows = rowsOf(runs);
    draw();
  });
}
