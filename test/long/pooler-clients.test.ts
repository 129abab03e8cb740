// What a client may expect of a direct connection, it may expect of a pooled one.
import { once } from 'node:events';
import { createConnection } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'pg';
import { Pod } from '../../kube/resources';
import { POOLER_PORT } from '../../lib/api/wire/pooler';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { between, faults } from '../support/faults';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { untilPoolerSettled } from '../support/pooler';
import { describeSandboxOnly, isolatedOnly } from '../support/sandbox-only';

const CANCEL_REQUEST = 80877102;
const getPoolerAddress = ({ status }: Pod) => ({ host: status!.podIP!, port: POOLER_PORT });

/** What a driver sends on a connection of its own, which a Service may lead to any pod. */
async function sendCancel(connection: Client, through: Pod): Promise<void> {
  const { processID, secretKey } = connection as unknown as Record<'processID' | 'secretKey', number>;
  const packet = Buffer.alloc(16);
  [16, CANCEL_REQUEST, processID, secretKey].forEach((word, index) => packet.writeInt32BE(word, 4 * index));
  const socket = createConnection(getPoolerAddress(through)).resume();
  socket.write(packet);
  await once(socket, 'close');
}

describeSandboxOnly('a client of two pooler pods', () => {
  const db = new Database(useNamespace('pooler-clients'), 'db');

  beforeAll(() => db.create({ pooler: { instances: 2 }, deletionPolicy: 'Delete' }));
  afterEach(() => faults().restoreAll());
  afterAll(() => db.remove());

  async function withPoolerClient(pod: Pod, work: (connection: Client) => Promise<void>): Promise<void> {
    const connection = await db.connect('pooler', { ...getPoolerAddress(pod), query_timeout: 45_000 });
    try {
      await work(connection);
    } finally {
      await connection.end();
    }
  }

  /** Starts a query, and gives the code of the error that a cancel request through the other pod ends it with. */
  async function cancelThrough(connection: Client, through: Pod): Promise<string | undefined> {
    const text = `select pg_sleep(10) -- ${performance.now()}`;
    const outcome = connection.query(text).then(
      () => undefined,
      ({ code }) => code,
    );
    const running = `select from pg_stat_activity where state = 'active' and query = '${text}'`;
    await eventually(async () => expect(await db.query(running)).toHaveLength(1));
    await sendCancel(connection, through);
    return outcome;
  }

  test('gets all rows although it reads nothing for 15 s', async () => {
    const [pod] = await untilPoolerSettled(db);
    await withPoolerClient(pod!, async (connection) => {
      connection.connection.stream.pause();
      const result = connection.query(`select repeat('x', 1000) from generate_series(1, 50000)`);
      await sleep(15_000);
      connection.connection.stream.resume();
      expect((await result).rows.length).toBe(50_000);
    });
  });

  isolatedOnly('gets an error if the primary falls silent in its transaction, and then goes on', async () => {
    const [[pod], { primary }] = await Promise.all([untilPoolerSettled(db), untilHealthy(db)]);
    await withPoolerClient(pod!, async (connection) => {
      await connection.query('begin');
      await faults().cut(...between({ name: pod!.metadata.name, namespace: db.namespace }, primary.key));
      await expect(connection.query('select')).rejects.toThrow(/admin forced disconnect|server conn crashed/);
    });
    await faults().heal();
    await eventually(() => db.query('select', 'pooler', getPoolerAddress(pod!)));
  });

  test('can cancel a query through either pod', async () => {
    const pods = await untilPoolerSettled(db);
    for (const own of pods) {
      await withPoolerClient(own, async (connection) => {
        for (const through of pods) expect(await cancelThrough(connection, through)).toBe('57014');
      });
    }
  });

  test('can cancel a query through a pod that came later, and one on a pod that is ending', async () => {
    const [ending, staying] = (await untilPoolerSettled(db)) as [Pod, Pod];
    await withPoolerClient(staying, async (connection) => {
      await withPoolerClient(ending, async (leaving) => {
        await client.delete(Pod, ending.metadata);
        expect(await cancelThrough(leaving, staying)).toBe('57014');
      });
      const later = (await untilPoolerSettled(db)).find(({ metadata }) => metadata.uid !== staying.metadata.uid)!;
      expect(await cancelThrough(connection, later)).toBe('57014');
      await withPoolerClient(later, async (other) => expect(await cancelThrough(other, staying)).toBe('57014'));
    });
  });
});
