// One item: its transcript, beside its scores, files and figures.
import { address, fetchText, get, link } from './api.js';
import { changes, someFiles } from './changes.js';
import { rolesIn, sum } from './cost.js';
import { card, facts, h, onDemand, pill, table } from './dom.js';
import { compact, count, duration, model, plural, score, words } from './format.js';
import { searchPattern } from './hits.js';
import { hold } from './place.js';
import { text } from './text.js';
import { stopReason, transcript } from './transcript.js';
import { verdicts } from './verdicts.js';

const IMAGE_TYPES = {
  png: 'image/png',
  jpg: 'image/jpeg',
  jpeg: 'image/jpeg',
  gif: 'image/gif',
  webp: 'image/webp',
};

const json = (value) => text(JSON.stringify(value, null, 2), 'well.mono');

function artifact(runId, { path, size, sha256 }) {
  const blob = ['runs', runId, 'blobs', sha256];
  const image = IMAGE_TYPES[path.split('.').at(-1).toLowerCase()];
  const preview = async () => {
    if (typeof image === 'string')
      return h('img', { src: address(blob, { as: image }), alt: path });
    const start = await fetchText(blob, { as: 'text' });
    if (start.includes('\0')) return h('.soft', 'This is not text.');
    return h(
      'div',
      text(start, 'well.mono'),
      new Blob([start]).size < size && h('.soft.small', 'Download the file for the rest.'),
    );
  };
  return h(
    '.file',
    h(
      '.line',
      h('a.mono.text', { href: address(blob), download: path.split('/').at(-1) }, path),
      h('span.soft.small.push', `${compact(size)} bytes`),
    ),
    onDemand('small', 'Preview', preview),
  );
}

function spending(result) {
  const roles = rolesIn([
    {
      agents: result.usage,
      judges: result.judge_usage,
      simulated_user: result.user_usage ?? {},
      paraphrasers: result.paraphrase_usage ?? {},
    },
  ]);
  const priced = roles.some((role) => role.cost_usd != null);
  const smallest = Math.min(...roles.map((role) => role.cost_usd || Infinity));
  const decimals = smallest < 0.01 ? 6 : 4;
  // The total is that of the amounts as they are shown.
  for (const role of roles) role.cost_usd &&= Number(role.cost_usd.toFixed(decimals));
  const dollars = ({ cost_usd: usd }) => (usd == null ? 'no price' : `$${usd.toFixed(decimals)}`);
  const columns = [
    ['', 'nowrap', (role) => role.name],
    ['In', 'figure', (role) => count(role.input_tokens)],
    ['Out', 'figure', (role) => count(role.output_tokens)],
    priced && ['Cost', 'figure', dollars],
  ];
  const total = { ...sum(roles), name: h('span.strong', 'Total') };
  return (
    roles.length > 0 &&
    card(
      priced ? 'Tokens and cost' : 'Tokens',
      result.cached && 'from the cache',
      table(columns, roles.length > 1 ? [...roles, total] : roles),
    )
  );
}

const offeredTools = ([agent, tools]) =>
  onDemand('', `${plural(tools.length, 'tool')} offered to ${agent}`, () =>
    h(
      'div',
      tools.map((tool) => onDemand('tool', h('code', tool.name), () => json(tool))),
    ),
  );

function details(result, stored) {
  const { forked_from: fork, logprobs, models } = result;
  const slots = Object.entries(models).map(([slot, name], _, all) =>
    h(
      'div',
      { title: name },
      all.length > 1 && slot !== 'default' && h('span.soft', `${slot}: `),
      model(name),
    ),
  );
  return card(
    'Details',
    '',
    h(
      '.pad.stack.tight',
      facts([
        ...Object.entries({ ...result.variant, ...result.groups }),
        [slots.length > 1 ? 'Models' : 'Model', slots.length > 0 && slots],
        ['Stop reason', result.stop_reason && stopReason(result.stop_reason)],
        ['Log-probability', logprobs && `${score(logprobs.mean)} a token`],
        ['Entropy', logprobs?.entropy != null && score(logprobs.entropy)],
        ['Time', duration(result.duration_millis / 1000)],
        [
          'Sandbox',
          result.isolation
            ? `${result.isolation}, ${words(result.isolation_mode)}`
            : result.sandbox_state,
        ],
        ['Attempts', result.attempts > 1 && String(result.attempts)],
        ['Fork of', fork && `${fork.run_id}, turn ${fork.turn} (${words(result.fidelity)})`],
        ['Item id', h('code', result.item_id)],
      ]),
      stored && onDemand('', 'The data set’s row', () => json(stored.task.row)),
      Object.entries(stored?.attempt.tools ?? {})
        .filter(([, tools]) => tools.length > 0)
        .map(offeredTools),
      Object.keys(result.script_results).length > 0 &&
        onDemand('', 'Script results', () => json(result.script_results)),
    ),
  );
}

/** Makes a hit the page's location. */
function choose(mark) {
  for (let fold = mark.closest('details'); fold; fold = fold.parentNode.closest('details'))
    fold.open = true;
  mark.ariaCurrent = 'location';
}

function nextHit({ currentTarget: button }) {
  const marks = [...button.closest('.item').querySelectorAll('mark')];
  const current = marks.findIndex((mark) => mark.ariaCurrent);
  if (current >= 0) marks[current].ariaCurrent = null;
  const mark = marks[(current + 1) % marks.length];
  choose(mark);
  hold(() => mark.scrollIntoView({ block: 'center' }));
}

function heading(run, { result, cell, previous, next }, filter, at) {
  const step = (label, key, to) =>
    h(
      'a.button',
      { href: to != null && at(to), title: `Key: ${key}`, 'aria-keyshortcuts': key },
      label,
    );
  const stopped = result.stop_reason && result.stop_reason !== 'completed';
  const about = [run.cells[cell], run.epochs > 1 && `epoch ${result.sample_index}`];
  return h(
    '.line',
    h('h2', `Task ${result.task_id}`),
    h('span.soft', about.filter(Boolean).join(' · ')),
    stopped && pill(stopReason(result.stop_reason), 'warn'),
    result.truncated && result.stop_reason !== 'max_output_tokens' && pill('truncated', 'warn'),
    result.reasoning_only && pill('reasoning only', 'warn'),
    result.redacted && pill('redacted'),
    h(
      '.line.push',
      h('a.button', { href: link(['run', run.id, 'items'], filter) }, 'List'),
      step('Previous', 'k', previous),
      step('Next', 'j', next),
    ),
  );
}

/** It ends with the output that was scored, where that is not simply the last reply. */
function transcriptCard(runId, { result, stored, unsent }, shown, otherForm) {
  const entries = stored?.attempt.transcript ?? [];
  const prompts = unsent.map((message) => ({ type: 'prompt', message }));
  const articles = [
    ...transcript(runId, prompts, { ...shown, hrefOf: null, from: -prompts.length }),
    ...transcript(runId, entries, shown),
  ].filter(Boolean);
  const turns = entries.filter(({ type }) => type === 'reply').length;
  const lastReply = entries.findLast(({ type }) => type === 'reply')?.message.text;
  const changed = stored?.attempt.sandboxing.sandboxes.flatMap((each) => each.changes).length;
  const toChanges = () => hold(() => document.querySelector('.changes').scrollIntoView());
  const hits = articles.some((article) => article.querySelector('mark'));
  const tools = [
    turns > 0 && plural(turns, 'turn'),
    changed > 0 && h('button.more', { click: toChanges }, plural(changed, 'changed path')),
    hits &&
      h('button.more', { click: nextHit, title: 'Key: n', 'aria-keyshortcuts': 'n' }, 'Next hit'),
    h('a', { href: otherForm }, shown.raw ? 'Format replies' : 'Show as written'),
  ];
  return card(
    'Transcript',
    articles.length > 0 && tools.filter(Boolean).flatMap((tool, i) => [i > 0 && ' · ', tool]),
    articles,
    result.output.trim() &&
      result.output.trim() !== lastReply?.trim() &&
      h(
        'article.entry.reply',
        h('.who', h('.strong', 'output'), h('.soft.small', 'as scored')),
        text(result.output, '', shown.pattern),
      ),
    articles.length === 0 && !result.output.trim() && h('.empty', 'Nothing was said.'),
  );
}

export async function itemTab(body, { card: run }, index, { entry: chosen, ...filter }) {
  const item = await get(['runs', run.id, 'items', index], filter);
  const { result, stored } = item;
  const at = (position, changed) =>
    link(['run', run.id, 'items', position], { ...filter, ...changed });
  const shown = {
    raw: Boolean(filter.raw),
    chosen: Number(chosen),
    hrefOf: (entry) => at(index, { entry }),
    pattern: searchPattern(filter.q),
    task: stored?.task,
  };
  const sandboxes = stored?.attempt.sandboxing.sandboxes ?? [];
  const files = someFiles(result.artifacts, (file) => artifact(run.id, file));
  const page = h(
    '.item',
    transcriptCard(run.id, item, shown, at(index, { raw: shown.raw ? '' : 1 })),
    sandboxes.length > 0 && h('.changes.stack', sandboxes.map(changes)),
    h(
      'aside.stack',
      card(result.error ? 'No score' : 'Scores', '', h('.pad', verdicts(result, shown))),
      result.artifacts.length > 0 && card('Artifacts', '', h('.pad.stack.tight', files)),
      spending(result),
      details(result, stored),
    ),
  );
  const firstHit = page.querySelector('mark');
  if (firstHit && chosen === undefined) choose(firstHit);
  body.append(heading(run, item, filter, at), page);
}
