// One run: its heading and tabs, around the overview, the items or the case flow.
import { follow, link } from './api.js';
import { h, update } from './dom.js';
import { flowTab } from './flow.js';
import { clock, plural, statePill, when, words } from './format.js';
import { itemsTab } from './items.js';
import { itemPage, runningTab } from './live.js';
import { shortNames } from './names.js';
import { overview } from './overview.js';

const TABS = [
  ['', 'Overview'],
  ['running', 'In progress'],
  ['items', 'Items'],
  ['flow', 'Case flow'],
];

const RESUME = 'To go on, repeat its command with --run-id';

/** Why the run is not going on, where its state does not say it all. */
function stateNotice({ id, state, reason }) {
  if (state === 'waiting')
    return h('p.notice', 'No exporter has taken this run yet. It starts when one does.');
  if (state === 'unfinished')
    return h(
      'p.notice',
      `The process of this run ended before the run did. ${RESUME} ${id.split('/')[0]}`,
    );
  return (
    reason &&
    reason.kind !== 'cancelled' &&
    h('p.notice.fault', h('span.strong', `Stopped: ${words(reason.kind)}. `), reason.message)
  );
}

function notices(all) {
  const line = (selector, { message, millis }) =>
    h(selector, { key: message }, h('span.soft.small', `${clock(millis)} `), message);
  const earlier = all.filter((notice) => !notice.current);
  return [
    all.filter((notice) => notice.current).map((notice) => line('p.notice', notice)),
    earlier.length > 0 &&
      h(
        'details.earlier',
        h('summary', plural(earlier.length, 'earlier notice')),
        earlier.map((notice) => line('p', notice)),
      ),
  ];
}

function title(id) {
  const [suite, name] = id.split('/');
  return h('h1', name ? [h('a', { href: link(['suite', suite]) }, suite), `/${name}`] : id);
}

function heading({ card, notices: heard }, tab) {
  const about = [
    card.case_id,
    ...shortNames(card.models, card.models.length > 1 ? 32 : 48),
    plural(card.tasks, 'task'),
    card.epochs > 1 && plural(card.epochs, 'epoch'),
    when(card.created_at),
  ];
  return [
    h(
      'div',
      h(
        '.line',
        title(card.id),
        statePill(card.state),
        h(
          '.line.push',
          h('a.button', { href: link(['history'], { run: card.id }) }, 'History'),
          h('a.button', { href: link(['compare'], { a: card.id }) }, 'Compare'),
        ),
      ),
      h('p.soft', about.filter(Boolean).join(' · ')),
    ),
    stateNotice(card),
    notices(heard),
    h(
      'nav.tabs',
      TABS.map(([name, label]) =>
        h(
          'a',
          {
            href: link(['run', card.id, name].filter(Boolean)),
            'aria-current': name === tab && 'page',
          },
          label,
        ),
      ),
    ),
  ];
}

export async function runPage(view, { parts: [id, tab = '', index], query, signal }) {
  const head = h('.stack');
  const body = h('.stack');
  // The tabs keep this object, so they see the run's newest state.
  const run = {};
  await follow(['runs', id], {}, signal, (latest) => {
    Object.assign(run, latest);
    update(head, heading(run, tab));
    if (tab === '') update(body, overview(run));
  });
  view.append(head, body);
  if (tab === 'flow') await flowTab(body, run, query, signal);
  else if (tab === 'items' && index) await itemPage(body, run, Number(index), query, signal);
  else if (tab === 'running') await runningTab(body, run, query, signal);
  else if (tab === 'items') await itemsTab(body, run, query, signal);
}
