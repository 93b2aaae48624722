// A mean or a difference in a table, with what chance and what missing items could do to it.
import { h, pill } from './dom.js';
import { bounds, count, isPartial, range } from './format.js';

const DIRECTION_TONES = { higher: 'accent', lower: 'accent', undecided: 'warn' };

/** A run's estimate in the form that a suite's figures have. */
export const figureOf = (estimate) => ({
  ...estimate,
  value: estimate.mean,
  complete: estimate.mean != null && !isPartial(estimate),
});

export const boundsLine = (limits, show) => h('.small.warning', `bounds: ${bounds(limits, show)}`);

/** Higher is not always better, so the colour passes no judgement. */
export const directionPill = (direction) =>
  direction !== 'unclear' && pill(direction, DIRECTION_TONES[direction]);

export const scaleOf = (limits) =>
  limits && (limits.low !== 0 || limits.high !== 1) && `${limits.low} to ${limits.high}`;

/** The lines below a figure's value. `units` is what it counts. */
export const uncertainty = (figure, show, units) => [
  figure.interval && h('.soft.small', range(figure.interval, show)),
  !figure.complete && [
    isPartial(figure) &&
      h('.small.warning', `${count(figure.scored)} of ${count(figure.expected)} ${units}`),
    boundsLine(figure.bounds, show),
  ],
];
