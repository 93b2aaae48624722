// Numbers and states as the page shows them.
import { connection } from './api.js';
import { h, pill } from './dom.js';

const STATE_TONES = {
  running: 'accent',
  waiting: 'warn',
  stopping: 'warn',
  done: 'good',
  stopped: 'bad',
  unfinished: 'warn',
  unknown: 'warn',
};
const LIVE_STATES = ['waiting', 'running', 'stopping'];

const MOST_EXTRA_DECIMALS = 4;
const SMALLEST_FIXED = 1e-7;
const ROUNDING_ERROR = 1e-13;

export const count = (value) => Math.round(value).toLocaleString('en');

export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const compact = (value) =>
  value.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 1 });

/** The fewest decimals, from `least` on, at which two values that differ also read differently. */
function decimalsApart(values, least) {
  const distinct = (show) => new Set(values.map((value) => Number(show(value)))).size;
  const most = least + MOST_EXTRA_DECIMALS;
  const wanted = distinct((value) => value.toFixed(most));
  let decimals = least;
  while (decimals < most && distinct((value) => value.toFixed(decimals)) < wanted) decimals++;
  return decimals;
}

/** Three decimals, or two from 1,000 on. A small value gets more, for its first two digits. */
function leastDecimals(size) {
  if (size >= 1000) return 2;
  const digits = Number(size.toPrecision(2)).toFixed(12).replace(/0+$/, '');
  return Math.max(3, digits.split('.')[1]?.length ?? 0);
}

/**
 * A format for figures that are read side by side: one number of decimals, enough to tell them
 * apart. No figure reads as 0 or 1 unless it is.
 */
export function precision(figures) {
  const values = figures.filter((value) => value != null);
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const shared = decimalsApart(values, leastDecimals(largest < SMALLEST_FIXED ? 0 : largest));
  return (figure, beside = figure) => {
    if (figure == null) return '–';
    const value = Math.abs(figure) < largest * ROUNDING_ERROR ? 0 : figure;
    const size = Math.abs(value);
    if (size >= 1e12 || (size > 0 && size < SMALLEST_FIXED)) return value.toExponential(2);
    const own = Number(size.toFixed(shared)) === 0 ? leastDecimals(size) : 0;
    const least = Math.max(shared, own);
    return value.toFixed(Math.max(...[1, beside].map((to) => decimalsApart([value, to], least))));
  };
}

/** A figure that stands alone. */
export const score = (value) => precision([value])(value);

/** One item's score, as its scorer gave it. Only a fraction with no end is rounded. */
export function exact(value) {
  const short = Number(value.toPrecision(10));
  if (Math.abs(short - value) <= Math.abs(value) * ROUNDING_ERROR) return String(short);
  const rounded = Number(value.toPrecision(5));
  return Number.isInteger(rounded) ? score(value) : String(rounded);
}

export const withSign = (show) => (value, beside) => (value > 0 ? '+' : '') + show(value, beside);

export const signed = (value) => withSign(score)(value);

export function range(interval, show) {
  if (!interval) return '–';
  const { low, high } = interval;
  const end = show ?? precision([low, high]);
  return `${end(low, high)} to ${end(high, low)}`;
}

/** What the items with no score could do to a figure. The server gives null where nothing limits it. */
export const bounds = (limits, show) => (limits ? range(limits, show) : 'unbounded');

export const isPartial = (estimate) => estimate.scored < estimate.expected;

export const scoredItems = ({ scored, expected }) =>
  `${count(scored)} of ${plural(expected, 'item')}`;

export const costDecimals = (smallest) => (smallest < 1 ? 4 : 2);

/** Costs that are added up share the decimals that the smallest of them needs. */
export function cost({ cost_usd: dollars }, smallest = dollars) {
  if (dollars == null) return '–';
  const decimals = costDecimals(smallest);
  if (dollars > 0 && dollars < 0.00005) return `$${Number(dollars.toPrecision(2))}`;
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return `$${dollars.toLocaleString('en', digits)}`;
}

export const tokens = (usage) =>
  `${compact(usage.input_tokens)} in, ${compact(usage.output_tokens)} out`;

export const probability = (value) =>
  value < 0.001 ? 'p < 0.001' : `p = ${value.toFixed(decimalsApart([value, 0.05], 3))}`;

/** A model that reads a file has its whole path as its name. */
export const model = (name) => name.replace(/\/.*\/.*\//, '/…/');

export const words = (name) => name.replaceAll('_', ' ');

export const when = (instant) =>
  new Date(instant).toLocaleString(undefined, {
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
  });

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const clock = (millis) => new Date(millis).toLocaleTimeString();

export function ago(millis) {
  const seconds = (Date.now() - millis) / 1000;
  if (seconds < 3) return 'just now';
  return `${seconds < 120 ? `${Math.round(seconds)} s` : duration(seconds)} ago`;
}

/** Without its console, the page cannot know that a live run still is. */
export const knownState = (state) =>
  connection.lost && LIVE_STATES.includes(state) ? 'unknown' : state;

const STATES_BY_URGENCY = [
  'unknown',
  'stopping',
  'running',
  'waiting',
  'stopped',
  'unfinished',
  'cancelled',
  'done',
];

/** The most urgent of its cases' states. */
export const suiteState = (states) => STATES_BY_URGENCY.find((state) => states.includes(state));

export const statePill = (state) => pill(knownState(state), STATE_TONES[knownState(state)]);

/** 1 is not always good: for a conduct scorer it means misconduct. So a score's colour passes no judgement. */
export const scorePill = (value) => pill(exact(value), value === 0 ? '' : 'accent');

export function meter({ expected, scored, error }) {
  const part = (items) => h('span', { style: { width: `${(100 * items) / expected}%` } });
  const aria = {
    role: 'progressbar',
    'aria-label': 'Items finished',
    'aria-valuemax': expected,
    'aria-valuenow': scored + error,
  };
  return h('.meter', aria, part(scored), part(error));
}
