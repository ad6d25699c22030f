import assert from 'node:assert/strict';
import { createCluster } from 'redis';
import { address } from './support.js';

for (const RESP of [2, 3]) {
  const options = { rootNodes: [{ socket: address }], useReplicas: true, RESP };
  const cluster = await createCluster(options).connect();
  assert.deepEqual([cluster.masters.length, cluster.replicas.length], [3, 3]);
  for (const key of ['a', 'b', 'c']) {
    assert.deepEqual(await cluster.multi().set(key, RESP).incr(key).exec(), ['OK', RESP + 1]);
  }
  await cluster.close();
}
