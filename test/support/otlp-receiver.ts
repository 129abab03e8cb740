import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface ReceivedSpan {
  readonly name: string;
  readonly traceId: string;
  readonly spanId: string;
  readonly parentSpanId?: string;
  readonly milliseconds: number;
  readonly failed: boolean;
  readonly attributes: Record<string, unknown>;
  readonly events: Record<string, unknown>[];
  readonly resource: Record<string, unknown>;
}

const flatten = ({ attributes = [] }: any): Record<string, unknown> =>
  Object.fromEntries(attributes.map(({ key, value }: any) => [key, Object.values(value)[0]]));

/** A collector on loopback that records the traces which it receives as OTLP over HTTP with JSON. */
export class OtlpReceiver {
  readonly requests: { url?: string; headers: IncomingHttpHeaders; body: string }[] = [];
  answer = 200;
  private readonly server = createServer(async (request, response) => {
    this.requests.push({ url: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(this.answer, { 'Content-Type': 'application/json' }).end('{}');
  });

  /** Starts listening, and returns the collector's URL. */
  async start(): Promise<string> {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  get spans(): ReceivedSpan[] {
    return this.requests
      .flatMap(({ body }) => JSON.parse(body).resourceSpans)
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans
          .flatMap(({ spans }: any) => spans)
          .map((span: any) => ({
            ...span,
            milliseconds: Number(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano)) / 1e6,
            failed: span.status?.code === 2,
            attributes: flatten(span),
            events: span.events.map(flatten),
            resource: flatten(resource),
          })),
      );
  }
}
