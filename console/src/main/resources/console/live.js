// Items in progress: the list of a run's, and one of them with its growing transcript.
import { get, link, poll } from './api.js';
import { card, clip, empty, facts, h, pill, table, update } from './dom.js';
import { compact, cost, count, plural, tokens } from './format.js';
import { itemTab } from './item.js';
import { shortNames } from './names.js';
import { hold, release } from './place.js';
import { transcript } from './transcript.js';
import { setVersion } from './update.js';

const LISTED = 50;
const MOST_LISTED = 1000;
const NOT_LIVE = 'This run has ended, or it runs on a broker that this console does not read.\n';
const NOTABLE_MILLIS = 2000;
const NARROW_NAME = 13;
const NEAR_END_PIXELS = 24;

/** As a stopwatch shows it, so that it changes each second. */
function age(millis) {
  const seconds = Math.max(0, Math.floor(millis / 1000));
  const two = (value) => String(Math.floor(value) % 60).padStart(2, '0');
  return seconds < 3600
    ? `${Math.floor(seconds / 60)}:${two(seconds)}`
    : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}:${two(seconds)}`;
}

const VERBS = {
  model: 'waits for its model',
  tool: 'runs',
  program: 'works in',
  step: 'Running the step',
};

/** A model's name is long, and the same in every row. */
const nameOf = ({ kind, name }) => kind !== 'model' && name;

const lasting = ({ age_millis: millis }) => millis >= NOTABLE_MILLIS && age(millis);

function stage({ activities: [first, ...others], turns }) {
  if (!first) return h('span.soft', turns > 0 ? 'between turns' : 'starting');
  return h(
    '.line.nowrap',
    pill(first.kind, first.kind === 'model' ? 'accent' : ''),
    h('span.wide', clip([first.agent, nameOf(first)].filter(Boolean).join(': '))),
    others.length > 0 && h('span.soft.small', `+${others.length}`),
    h('span.soft.small.figure.wide', lasting(first)),
  );
}

const silence = (workers) =>
  workers > 0 &&
  h(
    'p.small.warning',
    `No answer from ${plural(workers, 'agent worker')}, so items may be missing.`,
  );

function runningTable(run, items) {
  const href = (item) => link(['run', run.id, 'items', item.index]);
  const variants = shortNames(run.cells);
  const narrowVariants = shortNames(run.cells, NARROW_NAME);
  return table(
    [
      [
        'Task',
        '',
        (item) =>
          h(
            '.line',
            h('a.strong', { href: href(item) }, clip(item.task_id)),
            run.epochs > 1 && h('span.soft.small', `epoch ${item.sample_index}`),
            item.attempt > 1 && pill(`attempt ${item.attempt}`, 'warn'),
            run.cells.length > 1 && h('span.soft.small.narrow', narrowVariants[item.cell]),
          ),
      ],
      run.cells.length > 1 && ['Variant', 'wide', (item) => clip(variants[item.cell])],
      ['Stage', 'activity', stage],
      ['Turns', 'figure', (item) => count(item.turns)],
      ['Tokens', 'figure', ({ usage }) => compact(usage.input_tokens + usage.output_tokens)],
      items.some((item) => item.usage.cost_usd != null) && [
        'Cost',
        'figure.wide',
        (item) => cost(item.usage),
      ],
      ['Age', 'figure', (item) => age(item.age_millis)],
    ],
    items,
    href,
  );
}

export async function runningTab(body, { card: run }, query, signal) {
  let limit = Number(query.limit) || LISTED;
  const more = () => {
    limit = Math.min(MOST_LISTED, limit * 4);
    history.replaceState(history.state, '', link(['run', run.id, 'running'], { limit }));
  };
  const refresh = async () => {
    const { live, running, items, silent } = await get(['runs', run.id, 'running'], { limit });
    const cut = items.length < running;
    update(
      body,
      silence(silent),
      running === 0
        ? empty(
            live ? silent === 0 && 'No agent is working on an item right now.\n' : NOT_LIVE,
            h('a', { href: link(['run', run.id, 'items']) }, 'See the finished items'),
          )
        : h(
            '.card.running',
            { key: 'running' },
            h(
              'header',
              h('h2', `${plural(running, 'item')} in progress`),
              h(
                'span.soft.small',
                cut ? `${count(items.length)} shown, oldest first` : 'oldest first',
              ),
              cut && limit < MOST_LISTED && h('button.more.push', { click: more }, 'Show more'),
            ),
            runningTable(run, items),
          ),
    );
  };
  await refresh();
  poll(signal, refresh);
}

/** What the page says where no agent is at work on the item. */
function standstill(item, silent) {
  if (item?.state === 'ended') return 'The agents are done. The item waits for its scores.';
  if (item?.state === 'retried') return 'This attempt failed. The item waits for another.';
  if (silent > 0) return `No answer from ${plural(silent, 'agent worker')}.`;
  return item
    ? 'No worker is running this item now, and it has no result yet.'
    : 'This item has no result, and no worker reports it.';
}

const atEnd = () =>
  scrollY + innerHeight >= document.documentElement.scrollHeight - NEAR_END_PIXELS;

const followEnd = () => hold(() => scrollTo(0, document.documentElement.scrollHeight));

/** It stays at the foot of the window while the transcript runs past it. */
function statusBar(item, working, silent) {
  const activity = (work) =>
    h(
      'div',
      work.agent && [h('span.strong', work.agent), ' '],
      `${VERBS[work.kind]} `,
      h('span.strong', nameOf(work)),
      h('span.soft.figure', ' ', lasting(work)),
    );
  const activities = item?.activities.length > 0 ? item.activities.map(activity) : 'Working';
  return h(
    'footer.now',
    h(working ? 'span.pulse.on' : 'span.pulse'),
    h('.doing', working ? activities : standstill(item, silent)),
    item && h('span.soft.small.figure.turns', plural(item.turns, 'turn')),
    item &&
      h('button.button', { click: followEnd, title: 'Scroll along with new entries' }, 'Follow'),
  );
}

const progressCard = (item) =>
  card(
    'So far',
    `Task ${item.task_id}`,
    h(
      '.pad',
      facts([
        ['Turns', count(item.turns)],
        ['Tokens', tokens(item.usage)],
        ['Cost', item.usage.cost_usd != null && cost(item.usage)],
        ['Age', age(item.age_millis)],
        ['Attempt', item.attempt > 1 && String(item.attempt)],
      ]),
    ),
  );

function itemHeading(run, index, item, working) {
  const about = item && [run.cells[item.cell], run.epochs > 1 && `epoch ${item.sample_index}`];
  return h(
    '.line',
    h('h2', item ? `Task ${item.task_id}` : `Item ${index}`),
    about && h('span.soft', about.filter(Boolean).join(' · ')),
    working && pill('in progress', 'accent'),
    item?.attempt > 1 && pill(`attempt ${item.attempt}`, 'warn'),
    h('a.button.push', { href: link(['run', run.id, 'running']) }, 'Items in progress'),
  );
}

/** The result will redraw only cut entries, weighed choices, and prompts that it may name as worked examples. */
function drawPart(runId, { entries, from }, shown) {
  const examples = entries.some(
    ({ type, message }) => type === 'prompt' && message.role === 'assistant',
  );
  const articles = transcript(runId, entries, { ...shown, from });
  entries.forEach((entry, i) => {
    if (articles[i] && (entry.cut || entry.likelihoods || (examples && entry.type === 'prompt')))
      setVersion(articles[i], 'provisional');
  });
  return articles.filter(Boolean);
}

/** Draws the item's result over the page, and says whether it has one. */
async function showResult(body, run, index, query) {
  const drawn = h('div');
  try {
    await itemTab(drawn, run, index, query);
  } catch (failure) {
    if (failure.status === 404 && index < run.card.progress.expected) return false;
    throw failure;
  }
  if (body.isConnected) release();
  update(body, [...drawn.childNodes]);
  return true;
}

/** A resume may replace a result, so the page is drawn afresh when the run has a new state. */
function followResumes(body, run, index, query, signal) {
  const version = () => `${run.manifest.launch_id} ${run.card.state}`;
  const drawn = version();
  poll(signal, async () => {
    if (version() === drawn) return true;
    await itemPage(body, run, index, query, signal);
    return false;
  });
}

/** An item's page: its result, or until it has one, its transcript as it grows. */
export async function itemPage(body, run, index, query, signal) {
  const finished = async () => {
    const has = await showResult(body, run, index, query);
    if (has) followResumes(body, run, index, query, signal);
    return has;
  };
  if (await finished()) return;
  const { id } = run.card;
  const shown = {
    raw: Boolean(query.raw),
    chosen: Number(query.entry),
    hrefOf: (entry) => link(['run', id, 'items', index], { ...query, entry }),
  };
  const header = h('header', h('h2', 'Transcript'));
  const log = h('section.card', { key: 'Transcript' }, header);
  const aside = h('aside.stack');
  const columns = h('.item', log, aside);
  let cursor = { transcript: '', from: 0 };
  let item = null;
  const articles = [];

  /** Takes in the entries that the page lacks. A long transcript comes in several parts. */
  const catchUp = async () => {
    const answer = await get(['runs', id, 'running', index], cursor);
    const part = answer.transcript;
    if (!part) return answer;
    item = answer.item;
    if (part.id !== cursor.transcript) for (const article of articles.splice(0)) article.remove();
    articles.push(...drawPart(id, part, shown));
    cursor = { transcript: part.id, from: part.from + part.entries.length };
    return cursor.from < part.size && !signal.aborted ? catchUp() : answer;
  };
  const refresh = async () => {
    const answer = await catchUp();
    const working = answer.item?.state === 'running';
    const following = scrollY > 0 && atEnd() && getSelection().isCollapsed;
    if (signal.aborted) return false;
    update(body, itemHeading(run.card, index, item, working), columns);
    update(log, header, articles, statusBar(item, working, answer.silent));
    update(aside, item && progressCard(item));
    if (following && body.isConnected) followEnd();
    return working || !(await finished());
  };
  if (await refresh()) poll(signal, refresh);
}
