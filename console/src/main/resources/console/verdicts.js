// What an item's scorers said, or why it has no score, with its target.
import { facts, h, onDemand, pill } from './dom.js';
import { exact, scorePill, words } from './format.js';
import { prose } from './prose.js';
import { text } from './text.js';

const LONGEST_WITH_LINKS = 6000;
const SHORT_ANSWER = 200;

/** What tells a judge's reasoning from a check's output, which stays as it was printed. */
const FORMATTED = /\*\*\w|\$\\|\\[([]/;

const CAUSES = {
  check_timed_out: 'check timed out',
  no_verdict: 'check gave no verdict',
};

export const causeName = (cause) => CAUSES[cause] ?? words(cause);

/** An explanation that cites "entry 8" links to it. */
function cited(explanation, { hrefOf, raw }) {
  if (!hrefOf || !/\bentry \d/i.test(explanation) || explanation.length > LONGEST_WITH_LINKS) {
    const formatted = !raw && FORMATTED.test(explanation);
    return formatted ? h('.soft', prose(explanation)) : text(explanation, 'soft');
  }
  return h(
    '.text.soft',
    explanation
      .split(/\b(entry \d+)/i)
      .map((part, i) => (i % 2 ? h('a', { href: hrefOf(part.split(' ')[1]) }, part) : part)),
  );
}

/** A judge's answer is the whole reply, which the page has already. */
const answerOf = (answer) =>
  answer.length > SHORT_ANSWER
    ? onDemand('small', 'The answer as it was graded', () => text(answer, 'well.mono'))
    : facts([['Answer', text(answer, 'mono')]]);

/** A scorer's values often share an answer and an explanation, which are then shown once. */
function verdict([name, score], before, shown) {
  const { value, answer, explanation, cause, citations, weight } = score;
  const sibling = before?.[0].split('.')[0] === name.split('.')[0] ? before[1] : null;
  return h(
    `.verdict.stack.tight.${sibling ? 'sibling' : ''}`,
    h(
      '.line',
      h('span.strong.text', name),
      cause && pill(causeName(cause), 'warn'),
      weight != null && h('span.soft.small', `weight ${exact(weight)}`),
      h('span.push', scorePill(value)),
    ),
    answer != null && answer !== sibling?.answer && answerOf(answer),
    explanation && explanation !== sibling?.explanation && cited(explanation, shown),
    citations && cited(`Cites ${citations.map((at) => `entry ${at}`).join(', ')}`, shown),
  );
}

export function verdicts({ error, scores, targets }, shown = {}) {
  const given = Object.entries(scores);
  const accepted = targets.map((target) => text(target, 'mono', shown.pattern));
  return h(
    '.verdicts.stack.tight',
    targets.length > 0 &&
      h('.verdict.target', facts([[targets.length > 1 ? 'Targets' : 'Target', accepted]])),
    error &&
      h(
        '.verdict.stack.tight',
        h('div', pill(words(error.kind), 'warn')),
        text(error.message, 'mono'),
      ),
    given.map((score, i) => verdict(score, given[i - 1], shown)),
  );
}
