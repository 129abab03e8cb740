import { randomBytes } from 'node:crypto';
import {
  Client,
  escapeIdentifier as quoted,
  escapeLiteral as literal,
  type QueryResult,
  type QueryResultRow,
} from 'pg';
import { SUPERUSER } from '../../postgres/config/settings';
import {
  buildUserDatabaseOptions,
  refuseUnsafeEventTriggers,
  type ServerEndpoint,
  withSuperuserSession,
} from '../../postgres/sql/superuser-session';
import { HAS_HYPOPG } from './advice';
import { flattenPlan, type PlanNode } from './plan-scans';

/** A statement as its role would send it. */
export interface Query {
  readonly role: string;
  readonly searchPath: string;
  readonly sql: string;
  /** The names in the statement that `search_path` resolves. */
  readonly unqualified: readonly string[];
  /** The types of the statement's parameters. PostgreSQL infers those that are `unknown`. */
  readonly types: readonly string[];
}

export type PlanResult =
  /** `used` has the definitions of the hypothetical indexes that the plan scans. */
  | { readonly plan: PlanNode; readonly used: readonly string[] }
  /**
   * `error` is only the SQLSTATE, since a message may quote a literal. `untyped` is the number of a parameter whose
   * type PostgreSQL could not infer.
   */
  | { readonly error: string; readonly untyped?: number | null };

const PLAN_LIMIT_MS = 5000;

const SETTINGS = {
  'pg_stat_statements.track': 'none',
  log_min_messages: 'panic',
  client_min_messages: 'error',
  lock_timeout: '1s',
  plan_cache_mode: 'force_generic_plan',
  // A cost should measure the total work, however many workers would share it.
  max_parallel_workers_per_gather: '0',
  jit: 'off',
  // An index must pay off by narrowing a search. The gain of an index-only scan lasts only until the next writes.
  enable_indexonlyscan: 'off',
  // The parameters are null, which would prune every partition from what EXPLAIN shows.
  enable_partition_pruning: 'off',
};

const HYPOPG_FUNCTIONS = {
  hypopg_reset: '() returns void',
  hypopg_create_index: '(text, out indexrelid oid, out indexname text) returns setof record',
  hypopg_relation_size: '(oid) returns bigint',
};

// Finds names that are ambiguous. The session that ran a statement may have set its own `search_path`, as pg_dump does.
// Under another path, a name that exists in two schemas could resolve to the code of a role with fewer rights. The
// comparison operators are always checked, since a statement can imply them, as with USING and BETWEEN.
const AMBIGUOUS_NAMES = `
  with named(kind, name, space, owner) as (
    select 'r', relname, relnamespace, relowner from pg_class where relname = any(names)
    union all select 'f', proname, pronamespace, proowner from pg_proc where proname = any(names)
    union all select 't', typname, typnamespace, typowner from pg_type where typname = any(names)
    union all select 'o', oprname, oprnamespace, oprowner from pg_operator where oprname = any(names || '{=,<,<=,>,>=}')
  ), foreign_made as materialized (
    select named.* from named join pg_namespace n on n.oid = space
    where nspname = any(schemas) and not pg_has_role(owner, current_user, 'member'))
  select from foreign_made a join named b using (kind, name) join pg_namespace n on n.oid = b.space
  where a.space <> b.space and a.owner <> b.owner and has_schema_privilege(n.oid, 'usage') and nspname <> 'information_schema'`;

// EXPLAIN without ANALYZE does not run the plan. The statement is prepared again each time, since PostgreSQL would
// otherwise reuse its first plan.
const PLAN_FUNCTION = `(path text, names name[], preparation text, explanation text)
  returns json language plpgsql security definer as $$
  declare result json; schemas name[];
  begin
    perform pg_catalog.set_config('search_path', path, true);
    schemas := pg_catalog.current_schemas(true);
    perform pg_catalog.set_config('search_path', 'pg_catalog', true);
    if exists (${AMBIGUOUS_NAMES}) then raise ambiguous_alias; end if;
    perform pg_catalog.set_config('search_path', path, true);
    execute preparation;
    execute explanation into result;
    return pg_catalog.json_build_object('plan', result operator(pg_catalog.->) 0 operator(pg_catalog.->) 'Plan');
  exception when others or query_canceled then
    return pg_catalog.json_build_object('error', sqlstate,
      'untyped', pg_catalog.substring(sqlerrm, '^could not determine data type of parameter .([0-9]+)$')::pg_catalog.int4);
  end $$`;

/**
 * Plans statements in one database, with hypothetical indexes.
 *
 * Planning calls immutable and stable functions, so it must run as the statement's own role. It runs inside a security
 * definer function that this role owns, where PostgreSQL refuses SET ROLE and SET SESSION AUTHORIZATION. These
 * functions and HypoPG's are created in a transaction that is never committed, so no other session can see or alter
 * them. The transaction is then made read-only. Each plan is rolled back, which releases its locks and undoes any
 * settings that it has changed.
 */
export class Planner {
  private readonly schema = `howdah_${randomBytes(8).toString('hex')}`;
  private roles: readonly string[] = [];

  private constructor(
    private readonly server: ServerEndpoint,
    private readonly client: Client,
    private readonly pid: number,
    private readonly hasHypopg: boolean,
  ) {}

  static async connect(server: ServerEndpoint, database: string, signal: AbortSignal): Promise<Planner> {
    await withSuperuserSession(server, database, (session) => refuseUnsafeEventTriggers(session, signal));
    const settings = Object.entries(SETTINGS).map(([name, value]) => `-c ${name}=${value}`);
    const options = [buildUserDatabaseOptions(server.major), ...settings].join(' ');
    const identity = { user: SUPERUSER, application_name: 'howdah-agent' };
    const client = new Client({ ...identity, ...server.address(), database, options });
    // A connection error also fails the running query, which reports it.
    client.on('error', () => undefined);
    await client.connect();
    const { rows } = await client.query<{ pid: number; hypopg: boolean }>(
      `select pg_backend_pid() as pid, ${HAS_HYPOPG} as hypopg`,
    );
    // Without HypoPG, the planner still works with the indexes that exist.
    return new Planner(server, client, rows[0]?.pid ?? 0, rows[0]?.hypopg ?? false);
  }

  /** @param roles are the roles whose statements will be planned. */
  async begin(roles: readonly string[]): Promise<void> {
    this.roles = roles;
    const { schema } = this;
    await this.run([
      `begin; create schema ${schema}; grant usage on schema ${schema} to public`,
      ...Object.entries(this.hasHypopg ? HYPOPG_FUNCTIONS : {}).map(
        ([name, signature]) => `create function ${schema}.${name}${signature} language c strict as '$libdir/hypopg'`,
      ),
      ...roles.flatMap((role, position) => [
        `create function ${schema}.plan_${position}${PLAN_FUNCTION}`,
        `alter function ${schema}.plan_${position} owner to ${quoted(role)}`,
      ]),
      // Otherwise one role's code could call the planning function of another role.
      `revoke all on all functions in schema ${schema} from public`,
      `set transaction read only; set local statement_timeout = ${PLAN_LIMIT_MS}; savepoint clean`,
    ]);
  }

  /** @param indexes are the CREATE INDEX statements of the hypothetical indexes. */
  async plan(
    { role, searchPath, sql, unqualified, types }: Query,
    indexes: readonly string[] = [],
  ): Promise<PlanResult> {
    const formatList = (items: readonly string[]): string => (items.length > 0 ? `(${items.join(', ')})` : '');
    const args = [
      literal(searchPath),
      `array[${unqualified.map(literal).join(', ')}]::name[]`,
      literal(`prepare costed${formatList(types)} as ${sql}`),
      literal(`explain (verbose, format json) execute costed${formatList(types.map(() => 'null'))}`),
    ];
    const rows = await this.runAndRollBack<{ ddl?: string; indexname?: string; result?: PlanResult }>([
      'deallocate all',
      ...this.buildHypopgStatements(indexes, 'ddl, indexname'),
      `set local session authorization ${quoted(role)}`,
      `select ${this.schema}.plan_${this.roles.indexOf(role)}(${args.join(', ')}) as result`,
    ]);
    const result = rows?.at(-1)?.result ?? { error: 'XX000' };
    if ('error' in result) return result;
    const scanned = new Set(flattenPlan(result.plan).map((node) => node['Index Name']));
    const used = rows?.flatMap(({ ddl, indexname }) => (ddl && scanned.has(indexname) ? [ddl] : [])) ?? [];
    return { plan: result.plan, used };
  }

  /** Estimates the bytes of each index. Returns `undefined` if any cannot be built, as on a type that has no order. */
  async estimateSizes(indexes: readonly string[]): Promise<number[] | undefined> {
    const size = `${this.schema}.hypopg_relation_size(indexrelid)::float8 as bytes`;
    const rows = await this.runAndRollBack<{ bytes?: number }>(this.buildHypopgStatements(indexes, size));
    return rows?.flatMap(({ bytes }) => bytes ?? []);
  }

  async close(): Promise<void> {
    await this.client.end();
  }

  private buildHypopgStatements(indexes: readonly string[], columns: string): string[] {
    if (!this.hasHypopg) return [];
    return [
      `select ${this.schema}.hypopg_reset()`,
      `select ${columns} from unnest(array[${indexes.map(literal).join(', ')}]::text[]) as ddl,
        ${this.schema}.hypopg_create_index(ddl)`,
    ];
  }

  /**
   * Runs the statements and rolls them back. Returns `undefined` if they fail, and throws only if the session is lost.
   */
  private async runAndRollBack<Row extends QueryResultRow>(statements: string[]): Promise<Row[] | undefined> {
    // A function can catch the cancellation by `statement_timeout`, so a session that runs far longer is terminated.
    const terminateTimer = setTimeout(() => void this.terminate(), 3 * PLAN_LIMIT_MS);
    const rows = await this.run<Row>(statements).catch(() => undefined);
    clearTimeout(terminateTimer);
    await this.run(['rollback to clean']);
    return rows;
  }

  private async run<Row extends QueryResultRow>(statements: string[]): Promise<Row[]> {
    const results: QueryResult<Row> | QueryResult<Row>[] = await this.client.query<Row>(statements.join(';\n'));
    return [results].flat().flatMap(({ rows }) => rows);
  }

  private async terminate(): Promise<void> {
    await withSuperuserSession(this.server, 'postgres', (session) =>
      session.query(`select pg_terminate_backend(${this.pid})`, AbortSignal.timeout(PLAN_LIMIT_MS)),
    ).catch(() => this.client.connection.stream.destroy());
  }
}
