// One run: its heading and tabs, around the overview, the items or the case flow.
import { follow, link } from './api.js';
import { h } from './dom.js';
import { flowTab } from './flow.js';
import { model, plural, statePill, when } from './format.js';
import { itemsTab } from './items.js';
import { itemPage, runningTab } from './live.js';
import { overview } from './overview.js';

const TABS = [
  ['', 'Overview'],
  ['running', 'In progress'],
  ['items', 'Items'],
  ['flow', 'Case flow'],
];

const isLive = ({ card }) => card.state !== 'done' && card.state !== 'cancelled';

function heading({ card }, tab) {
  const about = [
    card.case_id,
    ...card.models.map(model),
    plural(card.tasks, 'task'),
    card.epochs > 1 && plural(card.epochs, 'epoch'),
    when(card.created_at),
  ];
  return [
    h(
      'div',
      h(
        '.line',
        h('h1', card.id),
        statePill(card.state),
        h('a.button.push', { href: link(['compare'], { a: card.id }) }, 'Compare'),
      ),
      h('p.soft', about.filter(Boolean).join(' · ')),
    ),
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
  let run;
  await follow(['runs', id], {}, signal, (latest) => {
    run = latest;
    head.replaceChildren(...heading(run, tab));
    if (tab === '') body.replaceChildren(overview(run));
    return isLive(run);
  });
  view.append(head, body);
  if (tab === 'flow') await flowTab(body, run, query, signal, isLive(run));
  else if (tab === 'items' && index) await itemPage(body, run, Number(index), query, signal);
  else if (tab === 'running') await runningTab(body, run, query, signal);
  else if (tab === 'items') await itemsTab(body, run, query, signal, isLive(run));
}
