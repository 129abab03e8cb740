// Tests the ways to recover from a nearly full volume, other than dropping a table. In the sandbox, the PVC's size is
// the limit.
import { writeFile } from 'node:fs/promises';
import path from 'node:path';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { type Instance, untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { UPGRADE_WAIT } from '../support/upgrades';

const namespace = useNamespace('full-volume');
const INSERT = 'insert into kept values (0)';
const READ_ONLY = { code: '25006' };

describeSandboxOnly('a volume of 256Mi', () => {
  let db: Database;

  async function create(name: string, spec: Partial<ClusterSpec> = {}): Promise<Instance> {
    db = new Database(namespace, name);
    await db.create({ storage: { size: '256Mi' }, deletionPolicy: 'Delete', ...spec });
    await db.query('create table kept as select generate_series(1, 1000) as n');
    const { primary } = await untilHealthy(db);
    await primary.untilPvcSizeEnforced();
    return primary;
  }

  async function fill(primary: Instance): Promise<void> {
    await writeFile(path.join(await primary.volumeFolder(), 'ballast'), Buffer.alloc(190 * 2 ** 20, 1));
    // An idle volume is counted only once a minute.
    await eventually(() => expect(db.query(INSERT)).rejects.toMatchObject(READ_ONLY));
    await db.condition('VolumeFull', { reason: 'WritesRefused' });
  }

  afterEach(() => db.remove());

  test('that is nearly full comes back read-only after a crash, in one term, and takes writes once it has grown', async () => {
    const primary = await create('crashed');
    await fill(primary);
    const { term } = await db.record();
    await faults().killContainer(primary.key);
    await eventually(async () => expect(await db.query('select max(n) from kept')).toEqual([{ max: 1000 }]));
    await expect(db.query(INSERT)).rejects.toMatchObject(READ_ONLY);

    await db.change({ parameters: { work_mem: '5MB' }, roles: [{ name: 'reader' }] });
    await db.condition('AccessApplied', { status: 'True' });
    await eventually(async () =>
      expect(await db.query("select from pg_roles where rolname = 'reader'")).toHaveLength(1),
    );
    await expect(db.query(INSERT)).rejects.toMatchObject(READ_ONLY);

    await db.change({ storage: { autoGrow: { maxSize: '1Gi' } } });
    await eventually(() => db.query(INSERT), UPGRADE_WAIT);
    await eventually(async () => expect(await listEventMessages(db, 'VolumeHasRoom')).not.toEqual([]));
    expect((await db.record()).term).toBe(term + 1);
  });

  test('that WAL fills, under a max_wal_size larger than itself, makes room by itself', async () => {
    await create('logged', { parameters: { max_wal_size: '10GB', min_wal_size: '1GB', checkpoint_timeout: '1h' } });
    const connection = await db.connect();
    await connection.query(
      "select pg_logical_emit_message(true, '', repeat('x', 1000000)) from generate_series(1, 200)",
    );
    await connection.end();
    await eventually(async () => expect(await listEventMessages(db, 'VolumeFull')).not.toEqual([]));
    await eventually(() => db.query(INSERT));
  });
});
