import { addOrders, readOrderIds, upTo } from '../support/backups';
import { Database } from '../support/database';
import { untilHealthy } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { servedMajor, untilPodsRunMajor, untilUpgradeStatus } from '../support/upgrades';

const db = new Database(useNamespace('upgrade-versions'), 'db');

const TRAITS = `
  select datcollate, datctype, pg_encoding_to_char(encoding) as encoding, current_setting('data_checksums') as checksums,
    has_database_privilege('public', 'postgres', 'connect') as open, (select rolsuper from pg_roles where rolname = user)
  from pg_database where datname = 'template0'`;
const OUTDATED = 'select name from pg_available_extensions where installed_version <> default_version';

describeSandboxOnly('a lone instance', () => {
  let traits: unknown[];

  /** The instance is not upgraded with a parameter that the new version lacks. */
  async function blockByParameter(): Promise<void> {
    await db.create({ version: '13', parameters: { operator_precedence_warning: 'on' } });
    await addOrders(db, 1, 100);
    await db.query('create extension hstore; create extension pg_trgm');
    traits = await db.query(TRAITS);
    await db.change({ version: '17.2' });
    const message = expect.stringMatching(/does not start with spec\.parameters.*operator_precedence_warning/);
    await untilUpgradeStatus(db, { stage: 'Blocked', message });
  }

  /** The instance goes from 13 to 17.2, which fails with max_slot_wal_keep_size, and gets its extensions updated. */
  async function upgradeTo17(): Promise<void> {
    expect(await db.query('show max_slot_wal_keep_size')).not.toEqual([{ max_slot_wal_keep_size: '-1' }]);
    const hstore = "select extversion from pg_extension where extname = 'hstore'";
    const before = await db.query(hstore);
    await db.change({ parameters: null });
    await untilUpgradeStatus(db, { to: 17, stage: 'Completed' });
    await untilPodsRunMajor(db, 17);
    expect([await servedMajor(db), await readOrderIds(db), await db.query(TRAITS)]).toEqual([17, upTo(100), traits]);
    expect(await db.query(hstore)).not.toEqual(before);
    expect(await db.query(OUTDATED)).toEqual([]);
  }

  /** The upgrade waits while the instance is hibernated, and goes on to 18 when it is woken. */
  async function upgradeTo18OnWaking(): Promise<void> {
    await db.change({ hibernated: true, version: '18' });
    await untilUpgradeStatus(db, { to: 18, stage: 'Waiting', message: expect.stringContaining('woken') });
    await db.condition('Ready', { status: 'False' });
    await db.change({ hibernated: false });
    await untilUpgradeStatus(db, { from: 17, to: 18, stage: 'Completed' });
    await untilPodsRunMajor(db, 18);
    await untilHealthy(db);
    expect([await servedMajor(db), await readOrderIds(db), await db.query(TRAITS)]).toEqual([18, upTo(100), traits]);
  }

  test('goes from 13 to 17.2 once its parameters allow it, and on to 18 after a hibernation', async () => {
    await blockByParameter();
    await upgradeTo17();
    await upgradeTo18OnWaking();
  }, 1_800_000);
});
