// How far a run has come, and the five stages while it is live.
import { card, facts, h, pill } from './dom.js';
import { compact, count, duration, knownState, meter } from './format.js';
import { note, tile } from './tile.js';

const ADVICE = {
  sandbox: 'Items wait for sandboxes. Add sandbox workers or capacity.',
  agent: 'Items wait for agents. Add agent workers or slots.',
  scorer: 'Attempts wait for scorers. Add scorer workers or slots.',
  exporter: 'Results wait for the exporter. Check its disk.',
};

function timeTile({ card: { progress, state }, summary, seconds_left: left, runs_together: runs }) {
  if (['done', 'cancelled', 'stopped'].includes(state)) {
    const rate = (progress.scored + progress.error) / summary.seconds || 0;
    const pace =
      rate >= 1 || rate === 0 ? `${compact(rate)} items a second` : `${duration(1 / rate)} an item`;
    return tile('Time', duration(summary.seconds), note(pace));
  }
  if (knownState(state) !== 'running') return tile('Time left', '–');
  if (left == null) return tile('Time left', '–', note('known once an item finishes'));
  const whose = runs > 1 ? `for all ${count(runs)} cases` : 'at this run’s pace';
  return tile('Time left', left < 120 ? `${left} s` : duration(left), note(whose));
}

export function progressTiles(run) {
  const { progress } = run.card;
  return [
    tile(
      'Finished',
      [
        count(progress.scored + progress.error),
        h('span.soft.small', ` of ${count(progress.expected)}`),
      ],
      meter(progress),
    ),
    tile('Errors', count(progress.error), note('never counted as wrong')),
    timeTile(run),
  ];
}

/** The stage where most items have been sitting. A burst that passes within seconds does not count. */
function bottleneck(stages) {
  const absent = stages.find((stage) => stage.workers === 0);
  if (absent) return [absent, `No ${absent.name} worker is reporting.`];
  const fullest = stages.reduce((most, stage) => (stage.held > most.held ? stage : most));
  if (fullest.held === 0) return [null, 'No stage is behind.'];
  const paced =
    fullest.name === 'agent' && (!fullest.scalable || fullest.backlog < fullest.in_flight);
  return [fullest, paced ? 'The model and --concurrency set the pace.' : ADVICE[fullest.name]];
}

export function pipeline(stages) {
  const [slowest, advice] = bottleneck(stages);
  return card(
    'Pipeline',
    advice,
    h(
      '.pad.stages',
      stages.map((stage) =>
        h(
          stage === slowest ? '.stage.slowest' : '.stage',
          h(
            '.line',
            h('span.strong', stage.name),
            stage === slowest && pill('bottleneck', 'warn.push'),
          ),
          h('.big', compact(stage.rate), h('span.soft.small', ' /s')),
          facts([
            ['backlog', stage.name === 'loader' ? '–' : count(stage.backlog)],
            ['in flight', stage.name === 'loader' ? '–' : count(stage.in_flight)],
            ['workers', count(stage.workers)],
          ]),
        ),
      ),
    ),
  );
}
