import { randomBytes } from 'node:crypto';
import { getErrorMessage } from '../../../kube/errors';
import type { PrivateServer } from '../../postgres/server/private-server';
import type { Session } from '../../postgres/sql/session';
import { inEachDatabase } from '../../postgres/sql/superuser-session';
import type { Progress } from '../../runtime/progress';
import { BlockedError } from '../../store/errors';

interface Relation {
  readonly oid: number;
  readonly name: string;
  readonly index: boolean;
  /** Whether the index's entries can be computed from the table without running a user's function. */
  readonly plain: boolean;
}

const RELATIONS = `
  select c.oid, c.oid::regclass::text as name, amname = 'btree' as index, indexprs is null and indpred is null as plain
  from pg_class c left join pg_am a on a.oid = relam left join pg_index on indexrelid = c.oid
  where relpersistence <> 't' and (amname = 'heap' and relkind in ('r', 'm', 't')
    or amname = 'btree' and relkind = 'i' and indisvalid and indisready)
  order by 3, 1`;

export interface CheckedCounts {
  databases: number;
  tables: number;
  indexes: number;
}

/** Checks every table and B-tree index. Reading them also checks each page's checksum. */
export async function amcheck(
  server: PrivateServer,
  major: number,
  progress: Progress,
  signal: AbortSignal,
): Promise<CheckedCounts> {
  const checked = { databases: 0, tables: 0, indexes: 0 };
  await inEachDatabase(server.withDatabase, signal, async (session, database) => {
    const schema = await installAmcheck(session, signal);
    const relations = await session.query<Relation>(RELATIONS, signal);
    for (const [done, relation] of relations.entries()) {
      progress(`Checking ${database} with amcheck: ${done} of ${relations.length} tables and indexes.`);
      const [problem] = await session
        .query<{ msg: string }>(buildCheckQuery(relation, schema, major), signal)
        .catch((error: unknown) => [{ msg: getErrorMessage(error) }]);
      signal.throwIfAborted();
      if (problem) {
        const message = `The restored ${relation.name} in the database ${database} is damaged: ${problem.msg}.`;
        throw new BlockedError('CorruptionFound', `${message} The live database may have the same damage.`);
      }
      checked[relation.index ? 'indexes' : 'tables']++;
    }
    checked.databases++;
  });
  return checked;
}

/**
 * Installs or updates amcheck, and returns its schema. A new schema gets a random name, so that no role can have put
 * objects in it.
 */
async function installAmcheck(session: Session, signal: AbortSignal): Promise<string> {
  const find = "select extnamespace::regnamespace::text as schema from pg_extension where extname = 'amcheck'";
  const [found] = await session.query<{ schema: string }>(find, signal);
  const schema = found?.schema ?? `amcheck_${randomBytes(8).toString('hex')}`;
  const create = `create schema ${schema}; create extension amcheck schema ${schema}`;
  await session.query(found ? 'alter extension amcheck update' : create, signal);
  return schema;
}

/** Builds a query that returns no row and raises no error if the relation is intact. */
function buildCheckQuery({ oid, name, index, plain }: Relation, schema: string, major: number): string {
  if (index) return `select from ${schema}.bt_index_check(${oid}::regclass, ${plain}) limit 1 offset 1`;
  if (major < 14) return `select from only ${name} having count(*) < 0`;
  const options = "on_error_stop => true, check_toast => false, skip => 'none'::text";
  return `select msg from ${schema}.verify_heapam(${oid}::regclass, ${options}, startblock => null::bigint, endblock => null::bigint)`;
}
