import assert from 'node:assert/strict';
import { BasicClientSideCache, createClient } from 'redis';
import { address, until } from './support.js';

const cache = new BasicClientSideCache();
const writer = await createClient({ socket: address }).connect();
const reader = await createClient({
  socket: address,
  RESP: 3,
  clientSideCache: cache,
  maintNotifications: 'auto', // the server refuses these, and the connection must live on
}).connect();

async function callsOfGet() {
  return Number(/cmdstat_get:calls=(\d+)/.exec(await writer.info('commandstats'))[1]);
}

// Repeated reads do not reach the server.
await writer.set('price', '10');
for (let i = 0; i < 100; i++) assert.equal(await reader.get('price'), '10');
assert.equal(await callsOfGet(), 1);
assert.equal(cache.stats().hitCount, 99);

// Each kind of change gets through the cache.
const changes = [
  [() => writer.set('price', '11'), '11'],
  [() => writer.multi().incr('price').incr('price').exec(), '13'],
  [() => writer.eval("return redis.call('INCR', KEYS[1])", { keys: ['price'] }), '14'],
  [() => reader.incr('price'), '15'],
  [() => writer.flushAll(), null],
  [() => writer.set('price', '16'), '16'],
  [() => writer.pExpire('price', 100), null],
];
for (const [change, expected] of changes) {
  await change();
  await until(async () => (await reader.get('price')) === expected);
}

await writer.hSet('session', { user: 'u1', token: 't1' });
assert.deepEqual({ ...(await reader.hGetAll('session')) }, { user: 'u1', token: 't1' });
await writer.hpExpire('session', 'token', 100);
await until(async () => !('token' in (await reader.hGetAll('session'))));

// A cached key goes when the server has no room to remember it.
await writer.configSet('tracking-table-max-keys', '10');
await Promise.all(Array.from({ length: 100 }, (_, i) => reader.get(`item:${i}`)));
await until(() => cache.size() <= 10);

const listed = await writer.clientList();
assert.deepEqual(listed.map((client) => client.flags), ['N', 't']);
await Promise.all([reader.close(), writer.close()]);
