// The browser's half of console.sh:
//   node console.mjs DRIVER_URL read CONSOLE_LINK
//   node console.mjs DRIVER_URL watch PAGE RUN_LOG END_FILE
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';

const [driver, mode, ...given] = process.argv.slice(2);

async function command(path, body, method = 'POST') {
  const response = await fetch(`${driver}/session${path}`, { method, body: JSON.stringify(body) });
  const { value } = await response.json();
  if (!response.ok) throw new Error(value.message);
  return value;
}

/** In the page: goes to the address, and gives the milliseconds until the text has been painted. */
async function visit(hash, selector, text) {
  const began = hash ? performance.now() : 0;
  if (hash) location.hash = hash;
  while (!document.querySelector(selector)?.textContent.includes(text)) {
    await new Promise(requestAnimationFrame);
  }
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}

/** In the page: scrolls 100 pixels a frame for up to 20 s, and gives each frame's milliseconds. */
async function scroll() {
  const frames = [];
  let last = await new Promise(requestAnimationFrame);
  const deadline = last + 20_000;
  while (scrollY + innerHeight + 1 < document.documentElement.scrollHeight && last < deadline) {
    scrollBy(0, 100);
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}

const VIEWS = [
  ['open the run', '', '.tiles', '100,000'],
  ['list its items', '#/run/large/items', '.matching', '100,000 items'],
  ['filter by score', '#/run/large/items?min=0&max=0', '.matching', '25,000 items'],
  ['search', '#/run/large/items?q=task+7777', '.matching', '11 items'],
  ['search, hits at the end', '#/run/large/items?q=answer+is', '.matching', '100,000 items'],
  ['search, no hit', '#/run/large/items?q=%C3%A9', 'main', 'No item matches'],
  ['open an item', '#/run/large/items/0', '.item header', '1 turn'],
  ['open 500 turns', '#/run/long/items/0', '.item header', '500 turns'],
];

const args = [
  '--headless',
  '--disable-gpu',
  '--disable-background-networking',
  '--disable-component-update',
  '--window-size=1280,900',
];
if (process.getuid() === 0) args.push('--no-sandbox');
const { sessionId } = await command('', {
  capabilities: { alwaysMatch: { 'goog:chromeOptions': { args }, timeouts: { script: 120_000 } } },
});
const open = (url) => command(`/${sessionId}/url`, { url });
const inPage = (work, ...values) =>
  command(`/${sessionId}/execute/sync`, { script: `return (${work})(...arguments)`, args: values });

async function read(link) {
  await open(`${link}#/run/large`);
  for (const [name, ...view] of VIEWS) {
    console.log(`${name.padEnd(24)} ${((await inPage(visit, ...view)) / 1000).toFixed(2)} s`);
  }
  const frames = (await inPage(scroll)).toSorted((one, other) => one - other);
  const at = (share) => frames[Math.floor(share * (frames.length - 1))].toFixed(1);
  console.log(
    `${'scroll them'.padEnd(24)} ${frames.length} frames: median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms, longest ${at(1)} ms`,
  );
}

async function awaitText(file, pattern) {
  for (;;) {
    const found = pattern.exec(await readFile(file, 'utf8').catch(() => ''));
    if (found) return found[0];
    await sleep(200);
  }
}

/** Keeps a page of the run open until it ends. Prints a line when ready, and one when done. */
async function watch(page, log, end) {
  console.log('ready');
  const link = await awaitText(log, /http:\/\/[^\s#]+(?=[\s#])/);
  if (page !== 'none') {
    await open(`${link}#/run/live${page === 'overview' ? '' : `/${page}`}`);
    await inPage(visit, '', 'h1', 'live');
  }
  await awaitText(end, /\d/);
}

try {
  await { read, watch }[mode](...given);
} finally {
  await command(`/${sessionId}`, undefined, 'DELETE');
}
if (mode === 'watch') console.log('done');
