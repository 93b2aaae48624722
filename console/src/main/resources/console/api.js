// The server's JSON, and the page's own addresses.

const POLL_MILLIS = 1000;
const SLOWEST_POLL_MILLIS = 10_000;

/** The server rests this many times as long as an answer took, so a page does not slow a run. */
const IDLE_FACTOR = 50;
const MOST_KEPT = 8;

function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value !== '' && value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

const path = (parts) => parts.map(encodeURIComponent).join('/');

export const link = (parts, query = {}) => withQuery(`#/${path(parts)}`, query);

export const address = (parts, query = {}) => withQuery(`api/${path(parts)}`, query);

/** `lost` is set while the console does not answer. */
export const connection = { lost: false };

/** What keeps the view current: each has the time of its data, and can fetch it again. */
const pollers = new Set();

/** The last answers that were followed, by address, for when the console is gone. */
const kept = new Map();
const pending = new Set();
let answeredMillis = Date.now();

async function request(url) {
  const response = await fetch(url).catch(() => null);
  if (!response || response.status === 401)
    throw Object.assign(new Error('The console cannot be reached.'), { unreachable: true });
  const body = await response.text();
  if (!response.ok) throw Object.assign(new Error(body), { status: response.status });
  const cost = Number(response.headers.get('Server-Timing')?.split('=')[1] ?? 0);
  answeredMillis = Date.now();
  return { body, cost, millis: answeredMillis };
}

function ask(url) {
  const answer = request(url);
  const settled = answer.catch(() => {}).then(() => pending.delete(settled));
  pending.add(settled);
  return answer;
}

async function askAndKeep(url) {
  const answer = await ask(url);
  kept.delete(url);
  kept.set(url, answer);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return answer;
}

export const fetchText = async (parts, query) => (await ask(address(parts, query))).body;

export const get = async (parts, query) => JSON.parse(await fetchText(parts, query));

// A click is lost if what was pressed is redrawn before the release.
let pressed = false;
for (const type of ['pointerdown', 'pointermove', 'pointerup', 'pointercancel']) {
  addEventListener(type, ({ buttons }) => (pressed = buttons === 1));
}

const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

async function keepPolling(signal, poller) {
  let turn = Promise.resolve();
  const attempt = async (forced) => {
    if (!pollers.has(poller) || signal.aborted) return;
    if ((await poller.step(forced)) === false) pollers.delete(poller);
    poller.millis = Date.now();
  };
  poller.refresh = (forced) => (turn = turn.then(() => attempt(forced)).catch(() => {}));
  pollers.add(poller);
  signal.addEventListener('abort', () => pollers.delete(poller));
  while (pollers.has(poller) && !signal.aborted) {
    await sleep(Math.min(SLOWEST_POLL_MILLIS, Math.max(POLL_MILLIS, poller.cost * IDLE_FACTOR)));
    if (!document.hidden && !connection.lost) await poller.refresh(false);
  }
  pollers.delete(poller);
}

/** Calls step each second that the page is seen, until the signal aborts or step returns false. */
export const poll = (signal, step) =>
  keepPolling(signal, { step: () => step(), millis: Date.now(), cost: 0 });

/**
 * Calls show with the answer, then again whenever it changes, until the signal aborts or show
 * returns false. A failure after the first answer leaves the page as it is.
 */
export async function follow(parts, query, signal, show) {
  const url = address(parts, query);
  let { body, millis } = await askAndKeep(url).catch((failure) => {
    if (failure.status || !kept.has(url)) throw failure;
    return kept.get(url);
  });
  const redraw = () => !signal.aborted && show(JSON.parse(body));
  const poller = { millis, cost: 0, redraw };
  poller.step = async (forced) => {
    const latest = await askAndKeep(url);
    poller.cost = latest.cost;
    if (latest.body === body || (pressed && !forced)) return true;
    body = latest.body;
    return redraw();
  };
  if (redraw() !== false) keepPolling(signal, poller);
}

/** When the oldest data on the page was fetched. */
export const dataMillis = () =>
  Math.min(answeredMillis, ...[...pollers].map((poller) => poller.millis));

export const refresh = () => Promise.all([...pollers].map((poller) => poller.refresh(true)));

/** Fetches what the view shows, and the list of runs, for the last time. Older answers are dropped. */
export async function fetchLast() {
  kept.clear();
  await Promise.all([refresh(), askAndKeep(address(['runs'])).catch(() => {})]);
  // A part of the view may depend on what another has just fetched.
  await refresh();
  // A view that is still loading asks for one thing after another.
  while (pending.size > 0) await Promise.all(pending).then(() => sleep(0));
}

export function setLost(lost) {
  if (connection.lost === lost) return;
  connection.lost = lost;
  for (const poller of pollers) poller.redraw?.();
}
