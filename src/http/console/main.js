import { showFeeds } from './feeds.js';
import { Plot } from './plot.js';
import { offerFeeds, startTail } from './tail.js';
import { address, byId, bytes, count, duration, element, setBadge, short } from './text.js';

const PERIOD = 1000;
const PATIENCE = 4000;
const MOST_ALARMS = 3;
const HEALTH = {
  ready: ['Ready', 'good'],
  loading: ['Loading', 'warn'],
  stale: ['Stale', 'bad', 'This replica has lost its primary, and refuses reads.'],
  'disk-failing': ['Disk failing', 'bad', 'The disk is full or failing, so writes are refused. The log of the server says more.'],
};

const rates = { value: count, tick: short, leastTop: 10 };
const commands = new Plot(byId('commands'), { ...rates, names: ['all'] });
const events = new Plot(byId('events'), { ...rates, names: ['all', 'expired'] });
const lateness = new Plot(byId('lateness'), {
  names: ['p99', 'median'], value: duration, tick: duration, leastTop: 1000, empty: 'Nothing has expired',
});
let before = null;

function showAlarms(all) {
  const texts = all.slice(0, MOST_ALARMS);
  if (all.length > MOST_ALARMS) texts.push(`And ${all.length - MOST_ALARMS} more, in the table below.`);
  if (byId('alarms').textContent === texts.join('')) return;
  byId('alarms').replaceChildren(...texts.map((text) => element('p', 'alarm', text)));
  document.title = `${all.length > 0 ? '(!) ' : ''}Keybell ${location.host}`;
}

// Counts that have fallen were reset, and tell nothing of this second.
function plot(figures) {
  const rate = (name) => (figures[name] < before[name]
    ? null : (1000 * (figures[name] - before[name])) / (figures.time - before.time));
  commands.add([rate('commands')]);
  events.add([rate('events'), rate('expired')]);
  const within = figures.lateness.map(([bound, total], index) => [bound, total - before.lateness[index][1]]);
  const all = within.at(-1)[1];
  const quantile = (share) => within.find(([, number]) => number >= share * all)[0];
  lateness.add(all > 0 ? [quantile(0.99), quantile(0.5)] : [null, null]);
}

function show(figures) {
  const [state, tone, alarm] = HEALTH[figures.health];
  setBadge(byId('health'), state, tone);
  byId('role').textContent = figures.link ? 'replica' : 'primary';
  byId('keys').textContent = count(figures.keys);
  byId('memory').textContent = bytes(figures.memory) + (figures.memoryLimit ? ` of ${bytes(figures.memoryLimit)}` : '');
  byId('clients').textContent = count(figures.clients);
  byId('version').textContent = `Keybell ${figures.version}`;
  if (before) plot(figures);
  const link = figures.link === 'down' && 'This replica is not in step with its primary, so its data may be old.';
  showAlarms([alarm ?? link, ...showFeeds(figures, before)].filter(Boolean));
  offerFeeds(figures.feeds);
}

function showFailure(state, cause) {
  setBadge(byId('health'), state, 'bad');
  const old = byId('version').textContent ? ' The grey figures are the last that came.' : '';
  showAlarms([`${cause.trim()}${old} Trying again.`]);
}

async function fetchFigures() {
  try {
    const response = await fetch(address('console/figures'), { signal: AbortSignal.timeout(PATIENCE) });
    if (response.ok) return await response.json();
    showFailure('Refused', await response.text());
  } catch (error) {
    showFailure('Disconnected', error.name === 'TimeoutError'
      ? 'The server does not answer; a script may be keeping it busy.' : 'The server cannot be reached.');
  }
  return null;
}

async function refresh() {
  const started = performance.now();
  const figures = await fetchFigures();
  setTimeout(refresh, Math.max(PERIOD / 2, started + PERIOD - performance.now()));
  document.body.classList.toggle('outdated', figures === null);
  if (figures) show(figures);
  before = figures;
}

byId('where').textContent = location.host;
document.title = `Keybell ${location.host}`;
startTail();
refresh();
