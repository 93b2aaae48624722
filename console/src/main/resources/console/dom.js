// Builds elements. A string always becomes a text node, so nothing that a model wrote is parsed.
import { isContent, keep, listen, setVersion } from './update.js';

export { update } from './update.js';

const NOTES_SHOWN = 2;

function build(element, classes, parts) {
  if (classes.some(Boolean)) element.classList.add(...classes.filter(Boolean));
  for (const part of parts.flat(Infinity)) {
    if (isContent(part)) element.append(part);
    else if (part) for (const [name, value] of Object.entries(part)) set(element, name, value);
  }
  return element;
}

function set(element, name, value) {
  if (name === 'style')
    for (const pair of Object.entries(value)) element.style.setProperty(...pair);
  else if (name === 'version') setVersion(element, value);
  else if (typeof value === 'function') listen(element, name, value);
  else if (value != null && value !== false)
    element.setAttribute(name === 'key' ? 'data-key' : name, value);
}

/**
 * h('a.button', {href}, 'Text'): objects set attributes and listeners, and false is skipped. `key`
 * and `version` are for update().
 */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElement(tag || 'div'), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), classes, parts);
}

export const pill = (text, tone = '') => h(`span.pill.${tone}`, text);

export const clip = (text) => h('span.clip', { title: text }, text);

export const empty = (...message) => h('.card.empty', message);

export const card = (title, aside, ...body) =>
  h(
    'section.card',
    { key: typeof title === 'string' && title },
    h('header', h('h2', title), aside && h('span.soft.small', aside)),
    body,
  );

/** Warnings and the first few notes. The others are one click away. */
export function notes(texts) {
  const isWarning = (note) => /(^|: )Warning/.test(note);
  const list = (some) =>
    h(
      'ul',
      some.map((note) => h(isWarning(note) ? 'li.warning' : 'li', note)),
    );
  const shown = Math.max(NOTES_SHOWN, texts.findLastIndex(isWarning) + 1);
  const rest = texts.length > shown + 1 ? texts.slice(shown) : [];
  return (
    texts.length > 0 &&
    h(
      '.card.notes',
      list(texts.slice(0, texts.length - rest.length)),
      rest.length > 0 && h('details', h('summary', `${rest.length} more notes`), list(rest)),
    )
  );
}

/** A list of [name, value] pairs, without those that have no value. */
export const facts = (pairs) =>
  h(
    'dl.facts',
    pairs
      .filter(([, value]) => value)
      .map(([name, value]) => [h('dt', { key: name }, name), h('dd', { key: name }, value)]),
  );

/** Columns are [heading, classes, cell(row)], or false. With href, the whole row is a link. */
export function table(columns, rows, href) {
  const shown = columns.filter(Boolean);
  const follow = (row) => (event) => {
    if (!event.target.closest('a') && getSelection().isCollapsed) location.hash = href(row);
  };
  return h(
    '.scroll',
    h(
      'table',
      h(
        'thead',
        h(
          'tr',
          shown.map(([heading, classes]) => h(`th.${classes}`, heading)),
        ),
      ),
      h(
        'tbody',
        rows.map((row) =>
          h(
            href ? 'tr.link' : 'tr',
            href && { key: href(row), click: follow(row) },
            shown.map(([, classes, cell]) => h(`td.${classes}`, cell(row))),
          ),
        ),
      ),
    ),
  );
}

/** Options are [value, label] pairs. */
export function select(label, options, chosen, change) {
  return h(
    'select',
    { key: label, 'aria-label': label, change: (event) => change(event.target.value) },
    options.map(([value, text]) =>
      h('option', { key: value, value, selected: String(value) === chosen }, text),
    ),
  );
}

const opened = new WeakSet();

/** A disclosure whose content is made, perhaps asynchronously, when it is first opened. */
export function onDemand(selector, summary, content) {
  const toggle = async ({ currentTarget: details }) => {
    if (opened.has(details)) return;
    opened.add(details);
    try {
      details.append(keep(await content()));
    } catch (failure) {
      details.append(keep(h('.soft', failure.message)));
    }
  };
  return h(`details.${selector}`, { toggle }, h('summary', summary));
}
