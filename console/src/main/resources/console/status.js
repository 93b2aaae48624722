// The page's link to its console: how old the data is, what is wrong, and the way back after a restart.
import { address, connection, dataMillis, fetchLast, refresh, setLost } from './api.js';
import { h, update } from './dom.js';
import { ago, clock } from './format.js';

const CHECK_MILLIS = 1000;
const HIDDEN_CHECK_MILLIS = 5000;
const TIMEOUT_MILLIS = 10_000;
const STALE_MILLIS = 15_000;

/** The path with the token that this page was loaded with. */
const home = new URL('.', import.meta.url).pathname;

let status = { faults: [] };
let socket = null;
let dismissed = false;
let replaced = false;

const moveTo = (path) => history.replaceState(history.state, '', path + location.hash);

function lostNotice() {
  if (replaced) return 'Another console has this address now. Open the link that it printed.';
  return [
    dismissed ? 'The console has stopped. ' : 'The console does not answer. ',
    status.reopen
      ? ['This page goes on once you run ', h('code', status.reopen)]
      : 'This page goes on once it is back.',
  ];
}

function notices() {
  if (connection.lost) return [lostNotice()];
  const lost = status.broker_lost_millis;
  return lost
    ? [`The broker has not answered since ${clock(lost)}. Live runs are shown as they were then.`]
    : status.faults;
}

function draw() {
  const banner = document.getElementById('offline');
  update(
    banner,
    notices().map((notice) => h('p', notice)),
  );
  banner.hidden = !banner.firstChild;
  const millis = Math.min(dataMillis(), status.broker_lost_millis ?? Infinity);
  const age = document.getElementById('age');
  update(age, h('span.wide', 'Updated '), ago(millis));
  age.title = `The page shows the data of ${clock(millis)}`;
  age.classList.toggle('stale', connection.lost || Date.now() - millis > STALE_MILLIS);
}

/** The console waits for the socket to close before it stops. A background tab hears it too. */
function listen() {
  const url = new URL(address(['socket']), location.href);
  url.protocol = url.protocol.replace('http', 'ws');
  const opened = new WebSocket(url);
  opened.addEventListener('message', async () => {
    await fetchLast();
    dismissed = true;
    setLost(true);
    draw();
    opened.close();
  });
  opened.addEventListener('close', () => (socket = null));
  socket = opened;
}

/** The pass goes only to a console that knows the proof, since anyone could have taken the port. */
async function moveToSuccessor(proof) {
  replaced = !proof || proof !== status.ticket?.proof || status.same_token;
  if (replaced) return;
  const token = await (await fetch(`/${status.ticket.pass}`)).text();
  if (!/^[\w-]+$/.test(token)) return;
  moveTo(`/${token}/`);
  location.reload();
}

async function check() {
  const signal = AbortSignal.timeout(TIMEOUT_MILLIS);
  const response = await fetch(address(['status']), { signal }).finally(() => (replaced = false));
  if (response.status === 401) await moveToSuccessor(response.headers.get('Console-Proof'));
  if (!response.ok) throw new Error('The console refused the page.');
  const latest = await response.json();
  const known = latest.ticket.proof === status.ticket?.proof;
  // A console that has taken its leave answers a moment longer.
  if (dismissed && known) return;
  // No true successor accepts a token that was made for one start.
  replaced = Boolean(status.ticket) && !known && !status.same_token;
  if (replaced) throw new Error('Something else has taken the port.');
  status = status.ticket
    ? { ...latest, reopen: status.reopen, same_token: status.same_token }
    : latest;
  dismissed = false;
  if (!socket) listen();
  if (!connection.lost) return;
  setLost(false);
  await refresh();
}

export async function watchConsole() {
  // Back leads to addresses with the token of an earlier console.
  addEventListener('popstate', () => {
    if (location.pathname === home) return;
    moveTo(home);
    dispatchEvent(new Event('hashchange'));
  });
  document.addEventListener('visibilitychange', () => !document.hidden && refresh().then(draw));
  setInterval(draw, CHECK_MILLIS);
  for (;;) {
    await check().catch(() => setLost(true));
    draw();
    const wait = document.hidden ? HIDDEN_CHECK_MILLIS : CHECK_MILLIS;
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}
