// Two runs or variants, paired by task, and the tasks that flipped.
import { follow, get, link } from './api.js';
import { card, empty, h, notes, onDemand, select } from './dom.js';
import {
  bounds,
  count,
  isPartial,
  plural,
  precision,
  probability,
  range,
  scorePill,
  withSign,
  words,
} from './format.js';
import { cellName, modelOf, shortener, shortNames, variantOf } from './names.js';
import { differenceAxis, plot } from './plot.js';
import { prose } from './prose.js';

import { note, tile } from './tile.js';
import { verdicts } from './verdicts.js';

const FLIPS_AT_ONCE = 10;

const NAME_WIDTH = 40;

const VERDICTS = {
  undecided: () => 'Undecided: the items with no score could reverse this.',
  unclear: () => 'No clear difference.',
  higher: ([first]) => `${first.short} scores higher.`,
  lower: ([, second]) => `${second.short} scores higher.`,
};

const sameSide = (one, other) => one.run === other?.run && one.cell === other.cell;

const fullName = (side) => `${cellName(side)} in ${side.run}`;

/** Each side with a short name: its model and variant, and its run where those are the same. */
function named(sides) {
  const models = shortNames(sides.map(modelOf), NAME_WIDTH);
  const variants = sides.map(variantOf);
  const names = models.map((model, i) =>
    variants[0] === variants[1] ? model : `${model} ${variants[i]}`.trim(),
  );
  return sides.map((side, i) => ({
    ...side,
    short: names[0] === names[1] ? `${names[i]} in ${side.run}` : names[i],
  }));
}

function sideTile(side, mean, estimate, show) {
  const partial = estimate && isPartial(estimate);
  return tile(
    h('span.name', { title: fullName(side) }, side.short),
    show(mean),
    note(['in ', h('a', { href: link(['run', side.run]) }, side.run), ', over the pairs']),
    partial && h('.small.warning', `Bounds over all its items: ${bounds(estimate.bounds, show)}`),
  );
}

function headline({ pairing: pair, estimates }, sides) {
  const show = precision([pair.first_mean, pair.second_mean]);
  const signed = withSign(precision([pair.difference]));
  const tasks = plural(pair.pairs + pair.left_out, 'task');
  return [
    h(
      '.card.pad.headline',
      h(
        'div',
        h('.soft.small', `Paired difference in ${pair.scorer}`),
        h('.big', signed(pair.difference)),
        h('p.strong.name', VERDICTS[pair.direction](sides)),
        pair.pairs > 0 &&
          h(
            'p.soft.small',
            `95%: ${range(pair.interval, signed)} · ${probability(pair.p_value)} · ${plural(pair.pairs, 'pair')}`,
          ),
        pair.missing > 0 && [
          h(
            'p.small.warning',
            `Rests on ${count(pair.pairs)} of ${tasks}; no score for ${plural(pair.missing, 'item')}`,
          ),
          h('p.small.warning', `Bounds: ${bounds(pair.bounds, signed)}`),
        ],
      ),
      plot(pair.difference, pair.interval, differenceAxis([pair]), true),
    ),
    h(
      '.tiles.sides',
      [pair.first_mean, pair.second_mean].map((mean, i) =>
        sideTile(sides[i], mean, estimates[i], show),
      ),
      tile('Gained', count(pair.gained)),
      tile('Lost', count(pair.lost)),
      tile('Left out, with no score', count(pair.left_out)),
    ),
  ];
}

/** Of a task's epochs, the one that shows best why its side came out higher or lower. */
async function example({ run, tasks, epochs }, from, scorer, higher) {
  const { rows } = await get(['runs', run, 'items'], {
    from,
    to: from + (tasks === 1 ? 1 : epochs),
    status: 'scored',
  });
  const value = (row) => (row.scores[scorer] ?? Object.values(row.scores)[0]) * (higher ? -1 : 1);
  const [{ index }] = rows.toSorted((one, other) => value(one) - value(other));
  return { index, ...(await get(['runs', run, 'items', index])) };
}

async function sideBySide(sides, flip, scorer) {
  const items = await Promise.all([
    example(sides[0], flip.first_index, scorer, flip.first > flip.second),
    example(sides[1], flip.second_index, scorer, flip.first < flip.second),
  ]);
  return h(
    '.stack',
    h('.well', prose(items[0].question)),
    h(
      '.halves',
      items.map(({ index, result }, i) =>
        h(
          '.card.pad.stack.tight',
          h('a.name', { href: link(['run', sides[i].run, 'items', index]) }, fullName(sides[i])),
          prose(result.output),
          verdicts(result),
        ),
      ),
    ),
  );
}

/** The start of the task's question, which is filled in once it has been read. */
function question({ run }, from) {
  const line = h('span.excerpt.soft.wide');
  get(['runs', run, 'items'], { from, to: from + 1 }).then(
    ({ rows }) => line.append(rows[0]?.input ?? ''),
    () => line.remove(),
  );
  return line;
}

function flips(title, winner, tasks, sides, scorer) {
  const from = (start) => {
    const more = h(
      '.flip.pad',
      h('button.more', { click: () => more.replaceWith(from(start + FLIPS_AT_ONCE)) }, 'Show more'),
    );
    return h(
      'div',
      tasks
        .slice(start, start + FLIPS_AT_ONCE)
        .map((flip) =>
          onDemand(
            'flip',
            [
              h('span.strong', `Task ${flip.task_id}`),
              scorePill(flip.first),
              h('span.soft', 'against'),
              scorePill(flip.second),
              question(sides[0], flip.first_index),
            ],
            () => sideBySide(sides, flip, scorer),
          ),
        ),
      tasks.length > start + FLIPS_AT_ONCE && more,
    );
  };
  return (
    tasks.length > 0 &&
    card(title, `${plural(tasks.length, 'task')} where ${winner.short} scores higher`, from(0))
  );
}

const address = (a, b, scorer) =>
  link(['compare'], { a: a.run, a_cell: a.cell, b: b?.run, b_cell: b?.cell, scorer });

function pickers({ choices, partners, first, second }, scorer) {
  const go = (a, b) => {
    location.hash = address(a, b, scorer);
  };
  const short = shortener(choices.map(modelOf), NAME_WIDTH);
  const name = (side) =>
    [side.run, short(modelOf(side)), variantOf(side)].filter(Boolean).join(' · ');
  const picker = (label, sides, chosen, change) => {
    const position = sides.findIndex((side) => sameSide(side, chosen));
    const unlisted = position < 0 ? [[-1, chosen ? name(chosen) : 'Choose a run']] : [];
    const options = [...unlisted, ...sides.map((side, i) => [i, name(side)])];
    return select(label, options, String(position), (i) => change(sides[i]));
  };
  const keepsSecond = (side) =>
    !sameSide(side, second) && partners.some((one) => sameSide(one, side));
  return h(
    '.pickers',
    picker('First', choices, first, (side) => go(side, keepsSecond(side) ? second : null)),
    h(
      'button.button',
      { title: 'Swap the two', click: () => second && go(second, first) },
      'minus ⇄',
    ),
    picker('Second', partners, second, (side) => go(first, side)),
  );
}

function comparisonOf({ first, second, comparison, refusal }, { instead_of: statistic }) {
  if (!comparison) return empty(refusal ?? 'No other run or variant has scores on the same data.');
  const { scorers, pairing: pair } = comparison;
  const sides = named([first, second]);
  const tab = (scorer) =>
    h(
      'a',
      { href: address(first, second, scorer), 'aria-current': scorer === pair.scorer && 'page' },
      scorer,
    );
  return h(
    '.stack',
    scorers.length > 1 && h('nav.tabs', scorers.map(tab)),
    notes([
      ...(statistic
        ? [`This page compares means. The suite's table compares the ${words(statistic)}.`]
        : []),
      ...comparison.notes,
    ]),
    headline(comparison, sides),
    flips('Gained', sides[0], pair.gained_tasks, sides, pair.scorer),
    flips('Lost', sides[1], pair.lost_tasks, sides, pair.scorer),
  );
}

export async function comparePage(view, { query, signal }) {
  const draw = async () => {
    const page = await get(['compare'], query);
    view.replaceChildren(
      h('h1', 'Compare'),
      pickers(page, query.scorer),
      comparisonOf(page, query),
    );
    return [page.first.run, page.second?.run];
  };
  view.append(h('h1', 'Compare'));
  const compared = await draw();
  // A comparison reads both runs, so it is made again only when one of them starts or ends.
  let drawn;
  await follow(['runs'], {}, signal, (cards) => {
    const states = String(
      cards
        .filter(({ id }) => compared.includes(id))
        .map(({ state, progress }) =>
          state === 'running' ? state : `${state} ${progress.scored}`,
        ),
    );
    if (drawn && states !== drawn) draw().catch(() => {});
    drawn = states;
  });
}
