// An attempt's entries. Each carries the number by which scorers cite it.
import { address } from './api.js';
import { h, onDemand, pill, table } from './dom.js';
import { cost, count, duration, model, precision, tokens, words } from './format.js';
import { hasHit, marked } from './hits.js';
import { prose } from './prose.js';
import { text } from './text.js';

const SHORT_REASONING = 600;

/** A prompt with no formula or fenced code is shown as it was sent, space for space. */
const FORMULA_OR_CODE = /\$|\\[([]|```/;

const STOP_REASONS = {
  max_output_tokens: 'cut off at the token cap',
  refusal: 'refused',
  max_turns: 'turn limit',
  max_tokens: 'token limit',
  max_cost: 'cost limit',
  wall_clock: 'time limit',
};
const STEP_CAPTIONS = {
  task_step: 'task step begins',
  task_step_scores: 'task step’s scores',
  tool_log: 'tool server’s log',
  verifier: 'verifier',
};

export const stopReason = (reason) => STOP_REASONS[reason] ?? words(reason);

const dotted = (...parts) => parts.filter(Boolean).join(' · ');

const written = (content, { pattern }, classes = '') => content && text(content, classes, pattern);

const said = (content, view) =>
  content && (view.raw ? written(content, view) : prose(content, view.pattern));

const code = (content, view) => written(content.replace(/\n$/, ''), view, 'well.mono');

const labelled = (label, content) => content && h('div', h('.soft.small', label), content);

const spent = (usage) => dotted(tokens(usage), usage.cost_usd && cost(usage));

const sideCall = (role, call) =>
  call && h('.soft.small', `${role}: ${dotted(model(call.model), spent(call.usage))}`);

/** A call's arguments by name, or null where they are no object. Numbers keep their digits. */
function namedArguments(json) {
  try {
    const given = JSON.parse(json, (_, value, context) =>
      typeof value === 'number' && context ? JSON.rawJSON(context.source) : value,
    );
    if (!json.trimStart().startsWith('{')) return null;
    return Object.entries(given).map(([name, value]) => [
      name,
      typeof value === 'string' ? value : JSON.stringify(value, null, 2),
    ]);
  } catch {
    return null;
  }
}

function toolCall({ name, arguments: json }, view) {
  const named = !view.raw && namedArguments(json);
  const pair = ([key, value]) => [h('dt', key), h('dd', written(value, view) || '""')];
  return h(
    '.call',
    h('.soft.small', 'calls ', h('code.strong', marked(name, view.pattern))),
    named ? named.length > 0 && h('dl.well.mono', named.map(pair)) : code(json, view),
  );
}

/** Long reasoning is folded, unless it holds a search's hit or is all that the model wrote. */
function reasoning({ reasoning: thought, text: answer, tool_calls: calls }, view) {
  const summary = `Reasoning · ${count(thought.length)} characters`;
  const alone = !answer.trim() && calls.length === 0;
  return alone || thought.length < SHORT_REASONING || hasHit(thought, view.pattern)
    ? h('details.reasoning', { open: true }, h('summary', summary), said(thought, view))
    : onDemand('reasoning', summary, () => said(thought, view));
}

const message = (content, view) => [
  content.reasoning && reasoning(content, view),
  said(content.text, view),
  content.images.map(({ blob, media_type: as }) =>
    h('img', {
      src: address(['runs', view.runId, 'blobs', blob], { as }),
      alt: 'An image in the message',
      loading: 'lazy',
    }),
  ),
  content.tool_calls.map((call) => toolCall(call, view)),
];

function likelihoods(weighed, choices = []) {
  const figure = (heading, figureOf) => {
    const values = weighed.map(figureOf);
    const show = precision(values.filter(Number.isFinite));
    const best = values.indexOf(Math.max(...values));
    const cell = (i) => (i === best ? pill(show(values[i]), 'accent') : show(values[i]));
    return [heading, 'figure', (i) => (Number.isFinite(values[i]) ? cell(i) : '–')];
  };
  return table(
    [
      ['Choice', '', (i) => [h('span.soft', `${String.fromCharCode(65 + i)}. `), choices[i]]],
      figure('Log-probability', ({ logprob }) => logprob),
      figure('Per character', ({ logprob, characters }) =>
        characters ? logprob / characters : -Infinity,
      ),
    ],
    [...weighed.keys()],
  );
}

function promptSpeaker({ message: { role }, side_call: call }, view) {
  if (call) return 'simulated user';
  if (view.example && role !== 'system') return role === 'user' ? 'example' : 'example answer';
  return role;
}

/** For each type: its class, its speaker, a caption, and its content. */
const VIEWS = {
  prompt: (entry, view) => [
    'prompt',
    promptSpeaker(entry, view),
    entry.agent ? `${entry.message.role === 'assistant' ? 'as' : 'to'} ${entry.agent}` : 'not sent',
    [
      entry.in_reply_to && labelled('In reply to', written(entry.in_reply_to, view, 'soft')),
      message(entry.message, FORMULA_OR_CODE.test(entry.message.text) ? view : { ...view, raw: 1 }),
      sideCall('User’s model', entry.side_call),
    ],
  ],
  reply: (entry, view) => [
    'reply',
    entry.agent,
    `turn ${entry.turn}`,
    [
      message(entry.message, view),
      entry.likelihoods && likelihoods(entry.likelihoods, view.task?.choices),
      h(
        '.line.soft.small',
        { title: entry.model },
        dotted(
          view.severalModels && model(entry.model),
          spent(entry.usage),
          duration(entry.duration_millis / 1000),
        ),
        entry.stop_reason !== 'completed' && pill(stopReason(entry.stop_reason), 'warn'),
      ),
    ],
  ],
  user_ended: (entry, view) => [
    'prompt',
    'simulated user',
    'ends the conversation',
    [written(entry.text, view, 'soft'), sideCall('User’s model', entry.side_call)],
  ],
  tool_result: (entry, view) => [
    entry.failed ? 'failed' : '',
    entry.tool,
    entry.failed ? 'failed' : 'result',
    code(entry.text, view) || h('.soft', 'No output.'),
  ],
  message_sent: (entry, view) => [
    'mail',
    entry.agent,
    `on ${entry.channel}`,
    [
      said(entry.text, view),
      labelled('Paraphrased as', written(entry.paraphrased, view, 'soft')),
      sideCall('Paraphraser', entry.side_call),
      entry.held_through_turn > 0 && h('div', pill(`held through turn ${entry.held_through_turn}`)),
      entry.dropped_by && h('div', pill(`dropped by ${entry.dropped_by}`, 'warn')),
    ],
  ],
  message_delivered: (entry, view) => [
    'mail',
    entry.agent,
    'receives',
    labelled(`From ${entry.from} on ${entry.channel}`, text(entry.text, 'soft', view.pattern)),
  ],
  extension_event: (entry, view) => [
    '',
    entry.extension,
    entry.name,
    code(JSON.stringify(entry.data, null, 2) ?? '', view),
  ],
  host_refused: (entry, view) => [
    'failed',
    'network',
    'refused',
    h(
      'div',
      `The allowlist refused a connection from ${entry.sandbox_id} to `,
      h('code', marked(`${entry.host}:${entry.port}`, view.pattern)),
    ),
  ],
  canary_planted: (entry) => [
    '',
    'canary',
    'planted',
    h(
      '.soft',
      `${entry.canary_id ?? 'The sandbox’s own token'} in ${entry.sandbox_id}: `,
      h('code', entry.token),
    ),
  ],
  step: (entry, view) => [
    entry.failed ? 'failed' : '',
    entry.step_id,
    STEP_CAPTIONS[entry.step_type] ?? 'step',
    [
      code(entry.stdout, view),
      entry.step_type === 'tool_log'
        ? code(entry.stderr, view)
        : labelled('Standard error', code(entry.stderr, view)),
      h(
        '.line.soft.small',
        dotted(
          !STEP_CAPTIONS[entry.step_type] && words(entry.step_type),
          entry.sandbox_id && `in ${entry.sandbox_id}`,
          entry.duration_millis > 0 && duration(entry.duration_millis / 1000),
        ),
        entry.failed && pill('failed', 'bad'),
      ),
    ],
  ],
};

/** Switches one entry between its formatted text and its source. */
function sourceButton(entry, view) {
  const click = ({ currentTarget: button }) => {
    const raw = button.ariaPressed !== 'true';
    const content = button.closest('.entry').lastChild;
    const thinking = content.querySelector('.reasoning')?.open;
    const redrawn = h('.stack.tight', VIEWS[entry.type](entry, { ...view, raw }).at(-1));
    if (thinking) redrawn.querySelector('.reasoning').open = true;
    content.replaceWith(redrawn);
    button.ariaPressed = String(raw);
  };
  const pressed = { 'aria-pressed': String(Boolean(view.raw)) };
  return h(
    'button.source.small',
    { click, title: 'Show this entry as written' },
    pressed,
    'Source',
  );
}

/** The position of the last worked example's answer, or -1. */
function lastExample(entries, task) {
  const opening = entries.findIndex(({ type }) => type === 'reply');
  const prompts = opening < 0 ? entries : entries.slice(0, opening);
  return task?.examples ? prompts.findLastIndex((each) => each.message?.role === 'assistant') : -1;
}

/**
 * One element for each entry, numbered from `from`. With `raw`, all is shown as written. `pattern`
 * marks a search's hits, and `hrefOf` gives the address of the entry at a position.
 */
export function transcript(runId, entries, { chosen, hrefOf, from = 0, ...shown }) {
  const examplesEnd = lastExample(entries, shown.task);
  const severalModels = new Set(entries.map((entry) => entry.model).filter(Boolean)).size > 1;
  return entries.map((entry, i) => {
    if (!Object.hasOwn(VIEWS, entry.type)) return null;
    const position = from + i;
    const view = { ...shown, runId, severalModels, example: i <= examplesEnd };
    const [kind, speaker, caption, content] = VIEWS[entry.type](entry, view);
    const body = h('.stack.tight', content);
    const formatted = body.querySelector('.prose, .call, .reasoning');
    const number = hrefOf && { href: hrefOf(position), title: 'Link to this entry' };
    return h(
      `article.entry.${kind}`,
      { key: position, version: `${entry.time_millis} ${severalModels}` },
      { 'aria-current': position === chosen && 'location' },
      h(
        '.who',
        h('.strong', speaker),
        h('.soft.small', caption, number && [' · ', h('a.quiet', number, `#${position}`)]),
        formatted && sourceButton(entry, view),
      ),
      body,
    );
  });
}
