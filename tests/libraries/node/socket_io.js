import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createAdapter, createShardedAdapter } from '@socket.io/redis-adapter';
import { createClient } from 'redis';
import { Server } from 'socket.io';
import { io as connect } from 'socket.io-client';
import { address, until } from './support.js';

// A web server, with one visitor who is in a room of that name.
async function startNode(makeAdapter, room) {
  const clients = [];
  for (let i = 0; i < 2; i++) clients.push(await createClient({ socket: address }).connect());
  const http = createServer().listen(0, address.host);
  await once(http, 'listening');
  const io = new Server(http, { adapter: makeAdapter(...clients) });
  io.on('connection', (socket) => socket.join(room));

  const url = `ws://${address.host}:${http.address().port}`;
  const visitor = connect(url, { transports: ['websocket'] });
  const heard = [];
  visitor.on('news', (news) => heard.push(news));
  visitor.on('who', (answer) => answer(room));
  await new Promise((resolve) => visitor.on('connect', resolve));
  await clients[1].ping(); // after the adapter's subscriptions

  async function stop() {
    visitor.close();
    await io.close();
    await Promise.all(clients.map((client) => client.close()));
  }
  return { io, heard, stop };
}

for (const makeAdapter of [createAdapter, createShardedAdapter]) {
  const east = await startNode(makeAdapter, 'east');
  const west = await startNode(makeAdapter, 'west');

  const bytes = Buffer.from([0, 255, 13, 10]);
  east.io.to('west').emit('news', bytes);
  await until(() => west.heard.length === 1);
  west.io.emit('news', 'for all');
  await until(() => east.heard.length === 1 && west.heard.length === 2);
  assert.deepEqual([east.heard, west.heard], [['for all'], [bytes, 'for all']]);

  // These wait for as many answers as PUBSUB counts subscribers.
  assert.equal((await east.io.fetchSockets()).length, 2);
  assert.deepEqual((await east.io.timeout(20_000).emitWithAck('who')).sort(), ['east', 'west']);
  await Promise.all([east.stop(), west.stop()]);
}
process.exit(); // the adapter leaves the timers of answered requests running
