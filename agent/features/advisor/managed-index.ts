import { escapeIdentifier as quoted, escapeLiteral as literal } from 'pg';
import type { Session } from '../../postgres/session';
import { refusePlantedTriggers, type Server, visit } from '../../postgres/superuser-session';
import type { Proposal } from './advice';
import { covers, takesEveryRow } from './candidates';
import type { Entry } from './index-entries';
import { readTables } from './tables';

export type Part = Entry['parts'][number];

export interface FoundPart extends Required<Part> {
  readonly valid: boolean;
  readonly bytes: number;
  readonly scans: number;
}

const NO_SUCH_DATABASE = '3D000';
/** A concurrent build waits for every older transaction. No read or write waits for it meanwhile. */
const PATIENCE = '10min';
/** With its OID, the name of an index that is about to be dropped. */
const DOOMED = 'howdah_dropping_';

// A name is not enough once the index is built: whoever drops it and makes another of that name owns that one. While
// it is being built, it has no recorded OID, and is known by its random name: on its own table, or while invalid, on any.
const FIND = `
  select nspname as schema, p.table, i.relname as name, i.oid, indisvalid as valid,
    i.relpages::float8 * current_setting('block_size')::int as bytes, pg_stat_get_numscans(i.oid)::float8 as scans
  from jsonb_to_recordset($1) p(schema name, "table" name, name name, oid oid)
  join pg_class i on i.relname in (p.name, '${DOOMED}' || p.oid) and not i.relispartition
  join pg_index on indexrelid = i.oid join pg_class t on t.oid = indrelid join pg_namespace n on n.oid = i.relnamespace
  where not indisunique and coalesce(i.oid = p.oid, $2 and (not indisvalid or nspname = p.schema and t.relname = p.table))`;

const WORKERS = `select pid from pg_stat_activity where usename = session_user and application_name = $1`;

// A change of a table's schema waits for a build, and the table's reads or writes then wait for that change.
const IN_THE_WAY = `
  select from pg_locks where locktype = 'relation' and not granted
    and mode in ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
    and pg_blocking_pids(pid) && array(${WORKERS})`;

/** The sessions that work on an entry go by this name. The text of their statements may not be tracked. */
const workerName = ({ id }: Entry): string => `howdah-advisor-${id}`;

/** Such as `howdah_orders_customer_id_3f9a1c0e77b2`, within the 63 bytes of a name. */
export function indexName(table: string, columns: readonly string[], suffix: string): string {
  const words =
    [table, ...columns]
      .join('_')
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? [];
  return `${['howdah', ...words].join('_').slice(0, 62 - suffix.length)}_${suffix}`;
}

/** The parts of an entry that exist, and are still the advisor's. */
export function findParts(
  server: Server,
  { database, parts, state }: Entry,
  signal: AbortSignal,
): Promise<FoundPart[]> {
  const values = [JSON.stringify(parts), state === 'Building'];
  return lookUp(server, database, (session) => session.query<FoundPart>({ text: FIND, values }, signal));
}

/** Advice may be hours old. Since then, somebody may have built the index, widened a column or dropped the table. */
export async function isStillFit(server: Server, proposal: Proposal, signal: AbortSignal): Promise<boolean> {
  const { database, targets, columns } = proposal;
  const [table] = await lookUp(server, database, (session) => readTables(session, targets, signal));
  if (!table || !takesEveryRow({ table, columns })) return false;
  return targets.every((target) =>
    table.leaves.some((leaf) => leaf.schema === target.schema && leaf.name === target.table && !covers(leaf, columns)),
  );
}

async function lookUp<Row>(
  server: Server,
  database: string,
  read: (session: Session) => Promise<Row[]>,
): Promise<Row[]> {
  try {
    return await visit(server, database, read);
  } catch (error) {
    if ((error as { code?: string }).code === NO_SUCH_DATABASE) return [];
    throw error;
  }
}

/** Its keys are plain columns, so the build calls no function of a role's. */
export function buildPart(server: Server, entry: Entry, part: Part, signal: AbortSignal): Promise<void> {
  const on = `${quoted(part.schema)}.${quoted(part.table)} (${entry.columns.map(quoted).join(', ')})`;
  const sql = `create index concurrently ${quoted(part.name)} on ${on}`;
  return change(server, entry, signal, (session) => session.query(sql, signal));
}

/**
 * A drop goes by name, and the name can pass to another index while it waits for a lock. So the index first gets a name
 * that nobody uses, in a transaction that commits only if it was the right one.
 */
export function dropPart(server: Server, entry: Entry, part: FoundPart, signal: AbortSignal): Promise<void> {
  const doomed = `${DOOMED}${part.oid}`;
  const qualified = (name: string): string => `${quoted(part.schema)}.${quoted(name)}`;
  return change(server, entry, signal, async (session) => {
    if (part.name !== doomed) {
      await session.query(`begin; alter index if exists ${qualified(part.name)} rename to ${doomed}`, signal);
      const text = 'select from pg_class where oid = $1 and relname = $2';
      const own = await session.query({ text, values: [part.oid, doomed] }, signal);
      if (own.length === 0) return void (await session.query('rollback', signal));
      await session.query('commit', signal);
    }
    await session.query(`drop index concurrently if exists ${qualified(doomed)}`, signal);
  });
}

/** Whether the entry's build keeps others from their table. */
export async function isInTheWay(session: Session, entry: Entry, signal: AbortSignal): Promise<boolean> {
  return (await session.query({ text: IN_THE_WAY, values: [workerName(entry)] }, signal)).length > 0;
}

/** Ends what an earlier agent, or an earlier call, has left running for this entry. */
export async function endWork(server: Server, entry: Entry, signal: AbortSignal): Promise<void> {
  const query = { text: `select pg_terminate_backend(pid) from (${WORKERS}) workers`, values: [workerName(entry)] };
  await visit(server, 'postgres', async (session) => {
    while ((await session.query(query, signal)).length > 0) await session.query('select pg_sleep(0.1)', signal);
  });
}

function change(
  server: Server,
  entry: Entry,
  signal: AbortSignal,
  work: (session: Session) => Promise<unknown>,
): Promise<void> {
  return visit(server, entry.database, async (session) => {
    await refusePlantedTriggers(session, signal);
    // With no parallel workers, it takes one core from the application at most.
    const settings = `set lock_timeout = '${PATIENCE}'; set max_parallel_maintenance_workers = 0`;
    await session.query(`${settings}; set application_name = ${literal(workerName(entry))}`, signal);
    await work(session);
  });
}
