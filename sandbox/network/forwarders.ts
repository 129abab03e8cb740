import net from 'node:net';
import type { Endpoint, Route } from './ruleset';

interface Forwarder {
  readonly server: net.Server;
  endpoints: readonly Endpoint[];
}

function join(client: net.Socket, endpoint: Endpoint): void {
  const upstream = net.connect({ ...endpoint, allowHalfOpen: true, noDelay: true });
  client.pipe(upstream).pipe(client);
  client.on('error', () => upstream.destroy());
  upstream.on('error', () => client.resetAndDestroy());
}

/**
 * Implements Services on loopback, with a TCP proxy for each port. A change of routes leaves open connections alone.
 */
export class Forwarders {
  private readonly forwarders = new Map<string, Forwarder>();

  constructor(private readonly onError: (route: Route, error: Error) => void) {}

  update(routes: readonly Route[]): void {
    const wanted = new Map(routes.map((route) => [`${route.host}:${route.port}`, route]));
    for (const [key, { server }] of this.forwarders) {
      if (wanted.has(key)) continue;
      server.close();
      this.forwarders.delete(key);
    }
    for (const [key, route] of wanted) {
      const forwarder = this.forwarders.get(key) ?? this.listen(route);
      forwarder.endpoints = route.endpoints;
      this.forwarders.set(key, forwarder);
    }
  }

  private listen(route: Route): Forwarder {
    let connections = 0;
    const server = net.createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
      const endpoint = forwarder.endpoints[connections++ % forwarder.endpoints.length];
      if (endpoint) join(client, endpoint);
      else client.on('error', () => undefined).resetAndDestroy();
    });
    const forwarder: Forwarder = { server, endpoints: [] };
    server.on('error', (error) => this.onError(route, error)).listen(route.port, route.host);
    return forwarder;
  }
}
