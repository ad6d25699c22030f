import assert from 'node:assert/strict';
import { once } from 'node:events';
import Redis from 'ioredis';
import { address, until } from './support.js';

async function dataAndTransactions(redis, other) {
  const bytes = Buffer.from([0, 255, 13, 10]);
  await redis.set('bytes', bytes);
  assert.deepEqual(await redis.getBuffer('bytes'), bytes);
  await redis.hset('user', { name: 'Zoë', visits: 1 });
  assert.deepEqual(await redis.hgetall('user'), { name: 'Zoë', visits: '1' });
  await redis.zadd('board', 1.5, 'a', 2, 'b');
  assert.deepEqual(await redis.zrange('board', 0, -1, 'WITHSCORES'), ['a', '1.5', 'b', '2']);

  const [counted, refused] = await redis.multi().incr('n').incr('user').exec();
  assert.deepEqual(counted, [null, 1]);
  assert.match(refused[0].message, /^WRONGTYPE/);
  await redis.watch('n');
  await other.incr('n');
  assert.equal(await redis.multi().set('n', 0).exec(), null);
  assert.equal(await redis.get('n'), '2');

  await redis.pipeline(Array.from({ length: 500 }, (_, i) => ['set', `item:${i}`, i])).exec();
  const found = await redis.scanStream({ match: 'item:*' }).toArray();
  assert.equal(new Set(found.flat()).size, 500);
}

async function scripts(redis) {
  redis.defineCommand('take', {
    numberOfKeys: 1,
    lua: "return redis.call('INCR', KEYS[1]) <= tonumber(ARGV[1]) and 'yes' or 'no'",
  });
  assert.equal(await redis.take('quota', 1), 'yes');
  await redis.script('FLUSH'); // the library must recover from NOSCRIPT
  assert.equal(await redis.take('quota', 1), 'no');
}

async function blockingAndMonitor(redis, other) {
  const monitor = await redis.monitor();
  const seen = [];
  monitor.on('monitor', (_time, words) => seen.push(words.join(' ')));
  const popped = other.blpop('jobs', 0);
  await until(async () => (await redis.info('clients')).includes('blocked_clients:1'));
  await redis.rpush('jobs', 'a "job"');
  assert.deepEqual(await popped, ['jobs', 'a "job"']);
  await until(() => seen.includes('rpush jobs a "job"'));
  monitor.disconnect();
}

async function subscriptionOutlivesItsConnection(redis, subscriber) {
  const channel = '__keyevent@3__:expired';
  await redis.config('SET', 'notify-keyspace-events', 'Ex');
  await subscriber.subscribe(channel);
  assert.equal(await redis.client('KILL', 'TYPE', 'pubsub'), 1);
  await until(async () => (await redis.pubsub('NUMSUB', channel))[1] === 1);
  const message = once(subscriber, 'message');
  await redis.set('order:17', 'open', 'PX', 5);
  assert.deepEqual(await message, [channel, 'order:17']);
}

for (const protocol of [2, 3]) {
  const redis = new Redis({ ...address, protocol, db: 3, connectionName: 'shop' });
  const other = redis.duplicate();
  await redis.flushall();
  const listed = await redis.client('INFO');
  assert.match(listed, RegExp(`name=shop .* db=3 .* resp=${protocol} lib-name=io`));
  await dataAndTransactions(redis, other);
  await scripts(redis);
  await blockingAndMonitor(redis, other);
  await subscriptionOutlivesItsConnection(redis, other);
  await Promise.all([redis.quit(), other.quit()]);
}
