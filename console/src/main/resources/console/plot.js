// A value with its 95% interval, on an axis that fills the width that it is given.
import { svg } from './dom.js';
import { range, score } from './format.js';

export const ends = (value, interval) => (interval ? [interval.low, interval.high] : [value ?? 0]);

export const tickLabel = (value) => String(Number(value.toPrecision(10)));

/** The least of 1, 2 and 5 times a power of ten that is at least this size. */
function roundUp(size) {
  const unit = 10 ** Math.floor(Math.log10(size));
  return unit * [1, 2, 5, 10].find((steps) => steps * unit >= size * 0.9999);
}

/** Round values, evenly spaced, from at most the least of the values to at least the most. */
export function ticksAround(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const step = roundUp((most - least || Math.abs(most) || 1) / 5);
  const first = Math.floor(least / step + 1e-9);
  const steps = Math.max(1, Math.ceil(most / step - 1e-9) - first);
  return Array.from({ length: steps + 1 }, (_, i) => (first + i) * step);
}

/** The scorer's range, and wide enough for all of the estimates. */
export function scoreAxis(estimates) {
  const values = estimates.flatMap(({ mean, interval }) => ends(mean, interval));
  const limits = estimates[0].range;
  if (limits) return [Math.min(limits.low, ...values), Math.max(limits.high, ...values)];
  const ticks = ticksAround([0, ...values]);
  return [ticks[0], ticks.at(-1)];
}

/** Even around zero, and ending on a round number. */
export function differenceAxis(pairs) {
  const reaches = pairs.flatMap((pair) => ends(pair.difference, pair.interval)).map(Math.abs);
  const round = roundUp(Math.max(...reaches) || 0.01);
  return [-round, round];
}

export function plot(value, interval, [low, high], labelled = false) {
  if (value == null) return null;
  const y = labelled ? 28 : 9;
  const x = (at) => `${(100 * (at - low)) / (high - low)}%`;
  const across = (name, from, to) => svg(`line.${name}`, { x1: x(from), x2: x(to), y1: y, y2: y });
  const tick = (at) => svg('text', { x: x(at), y: 2 * y + 16 }, at > 0 && '+', tickLabel(at));
  return svg(
    'svg.plot',
    {
      height: labelled ? 2 * y + 20 : 2 * y,
      role: 'img',
      'aria-label': `${score(value)}, interval ${range(interval)}`,
    },
    across('axis', low, high),
    low < 0 && high >= 0 && svg('line.zero', { x1: x(0), x2: x(0), y1: 0, y2: 2 * y }),
    interval && across('span', interval.low, interval.high),
    svg('circle', { cx: x(value), cy: y, r: labelled ? 6 : 4 }),
    labelled && [low, low / 2, 0, high / 2, high].map(tick),
  );
}
