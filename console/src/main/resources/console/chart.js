// One score over many models or runs, in natural order, with intervals.
// A point is {series, name, href, figure}, and the chart shows one series at a time.
import { h, select, svg, update } from './dom.js';
import { bounds, precision, range, scoredItems } from './format.js';
import { naturalOrder, shortNames } from './names.js';
import { ends, tickLabel, ticksAround } from './plot.js';

const FEWEST_MODELS = 4;
const HEIGHT = 220;
const POINT_WIDTH = 22;
const MOST_LEVEL_LABELS = 6;

/** The series that the user chose, by the path of its page. */
const chosen = new Map();

export const inNaturalOrder = (points) =>
  points.toSorted((one, other) => naturalOrder(one.name, other.name));

function description({ name, figure }, show) {
  return [
    name,
    `${show(figure.value)}, 95% interval ${range(figure.interval, show)}`,
    !figure.complete && `${scoredItems(figure)}, bounds ${bounds(figure.bounds, show)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

function drawing(points) {
  const scored = points.filter(({ figure }) => figure.value != null);
  if (scored.length === 0) return h('.empty', 'No model has this score yet.');
  const show = precision(scored.map(({ figure }) => figure.value));
  const ticks = ticksAround(scored.flatMap(({ figure }) => ends(figure.value, figure.interval)));
  const [low, high] = [ticks[0], ticks.at(-1)];
  const x = (point) => `${(100 * (points.indexOf(point) + 0.5)) / points.length}%`;
  const y = (value) => HEIGHT * Math.min(1, Math.max(0, (high - value) / (high - low)));
  const upright = (name, span) => svg(`line.${name}`, { y1: y(span.low), y2: y(span.high) });
  const labels = shortNames(
    points.map(({ name }) => name),
    points.length > MOST_LEVEL_LABELS || innerWidth <= 720 ? 14 : 24,
  );
  const slanted = points.length > MOST_LEVEL_LABELS;
  const longest = Math.max(...labels.map((label) => label.length));
  const mark = (point, i) => {
    const { value, interval, complete, bounds: limits } = point.figure;
    return svg(
      `svg.point.${complete ? '' : 'partial'}`,
      { key: point.href + point.name, x: x(point) },
      svg(
        'a',
        { href: point.href },
        svg('title', description(point, show)),
        svg('rect', { x: -POINT_WIDTH / 2, width: POINT_WIDTH, height: HEIGHT }),
        !complete && upright('bounds', limits ?? { low, high }),
        interval && upright('span', interval),
        value != null && svg('circle', { cy: y(value), r: 4 }),
        svg(
          `text.${slanted ? 'slanted' : ''}`,
          { transform: `translate(0 ${HEIGHT + 18}) rotate(${slanted ? -40 : 0})` },
          labels[i],
        ),
      ),
    );
  };
  const join = (point, i) =>
    svg('line.trend', {
      x1: x(scored[i]),
      y1: y(scored[i].figure.value),
      x2: x(point),
      y2: y(point.figure.value),
    });
  const width = points.length * (slanted ? POINT_WIDTH : 7 * longest);
  return h(
    '.scroll',
    h(
      '.chart',
      { style: { 'min-width': `${width + 90}px` } },
      svg(
        'svg.plot',
        { height: HEIGHT + (slanted ? 24 + 4.4 * longest : 24) },
        ticks.map((tick) => [
          svg('line.grid', { x2: '100%', y1: y(tick), y2: y(tick) }),
          svg('text.tick', { x: -8, y: y(tick) + 4 }, tickLabel(tick)),
        ]),
        scored.slice(1).map(join),
        points.map(mark),
      ),
    ),
  );
}

/** `below` draws more about the chosen series' points. */
export function chart(title, points, below = () => null) {
  const series = Map.groupBy(points, (point) => point.series);
  const page = location.hash.split('?')[0];
  const draw = () => {
    const name = series.has(chosen.get(page)) ? chosen.get(page) : points[0].series;
    const shown = inNaturalOrder(series.get(name));
    const choose = (value) => {
      chosen.set(page, value);
      update(document.querySelector('.series'), draw());
    };
    const options = [...series.keys()].map((key) => [key, key]);
    const partial = shown.some(({ figure }) => !figure.complete);
    return [
      h(
        'header',
        h('h2', title),
        h(
          'span.soft.small',
          'with 95% intervals',
          partial && ', and dashed bounds where items have no score',
        ),
        h('span.push', series.size > 1 ? select('Score', options, name, choose) : name),
      ),
      drawing(shown),
      below(shown),
    ];
  };
  return h('section.card.series', draw());
}

/** With fewer models, a table says it all. */
export const chartOfModels = (points) =>
  new Set(points.map(({ name }) => name)).size >= FEWEST_MODELS && chart('By model', points);
