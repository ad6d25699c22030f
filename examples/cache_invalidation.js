// A cache in the process, which a feed keeps right across disconnects and restarts.
//
// It remembers the ID of the last record that it handled and goes on from there, so a disconnect
// costs only the keys that changed. If that place has been trimmed, FEEDGAP says so.
//
// Start a server with ./dev run, then: node examples/cache_invalidation.js [redis://localhost:6379]
// Type keys such as user:1 to read them, and change them meanwhile with redis-cli.

import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "redis";

const FEED = "user-changes";
const PREFIX = "user:";

// Holds promises, so that a record also invalidates a read that is still under way.
const cache = new Map();

async function get(keybell, key) {
  if (!key.startsWith(PREFIX)) return keybell.get(key);
  if (!cache.has(key)) cache.set(key, keybell.get(key));
  try {
    return await cache.get(key);
  } catch (error) {
    cache.delete(key);
    throw error;
  }
}

function forgetAll(cause) {
  cache.clear();
  console.log(`forgot everything: ${cause}`);
}

// Gives a real record's ID, even in a new feed: a reader at 0-0 is never told of a gap.
async function start(keybell) {
  await keybell.sendCommand(["FEED.CREATE", FEED, "MATCH", `${PREFIX}*`, "CHANNEL", FEED]);
  await keybell.publish(FEED, "a cache has started");
  return (await keybell.xInfoStream(FEED))["last-generated-id"];
}

async function follow(reader, place) {
  while (reader.isOpen) {
    try {
      const reply = await reader.xRead({ key: FEED, id: place }, { BLOCK: 1000, COUNT: 500 });
      // To XREAD, a feed that was dropped is a stream that has yet to begin.
      if (!reply && !(await reader.exists(FEED))) {
        place = await start(reader);
        forgetAll("no feed");
      }
      for (const { id, message: record } of reply?.[0].messages ?? []) {
        if (record.event === "flushdb") forgetAll("flush");
        else if (cache.delete(record.key)) console.log(`forgot ${record.key}`);
        place = id;
      }
    } catch (error) {
      if (error.message.startsWith("FEEDGAP")) {
        forgetAll("gap");
        place = error.message.split(" ").at(-1);
      } else if (reader.isOpen) {
        console.error(`will go on from ${place}: ${error.message}`);
        await sleep(200); // the client reconnects by itself
      }
    }
  }
}

const url = process.argv[2] ?? "redis://localhost:6379";
const connect = () => createClient({ url }).on("error", () => {}).connect();
const [keybell, reader] = await Promise.all([connect(), connect()]);

const following = follow(reader, await start(keybell));

for await (const key of createInterface({ input: process.stdin })) {
  const source = cache.has(key) ? "cache" : "server";
  console.log(await get(keybell, key).then((value) => `${key} is ${value} (${source})`, String));
}
keybell.destroy();
reader.destroy();
await following;
