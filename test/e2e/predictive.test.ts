import path from 'node:path';
import { findCondition } from '../../lib/api/schema/conditions';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { damagePage } from '../support/faults';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';

const db = new Database(useNamespace('predictive'), 'db');
const PATIENT = { timeoutMs: 240_000 };
const CONTENTS = "select count(*), md5(string_agg(filler, '' order by n)) from cold";

sandboxOnly(
  'a damaged page on a standby, which no query reads, is found and the standby is rebuilt',
  async () => {
    await db.declare({ instances: 2, deletionPolicy: 'Delete' });
    await db.settled(PATIENT);
    const { primary, standbys, term } = await untilHealthy(db);
    const standby = standbys[0]!;
    await db.query('create table cold as select n, md5(n::text) as filler from generate_series(1, 2000) as n');
    const contents = await db.query(CONTENTS);
    const [{ file }] = await db.query("select pg_relation_filepath('cold') as file");
    await primary.superuser('checkpoint');
    const [{ lsn }] = await db.query('select pg_current_wal_lsn() as lsn');
    await eventually(async () => {
      expect(await standby.superuser(`select pg_last_wal_replay_lsn() >= '${lsn}' as done`)).toEqual([{ done: true }]);
    });
    await standby.superuser('checkpoint');
    damagePage(path.join(await standby.volumeFolder(), 'pgdata'), file, 3);

    await db.change({ maintenance: { predictive: true } });
    await eventually(async () => expect(await listEventMessages(db, 'SuspicionCleared')).toHaveLength(1), PATIENT);
    expect(await listEventMessages(db, 'InstanceSuspect')).toEqual([`${standby.name}: Block 3 of ${file} is damaged.`]);
    expect(await listEventMessages(db, 'VerifyingPrimary')).toHaveLength(1);
    expect(await listEventMessages(db, 'RebuildingStandby')).toEqual([
      `${standby.name} drops its data, and copies ${primary.name}.`,
    ]);

    // The new copy has no page in its buffers, so this reads the one that was damaged.
    expect(await untilHealthy(db)).toMatchObject({ primary, term });
    expect(await db.query(CONTENTS, { pod: standby.name })).toEqual(contents);
    expect(await listEventMessages(db, 'Copying')).toContainEqual(expect.stringContaining('a rebuild was asked for'));
    const { status } = await db.settled(PATIENT);
    expect([status?.suspects, findCondition(status?.conditions, 'InstanceSuspect')]).toEqual([undefined, undefined]);
  },
  600_000,
);
