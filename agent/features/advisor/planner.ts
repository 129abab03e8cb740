import { randomBytes } from 'node:crypto';
import {
  Client,
  escapeIdentifier as quoted,
  escapeLiteral as literal,
  type QueryResult,
  type QueryResultRow,
} from 'pg';
import { SUPERUSER } from '../../postgres/settings';
import { guestOptions, refusePlantedTriggers, type Server, visit } from '../../postgres/superuser-session';
import { HAS_HYPOPG } from './advice';
import { nodesOf, type PlanNode } from './plan-scans';

/** A statement as its role would send it. */
export interface Query {
  readonly role: string;
  readonly searchPath: string;
  readonly sql: string;
  /** The names in it that the path resolves. */
  readonly unqualified: readonly string[];
  /** Of its parameters. PostgreSQL infers those that are `unknown`. */
  readonly types: readonly string[];
}

export type Planned =
  /** `used` has the definitions of the hypothetical indexes that the plan scans. */
  | { readonly plan: PlanNode; readonly used: readonly string[] }
  /** Only the SQLSTATE, since a message may quote a literal. */
  | { readonly error: string; readonly untyped?: number | null };

const PLAN_LIMIT_MS = 5000;

const SETTINGS = {
  'pg_stat_statements.track': 'none',
  log_min_messages: 'panic',
  client_min_messages: 'error',
  lock_timeout: '1s',
  plan_cache_mode: 'force_generic_plan',
  // Costs are to measure work, and not how it is spread.
  max_parallel_workers_per_gather: '0',
  jit: 'off',
  // An index is to earn its place by narrowing a search. What sparing the table gains lasts only until the next writes.
  enable_indexonlyscan: 'off',
  // The parameters are null, which would prune every partition from what EXPLAIN shows.
  enable_partition_pruning: 'off',
};

const HYPOPG = {
  hypopg_reset: '() returns void',
  hypopg_create_index: '(text, out indexrelid oid, out indexname text) returns setof record',
  hypopg_relation_size: '(oid) returns bigint',
};

// The session that ran a statement may have set a path of its own, as pg_dump does. Under another path, a name that has
// two meanings could lead to the code of a role with fewer rights. Comparisons can be implied, as by USING and BETWEEN.
const CONTESTED = `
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

// EXPLAIN with no ANALYZE starts no plan. The statement is prepared anew each time, or its first plan would be kept.
const PLAN_FUNCTION = `(path text, names name[], preparation text, explanation text)
  returns json language plpgsql security definer as $$
  declare result json; schemas name[];
  begin
    perform pg_catalog.set_config('search_path', path, true);
    schemas := pg_catalog.current_schemas(true);
    perform pg_catalog.set_config('search_path', 'pg_catalog', true);
    if exists (${CONTESTED}) then raise ambiguous_alias; end if;
    perform pg_catalog.set_config('search_path', path, true);
    execute preparation;
    execute explanation into result;
    return pg_catalog.json_build_object('plan', result operator(pg_catalog.->) 0 operator(pg_catalog.->) 'Plan');
  exception when others or query_canceled then
    return pg_catalog.json_build_object('error', sqlstate,
      'untyped', pg_catalog.substring(sqlerrm, '^could not determine data type of parameter .([0-9]+)$')::pg_catalog.int4);
  end $$`;

/**
 * Plans statements in one database, with indexes that do not exist.
 *
 * Planning calls immutable and stable functions, so it is done as the statement's own role, inside a security definer
 * function of that role's: there, PostgreSQL refuses SET ROLE and SET SESSION AUTHORIZATION. Those functions and
 * HypoPG's are declared in a transaction that is never committed, so no other session can see or alter them. From then
 * on the transaction is read-only, and each plan is rolled back with its locks and whatever settings it has changed.
 */
export class Planner {
  private readonly schema = `howdah_${randomBytes(8).toString('hex')}`;
  private roles: readonly string[] = [];

  private constructor(
    private readonly server: Server,
    private readonly client: Client,
    private readonly pid: number,
    private readonly hypothetical: boolean,
  ) {}

  static async connect(server: Server, database: string, signal: AbortSignal): Promise<Planner> {
    await visit(server, database, (session) => refusePlantedTriggers(session, signal));
    const settings = Object.entries(SETTINGS).map(([name, value]) => `-c ${name}=${value}`);
    const options = [guestOptions(server.major), ...settings].join(' ');
    const identity = { user: SUPERUSER, application_name: 'howdah-agent' };
    const client = new Client({ ...identity, ...server.address(), database, options });
    // The query that is under way fails with it.
    client.on('error', () => undefined);
    await client.connect();
    const { rows } = await client.query<{ pid: number; hypopg: boolean }>(
      `select pg_backend_pid() as pid, ${HAS_HYPOPG} as hypopg`,
    );
    // With no HypoPG, it still plans with the indexes that exist.
    return new Planner(server, client, rows[0]?.pid ?? 0, rows[0]?.hypopg ?? false);
  }

  /** @param roles are those whose statements will be planned. */
  async begin(roles: readonly string[]): Promise<void> {
    this.roles = roles;
    const { schema } = this;
    await this.run([
      `begin; create schema ${schema}; grant usage on schema ${schema} to public`,
      ...Object.entries(this.hypothetical ? HYPOPG : {}).map(
        ([name, signature]) => `create function ${schema}.${name}${signature} language c strict as '$libdir/hypopg'`,
      ),
      ...roles.flatMap((role, at) => [
        `create function ${schema}.plan_${at}${PLAN_FUNCTION}`,
        `alter function ${schema}.plan_${at} owner to ${quoted(role)}`,
      ]),
      // Or one role's code could call the function of another.
      `revoke all on all functions in schema ${schema} from public`,
      `set transaction read only; set local statement_timeout = ${PLAN_LIMIT_MS}; savepoint clean`,
    ]);
  }

  /** @param indexes are statements that would create them. */
  async plan({ role, searchPath, sql, unqualified, types }: Query, indexes: readonly string[] = []): Promise<Planned> {
    const list = (items: readonly string[]): string => (items.length > 0 ? `(${items.join(', ')})` : '');
    const args = [
      literal(searchPath),
      `array[${unqualified.map(literal).join(', ')}]::name[]`,
      literal(`prepare costed${list(types)} as ${sql}`),
      literal(`explain (verbose, format json) execute costed${list(types.map(() => 'null'))}`),
    ];
    const rows = await this.attempt<{ ddl?: string; indexname?: string; result?: Planned }>([
      'deallocate all',
      ...this.suppose(indexes, 'ddl, indexname'),
      `set local session authorization ${quoted(role)}`,
      `select ${this.schema}.plan_${this.roles.indexOf(role)}(${args.join(', ')}) as result`,
    ]);
    const result = rows?.at(-1)?.result ?? { error: 'XX000' };
    if ('error' in result) return result;
    const scanned = new Set(nodesOf(result.plan).map((node) => node['Index Name']));
    const used = rows?.flatMap(({ ddl, indexname }) => (ddl && scanned.has(indexname) ? [ddl] : [])) ?? [];
    return { plan: result.plan, used };
  }

  /** The estimated bytes of each, or `undefined` if one cannot be built, as on a type that has no order. */
  async sizes(indexes: readonly string[]): Promise<number[] | undefined> {
    const size = `${this.schema}.hypopg_relation_size(indexrelid)::float8 as bytes`;
    const rows = await this.attempt<{ bytes?: number }>(this.suppose(indexes, size));
    return rows?.flatMap(({ bytes }) => bytes ?? []);
  }

  async close(): Promise<void> {
    await this.client.end();
  }

  private suppose(indexes: readonly string[], columns: string): string[] {
    if (!this.hypothetical) return [];
    return [
      `select ${this.schema}.hypopg_reset()`,
      `select ${columns} from unnest(array[${indexes.map(literal).join(', ')}]::text[]) as ddl,
        ${this.schema}.hypopg_create_index(ddl)`,
    ];
  }

  /** `undefined` if it fails. It throws only when the session is lost. */
  private async attempt<Row extends QueryResultRow>(statements: string[]): Promise<Row[] | undefined> {
    // A function can catch the cancellation that a time-out is.
    const overdue = setTimeout(() => void this.terminate(), 3 * PLAN_LIMIT_MS);
    const rows = await this.run<Row>(statements).catch(() => undefined);
    clearTimeout(overdue);
    await this.run(['rollback to clean']);
    return rows;
  }

  private async run<Row extends QueryResultRow>(statements: string[]): Promise<Row[]> {
    const results: QueryResult<Row> | QueryResult<Row>[] = await this.client.query<Row>(statements.join(';\n'));
    return [results].flat().flatMap(({ rows }) => rows);
  }

  private async terminate(): Promise<void> {
    await visit(this.server, 'postgres', (session) =>
      session.query(`select pg_terminate_backend(${this.pid})`, AbortSignal.timeout(PLAN_LIMIT_MS)),
    ).catch(() => this.client.connection.stream.destroy());
  }
}
