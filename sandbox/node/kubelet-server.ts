import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import type { Duplex } from 'node:stream';
import { WebSocketServer } from 'ws';
import { messageOf } from '../../kube/errors';
import { credentialFiles } from '../credentials';
import type { Sandbox } from '../settings';
import { sendLog } from './container-logs';
import type { Fleet } from './fleet';
import type { Machine } from './machine';
import type { PodRunner } from './pod-runner';
import { forwardPort } from './port-forward';

const REFUSAL =
  'The sandbox implements logs, and port-forward to one port over plain WebSocket, but not exec, attach or SPDY. ' +
  "Connect to the pod's or the Service's address instead.";

interface Call {
  readonly pod: PodRunner;
  readonly container: string;
  readonly query: URLSearchParams;
}

/** The part of a kubelet's API to which the API server passes logs and port-forward requests. */
export async function serveKubelet(sandbox: Sandbox, fleet: Fleet, machine: Machine): Promise<void> {
  function parse(request: IncomingMessage, operation: string): Call {
    const { pathname, searchParams: query } = new URL(request.url ?? '', 'https://node');
    const [, requested, namespace, name = '', container = ''] = pathname.split('/');
    if (requested !== operation) throw new Error(REFUSAL);
    if (!machine.connected) throw new Error(`${machine.name} is not reachable.`);
    return { pod: fleet.pod({ namespace, name }), container, query };
  }

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    try {
      const { pod, container, query } = parse(request, 'containerLogs');
      await sendLog(pod, container, query, response);
    } catch (error) {
      if (!response.headersSent) response.writeHead(400, { 'content-type': 'text/plain' });
      response.end(messageOf(error));
    }
  }

  const webSockets = new WebSocketServer({ noServer: true, handleProtocols: () => 'v4.channel.k8s.io' });
  function upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void {
    socket.on('error', () => socket.destroy());
    try {
      const { pod, query } = parse(request, 'portForward');
      const port = Number(query.getAll('port').join());
      if (request.headers.upgrade?.toLowerCase() !== 'websocket' || !(port > 0)) throw new Error(REFUSAL);
      webSockets.handleUpgrade(request, socket, head, (webSocket) => forwardPort(webSocket, pod.site.podIP, port));
    } catch (error) {
      const body = messageOf(error);
      socket.end(`HTTP/1.1 400 Bad Request\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
    }
  }

  const { ca, certificate, key } = credentialFiles(sandbox.layout);
  const tls = { ca: readFileSync(ca), cert: readFileSync(certificate), key: readFileSync(key) };
  const server = https.createServer(
    { ...tls, requestCert: true },
    (request, response) => void answer(request, response),
  );
  await once(server.on('upgrade', upgrade).listen(machine.kubeletPort, sandbox.addresses.controlPlane), 'listening');
}
