import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Cluster } from 'ioredis';
import { address, until } from './support.js';

const cluster = new Cluster([address]);
await once(cluster, 'ready');
assert.equal(cluster.nodes('master').length, 3);

const keys = Array.from({ length: 200 }, (_, i) => `item:${i}`);
await Promise.all(keys.map((key) => cluster.set(key, key)));
assert.deepEqual(await Promise.all(keys.map((key) => cluster.get(key))), keys);
const listed = await Promise.all(cluster.nodes('master').map((node) => node.keys('item:*')));
assert.ok(listed.every((some) => some.length > 0));
assert.deepEqual(listed.flat().sort(), keys.toSorted());

await assert.rejects(cluster.mget('a', 'b'), /CROSSSLOT/);
assert.deepEqual(await cluster.multi().incr('{u}a').incrby('{u}b', 5).exec(), [
  [null, 1],
  [null, 5],
]);
cluster.defineCommand('sum', {
  numberOfKeys: 2,
  lua: "return redis.call('get', KEYS[1]) + redis.call('get', KEYS[2])",
});
assert.equal(await cluster.sum('{u}a', '{u}b'), 6);

const reader = new Cluster([address], { scaleReads: 'slave' });
await until(async () => (await reader.get('{u}b')) === '5');
assert.equal(reader.nodes('slave').length, 3);

const subscriber = new Cluster([address], { shardedSubscribers: true });
await once(subscriber, 'ready');
const heard = [];
subscriber.on('smessage', (channel, message) => heard.push(`${channel} ${message}`));
for (const channel of ['a', 'b', 'c']) {
  await subscriber.ssubscribe(channel);
  assert.equal(await cluster.spublish(channel, 'hello'), 1);
}
await until(() => heard.length === 3);
assert.deepEqual(heard.sort(), ['a hello', 'b hello', 'c hello']);

for (const client of [cluster, reader, subscriber]) client.disconnect();
