import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';

/** Finds a port on which nothing listens, for a program that cannot report a port that it has picked itself. */
export async function findFreePort(host: string): Promise<number> {
  const server = createServer();
  await once(server.listen(0, host), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
