// A run's items, filtered and searched by the server. The filters live in the address.
import { follow, link } from './api.js';
import { clip, empty, h, pill, select, table, update } from './dom.js';
import { count, plural, scorePill, words } from './format.js';
import { shortNames } from './names.js';
import { stopReason } from './transcript.js';
import { causeName } from './verdicts.js';

const TYPING_MILLIS = 250;
const MOST_SCORE_COLUMNS = 4;
const SCORE_RANGES = [
  ['..', 'Any score'],
  ['1..1', 'Score is 1'],
  ['0..0', 'Score is 0'],
  ['..0.999999', 'Score below 1'],
  ['0.000001..', 'Score above 0'],
];

/** On a live run, the rows may have values that the summary had not when the page opened. */
function scorersOf({ cells }, { rows }) {
  return [...new Set([...cells, ...rows].flatMap(({ scores }) => Object.keys(scores)))];
}

const capitalized = (name) => name[0].toUpperCase() + name.slice(1);

const statusName = (status) => words(status).replace(':', ': ');

const causeOption = (cause) =>
  ['no_answer', 'failed_check'].includes(cause)
    ? words(cause)
    : `failed check: ${causeName(cause).replace(/^check /, '')}`;

function filters({ card, summary }, page, query, change, type) {
  const { counts } = page;
  const menu = (name, label, options) =>
    select(label, options, query[name] ?? '', (value) => change({ [name]: value }));
  const choice = (name, label, options) => options.length > 2 && menu(name, label, options);
  const counted = (name, label, any, nameOf, always = []) => {
    const values = new Set(
      [...always, ...Object.keys(counts[name] ?? {}), query[name] || []].flat(),
    );
    const option = (value) => [
      value,
      `${capitalized(nameOf(value))} (${count(counts[name]?.[value] ?? 0)})`,
    ];
    return menu(name, label, [['', any], ...[...values].map(option)]);
  };
  const scorers = scorersOf(summary, page);
  const groups = new Map(
    summary.cells
      .flatMap((cell) => cell.groups)
      .map(({ column, value }) => [`${column}=${value}`, `${column}: ${value}`]),
  );
  return h(
    '.line.filters',
    h('input', {
      type: 'search',
      placeholder: 'Search tasks and transcripts',
      'aria-label': 'Search',
      'aria-keyshortcuts': '/',
      maxlength: 500,
      value: query.q,
      input: type,
    }),
    scorers.length > 1 &&
      select(
        'Scorer',
        scorers.map((id) => [id, id]),
        query.scorer,
        (scorer) => change({ scorer }),
      ),
    select('Score', SCORE_RANGES, `${query.min ?? ''}..${query.max ?? ''}`, (value) => {
      const [min, max] = value.split('..');
      change({ min, max, scorer: query.scorer ?? scorers[0] });
    }),
    counted('status', 'Status', 'Any status', statusName, ['scored', 'error']),
    counted('cause', 'Cause', 'Any outcome', causeOption, ['no_answer', 'failed_check']),
    counted('stop', 'Stop reason', 'Any stop reason', stopReason),
    choice('group', 'Group', [['', 'Any group'], ...groups]),
    choice('cell', 'Variant', [['', 'Any variant'], ...shortNames(card.cells).entries()]),
  );
}

function outcome(row, scorer, first) {
  if (scorer in row.scores) return scorePill(row.scores[scorer]);
  return first && row.error && pill(row.status, row.status === 'error' ? 'warn' : '');
}

function answer({ error, answer: given, cause, stop_reason: stop, truncated }) {
  if (error) return h('span.soft', clip(error.message));
  const stopped = stop && stop !== 'completed' && stop !== 'max_output_tokens';
  return h(
    '.line.answer',
    cause ? pill(causeName(cause), 'warn') : given && clip(given),
    stopped ? pill(stopReason(stop), 'warn') : truncated && pill('truncated', 'warn'),
  );
}

const snippetOf = ({ snippet }) =>
  snippet &&
  h(
    '.snippet.small',
    h('span.strong', `${capitalized(snippet.source)}: `),
    snippet.before,
    h('mark', snippet.hit),
    snippet.after,
  );

function rows({ card, summary }, page, query) {
  const href = (row) => link(['run', card.id, 'items', row.index], query);
  const variants = shortNames(card.cells);
  const tasks = shortNames(page.rows.map((row) => row.task_id));
  const variant = (row) => h('span', { title: card.cells[row.cell] }, variants[row.cell]);
  const scorers = scorersOf(summary, page).filter(
    (scorer, i) => i < MOST_SCORE_COLUMNS || scorer === query.scorer,
  );
  const task = (row) => [
    h(
      '.line.task',
      h('a.strong', { href: href(row), title: row.task_id }, tasks[page.rows.indexOf(row)]),
      card.epochs > 1 && h('span.soft.small', `epoch ${row.sample_index}`),
      card.cells.length > 1 && h('span.soft.small.narrow', variant(row)),
    ),
    h('.narrow', snippetOf(row)),
  ];
  return table(
    [
      ['Task', '', task],
      card.cells.length > 1 && ['Variant', 'wide.nowrap', variant],
      ['Input', 'wide.question', (row) => [clip(row.input), snippetOf(row)]],
      ['Answer', '', answer],
      page.rows.some((row) => row.target) && ['Target', 'wide', (row) => clip(row.target)],
      ...scorers.map((scorer, i) => [
        scorer,
        scorer === (query.scorer ?? scorers[0]) ? 'figure' : 'figure.wide',
        (row) => outcome(row, scorer, i === 0),
      ]),
    ],
    page.rows,
    href,
  );
}

function listOf(run, page, query) {
  const turn = (label, to) => {
    const href = link(['run', run.card.id, 'items'], { ...query, page: to });
    return h('a.button', { href: to >= 1 && to <= page.pages && href }, label);
  };
  if (page.matching === 0)
    return empty(
      run.card.state === 'running' ? 'No finished item matches yet.' : 'No item matches.',
    );
  return [
    h(
      '.card.items',
      h('header', h('h2.matching', plural(page.matching, 'item'))),
      rows(run, page, query),
    ),
    h(
      '.line',
      h('span.soft.push', `Page ${count(page.page)} of ${count(page.pages)}`),
      turn('Previous', page.page - 1),
      turn('Next', page.page + 1),
    ),
  ];
}

export function itemsTab(body, run, opened, signal) {
  const query = { ...opened };
  const list = h('.stack.found');
  let asking = new AbortController();
  let loaded = null;
  let typing;

  const draw = (page, content) => {
    update(list, content);
    update(body, filters(run, page, query, change, type), list);
    list.ariaBusy = null;
  };
  const show = (page) => draw(page, listOf(run, page, query));
  /** The server cannot break off a search, so a newer one waits for it, and only the newest is sent. */
  const load = () => {
    asking.abort();
    asking = new AbortController();
    const current = AbortSignal.any([signal, asking.signal]);
    const ask = () =>
      !current.aborted && follow(['runs', run.card.id, 'items'], { ...query }, current, show);
    loaded = Promise.resolve(loaded)
      .then(ask)
      .catch(
        (failure) => !current.aborted && draw({ counts: {}, rows: [] }, empty(failure.message)),
      );
    return loaded;
  };
  function change(changes) {
    if (signal.aborted) return;
    Object.assign(query, changes, { page: '' });
    history.replaceState(history.state, '', link(['run', run.card.id, 'items'], query));
    list.ariaBusy = 'true';
    load();
  }
  function type({ target: { value } }) {
    clearTimeout(typing);
    typing = setTimeout(() => change({ q: value }), TYPING_MILLIS);
  }
  return load();
}
