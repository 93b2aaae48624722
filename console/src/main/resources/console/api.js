// The server's JSON, and the page's own addresses.

const POLL_MILLIS = 1000;

function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value !== '' && value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

const path = (parts) => parts.map(encodeURIComponent).join('/');

export const link = (parts, query = {}) => withQuery(`#/${path(parts)}`, query);

export const address = (parts, query = {}) => withQuery(`api/${path(parts)}`, query);

export async function fetchText(parts, query) {
  const offline = document.getElementById('offline');
  const response = await fetch(address(parts, query)).catch(() => null);
  offline.hidden = response != null;
  if (!response) throw new Error('The console cannot be reached.');
  const body = await response.text();
  if (!response.ok) throw Object.assign(new Error(body), { status: response.status });
  return body;
}

export const get = async (parts, query) => JSON.parse(await fetchText(parts, query));

// A click is lost if what was pressed is redrawn before the release.
let pressed = false;
for (const type of ['pointerdown', 'pointermove', 'pointerup', 'pointercancel']) {
  addEventListener(type, ({ buttons }) => (pressed = buttons === 1));
}

/** Calls step each second that the page is seen, until the signal aborts or step returns false. */
export async function poll(signal, step) {
  while (!signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLIS));
    if (document.hidden || signal.aborted) continue;
    if ((await step().catch(() => true)) === false) return;
  }
}

/**
 * Calls show with the answer, then again whenever it changes, until the signal aborts or show
 * returns false. A failure after the first answer leaves the page as it is.
 */
export async function follow(parts, query, signal, show) {
  let last = await fetchText(parts, query);
  let live = !signal.aborted && show(JSON.parse(last)) !== false;
  (async () => {
    while (live && !signal.aborted) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLIS));
      if (document.hidden || signal.aborted) continue;
      const latest = await fetchText(parts, query).catch(() => last);
      if (pressed) continue;
      if (latest !== last && !signal.aborted) live = show(JSON.parse(latest)) !== false;
      last = latest;
    }
  })();
}
