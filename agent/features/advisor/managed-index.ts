import { escapeIdentifier as quoted, escapeLiteral as literal } from 'pg';
import type { Session } from '../../postgres/sql/session';
import {
  refuseUnsafeEventTriggers,
  type ServerEndpoint,
  withSuperuserSession,
} from '../../postgres/sql/superuser-session';
import type { Proposal } from './advice';
import { fitsEveryRow, hasCoveringIndex } from './candidates';
import type { IndexEntry } from './index-entries';
import { readTables } from './tables';

export type IndexPart = IndexEntry['parts'][number];

export interface FoundPart extends Required<IndexPart> {
  readonly valid: boolean;
  readonly bytes: number;
  readonly scans: number;
}

const NO_SUCH_DATABASE = '3D000';
/**
 * A concurrent build waits for every older transaction. The timeout can be long, since the waiting build blocks no read
 * or write.
 */
const LOCK_TIMEOUT = '10min';
/** An index that is about to be dropped is renamed to this prefix followed by its OID. */
const DROPPING_PREFIX = 'howdah_dropping_';

// A built index is recognized by its OID too: if a user drops it and creates another of the same name, the new index is
// the user's. During the build no OID is recorded yet, so the random name must do. The name counts on the expected
// table, and on any table while the index is invalid.
const FIND_PARTS = `
  select nspname as schema, p.table, i.relname as name, i.oid, indisvalid as valid,
    i.relpages::float8 * current_setting('block_size')::int as bytes, pg_stat_get_numscans(i.oid)::float8 as scans
  from jsonb_to_recordset($1) p(schema name, "table" name, name name, oid oid)
  join pg_class i on i.relname in (p.name, '${DROPPING_PREFIX}' || p.oid) and not i.relispartition
  join pg_index on indexrelid = i.oid join pg_class t on t.oid = indrelid join pg_namespace n on n.oid = i.relnamespace
  where not indisunique and coalesce(i.oid = p.oid, $2 and (not indisvalid or nspname = p.schema and t.relname = p.table))`;

const ENTRY_SESSIONS = `select pid from pg_stat_activity where usename = session_user and application_name = $1`;

// A change of a table's schema waits for a build, and the table's reads or writes then queue behind that change.
const BLOCKED_LOCKS = `
  select from pg_locks where locktype = 'relation' and not granted
    and mode in ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
    and pg_blocking_pids(pid) && array(${ENTRY_SESSIONS})`;

/**
 * The `application_name` of the sessions that work on an entry. They cannot be found by their statements, whose text
 * may not be tracked.
 */
const getApplicationName = ({ id }: IndexEntry): string => `howdah-advisor-${id}`;

/** Builds a name such as `howdah_orders_customer_id_3f9a1c0e77b2`, within PostgreSQL's limit of 63 bytes. */
export function buildIndexName(table: string, columns: readonly string[], suffix: string): string {
  const words =
    [table, ...columns]
      .join('_')
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  return `${['howdah', ...words].join('_').slice(0, 62 - suffix.length)}_${suffix}`;
}

/** Finds the indexes of an entry that exist and still belong to the advisor. */
export function findParts(
  server: ServerEndpoint,
  { database, parts, state }: IndexEntry,
  signal: AbortSignal,
): Promise<FoundPart[]> {
  const values = [JSON.stringify(parts), state === 'Building'];
  return readFromDatabase(server, database, (session) =>
    session.query<FoundPart>({ text: FIND_PARTS, values }, signal),
  );
}

/**
 * Whether a proposal can still be built. It may be hours old, and somebody may since have built the index, widened a
 * column or dropped the table.
 */
export async function isStillApplicable(
  server: ServerEndpoint,
  proposal: Proposal,
  signal: AbortSignal,
): Promise<boolean> {
  const { database, targets, columns } = proposal;
  const [table] = await readFromDatabase(server, database, (session) => readTables(session, targets, signal));
  if (!table || !fitsEveryRow({ table, columns })) return false;
  return targets.every((target) =>
    table.leaves.some(
      (leaf) => leaf.schema === target.schema && leaf.name === target.table && !hasCoveringIndex(leaf, columns),
    ),
  );
}

/** Returns no rows if the database has been dropped. */
async function readFromDatabase<Row>(
  server: ServerEndpoint,
  database: string,
  read: (session: Session) => Promise<Row[]>,
): Promise<Row[]> {
  try {
    return await withSuperuserSession(server, database, read);
  } catch (error) {
    if ((error as { code?: string }).code === NO_SUCH_DATABASE) return [];
    throw error;
  }
}

/** Builds one index. Its keys are plain columns, so the build calls no function that an ordinary role has written. */
export function buildPart(
  server: ServerEndpoint,
  entry: IndexEntry,
  part: IndexPart,
  signal: AbortSignal,
): Promise<void> {
  const target = `${quoted(part.schema)}.${quoted(part.table)} (${entry.columns.map(quoted).join(', ')})`;
  const sql = `create index concurrently ${quoted(part.name)} on ${target}`;
  return withEntrySession(server, entry, signal, (session) => session.query(sql, signal));
}

/**
 * Drops one index. DROP INDEX takes a name, and that name can pass to another index while the drop waits for a lock. So
 * the index is first given a name that nobody uses, in a transaction that commits only if the right index was renamed.
 */
export function dropPart(
  server: ServerEndpoint,
  entry: IndexEntry,
  part: FoundPart,
  signal: AbortSignal,
): Promise<void> {
  const droppingName = `${DROPPING_PREFIX}${part.oid}`;
  const qualify = (name: string): string => `${quoted(part.schema)}.${quoted(name)}`;
  return withEntrySession(server, entry, signal, async (session) => {
    if (part.name !== droppingName) {
      await session.query(`begin; alter index if exists ${qualify(part.name)} rename to ${droppingName}`, signal);
      const text = 'select from pg_class where oid = $1 and relname = $2';
      const renamed = await session.query({ text, values: [part.oid, droppingName] }, signal);
      if (renamed.length === 0) return void (await session.query('rollback', signal));
      await session.query('commit', signal);
    }
    await session.query(`drop index concurrently if exists ${qualify(droppingName)}`, signal);
  });
}

/** Whether the entry's build blocks a statement that wants to lock the table. */
export async function isBlockingOthers(session: Session, entry: IndexEntry, signal: AbortSignal): Promise<boolean> {
  return (await session.query({ text: BLOCKED_LOCKS, values: [getApplicationName(entry)] }, signal)).length > 0;
}

/** Terminates the sessions that an earlier agent or an earlier call left running for this entry, and waits for them. */
export async function terminateSessions(server: ServerEndpoint, entry: IndexEntry, signal: AbortSignal): Promise<void> {
  const query = {
    text: `select pg_terminate_backend(pid) from (${ENTRY_SESSIONS}) workers`,
    values: [getApplicationName(entry)],
  };
  await withSuperuserSession(server, 'postgres', async (session) => {
    while ((await session.query(query, signal)).length > 0) await session.query('select pg_sleep(0.1)', signal);
  });
}

function withEntrySession(
  server: ServerEndpoint,
  entry: IndexEntry,
  signal: AbortSignal,
  work: (session: Session) => Promise<unknown>,
): Promise<void> {
  return withSuperuserSession(server, entry.database, async (session) => {
    await refuseUnsafeEventTriggers(session, signal);
    // Without parallel workers, a build takes at most one core from the application.
    const settings = `set lock_timeout = '${LOCK_TIMEOUT}'; set max_parallel_maintenance_workers = 0`;
    await session.query(`${settings}; set application_name = ${literal(getApplicationName(entry))}`, signal);
    await work(session);
  });
}
