import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import { type Answer, type BindAddress, send } from './endpoints';
import type { ServingPair } from './webhook-certificate';

/** The API server sends a whole list in one request. */
const LARGEST_BODY_MIB = 64;

/** Answers each POST over TLS, whatever its path. */
export async function serveWebhook(
  address: BindAddress,
  pair: ServingPair,
  answer: (body: string) => Answer,
): Promise<Server> {
  const respond = async (request: IncomingMessage): Promise<Answer> => {
    if (request.method !== 'POST') return { code: 405, body: 'Use POST.\n' };
    const body = await readBody(request);
    if (body !== undefined) return answer(body);
    return { code: 413, body: `A request may have ${LARGEST_BODY_MIB} MiB. List fewer objects at a time.\n` };
  };
  const server = createServer(pair, (request, response) => {
    respond(request).then(
      (each) => send(response, each),
      // The caller has hung up.
      () => response.destroy(),
    );
  });
  // Longer than the API server keeps an idle connection, so that it never sends on one that we are closing.
  server.keepAliveTimeout = 120_000;
  await once(server.listen(address), 'listening');
  return server;
}

/** `undefined` when it is too large. */
async function readBody(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let room = LARGEST_BODY_MIB * 2 ** 20;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    room -= chunk.length;
    if (room >= 0) chunks.push(chunk);
  }
  return room >= 0 ? Buffer.concat(chunks).toString() : undefined;
}
