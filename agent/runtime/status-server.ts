import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { messageOf } from '../../kube/errors';
import { STATUS_PORT } from '../../lib/api/wire/instance';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { API_CONTACT_PATH, type ApiContact, type InstanceLoad, LOAD_PATH } from '../../lib/api/wire/status-port';

/** Liveness asks only whether the agent runs: what to do about a failing database is the protocol's decision. */
export async function serveStatus(
  host: string | undefined,
  report: () => InstanceReport,
  metrics: () => Promise<string>,
  load: () => Promise<InstanceLoad>,
  apiContact: () => ApiContact,
): Promise<Server> {
  const server = createServer((request, response) => {
    if (request.url === '/livez') return void response.end('ok\n');
    if (request.url === '/readyz') {
      const { ready, message } = report();
      return void response.writeHead(ready ? 200 : 503).end(`${message}\n`);
    }
    if (request.url === '/metrics') {
      return void metrics().then(
        (text) => response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' }).end(text),
        (error: unknown) => response.writeHead(500).end(`${messageOf(error)}\n`),
      );
    }
    if (request.url === LOAD_PATH) {
      return void load().then(
        (found) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(found)),
        (error: unknown) => response.writeHead(503).end(`${messageOf(error)}\n`),
      );
    }
    if (request.url === API_CONTACT_PATH) {
      return void response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(apiContact()));
    }
    if (request.url !== '/status') return void response.writeHead(404).end();
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(report()));
  });
  await once(server.listen({ host, port: STATUS_PORT }), 'listening');
  return server;
}
