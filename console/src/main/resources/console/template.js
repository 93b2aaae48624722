// The template that `evalpipe init` writes.
import { get } from './api.js';
import { card, h } from './dom.js';
import { text } from './text.js';

export async function templatePage(view) {
  const files = await get(['template']);
  view.append(
    h(
      '.line',
      h('h1', 'New case'),
      h('a.button.primary.push', { href: 'my_case.zip', download: '' }, 'Download my_case.zip'),
    ),
    h(
      'p.soft',
      'These are the files that ',
      h('code', 'evalpipe init my_case'),
      ' writes. They run as they are, on canned replies:',
    ),
    text('evalpipe run my_case --model replay/my_case/canned_replies.jsonl', 'card.pad.mono'),
    ...Object.entries(files).map(([name, content]) =>
      card(name, '', h('.pad', text(content.trimEnd(), 'well.mono.listing'))),
    ),
  );
}
