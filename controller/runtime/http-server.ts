import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import { getErrorMessage } from '../../kube/errors';

export interface BindAddress {
  /** If this is left out, the server listens on every address. */
  readonly host?: string;
  readonly port: number;
}

export interface HttpResponse {
  readonly code: number;
  readonly body: string;
  readonly contentType?: string;
}

/**
 * Parses `:8080`, `10.0.0.1:8080`, or an IPv6 address with or without brackets, as `$(POD_IP):8080` gives. `0` turns
 * the server off.
 */
export function parseBindAddress(text: string): BindAddress | undefined {
  if (text === '0') return undefined;
  const [, host, port] = /^\[?([^[\]]*)\]?:(\d+)$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new Error(`"${text}" is not an address to listen on. Use HOST:PORT, :PORT, or 0 for none.`);
  }
  return { host: host || undefined, port: Number(port) };
}

export function sendResponse(response: ServerResponse, { code, body, contentType = 'text/plain' }: HttpResponse): void {
  response.writeHead(code, { 'Content-Type': contentType }).end(body);
}

/** Starts a plain HTTP server with one handler for each path, as probes and metrics need. */
export async function serve(
  address: BindAddress,
  routes: Record<string, () => HttpResponse | Promise<HttpResponse>>,
): Promise<Server> {
  const byPath = new Map(Object.entries(routes));
  const handle = async (path: string): Promise<HttpResponse> =>
    byPath.get(path)?.() ?? { code: 404, body: `Try ${[...byPath.keys()].join(' or ')}.\n` };
  const server = createServer((request, response) => {
    void handle(request.url?.split('?')[0] ?? '')
      .catch((error): HttpResponse => ({ code: 500, body: getErrorMessage(error) }))
      .then((each) => sendResponse(response, each));
  });
  await once(server.listen(address), 'listening');
  return server;
}
