import type { QueryResultRow } from 'pg';
import type { Session } from '../../postgres/sql/session';
import type { MetricFamilies, MetricValues } from '../../runtime/metrics';

/** Only the oldest databases are listed, so that a role that may create databases cannot inflate a scrape. */
const DATABASES =
  'select oid, datname from pg_database where datallowconn and not datistemplate order by oid limit 100';

// Only the catalogs of the database postgres are read, where no other role can create anything.
const ACTIVITY = `
  with clients as (
    select state, wait_event_type, xact_start from pg_stat_activity
    where backend_type = 'client backend' and pid <> pg_backend_pid()
  ), place as (
    select standby, case when standby then pg_last_wal_replay_lsn() else pg_current_wal_flush_lsn() end as lsn
    from pg_is_in_recovery() as standby
  )
  select standby,
    (select coalesce(json_object_agg(state, n), '{}')
      from (select coalesce(state, 'other') as state, count(*) as n from clients group by 1) as counted) as states,
    (select count(*)::int from clients where wait_event_type = 'Lock') as blocked,
    current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
      - coalesce(current_setting('reserved_connections', true), '0')::int as allowed,
    greatest(0, extract(epoch from clock_timestamp() - least(
      (select min(xact_start) from clients), (select min(prepared) from pg_prepared_xacts))))::float8 as oldest,
    (select max(age(datfrozenxid)) from pg_database) as "xidAge",
    (select max(mxid_age(datminmxid)) from pg_database) as "multixactAge",
    lsn >= pg_last_wal_receive_lsn() as "replayedAll",
    extract(epoch from clock_timestamp() - pg_last_xact_replay_timestamp())::float8 as "sinceCommit",
    (select count(*)::int from pg_stat_get_wal_senders() where state = 'streaming') as streaming,
    (select coalesce(json_object_agg(slot_name, greatest(0, lsn - restart_lsn)), '{}')
      from pg_replication_slots where not temporary) as slots,
    (select coalesce(json_agg(s), '[]') from pg_stat_database s join (${DATABASES}) d on d.oid = s.datid) as databases
  from place`;

const SIZES = `select datname, pg_database_size(oid)::float8 as bytes from (${DATABASES}) as databases`;

/** PostgreSQL's connection states, by the label that they get. Any other state gets the label `other`. */
const STATES = {
  active: ['active', 'fastpath function call'],
  idle: ['idle'],
  idle_in_transaction: ['idle in transaction', 'idle in transaction (aborted)'],
};

type DatabaseRow = { datname: string } & Record<string, number | null>;

interface ActivityRow {
  standby: boolean;
  states: Record<string, number>;
  blocked: number;
  allowed: number;
  oldest: number;
  xidAge: number;
  multixactAge: number;
  replayedAll: boolean | null;
  sinceCommit: number | null;
  streaming: number;
  slots: Record<string, number>;
  databases: DatabaseRow[];
}

/**
 * Runs one query and closes the session, so that between scrapes it holds none of the connections that are reserved for
 * failover. The server gets its own timeout, since it would not notice that its client has given up.
 */
async function queryAndClose<Row extends QueryResultRow>(
  session: Session,
  query: string,
  signal: AbortSignal,
): Promise<Row[]> {
  try {
    await session.query(`select set_config('statement_timeout', '2s', false), set_config('jit', 'off', false)`, signal);
    return await session.query<Row>(query, signal);
  } finally {
    session.close();
  }
}

/** @param lagBytes is how far behind the primary this standby is, if its agent knows. */
export async function readActivityMetrics(
  session: Session,
  lagBytes: number | undefined,
  signal: AbortSignal,
): Promise<MetricFamilies> {
  const [row] = await queryAndClose<ActivityRow>(session, ACTIVITY, signal);
  if (!row) throw new Error('PostgreSQL returned no row.');
  const { standby, slots, databases } = row;
  // On an idle primary the last commit grows old although the standby lacks nothing, so a standby that has caught up
  // reports no lag.
  const caughtUp = lagBytes === undefined ? row.replayedAll : lagBytes === 0;
  const lagSeconds = caughtUp ? 0 : row.sinceCommit && Math.max(0, row.sinceCommit);
  return {
    connections: ['Open connections of clients, by what they do.', countConnectionsByState(row.states)],
    connections_limit: ['How many connections roles other than the superuser may have.', row.allowed],
    connections_blocked: ['Connections that wait for a lock.', row.blocked],
    transaction_oldest_age_seconds: ['The age of the oldest open or prepared transaction.', row.oldest],
    transaction_id_age: ['The age of the oldest unfrozen transaction ID. Writes stop near 2^31.', row.xidAge],
    multixact_id_age: ['The age of the oldest multixact ID. Writes stop near 2^31.', row.multixactAge],
    replication_lag_seconds: [
      'The age of the last commit that this standby replayed, or 0 if it has replayed all.',
      standby ? lagSeconds : undefined,
    ],
    replication_streaming_standbys: ['Standbys that stream from this primary.', standby ? undefined : row.streaming],
    replication_slot_retained_bytes: [
      'WAL that a slot keeps.',
      Object.entries(slots).map(([slot, bytes]) => [{ slot }, bytes]),
    ],
    ...buildDatabaseMetrics(databases),
  };
}

function countConnectionsByState(counts: Record<string, number>): MetricValues {
  const getStateLabel = (state: string): string =>
    Object.entries(STATES).find(([, states]) => states.includes(state))?.[0] ?? 'other';
  return [...Object.keys(STATES), 'other'].map((state) => [
    { state },
    Object.entries(counts).reduce((sum, [each, count]) => sum + (getStateLabel(each) === state ? count : 0), 0),
  ]);
}

function buildDatabaseMetrics(databases: readonly DatabaseRow[]): MetricFamilies {
  const perDatabase = (column: string): MetricValues =>
    databases.map((row) => [{ database: row.datname }, row[column]]);
  const perDatabaseAndLabel = (label: string, columns: Record<string, string>): MetricValues =>
    databases.flatMap((row) =>
      Object.entries(columns).map(
        ([value, column]) => [{ database: row.datname, [label]: value }, row[column]] as const,
      ),
    );
  const operations = { insert: 'tup_inserted', update: 'tup_updated', delete: 'tup_deleted', read: 'tup_returned' };
  return {
    transactions_total: [
      'Transactions that ended.',
      perDatabaseAndLabel('outcome', { commit: 'xact_commit', rollback: 'xact_rollback' }),
    ],
    rows_total: ['Rows that were read or written.', perDatabaseAndLabel('operation', operations)],
    block_reads_total: [
      'Blocks that were read, from shared buffers or else from the disk.',
      perDatabaseAndLabel('source', { buffers: 'blks_hit', disk: 'blks_read' }),
    ],
    deadlocks_total: ['Deadlocks that were broken.', perDatabase('deadlocks')],
    recovery_conflicts_total: ['Queries that a standby cancelled in order to replay.', perDatabase('conflicts')],
    temporary_file_bytes_total: ['What queries wrote to temporary files.', perDatabase('temp_bytes')],
    checksum_failures_total: ['Pages that were read with a wrong checksum.', perDatabase('checksum_failures')],
  };
}

/** PostgreSQL examines every file for this, so call it seldom. */
export async function readSizeMetrics(session: Session, signal: AbortSignal): Promise<MetricFamilies> {
  const rows = await queryAndClose<{ datname: string; bytes: number | null }>(session, SIZES, signal);
  return {
    database_size_bytes: ['The size of a database.', rows.map((row) => [{ database: row.datname }, row.bytes])],
  };
}
