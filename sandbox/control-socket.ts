import { once } from 'node:events';
import { rmSync } from 'node:fs';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { getErrorMessage } from '../kube/errors';

type Operations<Api> = { [Name in keyof Api]: (...args: never[]) => unknown };

/** `Api` as seen from another process. */
export type Remote<Api extends Operations<Api>> = {
  [Name in keyof Api]: (...args: Parameters<Api[Name]>) => Promise<Awaited<ReturnType<Api[Name]>>>;
};

interface Call {
  readonly name: string;
  readonly args: never[];
}

interface Reply {
  readonly result?: unknown;
  readonly error?: string;
}

/** Serves the functions of `api` on a Unix socket, with one JSON call and one JSON reply per connection. */
export async function serveControlSocket<Api extends Operations<Api>>(socketPath: string, api: Api): Promise<void> {
  async function handleRequest(request: string): Promise<Reply> {
    try {
      const { name, args } = JSON.parse(request) as Call;
      if (!Object.hasOwn(api, name)) throw new Error(`${socketPath} has no operation ${name}.`);
      return { result: await api[name as keyof Api](...args) };
    } catch (error) {
      return { error: getErrorMessage(error) };
    }
  }

  rmSync(socketPath, { force: true });
  const server = net.createServer({ allowHalfOpen: true }, (socket) => {
    let request = '';
    socket.setEncoding('utf8');
    socket.on('data', (chunk: string) => (request += chunk));
    socket.on('end', () => void handleRequest(request).then((reply) => socket.end(JSON.stringify(reply))));
    socket.on('error', () => socket.destroy());
  });
  await once(server.listen(socketPath), 'listening');
}

/** Returns a client that sends each method call to the process that serves this socket. */
export function connectToControlSocket<Api extends Operations<Api>>(socketPath: string): Remote<Api> {
  async function call(name: string, args: unknown[]): Promise<unknown> {
    const socket = net.connect(socketPath).end(JSON.stringify({ name, args }));
    const reply = await text(socket);
    if (reply === '') throw new Error(`The process behind ${socketPath} ended before it answered.`);
    const { result, error } = JSON.parse(reply) as Reply;
    if (error !== undefined) throw new Error(error);
    return result;
  }

  return new Proxy({} as Remote<Api>, {
    // The proxy must have no `then`, or `await` would treat it as a promise.
    get: (_, name) =>
      typeof name === 'string' && name !== 'then' ? (...args: unknown[]) => call(name, args) : undefined,
  });
}
