// The HTTPS server of the conversion webhook, and its self-signed certificate.
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createServer, type Server } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { type BindAddress, type HttpResponse, sendResponse } from '../http-server';
import { keyMatchesCertificate, parseCertificate, readCertificateFacts } from '../x509/inspect';
import { issueCertificate } from '../x509/issue';

/** A certificate and its private key, as PEM. */
export interface ServingPair {
  readonly cert: string;
  readonly key: string;
}

/** A certificate is backdated, because the clocks of nodes differ. */
const BACKDATE_MS = 60 * 60_000;
/**
 * RFC 5280's date for a certificate that never expires. The API server stops trusting the certificate when the CRD's
 * `caBundle` changes, so an expiry could only cause outages.
 */
const NEVER = new Date('9999-12-31T23:59:59Z');

/** Creates a self-signed certificate for one host. */
export async function createServingPair(host: string, now: Date): Promise<ServingPair> {
  const { certificate, key } = await issueCertificate({
    commonName: 'conversion-webhook',
    dnsNames: [host],
    usages: ['serverAuth'],
    notBefore: new Date(now.getTime() - BACKDATE_MS),
    notAfter: NEVER,
  });
  return { cert: certificate, key };
}

/** Whether the certificate and the key parse, belong together, and are valid for this host now. */
export function canServe({ cert, key }: ServingPair, host: string, now: Date): boolean {
  try {
    const current = readCertificateFacts(cert).notAfter > now.getTime();
    return current && parseCertificate(cert).checkHost(host) !== undefined && keyMatchesCertificate(key, cert);
  } catch {
    return false;
  }
}

/** The limit on a request's body is high, since the API server sends all objects of a list in one request. */
const MAX_BODY_MIB = 64;
/** A connection that carries no request for this long counts as idle. */
const QUIET_MS = 1000;
const SHUTDOWN_TIMEOUT_MS = 5000;

/** Answers each POST over TLS, whatever its path. */
export async function serveWebhook(
  address: BindAddress,
  pair: ServingPair,
  handle: (body: string) => HttpResponse,
): Promise<Server> {
  const respond = async (request: IncomingMessage): Promise<HttpResponse> => {
    if (request.method !== 'POST') return { code: 405, body: 'Use POST.\n' };
    const body = await readBody(request);
    if (body !== undefined) return handle(body);
    return { code: 413, body: `A request may have ${MAX_BODY_MIB} MiB. List fewer objects at a time.\n` };
  };
  const server = createServer(pair, (request, response) => {
    respond(request).then(
      (each) => sendResponse(response, each),
      // Reading the request failed, because the caller has closed the connection.
      () => response.destroy(),
    );
  });
  // This is longer than the API server keeps an idle connection, so that the API server never sends a request on a
  // connection that is being closed.
  server.keepAliveTimeout = 120_000;
  await once(server.listen(address), 'listening');
  return server;
}

/**
 * Stops the server gracefully. The API server keeps its connection to a pod that has left the Service, and does not
 * retry a request that is cut off. So a busy connection first gets `Connection: close` with its next response, and
 * running requests are answered.
 */
export async function stopWebhook(server: Server): Promise<void> {
  server.prependListener('request', (_, response) => response.setHeader('Connection', 'close'));
  await sleep(QUIET_MS);
  const limit = setTimeout(() => server.closeAllConnections(), SHUTDOWN_TIMEOUT_MS);
  await once(server.close(), 'close');
  clearTimeout(limit);
}

/** Returns `undefined` if the body is too large. */
async function readBody(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let room = MAX_BODY_MIB * 2 ** 20;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    room -= chunk.length;
    if (room >= 0) chunks.push(chunk);
  }
  return room >= 0 ? Buffer.concat(chunks).toString() : undefined;
}
