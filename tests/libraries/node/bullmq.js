import assert from 'node:assert/strict';
import { FlowProducer, Queue, QueueEvents, Worker } from 'bullmq';
import { Cluster } from 'ioredis';
import { address, until } from './support.js';

const cluster = process.argv[3] === 'cluster' ? new Cluster([address]) : null;
const options = cluster ? { connection: cluster, prefix: '{bull}' } : { connection: address };
const queue = new Queue('orders', options);
const events = new QueueEvents('orders', options);
const flows = new FlowProducer(options);
await events.waitUntilReady();

const ranked = [];
const handlers = {
  ranked: (job) => ranked.push(job.data.rank),
  echo: (job) => job.data,
  flaky: (job) => {
    if (job.attemptsMade < job.data.failures) throw new Error('the bank is away');
    return job.attemptsMade;
  },
  sum: async (job) => Object.values(await job.getChildrenValues()).reduce((a, b) => a + b),
};

// Priorities make scores beyond 2^32, which must reach the server exactly.
for (const rank of [2_000_000, 1, 1_999_999, 70_000]) {
  await queue.add('ranked', { rank }, { priority: rank });
}
const worker = new Worker('orders', async (job) => handlers[job.name](job), options);
await until(() => ranked.length === 4);
assert.deepEqual(ranked, [1, 70_000, 1_999_999, 2_000_000]);

const data = { text: 'Zoë "x"', numbers: [1, 2.5, 2 ** 53 - 1] };
const delayed = await queue.add('echo', data, { delay: 300 });
assert.deepEqual(await delayed.waitUntilFinished(events), data);
const done = await queue.getJob(delayed.id);
assert.ok(done.processedOn >= done.timestamp + 300, 'a delayed job ran early');

const distant = await queue.add('echo', 'soon', { delay: 3_600_000 });
assert.equal(await distant.getState(), 'delayed');
await distant.promote();
assert.equal(await distant.waitUntilFinished(events), 'soon');

const retries = { attempts: 3, backoff: { type: 'exponential', delay: 20 } };
const recovers = await queue.add('flaky', { failures: 2 }, retries);
assert.equal(await recovers.waitUntilFinished(events), 2);
const hopeless = await queue.add('flaky', { failures: 9 }, retries);
await assert.rejects(hopeless.waitUntilFinished(events), /the bank is away/);
assert.equal((await queue.getJob(hopeless.id)).attemptsMade, 3);

const leaf = (value) => ({ name: 'echo', queueName: 'orders', data: value });
const sum = (...children) => ({ name: 'sum', queueName: 'orders', children });
const flow = await flows.add(sum(leaf(1), sum(leaf(20), leaf(300))));
assert.equal(await flow.job.waitUntilFinished(events), 321);

// The second job of an ID is ignored.
const numbered = (_, i) => ({ name: 'echo', data: i, opts: { jobId: `j${i % 100}` } });
await queue.addBulk(Array.from({ length: 200 }, numbered));
await until(async () => (await queue.getCompletedCount()) === 112);
assert.deepEqual(await queue.getJobCounts('failed', 'waiting', 'active', 'delayed'), {
  failed: 1,
  waiting: 0,
  active: 0,
  delayed: 0,
});
assert.equal((await queue.getWorkers()).length, 1); // from CLIENT LIST

await worker.close();
await queue.obliterate();
assert.equal(await queue.getCompletedCount(), 0);
await Promise.all([queue.close(), events.close(), flows.close()]);
cluster?.disconnect();
