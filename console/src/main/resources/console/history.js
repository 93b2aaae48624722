// One score over all runs of a case on the same data, or over all runs of a suite.
import { follow, get, link } from './api.js';
import { chart } from './chart.js';
import { clip, empty, h, notes, table, update } from './dom.js';
import { boundsLine } from './figure.js';
import { plural, precision, range, scoredItems, when } from './format.js';
import { shortener } from './names.js';
import { runPoints } from './scores.js';
import { suitePoints } from './suite.js';

const MOST_RUNS = 200;

/** A source is a run or a suite: {kind, id, cards}. This says which of them can be set side by side. */
const subjectOf = ({ cards }) =>
  String(cards.map((card) => `${card.case_id} ${card.data_hash}`).sort());

function sourcesOf(cards, kind) {
  const idOf = (card) => (kind === 'runs' ? card.id : card.id.split('/').slice(0, -1).join());
  return [...Map.groupBy(cards, idOf)]
    .filter(([id]) => id)
    .map(([id, own]) => ({ kind, id, cards: own }));
}

async function read({ kind, id, cards }) {
  const found = await get([kind, id]);
  const points = kind === 'runs' ? runPoints(found) : suitePoints(found);
  const href = link([kind === 'runs' ? 'run' : 'suite', id]);
  return {
    definition: found.manifest?.case_hash,
    points: points.map((point) => ({
      ...point,
      model: point.name,
      source: id,
      href,
      at: cards[0].created_at,
    })),
  };
}

/** A model that several runs have, as on different nights, is told apart by its run. */
function named(points) {
  const key = (point) => `${point.series}\n${point.model}`;
  const alike = Map.groupBy(points, key);
  return points.map((point) => ({
    ...point,
    name: alike.get(key(point)).length > 1 ? `${point.model} ${point.source}` : point.model,
  }));
}

function pointTable(points) {
  const show = precision(points.map(({ figure }) => figure.value));
  const short = shortener(
    points.map(({ model }) => model),
    48,
  );
  const value = ({ figure }) => [
    h('.strong', show(figure.value)),
    !figure.complete && boundsLine(figure.bounds, show),
  ];
  return table(
    [
      ['Model', '', ({ model }) => h('span.name', { title: model }, short(model))],
      ['Run', '', ({ href, source }) => h('a', { href, title: source }, clip(source))],
      ['Scored', 'figure.wide', ({ figure }) => scoredItems(figure)],
      ['Score', 'figure', value],
      ['95% interval', 'figure.wide', ({ figure }) => range(figure.interval, show)],
      ['Started', 'figure.wide', ({ at }) => h('span.soft', when(at))],
    ],
    points,
  );
}

function page(own, sources, found) {
  const points = named(found.flatMap((one) => one.points));
  const subject =
    own.kind === 'runs' ? `the case ${own.cards[0].case_id}` : `the cases of ${own.id}`;
  const differ = (values) => new Set(values).size > 1;
  const sizes = sources.map(({ cards }) => cards.reduce((all, card) => all + card.tasks, 0));
  const warnings = [
    sources.length > MOST_RUNS && `Only the newest ${MOST_RUNS} runs are shown.`,
    differ(found.map((one) => one.definition)) &&
      "The runs' cases differ, so a change is not the models' alone.",
    differ(sizes) && 'The runs do not all have the same tasks.',
  ];
  return [
    h(
      'div',
      h('h1', 'History'),
      h('p.soft', `${plural(sources.length, 'run')} of ${subject}, on the same data`),
    ),
    notes(warnings.filter(Boolean)),
    points.length > 0 ? chart('By model', points, pointTable) : empty('No run has a score yet.'),
  ];
}

export async function historyPage(view, { query, signal }) {
  const [kind, id] = query.suite ? ['suites', query.suite] : ['runs', query.run];
  const known = new Map();
  const readChanged = (source) => {
    const version = JSON.stringify(source.cards.map(({ state, progress }) => [state, progress]));
    if (known.get(source.id)?.version !== version)
      known.set(source.id, { version, found: read(source) });
    return known.get(source.id).found;
  };
  let drawn = Promise.resolve();
  const draw = async (cards) => {
    const all = sourcesOf(cards, kind);
    const own = all.find((source) => source.id === id);
    if (!own) throw new Error(`There is no run ${id}.`);
    const sources = all.filter((source) => subjectOf(source) === subjectOf(own));
    update(
      view,
      page(own, sources, await Promise.all(sources.slice(0, MOST_RUNS).map(readChanged))),
    );
  };
  const failed = (failure) => {
    known.clear();
    update(view, empty(failure.message));
  };
  await follow(['runs'], {}, signal, (cards) => {
    drawn = drawn.then(() => draw(cards)).catch(failed);
  });
  await drawn;
}
