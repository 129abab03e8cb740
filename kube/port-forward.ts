import { Duplex } from 'node:stream';
import { type ClientOptions, WebSocket } from 'ws';
import type { KubeClient } from './client';
import { ApiError, ConnectionError } from './errors';
import { formatKey, type ObjectKey, objectPath } from './objects';
import { Pod } from './resources';
import { readStatus } from './transport';

const DATA_CHANNEL = 0;
const PORT_BYTES = 2;
/**
 * The interval of pings. Load balancers drop a connection that is idle for long, as that of an open `psql` often is.
 */
const PING_MS = 20_000;

/**
 * Opens one TCP connection to a pod's port, through the API server. The protocol has no half-close, so ending the
 * stream closes both directions.
 */
export async function portForward(
  client: KubeClient,
  pod: ObjectKey,
  port: number,
  timeoutMs = 15_000,
): Promise<Duplex> {
  const url = client.transport.url({ path: objectPath(Pod, pod, 'portforward'), query: { ports: port } });
  url.protocol = url.protocol === 'http:' ? 'ws:' : 'wss:';
  const label = `Forwarding to port ${port} of pod ${formatKey(pod)}`;
  const options = (await client.transport.requestOptions()) as ClientOptions;
  const socket = new WebSocket(url, 'v4.channel.k8s.io', { ...options, handshakeTimeout: timeoutMs });
  return new Promise((resolve, reject) => {
    socket.once('open', () => resolve(toStream(socket, label)));
    socket.on('error', (error) => reject(new ConnectionError(`${label}: ${error.message}`, false, { cause: error })));
    socket.once('unexpected-response', (_request, response) => {
      void readStatus(response)
        .then((status) => reject(new ApiError(label, status)), reject)
        .finally(() => socket.terminate());
    });
  });
}

/**
 * Wraps the WebSocket in a stream. Each message starts with its channel: 0 for data, 1 for errors. The first message of
 * each channel also carries the port's number, which is skipped.
 */
function toStream(socket: WebSocket, label: string): Duplex {
  const stream = new Duplex({
    allowHalfOpen: false,
    read: () => socket.resume(),
    write: (chunk: Buffer, _encoding, done) => socket.send(Buffer.concat([Buffer.of(DATA_CHANNEL), chunk]), done),
    final(done) {
      socket.close();
      done();
    },
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  const opened = new Set<number | undefined>();
  socket.on('message', (message: Buffer) => {
    if (message.length === 0) return;
    const channel = message[0];
    const payload = message.subarray(opened.has(channel) ? 1 : 1 + PORT_BYTES);
    opened.add(channel);
    if (payload.length === 0) return;
    if (channel !== DATA_CHANNEL) stream.destroy(new ConnectionError(`${label}: ${payload.toString()}`, false));
    else if (!stream.push(payload)) socket.pause();
  });
  const pings = setInterval(() => socket.ping(), PING_MS).unref();
  socket.on('error', (error) => stream.destroy(error));
  socket.on('close', () => {
    clearInterval(pings);
    stream.push(null);
  });
  return stream;
}
