// A primary whose transactions are read-only by default can be reached in every way, and its agent goes on working.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { ensurePostgreSQL } from '../../sandbox/tools/catalog';
import { Database, type Route } from '../support/database';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { UPGRADE_WAIT } from '../support/upgrades';

const namespace = useNamespace('read-only');
const QUESTION = "select pg_is_in_recovery(), current_setting('transaction_read_only')";

describeSandboxOnly('with default_transaction_read_only', () => {
  describe.each(['12', '18'])('PostgreSQL %s', (version) => {
    const db = new Database(namespace, `db${version}`);

    /** Asks by the Secret's `uri`. Its host resolves only inside pods, so the address is given beside it. */
    async function psql(libpq: string, route: Route): Promise<string> {
      const [{ uri }, { host }, bin] = [await db.credentials(), await db.address(route), await ensurePostgreSQL(libpq)];
      return (await promisify(execFile)(path.join(bin, 'psql'), [`${uri}&hostaddr=${host}`, '-Atc', QUESTION])).stdout;
    }

    beforeAll(async () => {
      await db.declare({
        version,
        instances: 2,
        parameters: { default_transaction_read_only: 'on' },
        pooler: { instances: 1 },
        databases: [{ name: 'reports', extensions: ['pg_trgm'] }],
        roles: [{ name: 'reader', grants: [{ database: 'reports', access: 'ReadOnly' }] }],
        deletionPolicy: 'Delete',
      });
      await db.settled(UPGRADE_WAIT);
      await eventually(() => db.query('select', 'pooler'), UPGRADE_WAIT);
    }, 900_000);
    beforeEach(async () => {
      await untilHealthy(db);
      await db.query('select');
    });
    afterAll(() => db.remove());

    test.each([...new Set(['12', version])])(
      'is reached by the uri with libpq %s, directly and pooled',
      async (libpq) => {
        expect([await psql(libpq, 'rw'), await psql(libpq, 'pooler')]).toEqual(['f|on\n', 'f|on\n']);
      },
    );

    test('is reached by howdah psql', async () => {
      const { stdout } = await runHowdah(['psql', db.name, '-n', namespace, '--', '-Atc', QUESTION]);
      expect(stdout).toBe('f|on\n');
    });

    test('is not said to take writes, and has its roles, databases and extensions', async () => {
      const ready = await db.condition('Ready', { status: 'True', reason: 'PrimaryReadOnly' });
      expect(ready.message).not.toContain('takes writes');
      await db.condition('AccessApplied', { status: 'True' });
      const installed = "select extname from pg_extension where extname = 'pg_trgm'";
      expect(await db.query(installed, 'rw', { database: 'reports' })).toHaveLength(1);
    });

    test('switches over, and the former primary sends away a client that came to write', async () => {
      const { primary } = await untilHealthy(db);
      await runHowdah(['switchover', db.name, '-n', namespace]);
      const stray = await eventually(() => db.connect({ pod: primary.name }));
      try {
        expect((await stray.query('select pg_is_in_recovery() as standby')).rows).toEqual([{ standby: true }]);
        await expect(stray.query('create table misplaced ()')).rejects.toMatchObject({ code: '25006' });
        await eventually(() => expect(stray.query('select')).rejects.toThrow());
      } finally {
        await stray.end();
      }
      expect((await untilHealthy(db)).primary.name).not.toBe(primary.name);
      await eventually(async () => expect(await psql(version, 'rw')).toBe('f|on\n'));
    });
  });
});
