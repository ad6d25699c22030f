import { byId, bytes, count, duration, element, plural, visible } from './text.js';

// By the age of a group's oldest unacknowledged record, in milliseconds.
const BEHIND = 5000;
const STUCK = 30_000;
// An older one is not stuck if that record has given way to another within this time.
const MOVING = 10_000;

let movements = new Map();

export const nameOf = (feed) => visible(feed.name) + (feed.db === 0 ? '' : ` (db ${feed.db})`);

function judge(group, movedAt) {
  if (group.age >= STUCK && performance.now() - movedAt > MOVING) {
    const why = group.pending > 0 ? 'a record was read but is not acknowledged' : 'nobody is reading';
    return ['Stuck', 'bad', why];
  }
  if (group.age >= BEHIND) return ['Behind', 'warn', ''];
  return [group.lag + group.pending > 0 ? 'Keeping up' : 'Caught up', 'good', ''];
}

function number(label, text) {
  const cell = element('td', 'number', text);
  cell.dataset.label = label;
  return cell;
}

function heading(text, scope) {
  return Object.assign(element('th', 'name', text), { scope });
}

function groupRow(group, [state, tone, why]) {
  return element('tr', `group ${tone}`,
    heading(visible(group.name), 'row'),
    element('td', '', element('span', `badge ${tone}`, state), ' ', why),
    number('To read', count(group.lag)),
    number('Pending', count(group.pending)),
    number('Oldest', group.age > 0 ? duration(group.age * 1000) : '–'));
}

function feedRow(feed, rate) {
  const level = element('i');
  level.style.width = `${Math.min(100, (100 * feed.bytes) / feed.limit)}%`;
  const hidden = feed.groupCount - feed.groups.length;
  const remarks = [
    feed.full && element('span', 'badge bad', 'Full'),
    element('span', '', element('span', 'gauge', level), `${bytes(feed.bytes)} of ${bytes(feed.limit)}`),
    plural(feed.length, 'record'),
    rate !== null && `${count(rate)} per second`,
    feed.dropped > 0 && element('strong', '', `${count(feed.dropped)} dropped`),
    feed.rejected > 0 && element('strong', '', `${plural(feed.rejected, 'write')} refused`),
    feed.showsGroups && feed.groupCount === 0 && 'no groups',
    hidden > 0 && `${plural(hidden, 'group')} not shown`,
    !feed.showsGroups && `groups need FEED.INFO; the largest lag is ${count(feed.lag)}`,
  ].filter(Boolean).map((remark) => element('span', '', remark));
  const summary = Object.assign(element('td', '', element('div', 'summary', ...remarks)), { colSpan: 4 });
  return element('tr', feed.full ? 'bad' : '', heading(nameOf(feed), 'rowgroup'), summary);
}

function note({ health, feeds, feedCount }) {
  if (health === 'loading') return ['Feeds are shown once the data has loaded.'];
  if (feedCount === 0) {
    return ['There are no feeds. This makes one: ',
      element('code', '', 'FEED.CREATE timeouts MATCH order:* EVENT expired GROUP workers')];
  }
  return feeds.length < feedCount ? [`These are the ${feeds.length} furthest behind, of ${count(feedCount)}.`] : [];
}

const byName = (left, right) => left.name.localeCompare(right.name) || left.db - right.db;
// Rows keep their places, unless they are in trouble.
const troubleFirst = (left, right) => right.bad - left.bad || byName(left, right);

// Returns what deserves an alarm.
export function showFeeds(figures, before) {
  const alarms = [];
  const moved = new Map();
  const bodies = figures.feeds.map((feed) => {
    if (feed.full) alarms.push(`Feed ${nameOf(feed)} is full, and refuses writes to what it covers.`);
    const groups = feed.groups.map((group) => {
      const key = JSON.stringify([feed.db, feed.name, group.name]);
      const known = movements.get(key) ?? { oldest: group.oldest, at: -Infinity };
      moved.set(key, known.oldest === group.oldest ? known : { oldest: group.oldest, at: performance.now() });
      const verdict = judge(group, moved.get(key).at);
      const bad = verdict[1] === 'bad';
      if (bad) alarms.push(`Group ${visible(group.name)} of feed ${nameOf(feed)} is stuck: ${verdict[2]}.`);
      return { name: group.name, db: 0, bad, row: groupRow(group, verdict) };
    });
    const earlier = before?.feeds.find((other) => other.db === feed.db && other.name === feed.name);
    const rate = earlier?.made <= feed.made ? (1000 * (feed.made - earlier.made)) / (figures.time - before.time) : null;
    const rows = groups.sort(troubleFirst).map((group) => group.row);
    const bad = feed.full || groups.some((group) => group.bad);
    return { ...feed, bad, body: element('tbody', '', feedRow(feed, rate), ...rows) };
  });
  movements = moved;

  const table = byId('feeds');
  table.replaceChildren(table.tHead, ...bodies.sort(troubleFirst).map((feed) => feed.body));
  table.hidden = bodies.length === 0;
  // An unchanged note stays, so that its command can be selected.
  const [shown, wanted] = [byId('feeds-note'), element('p', '', ...note(figures))];
  if (shown.textContent !== wanted.textContent) shown.replaceChildren(...wanted.childNodes);
  shown.hidden = shown.textContent === '';
  return alarms;
}
