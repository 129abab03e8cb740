import { once } from 'node:events';
import type { ClientRequest } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { type Convertible, handleConversionReview } from '../../../controller/runtime/conversion/review';
import {
  canServe,
  createServingPair,
  serveWebhook,
  type ServingPair,
  stopWebhook,
} from '../../../controller/runtime/conversion/tls-server';
import { eventually } from '../../support/eventually';

const HOST = 'queues-webhook.ops.svc';
const kind: Convertible = {
  apiVersion: 'test.example.com/v2',
  kind: 'Queue',
  plural: 'queues',
  namespaced: true,
  olderVersions: [{}],
  convert: (object: any, apiVersion) => ({ ...object, apiVersion, spec: { topic: object.spec.subject } }),
};
const queue = { apiVersion: 'test.example.com/v1', kind: 'Queue', metadata: { name: 'jobs' }, spec: { subject: 'é' } };

let pair: ServingPair;
let server: https.Server;
let failures: string[];

beforeAll(async () => {
  pair = await createServingPair(HOST, new Date());
  const answer = (body: string) => handleConversionReview([kind], body, (message) => failures.push(message));
  server = await serveWebhook({ host: '127.0.0.1', port: 0 }, pair, answer);
});
beforeEach(() => (failures = []));
afterAll(() => server.close().closeAllConnections());

async function send(body: string | Buffer, method = 'POST'): Promise<{ code: number; body: string }> {
  const { port } = server.address() as AddressInfo;
  const request = https.request({ host: '127.0.0.1', port, servername: HOST, ca: pair.cert, method }).end(body);
  const [response] = await once(request, 'response');
  return { code: response.statusCode, body: await text(response) };
}

async function review(...objects: object[]): Promise<any> {
  const request = { uid: 'u1', desiredAPIVersion: kind.apiVersion, objects };
  return JSON.parse((await send(JSON.stringify({ request }))).body).response;
}

test("the webhook converts for a caller that trusts only the webhook's certificate", async () => {
  const converted = { ...queue, apiVersion: kind.apiVersion, spec: { topic: 'é' } };
  expect(await review(queue, queue)).toEqual({
    uid: 'u1',
    result: { status: 'Success' },
    convertedObjects: [converted, converted],
  });
});

test.each([
  [{ ...queue, spec: undefined }, /^Queue "jobs" cannot become test.example.com\/v2: .*subject/],
  [{ ...queue, kind: 'Topic' }, /does not convert Topic. Add it to its `kinds`/],
])('a failed conversion is answered with its cause', async (object, pattern) => {
  const message = expect.stringMatching(pattern);
  expect(await review(queue, object)).toEqual({ uid: 'u1', result: { status: 'Failure', message } });
  expect(failures).toEqual([message]);
});

test.each(['', '{', 'null', '{"request":{}}', '{"request":{"uid":"u","desiredAPIVersion":"v","objects":[1]}}'])(
  'the body %j is refused',
  async (body) => {
    expect(await send(body)).toEqual({ code: 400, body: expect.stringContaining('Send a ConversionReview') });
  },
);

test('another method and an oversized body are refused', async () => {
  expect(await send('', 'GET')).toMatchObject({ code: 405 });
  expect(await send(Buffer.alloc(64 * 2 ** 20 + 1))).toEqual({ code: 413, body: expect.stringContaining('64 MiB') });
}, 60_000);

test('a stored certificate and key are kept only if they are complete and for this host', async () => {
  const now = new Date();
  expect(canServe(pair, HOST, new Date('2100-01-01'))).toBe(true);
  expect(canServe(pair, 'other.ops.svc', now)).toBe(false);
  expect(canServe({ ...pair, key: (await createServingPair(HOST, now)).key }, HOST, now)).toBe(false);
  expect(canServe({ cert: '', key: '' }, HOST, now)).toBe(false);
});

test('a webhook that stops answers the request under way, and tells a keep-alive connection to close', async () => {
  const ending = await serveWebhook({ host: '127.0.0.1', port: 0 }, pair, (body) => ({ code: 200, body }));
  const { port } = ending.address() as AddressInfo;
  const agent = new https.Agent({ keepAlive: true, servername: HOST, ca: pair.cert });
  const post = () => https.request({ host: '127.0.0.1', port, method: 'POST', agent });
  const answerTo = async (request: ClientRequest) => {
    const [response] = await once(request, 'response');
    return [await text(response), response.headers.connection];
  };
  const slow = post();
  slow.write('begun ');
  await once(ending, 'request');
  expect(await answerTo(post().end('first'))).toEqual(['first', 'keep-alive']);

  const stopped = stopWebhook(ending);
  expect(await answerTo(post().end('second'))).toEqual(['second', 'close']);
  await eventually(() => expect(ending.listening).toBe(false));
  expect((await answerTo(slow.end('and ended')))[0]).toBe('begun and ended');
  agent.destroy();
  await stopped;
}, 30_000);
