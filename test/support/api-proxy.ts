import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { type ClientOptions, KubeClient } from '../../kube/client';
import { client } from './client';

interface Link {
  readonly sockets: Socket[];
  requestsPass: boolean;
  answersPass: boolean;
}

/** A TCP proxy on loopback in front of the real API server, with which a test breaks its clients' connections. */
export class ApiProxy {
  /** How many connections clients have opened, refused ones included. */
  connections = 0;
  private refusing = false;
  private readonly links = new Set<Link>();
  private readonly clients: KubeClient[] = [];
  private readonly upstream = new URL(client.transport.credentials.server);
  private readonly server = createServer({ noDelay: true }, (socket) => this.accept(socket));

  static async start(): Promise<ApiProxy> {
    const proxy = new ApiProxy();
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    return proxy;
  }

  /** Creates an administrator's client that goes through the proxy, and still checks the API server's certificate. */
  client(options: ClientOptions = {}): KubeClient {
    const { credentials } = client.transport;
    const check = (_host: string, certificate: PeerCertificate) =>
      checkServerIdentity(this.upstream.hostname, certificate);
    const proxied = new KubeClient(
      {
        server: `https://127.0.0.1:${(this.server.address() as AddressInfo).port}`,
        namespace: credentials.namespace,
        requestOptions: async () => ({ ...(await credentials.requestOptions()), checkServerIdentity: check }),
        refresh: () => credentials.refresh(),
      },
      options,
    );
    this.clients.push(proxied);
    return proxied;
  }

  /** Leaves the open connections open but drops their data, as when a NAT forgets them. New connections work. */
  silence(): void {
    for (const link of this.links) link.requestsPass = link.answersPass = false;
  }

  /** Delivers the requests of the open connections, but drops the responses. New connections work. */
  dropAnswers(): void {
    for (const link of this.links) link.answersPass = false;
  }

  /** Resets every connection, open or new, until `restore`. */
  refuse(): void {
    this.refusing = true;
    for (const { sockets } of this.links) sockets.forEach((socket) => socket.destroy());
  }

  restore(): void {
    this.refusing = false;
  }

  close(): void {
    for (const each of this.clients) each.close();
    this.refuse();
    this.server.close();
  }

  private accept(downstream: Socket): void {
    this.connections += 1;
    if (this.refusing) return void downstream.resetAndDestroy();
    const upstream = connect({ host: this.upstream.hostname, port: Number(this.upstream.port || 443), noDelay: true });
    const link: Link = { sockets: [downstream, upstream], requestsPass: true, answersPass: true };
    this.links.add(link);
    downstream.on('data', (data) => link.requestsPass && upstream.write(data));
    upstream.on('data', (data) => link.answersPass && downstream.write(data));
    upstream.on('close', () => link.answersPass && downstream.end());
    downstream.on('close', () => {
      this.links.delete(link);
      upstream.destroy();
    });
    // An error is followed by `close`.
    for (const socket of link.sockets) socket.on('error', () => undefined);
  }
}

/** Gives each test a fresh proxy. */
export function useApiProxy(): () => ApiProxy {
  let proxy: ApiProxy;
  beforeEach(async () => {
    proxy = await ApiProxy.start();
  });
  afterEach(() => proxy.close());
  return () => proxy;
}
