import { nameOf } from './feeds.js';
import { address, byId, count, element, setBadge, timeOfDay, visible } from './text.js';

const MOST_ROWS = 200;
const RETRY = 2000;
const SAMPLING_SHOWN = 3000;
const REMOVALS = new Set(['del', 'expired', 'evicted', 'hexpired', 'flushdb']);

const [source, pattern, pause] = ['source', 'pattern', 'pause'].map(byId);
const rows = byId('tail').tBodies[0];
let stream = null;
let timer;
let paused = false;

function tell(state, tone, note = '') {
  setBadge(byId('tail-badge'), state, tone);
  byId('tail-note').textContent = note;
}

function showRows(newestFirst) {
  rows.prepend(...newestFirst);
  while (rows.childElementCount > MOST_ROWS) rows.lastChild.remove();
  byId('tail').hidden = rows.childElementCount === 0;
  byId('tail-empty').hidden = rows.childElementCount > 0;
}

function remark(text) {
  if (rows.childElementCount === 0 || rows.firstChild.className === 'remark') return;
  showRows([element('tr', 'remark', Object.assign(element('td', '', text), { colSpan: 4 }))]);
}

function row({ time, cut, fields: { event, key, channel, ...details } }) {
  const parts = Object.entries(details).map(([name, value]) => element('span', 'field',
    element('span', 'quiet', `${visible(name.startsWith('base64:') ? { base64: name.slice(7) } : name)} `),
    `${name === 'deadline' ? deadline(Number(value), time) : visible(value)}  `));
  return element('tr', '',
    element('td', 'quiet', timeOfDay(time)),
    element('td', REMOVALS.has(event) ? 'removal' : '', visible(event ?? '')),
    element('td', '', visible(key ?? channel ?? '')),
    element('td', '', ...parts, cut ? element('span', 'quiet', '(cut short)') : ''));
}

function deadline(millis, now) {
  const date = new Date(millis);
  const far = Math.abs(millis - now) > 12 * 3_600_000 && !Number.isNaN(date.valueOf());
  return far ? date.toLocaleString('sv') : timeOfDay(millis);
}

function tellLive() {
  tell('Live', 'good', pattern.value ? 'Every event that matches.' : 'Every event.');
}

function showBatch({ seen, events }) {
  showRows(events.reverse().map(row));
  if (seen === events.length) return;
  tell('Sampling', 'warn', `Showing ${events.length} of the last ${count(seen)} events, chosen at random. Narrow the pattern to miss none.`);
  clearTimeout(timer);
  timer = setTimeout(() => {
    remark('Below here, events were sampled.');
    tellLive();
  }, SAMPLING_SHOWN);
}

// An EventSource does not say why it failed, so ask again.
async function causeOfFailure(url) {
  const request = new AbortController();
  try {
    const response = await fetch(url, { signal: request.signal });
    return response.ok ? 'The connection was lost.' : await response.text();
  } catch {
    return 'The server cannot be reached.';
  } finally {
    request.abort();
  }
}

// While nobody looks, the server has nothing to do.
function connect() {
  clearTimeout(timer);
  stream?.close();
  stream = null;
  if (paused || document.hidden) {
    tell('Paused', '', 'Events are not kept meanwhile.');
    return;
  }
  const url = address(`console/tail?match=${encodeURIComponent(pattern.value.toWellFormed() || '*')}${source.value}`);
  const own = (stream = new EventSource(url));
  own.onopen = () => {
    remark('Events here were not watched.');
    tellLive();
  };
  own.onmessage = (message) => showBatch(JSON.parse(message.data));
  own.addEventListener('gap', () => remark('Records here were trimmed before they could be shown.'));
  own.onerror = async () => {
    own.close();
    const cause = await causeOfFailure(url);
    if (stream !== own) return;
    tell('Not connected', 'bad', `${cause} Trying again.`);
    clearTimeout(timer);
    timer = setTimeout(connect, RETRY);
  };
}

function startAfresh() {
  rows.replaceChildren();
  showRows([]);
  setPaused(false);
}

function setPaused(value) {
  paused = value;
  pause.textContent = paused ? 'Resume' : 'Pause';
  connect();
}

export function startTail() {
  let typing;
  pattern.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(startAfresh, 250);
  };
  source.onchange = startAfresh;
  pause.onclick = () => setPaused(!paused);
  document.addEventListener('visibilitychange', connect);
  tell('Connecting', '');
  connect();
}

// Options are only added and removed, so that an open menu is not disturbed.
export function offerFeeds(feeds) {
  // A name comes with its % and binary bytes encoded already.
  const wanted = new Map(feeds.map((feed) => [
    `&db=${feed.db}&feed=${encodeURIComponent(feed.name).replaceAll('%25', '%')}`, `Feed ${nameOf(feed)}`,
  ]));
  for (const option of [...source.options].slice(1)) {
    if (!wanted.delete(option.value) && !option.selected) option.remove();
  }
  for (const [value, text] of wanted) {
    source.add(new Option(text, value), [...source.options].slice(1).find((option) => option.text > text));
  }
}
