// Shows the view that the address names. A view fills the element that it is given.
import { poll } from './api.js';
import { comparePage } from './compare.js';
import { empty, h } from './dom.js';
import { historyPage } from './history.js';
import { currentPlace, goTo } from './place.js';
import { runPage } from './run.js';
import { runsPage } from './runs.js';
import { watchConsole } from './status.js';
import { suitePage } from './suite.js';
import { templatePage } from './template.js';

const PAGES = {
  runs: runsPage,
  run: runPage,
  suite: suitePage,
  history: historyPage,
  compare: comparePage,
  new: templatePage,
};

const main = document.querySelector('main');
let leaving = new AbortController();

/** The history entry whose view is on the page, and that view's path. */
let shown = null;

/** Back, Forward and Reload return to the place that is saved here. */
function savePlace() {
  if (!shown) return {};
  const place = currentPlace();
  try {
    sessionStorage.setItem(shown.entry, JSON.stringify(place));
  } catch {
    sessionStorage.clear();
  }
  return place;
}

function historyEntry() {
  if (!history.state?.entry) history.replaceState({ entry: `place ${Math.random()}` }, '');
  return history.state.entry;
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [path, search] = location.hash.slice(2).split('?');
  const [name, ...parts] = (path || 'runs').split('/');
  const entry = historyEntry();
  const view = h('.stack');
  try {
    if (!Object.hasOwn(PAGES, name)) throw new Error('There is no such page.');
    const query = Object.fromEntries(new URLSearchParams(search));
    await PAGES[name](view, { parts: parts.map(decodeURIComponent), query, signal });
  } catch (failure) {
    view.append(empty(failure.message));
    if (failure.unreachable) poll(signal, show);
  }
  if (signal.aborted) return;
  for (const tab of document.querySelectorAll('.bar nav a')) {
    tab.ariaCurrent = tab.dataset.section.split(' ').includes(name) ? 'page' : null;
  }
  document.title = `${view.querySelector('h1')?.textContent ?? 'Console'} · evalpipe`;
  const { folds, focus } = savePlace();
  const carried = { focus, folds: shown?.path === path ? folds : [] };
  main.replaceChildren(view);
  shown = { entry, path };
  goTo(JSON.parse(sessionStorage.getItem(entry)) ?? carried);
}

/** A key follows the link, or enters the field, that names it, unless the user is typing. */
function followKey(event) {
  const { key, target, altKey, ctrlKey, metaKey } = event;
  if (altKey || ctrlKey || metaKey || target.matches('input, select, textarea')) return;
  const named = document.querySelector(`[aria-keyshortcuts="${CSS.escape(key)}"]`);
  if (!named) return;
  event.preventDefault();
  if (named.matches('input')) named.focus();
  else named.click();
}

history.scrollRestoration = 'manual';
addEventListener('pagehide', savePlace);
addEventListener('keydown', followKey);
addEventListener('hashchange', show);
show();
watchConsole();
