import { MAJOR_VERSIONS } from '../../lib/api/v1/versions';
import { addOrders, archiveRow, readOrderIds, specWithBackups, untilBackupStatus, upTo } from '../support/backups';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { howdah } from '../support/howdah';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { PlainServer } from '../support/plain-server';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';

const LONG = 400_000;

describeSandboxOnly('recovery on each version', () => {
  const namespace = useNamespace('recovery');
  beforeAll(() => giveStoreCredentials(namespace));

  test.each(MAJOR_VERSIONS)(
    'PostgreSQL %s is verified, and restored to a moment',
    async (version) => {
      const [db, copy] = [new Database(namespace, `live-${version}`), new Database(namespace, `copy-${version}`)];
      await db.create(specWithBackups({ verification: {} }, { version }));
      await untilBackupStatus(db);
      await eventually(() => db.condition('BackupVerified', { status: 'True' }), { timeoutMs: 120_000 });
      const targetTime = await addOrders(db, 1, 10);
      await addOrders(db, 11, 20);
      await archiveRow(db);
      await copy.create({ version, bootstrap: { restore: { cluster: db.name, targetTime } } });
      expect(await readOrderIds(copy)).toEqual(upTo(10));
      await Promise.all([db.remove(), copy.remove()]);
    },
    LONG,
  );

  test.each(['12', '18'])(
    'a plain PostgreSQL %s is imported into 18, and followed until it is gone',
    async (version) => {
      const old = new PlainServer(namespace, `old-${version}`);
      await old.start(version);
      await old.query([
        'create role readers',
        'create role app superuser login in role readers, pg_read_server_files',
        'create database app owner app',
      ]);
      await old.query(['set role app', 'create table orders as select generate_series(1, 10) as id'], 'app');
      const [imported, standby] = [new Database(namespace, `in-${version}`), new Database(namespace, `on-${version}`)];
      await Promise.all([
        imported.create({ version: '18', bootstrap: { import: old.source } }),
        standby.create({ version, standby: old.source }),
      ]);
      expect(await readOrderIds(imported)).toEqual(upTo(10));

      await standby.condition('Following', { status: 'True' });
      await kubectl(['delete', 'pod', old.name, '-n', namespace]);
      await standby.condition('Following', { status: 'False', reason: 'SourceUnreachable' });
      expect(await howdah('status', standby)).toMatchObject({ serving: false, instances: [{ ready: true }] });
      await standby.create({ version });
      await eventually(async () => expect(await readOrderIds(standby)).toEqual(upTo(10)));
      const power = "select pg_has_role('pg_read_server_files', 'member') as has";
      for (const db of [imported, standby]) expect(await db.query(power)).toEqual([{ has: false }]);
      await Promise.all([imported.remove(), standby.remove()]);
    },
    LONG,
  );
});
