import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { STATUS_PORT } from '../../lib/api/wire/instance';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { API_CONTACT_PATH, type ApiContact } from '../../lib/api/wire/status-port';

export interface HttpReply {
  readonly status: number;
  readonly body: string;
  readonly contentType?: string;
}

export interface StatusSources {
  getReport(): InstanceReport;
  getApiContact(): ApiContact;
  scrape(): Promise<string>;
  /** Answers a request for a feature's route. Resolves to undefined if no feature has that route. */
  serve(url: string): Promise<HttpReply | undefined>;
}

export function buildJsonReply(value: object): HttpReply {
  return { status: 200, body: JSON.stringify(value), contentType: 'application/json' };
}

/**
 * Starts the HTTP server for probes, status and metrics. Liveness checks only that the agent runs, because the failover
 * protocol decides what to do about a failing database.
 */
export async function serveStatus(host: string | undefined, sources: StatusSources): Promise<Server> {
  const server = createServer(({ url = '' }, response) => {
    void answer(url, sources).then(({ status, body, contentType }) =>
      response.writeHead(status, contentType ? { 'content-type': contentType } : {}).end(body),
    );
  });
  await once(server.listen({ host, port: STATUS_PORT }), 'listening');
  return server;
}

async function answer(url: string, sources: StatusSources): Promise<HttpReply> {
  switch (url) {
    case '/livez':
      return { status: 200, body: 'ok\n' };
    case '/readyz': {
      const { ready, message } = sources.getReport();
      return { status: ready ? 200 : 503, body: `${message}\n` };
    }
    case '/status':
      return buildJsonReply(sources.getReport());
    case '/metrics':
      return { status: 200, body: await sources.scrape(), contentType: 'text/plain; version=0.0.4' };
    case API_CONTACT_PATH:
      return buildJsonReply(sources.getApiContact());
    default:
      return (await sources.serve(url)) ?? { status: 404, body: '' };
  }
}
