// Uses the console in Chromium, on a server whose password is "pw".
// Arguments: the server's port, its http-port, and the browser's path.
import assert from 'node:assert/strict';

import { chromium } from 'playwright-core';
import { createClient } from 'redis';

const [port, httpPort, executablePath] = process.argv.slice(2);
const MARKUP = '<img src=x onerror="document.title=1">';

const client = await createClient({ url: `redis://:pw@127.0.0.1:${port}` }).connect();
const run = (...words) => client.sendCommand(words);
const browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
const page = await browser.newPage({ httpCredentials: { username: 'default', password: 'pw' } });
page.setDefaultTimeout(20_000);
const errors = [];
page.on('pageerror', (error) => errors.push(error.message));
page.on('console', (message) => /Content.Security|Trusted/.test(message.text()) && errors.push(message.text()));

const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const keys = () => page.locator('#tail tbody td:nth-child(3)').allTextContents();
const streams = async () => Number(/http_streams:(\d+)/.exec(await run('INFO', 'clients'))[1]);
// Does what makes the tail connect anew, and waits until it has.
const reconnecting = (action) =>
  Promise.all([page.waitForResponse((response) => response.ok() && response.url().includes('/tail?')), action()]);

try {
  await reconnecting(() => page.goto(`http://localhost:${httpPort}/`));
  await shows('#health', 'Ready');
  await shows('#feeds-note', 'There are no feeds');

  // Users' bytes stay text.
  await run('SET', MARKUP, '1');
  await run('SET', Buffer.from([0x6b, 0xff, 0x0a]), '1');
  await shows('#tail', 'k\\xff\\x0a');
  assert.deepEqual(await keys(), ['k\\xff\\x0a', MARKUP]);

  await reconnecting(() => page.getByLabel('Pattern').fill('order:*'));
  await run('MSET', 'other', '1', 'order:1', '1');
  await shows('#tail', 'order:1');
  assert.deepEqual(await keys(), ['order:1']);

  await page.getByRole('button', { name: 'Pause' }).click();
  await shows('#tail-state', 'Paused');
  while ((await streams()) > 0);
  await run('SET', 'order:2', '1');
  await reconnecting(() => page.getByRole('button', { name: 'Resume' }).click());
  await run('SET', 'order:3', '1');
  await shows('#tail', 'order:3');
  assert.deepEqual(await keys(), ['order:3', 'order:1']);

  await run('EVAL', "for n = 1, 20000 do redis.call('SET', 'order:' .. n, 1) end", '0');
  await shows('#tail-state', 'Showing 100 of the last 20,000 events');

  // An adopted stream can have a record that is old already.
  const feed = `${MARKUP}%é`;
  await run('XADD', feed, `${Date.now() - 600_000}-0`, 'seq', '1', 'event', 'set');
  await run('XGROUP', 'CREATE', feed, MARKUP, '0');
  await run('FEED.CREATE', feed, 'VALUES', 'NEW');
  await shows('#feeds tr.bad', 'Stuck');
  await shows('#alarms', `Group ${MARKUP} of feed ${MARKUP}%25é is stuck: nobody is reading.`);
  await reconnecting(() => page.getByLabel('Source').selectOption({ index: 1 }));
  await run('SET', 'order:4', MARKUP, 'PX', '1');
  await shows('#tail', `value ${MARKUP}`);
  await shows('#lateness svg:has(circle, polyline)');
  assert.equal(await page.locator('main img').count(), 0);

  // An EventSource that is cut off goes on where it was.
  await page.evaluate((path) => new Promise((started) => {
    globalThis.heard = [];
    const source = new globalThis.EventSource(path);
    source.onmessage = (message) => globalThis.heard.push(JSON.parse(message.data).key);
    source.addEventListener('start', () => started());
  }), `/feeds/${encodeURIComponent(feed)}/events`);
  await run('SET', 'before', '1');
  while ((await page.evaluate(() => globalThis.heard.length)) < 1);
  await run('CONFIG', 'SET', 'http-port', '0');
  await shows('#health', 'Disconnected');
  await shows('#tail-state', 'Not connected');
  await run('SET', 'meanwhile', '1');
  await run('CONFIG', 'SET', 'http-port', httpPort);
  await shows('#tail-state', 'Every event');
  await shows('#health', 'Ready');
  while ((await page.evaluate(() => globalThis.heard.length)) < 2);
  assert.deepEqual(await page.evaluate(() => globalThis.heard), ['before', 'meanwhile']);

  await run('ACL', 'SETUSER', 'default', '-info', '-xread');
  await shows('#alarms', "no permissions to run the 'info' command");
  await shows('#tail-state', "no permissions to run the 'xread' command");
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
  client.destroy();
}
