// Tests changes of a spec that could cost writes, data or backups.
import {
  addOrders,
  archiveRow,
  fetchAgentMetrics,
  readOrderIds,
  specWithBackups,
  untilBackupStatus,
  upTo,
} from '../support/backups';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { Instance, signalAll, untilHealthy } from '../support/instances';
import { readContainerLog } from '../support/logs';
import { useNamespace } from '../support/namespaces';
import { queryEachInstance, startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials } from '../support/store';
import { untilUpgradeStatus, UPGRADE_WAIT } from '../support/upgrades';

const namespace = useNamespace('settings');
// A busy machine must not pass for a dead primary.
const STEADY = { highAvailability: { failoverTimeout: '20s' }, deletionPolicy: 'Delete' } as const;
const CACHE = 'create unlogged table cache (n int primary key); insert into cache select generate_series(1, 1000)';
const cached = async (db: Database) => (await db.query('select count(*)::int from cache'))[0].count;

describeSandboxOnly('a database', () => {
  const made: Database[] = [];
  const database = (name: string) => made[made.push(new Database(namespace, name)) - 1]!;
  beforeAll(() => giveStoreCredentials(namespace));
  afterEach(() => Promise.all(made.splice(0).map((db) => db.remove())));

  test('keeps serving when max_prepared_transactions is removed while a transaction is prepared', async () => {
    const db = database('prepared');
    await db.create({ ...STEADY, instances: 2, parameters: { max_prepared_transactions: 5 } });
    await db.query(CACHE);
    await db.query("begin; create table paid (); prepare transaction 'payment'");
    const [{ term }, started] = [await untilHealthy(db), await startTimes(db)];

    await db.change({ parameters: null });
    await db.condition('ChangesPending', { reason: 'RolloutStopped' });
    await db.condition('ReconciliationFailed', { message: expect.stringContaining('COMMIT PREPARED') });
    await addOrders(db, 1, 3);
    expect([(await db.record()).term, await startTimes(db)]).toEqual([term, started]);

    await db.query("commit prepared 'payment'");
    await eventually(
      async () => expect(await queryEachInstance(db, 'show max_prepared_transactions')).toEqual(['0', '0']),
      UPGRADE_WAIT,
    );
    await db.settled();
    // The primary has restarted and stayed the primary.
    expect([await readOrderIds(db), await db.query('select from paid'), await cached(db)]).toEqual([upTo(3), [], 1000]);
    await runHowdah(['switchover', db.name, '-n', namespace]);
    expect(await eventually(() => cached(db))).toBe(0);
  });

  test('tells of a commit that no standby confirmed, and takes a log level with no restart', async () => {
    const db = database('cancelled');
    const highAvailability = { ...STEADY.highAvailability, synchronousReplication: true };
    await db.create({ ...STEADY, instances: 2, highAvailability });
    const { primary, standbys } = await untilHealthy(db);
    await db.change({ monitoring: { logLevel: 'debug' } });
    await eventually(async () => {
      expect((await readContainerLog(db, primary.name)).map(({ level }) => level)).toContain('debug');
    });

    const receivers = await standbys[0]!.signal(/walreceiver/, 'SIGSTOP');
    try {
      const client = await db.connect();
      await client.query('set statement_timeout = 2000');
      await client.query('do $$ begin create table risky (); commit; end $$').finally(() => client.end());
    } finally {
      signalAll(receivers, 'SIGCONT');
    }
    await eventually(async () => {
      expect((await fetchAgentMetrics(primary)).howdah_commits_unconfirmed_total).toBe(1);
      expect(await listEventMessages(db, 'CommitUnconfirmed')).toHaveLength(1);
    });
  });

  test('goes on archiving when security.encryption is deleted, and its encrypted backup is restored', async () => {
    const [db, copy] = [database('keyed'), database('copy')];
    await db.create(specWithBackups({}, { ...STEADY, security: { encryption: { enabled: true, keySecret: 'mine' } } }));
    await untilBackupStatus(db, { count: 1, archiveKeySecret: 'mine' });
    const targetTime = await addOrders(db, 1, 3);
    await archiveRow(db);

    await db.change({ security: null });
    await untilBackupStatus(db, { count: 2, keySecret: 'mine' });
    await addOrders(db, 4, 6);
    await archiveRow(db);
    await db.condition('Archiving', { status: 'True' });
    await copy.create({ ...STEADY, version: '15', bootstrap: { restore: { cluster: db.name, targetTime } } });
    expect(await readOrderIds(copy)).toEqual(upTo(3));
  });

  test('of one instance keeps an unlogged table through new pods and a major upgrade', async () => {
    const db = database('lone');
    await db.create({ ...STEADY, version: '14' });
    await db.query(CACHE);
    await db.change({ version: '16' });
    await untilUpgradeStatus(db, { stage: 'Completed' });
    await db.settled(UPGRADE_WAIT);
    expect((await new Instance(db, 'lone-0').report()).version).toMatch(/^16/);
    expect(await db.query('set enable_seqscan = off; select n from cache where n = 777')).toEqual([{ n: 777 }]);
    expect(await cached(db)).toBe(1000);
  });
});
