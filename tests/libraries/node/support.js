import { setTimeout as sleep } from 'node:timers/promises';

export const address = { host: '127.0.0.1', port: Number(process.argv[2]) };

// Polls until the condition holds.
export async function until(condition) {
  const deadline = Date.now() + 20_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`still waiting for ${condition}`);
    await sleep(5);
  }
}
