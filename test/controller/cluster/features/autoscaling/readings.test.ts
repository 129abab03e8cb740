import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  type Answer,
  computeReading,
  fetchAgentLoad,
} from '../../../../../controller/cluster/features/autoscaling/readings';

const server = { epoch: 'a', atMs: 1000, activeConnections: 2, transactions: 500, writes: 100, lagBytes: 0 };
const answer = (changes: Partial<typeof server> = {}): Answer => ({
  kind: 'answered',
  server: { ...server, ...changes },
});

test.each<[string, Answer | undefined, Partial<typeof server>, number | undefined]>([
  ['transactions less writes', answer(), { transactions: 800, writes: 200 }, 100],
  ['subtransactions take more IDs than there were transactions', answer(), { transactions: 510, writes: 900 }, 0],
  ['the first answer', undefined, {}, undefined],
  ['after a silence', { kind: 'missing', error: '' }, {}, undefined],
  ['after a restart or a promotion', answer(), { epoch: 'b', transactions: 800 }, undefined],
  ['after a reset of the statistics', answer(), { transactions: 3 }, undefined],
  ['the same answer again', answer(), { atMs: 1000 }, undefined],
])('reads per second: %s', (_, previous, changes, readsPerSecond) => {
  const reading = computeReading(answer({ atMs: 3000, ...changes }), previous);
  expect(reading).toEqual({ kind: 'load', activeConnections: 2, lagBytes: 0, readsPerSecond });
});

async function ask(listener: RequestListener): Promise<Answer> {
  const agent = createServer(listener);
  await once(agent.listen(0, '127.0.0.1'), 'listening');
  try {
    return await fetchAgentLoad('127.0.0.1', (agent.address() as AddressInfo).port, 'team/db-0');
  } finally {
    agent.close();
  }
}

const load = (instance: string): string => JSON.stringify({ format: 1, instance, server });
const missing = (error: string): Answer => ({ kind: 'missing', error });

test.each<[string, number, string, Answer]>([
  ['a measurement', 200, load('team/db-0'), answer()],
  ['an agent that lacks the path', 404, '', { kind: 'outdated' }],
  ['a query that failed', 503, '', missing('its agent answers with HTTP 503')],
  ['another pod', 200, load('other/db-0'), missing('another pod has its address')],
  ['no JSON', 200, 'ok', missing('its answer cannot be read')],
  ['too much', 200, ' '.repeat(20_000) + load('team/db-0'), missing('its answer is too long')],
])("fetching an agent's load handles %s", async (_, status, body, expected) => {
  expect(await ask((_request, response) => response.writeHead(status).end(body))).toEqual(expected);
});

test('a truncated answer counts as missing', async () => {
  const cut = await ask((request, response) => response.write('{', () => request.socket.destroy()));
  expect(cut.kind).toBe('missing');
});
