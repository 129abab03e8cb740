import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { DeadServerDetector } from '../../../../agent/programs/pooler/dead-servers';
import { findFreePort } from '../../../support/free-port';

const host = '127.0.0.1';

// A server that does not answer at all needs a cut network link, so test/long/pooler-clients.test.ts tests that case.
test('a server that accepts or refuses a connection is not dead, and is probed once for all its connections', async () => {
  let accepted = 0;
  const server = createServer((socket) => socket.on('close', () => accepted++).resume());
  await once(server.listen(0, host), 'listening');
  const open = (server.address() as AddressInfo).port;
  const closed = await findFreePort(host);
  const suspects = [open, open, closed].map((port) => ({ host, port }));
  const detector = new DeadServerDetector(100);
  try {
    expect(detector.findDead(suspects)).toEqual([]);
    while (accepted === 0) await sleep(10);
    await sleep(150);
    expect(accepted).toBe(1);
    expect(detector.findDead(suspects)).toEqual([]);
  } finally {
    server.close();
  }
});
