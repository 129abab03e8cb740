import { getMemberPod } from '../../lib/api/wire/record';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { faults } from '../support/faults';
import { howdah } from '../support/howdah';
import { signalAll, untilHealthy } from '../support/instances';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { sandboxOnly } from '../support/sandbox-only';

const namespace = useNamespace('matrix');

describe.each(['12', '13', '14', '15', '16', '17', '18'])('PostgreSQL %s', (version) => {
  const db = new Database(namespace, `v${version}`);
  const pods = [0, 1, 2].map((ordinal) => `${db.name}-${ordinal}`);
  const primary = async () => getMemberPod((await db.record()).primary!);
  const write = (value: string) =>
    eventually(() => db.query(`insert into t values ('${value}') on conflict do nothing`));

  /** The rows that were there when the test began. */
  let earlier: string[];

  async function everyInstanceHas(...written: string[]): Promise<void> {
    const values = [...earlier, ...written];
    for (const pod of pods) {
      await eventually(async () => {
        expect((await db.query('select v from t', { pod })).map(({ v }) => v).sort()).toEqual(values.sort());
      });
    }
    await db.settled();
    await eventually(async () => expect((await db.record()).quorum.standbys).toHaveLength(2));
  }

  beforeAll(async () => {
    await db.create({ instances: 3, version, deletionPolicy: 'Delete' });
    await db.query("create table t (v text primary key); insert into t values ('seed')");
  });
  beforeEach(async () => {
    await db.settled();
    earlier = (await eventually(() => db.query('select v from t'))).map(({ v }) => v);
    await everyInstanceHas();
  });
  afterAll(() => db.remove());

  test('comes up and replicates', async () => {
    const [{ server_version }] = await db.query('show server_version');
    expect(server_version.split('.')[0]).toBe(version);
    await write('first');
    await everyInstanceHas('first');
  });

  test('switches over', async () => {
    const before = await primary();
    expect((await howdah('switchover', db)).primary).not.toBe(before);
    await write('switched');
    await everyInstanceHas('switched');
  });

  sandboxOnly('survives a killed primary', async () => {
    const { term } = await db.record();
    await write('acknowledged');
    await faults().killContainer({ name: await primary(), namespace });
    await write('survived');
    expect((await db.record()).term).toBeGreaterThan(term);
    await everyInstanceHas('acknowledged', 'survived');
  });

  sandboxOnly('bounds the slot of a standby that takes no WAL, which then copies afresh', async () => {
    const { primary: leader, standbys } = await untilHealthy(db);
    const copies = async () =>
      (await listEventMessages(db, 'Copying')).filter((text) => text.includes('WAL that it needs is gone'));
    const before = (await copies()).length;
    const receiver = await standbys[0]!.signal(/^postgres: walreceiver/, 'SIGSTOP');
    try {
      const [{ needed }] = await leader.superuser('select pg_walfile_name(pg_current_wal_lsn()) as needed');
      await eventually(async () => {
        await leader.superuser(`select pg_logical_emit_message(true, 'filler', 'x'), pg_switch_wal()`);
        await leader.superuser('checkpoint');
        expect(await leader.superuser(`select from pg_ls_waldir() where name = '${needed}'`)).toEqual([]);
      });
    } finally {
      signalAll(receiver, 'SIGKILL');
    }
    await eventually(async () => {
      expect((await copies()).length).toBeGreaterThan(before);
    });
    await untilHealthy(db);
    await everyInstanceHas();
  });

  sandboxOnly('rewinds a primary that died with WAL of its own', async () => {
    const { primary: instance } = await untilHealthy(db);
    const old = instance.name;

    try {
      // The old primary must hold WAL that no standby gets, or it would rejoin with no rewind.
      expect(await instance.signal(/^postgres: walsender/, 'SIGSTOP')).toHaveLength(2);
      await db.query(`set synchronous_commit = local; insert into t values ('diverged')`, { pod: old });
      // While frozen, the old primary cannot come back before the others have replaced it.
      await faults().freezeContainer(instance.key);
      await eventually(async () => expect(await primary()).not.toBe(old));
    } finally {
      await faults().killContainer(instance.key);
    }

    await write('after');
    await everyInstanceHas('after');
    const log = (await kubectl(['logs', old, '-n', namespace, '-c', 'postgresql'])).trim().split('\n');
    const repairs = log
      .map((line) => JSON.parse(line))
      .filter(({ operation }) => ['rewind', 'copy'].includes(operation));
    expect(repairs).toMatchObject([{ operation: 'rewind', outcome: { kind: 'done' } }]);
  });
});
