import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from 'pg';
import { readLogin } from '../chaos/writers';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';

/** A connection that is refused or lost, or a server that shuts down, starts up or has crashed. */
const TEMPORARY = /^(ECONNREFUSED|ECONNRESET|EPIPE|57P0[123]|undefined Connection terminated)/;

// Commits wait for the standby, so each new primary stays closed until the former one is back.
describeSandboxOnly('a client of the read-write Service', () => {
  const db = new Database(useNamespace('switchover-errors'), 'db');

  beforeAll(async () => {
    await db.create({ instances: 2, highAvailability: { synchronousReplication: true }, deletionPolicy: 'Delete' });
    await db.query('create table written (id int primary key)');
  });
  afterAll(() => db.remove());

  let lastId = 0;

  test.each<[string, () => Promise<unknown>]>([
    ['a switchover', () => howdah('switchover', db)],
    [
      'a restart of the primary',
      async () => howdah('restart', db, '--instance', (await untilHealthy(db)).primary.name),
    ],
    ['a crash of the primary', async () => faults().killContainer((await untilHealthy(db)).primary.key)],
  ])('meets only temporary errors in %s', async (_, act) => {
    const { term } = await untilHealthy(db);
    const config = { ...(await readLogin(db)), ...(await db.address('rw')) };
    const [errors, committed] = [new Set<string>(), [] as number[]];
    let stopped = false;
    const write = async (): Promise<void> => {
      while (!stopped) {
        const [connection, id] = [new Client(config).on('error', () => undefined), ++lastId];
        try {
          await connection.connect();
          await connection.query('insert into written values ($1)', [id]);
          committed.push(id);
        } catch (error) {
          errors.add(`${(error as { code?: string }).code} ${(error as Error).message}`);
        }
        await connection.end();
        await sleep(10);
      }
    };
    const writers = [write(), write()];
    try {
      await act();
      await eventually(async () => expect((await untilHealthy(db)).term).toBeGreaterThan(term));
      const before = lastId;
      await eventually(() => expect(committed.at(-1)).toBeGreaterThan(before));
    } finally {
      stopped = true;
      await Promise.all(writers);
    }
    expect(errors.size).toBeGreaterThan(0);
    expect([...errors].filter((error) => !TEMPORARY.test(error))).toEqual([]);
    const stored = new Set((await db.query('select id from written')).map(({ id }) => id));
    expect(committed.filter((id) => !stored.has(id))).toEqual([]);
  });
});
