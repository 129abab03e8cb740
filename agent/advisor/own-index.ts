import { escapeIdentifier as quoted } from 'pg';
import { refusePlantedTriggers, type Server, visit } from '../access/guest';
import type { Entry } from './ledger';

export type Part = Entry['parts'][number];

export interface FoundPart extends Required<Part> {
  readonly valid: boolean;
  readonly bytes: number;
  readonly scans: number;
}

const NO_SUCH_DATABASE = '3D000';
/** A concurrent build waits for every older transaction. No query of an application's waits for it meanwhile. */
const PATIENCE = '10min';

// A name is not enough once the index is built: whoever drops it and makes another of that name owns that one. Until
// then, the name is a random one that was recorded before anybody could have seen it.
const FIND = `
  select nspname as schema, p.table, p.name, i.oid, indisvalid as valid,
    i.relpages::float8 * current_setting('block_size')::int as bytes, pg_stat_get_numscans(i.oid)::float8 as scans
  from jsonb_to_recordset($1) p(schema name, "table" name, name name, oid oid)
  join pg_class i on i.relname = p.name and not i.relispartition join pg_index on indexrelid = i.oid
  join pg_namespace n on n.oid = i.relnamespace
  where not indisunique and coalesce(i.oid = p.oid, nspname = p.schema)`;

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
export async function findParts(server: Server, { database, parts }: Entry, signal: AbortSignal): Promise<FoundPart[]> {
  try {
    return await visit(server, database, (session) =>
      session.query<FoundPart>({ text: FIND, values: [JSON.stringify(parts)] }, signal),
    );
  } catch (error) {
    if ((error as { code?: string }).code === NO_SUCH_DATABASE) return [];
    throw error;
  }
}

/** Its keys are plain columns, so the build calls no function of a role's. */
export function buildPart(server: Server, entry: Entry, part: Part, signal: AbortSignal): Promise<void> {
  const on = `${quoted(part.schema)}.${quoted(part.table)} (${entry.columns.map(quoted).join(', ')})`;
  return change(server, entry.database, `create index concurrently ${quoted(part.name)} on ${on}`, signal);
}

export function dropPart(server: Server, entry: Entry, part: FoundPart, signal: AbortSignal): Promise<void> {
  const sql = `drop index concurrently if exists ${quoted(part.schema)}.${quoted(part.name)}`;
  return change(server, entry.database, sql, signal);
}

/** Ends what an earlier agent, or an earlier call, has left running for this entry. */
export async function endWork(server: Server, { id }: Entry, signal: AbortSignal): Promise<void> {
  const text = `select pg_terminate_backend(pid) from pg_stat_activity
    where usename = session_user and state = 'active' and query ~ ('^(create|drop) index concurrently .*' || $1)`;
  await visit(server, 'postgres', async (session) => {
    while ((await session.query({ text, values: [id] }, signal)).length > 0) {
      await session.query('select pg_sleep(0.1)', signal);
    }
  });
}

function change(server: Server, database: string, sql: string, signal: AbortSignal): Promise<void> {
  return visit(server, database, async (session) => {
    await refusePlantedTriggers(session, signal);
    // With no workers, it takes one core from the application at most.
    await session.query(`set lock_timeout = '${PATIENCE}'; set max_parallel_maintenance_workers = 0`, signal);
    await session.query(sql, signal);
  });
}
