// Two runs or variants, paired by task, and the tasks that flipped.
import { get, link } from './api.js';
import { card, empty, h, notes, onDemand, select } from './dom.js';
import { bounds, count, plural, probability, range, score, scorePill, signed } from './format.js';
import { differenceAxis, plot } from './plot.js';
import { prose } from './prose.js';
import { text } from './text.js';
import { verdicts } from './verdicts.js';

const FLIPS_AT_ONCE = 10;

const sidesOf = (runs) =>
  runs.flatMap((run) =>
    run.cells.map((label, cell) => ({ run, cell, name: label ? `${run.id} · ${label}` : run.id })),
  );

function verdict({ interval, undecided }) {
  if (undecided) return 'Undecided: the items with no score could reverse this.';
  if (!interval) return 'These pairs give no interval.';
  if (interval.low > 0) return 'The first scores higher.';
  return interval.high < 0
    ? 'The second scores higher.'
    : 'The interval includes zero: no clear difference.';
}

function headline(pair) {
  const tile = (label, value) => h('.card.pad.tile', h('.soft.small', label), h('.big', value));
  return [
    h(
      '.card.pad.headline',
      h(
        'div',
        h('.soft.small', `Paired difference in ${pair.scorer}`),
        pair.missing > 0 &&
          h(
            '.small.warning',
            `Rests on ${count(pair.pairs)} of ${plural(pair.pairs + pair.left_out, 'task')}; no score for ${plural(pair.missing, 'item')}`,
          ),
        h('.big', signed(pair.difference)),
        h('p', verdict(pair)),
        pair.missing > 0 && h('p.small.warning', `Bounds: ${bounds(pair.bounds, signed)}`),
        pair.pairs > 0 &&
          h(
            'p.soft.small',
            `95%: ${range(pair.interval, signed)} · ${probability(pair.p_value)} · ${plural(pair.pairs, 'pair')}`,
          ),
      ),
      plot(pair.difference, pair.interval, differenceAxis([pair]), true),
    ),
    h(
      '.tiles',
      tile('First', score(pair.first_mean)),
      tile('Second', score(pair.second_mean)),
      tile('Gained', count(pair.gained)),
      tile('Lost', count(pair.lost)),
      tile('Left out, with no score', count(pair.left_out)),
    ),
  ];
}

/** Of a task's epochs, the one that shows best why its side came out higher or lower. */
async function example({ run }, from, scorer, higher) {
  const { rows } = await get(['runs', run.id, 'items'], {
    from,
    to: from + (run.tasks === 1 ? 1 : run.epochs),
    status: 'scored',
  });
  const value = (row) => (row.scores[scorer] ?? Object.values(row.scores)[0]) * (higher ? -1 : 1);
  const [{ index }] = rows.toSorted((one, other) => value(one) - value(other));
  return { index, ...(await get(['runs', run.id, 'items', index])) };
}

async function sideBySide(sides, flip, scorer) {
  const items = await Promise.all([
    example(sides[0], flip.first_index, scorer, flip.first > flip.second),
    example(sides[1], flip.second_index, scorer, flip.first < flip.second),
  ]);
  return h(
    '.stack',
    text(items[0].question, 'well'),
    h(
      '.halves',
      items.map(({ index, result }, i) =>
        h(
          '.card.pad.stack.tight',
          h('a', { href: link(['run', sides[i].run.id, 'items', index]) }, sides[i].name),
          prose(result.output),
          verdicts(result),
        ),
      ),
    ),
  );
}

function flips(title, note, tasks, sides, scorer) {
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
            ],
            () => sideBySide(sides, flip, scorer),
          ),
        ),
      tasks.length > start + FLIPS_AT_ONCE && more,
    );
  };
  return tasks.length > 0 && card(title, `${plural(tasks.length, 'task')} where ${note}`, from(0));
}

export async function comparePage(view, { query }) {
  const sides = sidesOf(await get(['runs']));
  const named = (id, cell) =>
    sides.find((side) => side.run.id === id && side.cell === Number(cell ?? 0));
  const partnersOf = (side) =>
    sides.filter((other) => other !== side && other.run.data_hash === side.run.data_hash);
  const first =
    named(query.a, query.a_cell) ?? sides.find((side) => partnersOf(side).length > 0) ?? sides[0];
  view.append(h('h1', 'Compare'));
  if (!first) throw new Error('There are no runs yet.');
  const partners = partnersOf(first);
  const second =
    named(query.b, query.b_cell) ?? partners.find((side) => side.run === first.run) ?? partners[0];
  const pairOf = (a, b) => ({ a: a.run.id, a_cell: a.cell, b: b?.run.id, b_cell: b?.cell });
  const go = (a, b, scorer) => {
    location.hash = link(['compare'], { ...pairOf(a, b), scorer });
  };
  const picker = (label, choices, chosen, change) =>
    select(
      label,
      choices.map((side, i) => [i, side.name]),
      String(choices.indexOf(chosen)),
      (i) => change(choices[i]),
    );
  view.append(
    h(
      '.pickers',
      picker('First', sides, first, (side) =>
        go(side, partnersOf(side).includes(second) ? second : null),
      ),
      h(
        'button.button',
        { title: 'Swap the two', click: () => second && go(second, first, query.scorer) },
        'minus ⇄',
      ),
      picker('Second', partners, second, (side) => go(first, side, query.scorer)),
    ),
  );
  if (!second) return view.append(empty('No other run or variant is on the same data.'));

  const { pairings, notes: caveats } = await get(['compare'], pairOf(first, second));
  const pair = pairings.find(({ scorer }) => scorer === query.scorer) ?? pairings[0];
  return view.append(
    h(
      '.stack',
      pairings.length > 1 &&
        h(
          'nav.tabs.scroll',
          pairings.map(({ scorer }) =>
            h(
              'a',
              {
                href: link(['compare'], { ...pairOf(first, second), scorer }),
                'aria-current': scorer === pair.scorer && 'page',
              },
              scorer,
            ),
          ),
        ),
      notes(caveats),
      headline(pair),
      flips('Gained', 'the first scores higher', pair.gained_tasks, [first, second], pair.scorer),
      flips('Lost', 'the second scores higher', pair.lost_tasks, [first, second], pair.scorer),
    ),
  );
}
