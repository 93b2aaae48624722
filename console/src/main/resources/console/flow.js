// The case as a diagram. Only a sandbox that the plan has is drawn: an agent without one says so.
import { follow, link } from './api.js';
import { card, clip, h, pill, select, svg, update } from './dom.js';
import { plural, words } from './format.js';
import { shortNames } from './names.js';

const TOP = 28;
const NODE_PADDING = 42;
const LINE_HEIGHT = 19;
const NODE_GAP = 14;
const GAP_PERCENT = 6;
const MOST_LISTED = 6;

function node(kind, name, badge, details, links = []) {
  const lines = details.flat().filter(Boolean);
  return { kind, name, badge, lines, links, height: NODE_PADDING + lines.length * LINE_HEIGHT };
}

const inSandbox = (name) => (name == null ? [] : [['sandbox', name]]);

const modelLine = (role, model) =>
  model &&
  h('span.clip', { title: model }, [role, shortNames([model], 32)[0]].filter(Boolean).join(': '));

/** A line for each name, and one for all that are too many. */
function listed(kind, names) {
  const rest = names.slice(MOST_LISTED);
  return [
    ...names
      .slice(0, MOST_LISTED)
      .map((name) => h('span.clip', { title: name }, `${kind} `, h('span.part', name))),
    rest.length > 0 && h('span.clip', { title: rest.join(', ') }, `and ${rest.length} more`),
  ];
}

const channelNode = ({ id, members, drop, delay_turns: delay, paraphraser }) =>
  node(
    'channel',
    id,
    pill('channel'),
    [
      plural(members.length, 'member'),
      drop > 0 && `loses ${Number((100 * drop).toPrecision(3))}% of messages`,
      delay > 0 && `delays by ${plural(delay, 'turn')}`,
      modelLine('paraphraser', paraphraser),
    ],
    members.map((member) => ['agent', member]),
  );

/** An agent is linked to its own sandbox, and to those in which its tools run. */
function agentNode({ id, harness, model, tools, sandbox }, sandboxes) {
  const serves = ({ servers, scripts }) =>
    [...servers, ...scripts].some((name) => tools.includes(name));
  const ofTools = sandboxes.filter((other) => other.name !== sandbox && serves(other));
  return node(
    'agent',
    id,
    sandbox == null && pill('no sandbox'),
    [harness, modelLine('', model), tools.length > 0 && `tools: ${tools.join(', ')}`],
    [...inSandbox(sandbox), ...ofTools.map(({ name }) => ['sandbox', name, 'tools'])],
  );
}

function sandboxNode(sandbox, creation) {
  const created = creation === 'created';
  const lines = [
    [sandbox.backend, sandbox.image].filter(Boolean).join(' · '),
    `network: ${sandbox.network}`,
    listed('may reach', sandbox.allowed_hosts),
    listed('side-car', sandbox.side_cars),
    listed('tool server', sandbox.servers),
    listed('tool', sandbox.scripts),
  ];
  return {
    ...node('sandbox', sandbox.name, pill(words(creation), created ? 'good' : 'warn'), lines),
    pending: !created,
  };
}

const scorerNode = ({ id, type, sandbox, fresh_sandbox: fresh, models }) =>
  node(
    'scorer',
    id,
    null,
    [
      type,
      models.map((model) => modelLine('judge', model)),
      fresh && 'in a fresh sandbox of its own',
    ],
    inSandbox(sandbox),
  );

function columnsOf(flow) {
  const user =
    flow.user &&
    node(
      'user',
      'Simulated user',
      null,
      [modelLine('', flow.user)],
      [['agent', flow.agents[0].id]],
    );
  return [
    ['Conversations', [user, ...flow.channels.map(channelNode)].filter(Boolean)],
    ['Agents', flow.agents.map((agent) => agentNode(agent, flow.sandboxes))],
    ['Sandboxes', flow.sandboxes.map((sandbox) => sandboxNode(sandbox, flow.creation))],
    ['Scorers', flow.scorers.map(scorerNode)],
  ].filter(([, nodes]) => nodes.length > 0);
}

const bottomOf = (nodes) => nodes.reduce((y, one) => y + one.height + NODE_GAP, TOP);

function graph(flow) {
  const columns = columnsOf(flow);
  const height = Math.max(...columns.map(([, nodes]) => bottomOf(nodes)));
  const width = Math.min(28, (100 + GAP_PERCENT) / columns.length - GAP_PERCENT);
  const left = (column) => column * (width + GAP_PERCENT);
  const placed = columns.flatMap(([, nodes], column) =>
    nodes.map((one, row) => ({ ...one, x: left(column), y: bottomOf(nodes.slice(0, row)) })),
  );
  const edge = (one, other, style = '') => {
    const [from, to] = one.x < other.x ? [one, other] : [other, one];
    const [y1, y2] = [from.y + from.height / 2, to.y + to.height / 2];
    const middle = (from.x + width + to.x) / 2;
    return svg(`path.${style}`, {
      d: `M${from.x + width} ${y1}C${middle} ${y1} ${middle} ${y2} ${to.x} ${y2}`,
    });
  };
  const edges = placed.flatMap((one) =>
    one.links.flatMap(([kind, name, style]) =>
      placed
        .filter((other) => other.kind === kind && other.name === name)
        .map((other) => edge(one, other, style)),
    ),
  );
  return h(
    '.graph',
    { style: { '--height': `${height}px` } },
    svg(
      'svg',
      { viewBox: `0 0 100 ${height}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' },
      edges,
    ),
    columns.map(([title], column) => [
      h('.soft.small', { style: { left: `${left(column)}%` } }, title),
      placed.filter(({ x }) => x === left(column)).map((one) => box(one, width)),
    ]),
  );
}

/** On a narrow screen the boxes are stacked with no edges, so each names its links. */
function box({ kind, pending, name, badge, lines, links, x, y, height }, width) {
  const style = {
    left: `${x}%`,
    top: `${y}px`,
    width: `${width}%`,
    '--height': `${height}px`,
  };
  return h(
    `.node.${kind}.${pending ? 'pending' : ''}`,
    { style },
    h('.line.strong', clip(name), badge),
    lines.map((line) => h('.soft.small', typeof line === 'string' ? clip(line) : line)),
    links.length > 0 && h('.small.narrow', `→ ${links.map(([, to]) => to).join(', ')}`),
  );
}

function diagram(flow) {
  const about = [
    `schema version ${flow.schema_version}`,
    flow.task && `each task brings its own sandbox, and this is that of ${flow.task}`,
    flow.extensions.length > 0 && `extensions: ${flow.extensions.join(', ')}`,
  ];
  return h(
    '.stack',
    card('Who works where', about.filter(Boolean).join(' · '), h('.pad.scroll', graph(flow))),
    card(
      'Steps',
      'in order, before the scorers',
      h(
        '.pad',
        h(
          'ol.steps',
          flow.steps.map(({ id, type, sandbox }) =>
            h(
              'li.well',
              h('.strong', id),
              (sandbox || type !== id) &&
                h('.soft.small', sandbox ? `${type} in ${sandbox}` : type),
            ),
          ),
        ),
      ),
    ),
  );
}

export function flowTab(body, { card: run }, { cell = '0' }, signal) {
  const drawing = h('div');
  const choose = (chosen) => {
    location.hash = link(['run', run.id, 'flow'], { cell: chosen });
  };
  if (run.cells.length > 1)
    body.append(h('div', select('Variant', [...run.cells.entries()], cell, choose)));
  body.append(drawing);
  return follow(['runs', run.id, 'flow'], { cell }, signal, (flow) => {
    update(drawing, diagram(flow));
  });
}
