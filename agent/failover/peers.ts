import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request, type Server } from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext, type TLSSocket } from 'node:tls';
import { isDeepStrictEqual } from 'node:util';
import { getErrorMessage } from '../../kube/errors';
import { parseStored, tryParseStored } from '../../lib/api/schema/stored-format';
import { type Command, type CommandResult, commandSchema } from '../../lib/api/wire/commands';
import { INSTANCE_COMMON_NAME, PEER_PORT, PEER_SERVER_NAME } from '../../lib/api/wire/instance';
import type { Credentials } from '../runtime/credentials';
import { decodeMessage, encodeMessage, type Message, messageSchema } from './protocol/messages';

const MAX_BODY_BYTES = 256 * 1024;

const UNKNOWN_COMMAND: CommandResult = {
  accepted: false,
  message: 'Its agent does not know this command. Use the howdah of its version, or replace its pod.',
};

export interface PeerHandlers {
  message(message: Message): void;
  command(command: Command): CommandResult;
  /** Called when a request could not be read, or had a newer format. */
  onRefused(error: unknown): void;
}

/** Exchanges messages with the other agents and receives commands from the CLI, over mutual TLS and by IP address. */
export class Peers {
  private readonly server: Server;
  private agent: Agent;

  constructor(
    private tls: Credentials['tls'],
    handlers: PeerHandlers,
  ) {
    const options = { ...tls, requestCert: true, rejectUnauthorized: true, keepAliveTimeout: 60_000 };
    this.server = createServer(options, (incoming, response) => {
      handleRequest(incoming, response, handlers).catch((error: unknown) => {
        handlers.onRefused(error);
        response.writeHead(400).end(getErrorMessage(error));
      });
    });
    this.agent = createClientAgent(tls);
  }

  async listen(host: string | undefined): Promise<void> {
    await once(this.server.listen({ host, port: PEER_PORT }), 'listening');
  }

  /** Switches to new certificates. Incoming connections stay open, since they were verified when they were made. */
  updateTls(tls: Credentials['tls']): void {
    if (isDeepStrictEqual(tls, this.tls)) return;
    this.tls = tls;
    this.server.setSecureContext(tls);
    this.agent.destroy();
    this.agent = createClientAgent(tls);
  }

  /** A message that cannot be delivered is dropped, since the protocol repeats whatever matters. */
  send(host: string, message: Message, timeoutMs: number): void {
    const body = JSON.stringify(encodeMessage(message));
    const headers = { 'content-length': Buffer.byteLength(body) };
    const outgoing = request({ host, port: PEER_PORT, method: 'POST', path: '/message', headers, agent: this.agent });
    const timer = setTimeout(() => outgoing.destroy(), timeoutMs);
    outgoing.on('response', (response) => response.resume());
    outgoing.on('error', () => undefined);
    outgoing.on('close', () => clearTimeout(timer));
    outgoing.end(body);
  }
}

function createClientAgent(tls: Credentials['tls']): Agent {
  return new Agent({
    secureContext: createSecureContext(tls),
    servername: PEER_SERVER_NAME,
    keepAlive: true,
    maxFreeSockets: 2,
    timeout: 30_000,
  });
}

/**
 * The connections whose certificate has been checked. Reading it for every request would cost more than the heartbeat.
 */
const trustedSockets = new WeakSet<TLSSocket>();

async function handleRequest(
  incoming: IncomingMessage,
  response: ServerResponse,
  handlers: PeerHandlers,
): Promise<void> {
  const socket = incoming.socket as TLSSocket;
  if (!trustedSockets.has(socket) && socket.getPeerCertificate().subject.CN !== INSTANCE_COMMON_NAME) {
    return void response.writeHead(403).end();
  }
  trustedSockets.add(socket);
  if (Number(incoming.headers['content-length']) > MAX_BODY_BYTES) return void response.writeHead(413).end();

  if (incoming.method === 'POST' && incoming.url === '/message') {
    handlers.message(decodeMessage(parseStored("A peer's message", messageSchema, await text(incoming))));
    response.writeHead(204).end();
  } else if (incoming.method === 'POST' && incoming.url === '/command') {
    const command = tryParseStored('The command', commandSchema, await text(incoming));
    const result = command ? handlers.command(command) : UNKNOWN_COMMAND;
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ format: 1, ...result }));
  } else {
    response.writeHead(404).end();
  }
}
