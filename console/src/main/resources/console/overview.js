// How a run stands: progress, scores, cost, errors and conditions.
import { connection, link } from './api.js';
import { chartOfModels } from './chart.js';
import { costs, costTile } from './cost.js';
import { card, facts, h, notes, onDemand, pill, table } from './dom.js';
import { count, plural, words } from './format.js';
import { pipeline, progressTiles } from './progress.js';
import { cellLabels, cellOf, differences, groups, runPoints, scores, scoreTile } from './scores.js';
import { text } from './text.js';

function errors({ card: run, summary }) {
  const kinds = Object.entries(run.progress.errors_by_kind);
  const href = ([kind]) => link(['run', run.id, 'items'], { status: `error:${kind}` });
  return (
    kinds.length > 0 &&
    card(
      'Errors by kind',
      '',
      table(
        [
          ['Kind', '', (row) => h('a', { href: href(row) }, row[0])],
          ['Items', 'figure', ([, items]) => count(items)],
          [
            'First message',
            '',
            ([kind]) => h('span.soft.text', summary.error_examples[kind] ?? ''),
          ],
        ],
        kinds,
        href,
      ),
    )
  );
}

function referenceFailures({ card: run, manifest, summary: { reference_failures: failures } }) {
  const failure = ({ task_id: task, cell, index, outcome, log }) =>
    h(
      '.stack.tight',
      h(
        '.line',
        h('a.strong', { href: link(['run', run.id, 'items', index]) }, `Task ${task}`),
        h('span.soft', run.cells[cellOf(manifest, cell)]),
        pill(outcome, 'warn'),
      ),
      text(log, 'well.mono'),
    );
  return (
    failures.length > 0 &&
    card(
      'The reference solution failed',
      'the end of each log',
      h('.pad.stack', failures.map(failure)),
    )
  );
}

function conditions({ manifest }) {
  const listed = (map, between) =>
    Object.entries(map)
      .map((pair) => pair.join(between))
      .join(', ');
  return card(
    'Conditions',
    '',
    h(
      '.pad.stack.tight',
      facts([
        ['Isolation', words(manifest.isolation_mode ?? 'not known until the run ends')],
        ['Harnesses', listed(manifest.harness_versions, ' ')],
        ['Images', listed(manifest.image_digests, ' @ ')],
        [
          'Data',
          manifest.data_source && [
            manifest.data_source.split('/').at(-1),
            h('code.soft', ` ${manifest.data_hash.slice(0, 12)}`),
          ],
        ],
        ['Case', [manifest.case_id, h('code.soft', ` ${manifest.case_hash.slice(0, 12)}`)]],
        [
          manifest.origin?.kind === 'fork' ? 'Fork of' : 'Rescore of',
          manifest.origin &&
            h('a', { href: link(['run', manifest.origin.run_id]) }, manifest.origin.run_id),
        ],
      ]),
      manifest.state !== 'running' &&
        onDemand('', 'The resolved case', () =>
          text(JSON.stringify(manifest.case, null, 2), 'well.mono'),
        ),
    ),
  );
}

export function overview(run) {
  const { summary } = run;
  const label = cellLabels(run.manifest);
  const spent = summary.cells.map((cell, i) => ({ name: label(i), byRole: cell.usage_by_role }));
  const counted = summary.items.scored > 0;
  const live = run.card.state === 'running';
  const asOf = counted && live && `as of ${plural(summary.items.scored, 'scored item')}`;
  return h(
    '.stack',
    !live && notes(summary.notes),
    h(
      '.tiles',
      scoreTile(run),
      progressTiles(run),
      costTile(
        run.card.progress.usage,
        spent.map(({ byRole }) => byRole),
        live,
      ),
    ),
    run.stages.length > 0 && !connection.lost && pipeline(run.stages),
    chartOfModels(runPoints(run)),
    scores(run, asOf),
    counted && differences(run),
    counted && live && notes(summary.notes),
    referenceFailures(run),
    errors(run),
    groups(run, asOf),
    costs('Variant', spent, asOf),
    conditions(run),
  );
}
