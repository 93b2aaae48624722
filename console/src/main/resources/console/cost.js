// What models consumed: the total, and the parts that add up to it.
import { card, h, table } from './dom.js';
import { compact, cost, costDecimals, count, tokens } from './format.js';
import { note, tile } from './tile.js';

const ROLES = [
  ['agents', 'Agents'],
  ['simulated_user', 'Simulated user'],
  ['paraphrasers', 'Paraphrasers'],
  ['judges', 'Judges'],
];

const isUsed = (usage) => usage.input_tokens + usage.output_tokens > 0 || usage.cost_usd != null;

export function sum(usages) {
  const total = (field) => usages.reduce((all, usage) => all + (usage[field] ?? 0), 0);
  return {
    input_tokens: total('input_tokens'),
    output_tokens: total('output_tokens'),
    cost_usd: usages.some((usage) => usage.cost_usd != null) ? total('cost_usd') : null,
  };
}

const smallestCost = (usages) => {
  const costs = usages
    .flatMap(Object.values)
    .map((usage) => usage.cost_usd)
    .filter(Boolean);
  return costs.length > 0 ? Math.min(...costs) : 0;
};

/** Rounds the running sum and not each cost, so that the parts as shown add up to the total. */
function rounded(usages) {
  const smallest = smallestCost(usages);
  const unit = 10 ** -costDecimals(smallest);
  if (smallest < 10 * unit) return usages;
  let spent = 0;
  const round = ([role, usage]) => {
    const before = Math.round(spent / unit);
    spent += usage.cost_usd ?? 0;
    const dollars = usage.cost_usd && (Math.round(spent / unit) - before) * unit;
    return [role, { ...usage, cost_usd: dollars }];
  };
  return usages.map((byRole) => Object.fromEntries(Object.entries(byRole).map(round)));
}

/** The roles that consumed anything, each summed over those usages by role. */
export const rolesIn = (byRole) =>
  ROLES.map(([role, name]) => ({ role, name, ...sum(byRole.map((one) => one[role])) })).filter(
    isUsed,
  );

export function costTile(total, byRole, live) {
  const roles = rolesIn(rounded(byRole));
  const priced = total.cost_usd != null;
  const names = (some) => some.map(({ name }) => name.toLowerCase()).join(', ');
  const unpriced = roles.filter((role) => priced && role.cost_usd == null);
  const counted = roles.filter((role) => !unpriced.includes(role));
  const smallest = smallestCost(byRole);
  const amount = (usage) =>
    priced ? cost(usage, smallest) : compact(usage.input_tokens + usage.output_tokens);
  // A live run's total can be ahead of its parts.
  const current = sum(roles).input_tokens === total.input_tokens;
  const parts = current
    ? counted.map((role) => note(`${role.name} ${amount(role)}`))
    : note(`Of ${names(counted)}`);
  return tile(
    `${priced ? 'Cost' : 'Tokens'}${live ? ' of finished items' : ''}`,
    amount(total),
    note(tokens(total)),
    roles.some(({ role }) => role !== 'agents') && parts,
    unpriced.length > 0 && h('.small.warning', `No price for ${names(unpriced)}`),
  );
}

/** A row for each of `parts`, which are {name, byRole}, and a column for each role. */
export function costs(heading, parts, aside) {
  const exact = parts.map((part) => part.byRole);
  const all = rounded(exact);
  const roles = rolesIn(all);
  if (parts.length < 2 && roles.every(({ role }) => role === 'agents')) return null;
  const smallest = smallestCost(exact);
  const priced = roles.some((role) => role.cost_usd != null);
  const cell = (usage) => [
    priced &&
      h('div', usage.cost_usd == null && isUsed(usage) ? 'no price' : cost(usage, smallest)),
    h(
      priced ? '.soft.small.wide' : 'div',
      `${count(usage.input_tokens)} in, ${count(usage.output_tokens)} out`,
    ),
  ];
  const ofRole = (row, role) => sum(row.byRole.map((one) => one[role]));
  const rows = parts.map(({ name }, i) => ({ name, byRole: [all[i]] }));
  const columns = [
    parts.length > 1 && [heading, '', (row) => row.name],
    ...roles.map(({ role, name }) => [name, 'figure', (row) => cell(ofRole(row, role))]),
    roles.length > 1 && [
      'Total',
      'figure.strong',
      (row) => cell(sum(roles.map(({ role }) => ofRole(row, role)))),
    ],
  ];
  const total = { name: h('span.strong', 'All'), byRole: all };
  return (
    roles.length > 0 &&
    card(
      priced ? 'Cost' : 'Tokens',
      aside,
      table(columns, parts.length > 1 ? [...rows, total] : rows),
    )
  );
}
