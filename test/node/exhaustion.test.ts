import { Event, PersistentVolumeClaim } from '../../kube/resources';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { kubectl } from '../support/kubectl';
import { whileWriting } from './ledger';
import { guest, SLOW, useGuestDatabase } from './real-node';

const [READ_ONLY, OUT_OF_MEMORY] = ['25006', '53200'];
const VOLUME_MEBIBYTES = 320;

const db = useGuestDatabase('exhaustion');

const status = async (): Promise<string> => (await runHowdah(['status', db.name, '-n', db.namespace])).stdout;

const container = async () => (await db.onGuest.pod()).status!.containerStatuses![0]!;

/** Changes whenever PostgreSQL has stopped, however it came back. */
async function serverLife(): Promise<object> {
  const [{ started }] = await db.query('select pg_postmaster_start_time() as started');
  return { started, term: (await db.record()).term, restarts: (await container()).restartCount };
}

/** Resolves with the SQLSTATE or the message that a statement fails with, or with undefined if it succeeds. */
function tryQuery(sql: string): Promise<string | undefined> {
  return db.query(sql).then(
    () => undefined,
    (error: { code?: string; message: string }) => error.code ?? error.message,
  );
}

beforeAll(() => db.start({}, VOLUME_MEBIBYTES));
beforeEach(() => db.untilHealthy());

describe('a real volume', () => {
  afterEach(async () => {
    await guest.run(`rm -f ${db.volume.folder}/intruder`);
    await eventually(() => db.query('begin read write; drop table if exists ballast; commit'), SLOW);
  });

  /** The database stops taking writes before it is full, goes on with reads, and takes writes again after a TRUNCATE. */
  async function fillWithRows(): Promise<void> {
    await db.query('create table ballast (filler text); alter table ballast alter filler set storage external');
    const before = await serverLife();

    await whileWriting(db, async () => {
      const insert = "insert into ballast select repeat('x', 1 << 20) from generate_series(1, 8)";
      let failure: string | undefined;
      for (let written = 0; !failure && written < VOLUME_MEBIBYTES; written += 8) failure = await tryQuery(insert);
      // A statement that is still writing at that moment has its session ended.
      expect([READ_ONLY, '57P01']).toContain(failure);
      expect(await tryQuery(insert)).toBe(READ_ONLY);

      await db.untilCondition('VolumeFull', { status: 'True', reason: 'WritesRefused' });
      expect(await status()).toMatch(/nearly full.*writes are refused/);
      expect((await db.query('select count(*)::int from ballast'))[0].count).toBeGreaterThan(VOLUME_MEBIBYTES / 10);

      const [{ lsn }] = await db.query('select pg_current_wal_insert_lsn() as lsn');
      const owner = await db.connect();
      try {
        await owner.query('set default_transaction_read_only = off');
        await owner.query('truncate ballast');
      } finally {
        await owner.end();
      }
      // Recovery from a crash must not write the old table again, since its room may be taken by then.
      const passed = `select redo_lsn > '${lsn}' as passed from pg_control_checkpoint()`;
      await eventually(async () => expect(await db.onGuest.superuser(passed)).toEqual([{ passed: true }]));
    });

    expect(await serverLife()).toEqual(before);
  }

  /** If the volume fills all the same, the database says so, comes back for reads in one term, and heals by growing. */
  async function fillFromOutsideAndGrow(): Promise<void> {
    const { term } = await db.untilHealthy();
    const { folder } = db.volume;
    const logs = () => kubectl(['logs', db.onGuest.name, '-n', db.namespace]);

    await whileWriting(db, async () => {
      // Another program takes every free block, and a superuser then writes WAL until PostgreSQL needs a new segment.
      await eventually(async () => {
        await guest.run(
          `fallocate -l ${VOLUME_MEBIBYTES}M ${folder}/intruder || cat /dev/zero >>${folder}/intruder || :`,
        );
        const segments = "select pg_logical_emit_message(false, '', ''), pg_switch_wal() from generate_series(1, 64)";
        await db.onGuest.superuser(segments).catch(() => undefined);
        expect(await logs()).toMatch(/PANIC.*No space left on device/);
      }, SLOW);

      await db.untilCondition('VolumeFull', { status: 'True' });
      await eventually(() => db.query('select count(*) from ledger'), SLOW);
      expect(await tryQuery('insert into ledger values (0)')).toBe(READ_ONLY);
      expect(await status()).toMatch(/volume of db-0 is (nearly )?full/);

      await db.change({ storage: { size: '1Gi' } });
      await eventually(async () => {
        const claim = await client.get(PersistentVolumeClaim, db.volume.pvc);
        expect(claim?.spec?.resources?.requests?.storage).toBe('1Gi');
      });
      await db.volume.grow(1024);
    });

    expect((await db.untilHealthy()).term).toBe(term + 1);
  }

  // A volume that has grown cannot be made small again.
  test('refuses writes before it is full, and heals by growing when it fills all the same', async () => {
    await fillWithRows();
    await fillFromOutsideAndGrow();
  }, 3_600_000);
});

describe('a real memory limit', () => {
  test('fails a query that wants too much, and nothing else', async () => {
    const before = await serverLife();
    await whileWriting(db, async (writers) => {
      const greedy = "select cardinality(array_agg(repeat('x', 1 << 16) || n)) from generate_series(1, 10000) n";
      expect(await tryQuery(greedy)).toBe(OUT_OF_MEMORY);
      await writers.nextCommit(SLOW.timeoutMs);
    });
    expect(await serverLife()).toEqual(before);
  });

  test('that many sessions exceed together kills the container, and the status and an event say so', async () => {
    await whileWriting(db, async () => {
      // Each holds 80 MB, which alone is within a session's limit.
      const hold = `select length(held), pg_sleep(300)
        from (select repeat(repeat('x', 1 << 20), 80 + (random() * 0)::int) as held offset 0) as taken`;
      const failures = await Promise.all(Array.from({ length: 7 }, () => tryQuery(hold)));
      expect(failures).not.toContain(undefined);
      await eventually(async () => expect((await container()).lastState?.terminated?.reason).toBe('OOMKilled'), SLOW);

      await db.untilCondition('OutOfMemory', { status: 'True', reason: 'OOMKilled' });
      expect(await status()).toMatch(/postgresql of db-0 ran out of memory and was OOMKilled/);
      await eventually(async () => {
        const fieldSelector = `involvedObject.name=${db.name},type=Warning`;
        const events = await client.list(Event, { namespace: db.namespace, fieldSelector });
        expect(events.map(({ message }) => message)).toContainEqual(expect.stringContaining('OOMKilled'));
      });
    });
  });
});
