import { escapeIdentifier as quoted } from 'pg';
import { ensureExtension } from '../../postgres/sql/extensions';
import type { Session } from '../../postgres/sql/session';
import { RefusalError, refuseUnsafeEventTriggers } from '../../postgres/sql/superuser-session';

/** What pg_stat_statements has counted for one statement of one role. */
export interface StatementCounter {
  readonly role: string;
  readonly queryId: string;
  readonly calls: number;
  readonly totalMs: number;
}

export interface CountedStatement extends StatementCounter {
  readonly rows: number;
  readonly sql: string;
}

/** Large enough to include the cheap writes too, whose cost counts against an index. */
const MAX_STATEMENTS = 1000;
const MAX_STATEMENT_LENGTH = 32_768;

/** Reads pg_stat_statements from the agent's own database, so that nothing is installed in an application's. */
export class StatementStats {
  private constructor(
    private readonly session: Session,
    private readonly schema: string,
  ) {}

  static async open(session: Session, signal: AbortSignal): Promise<StatementStats> {
    await refuseUnsafeEventTriggers(session, signal);
    const { schema, bySuperuser } = await ensureExtension(session, 'pg_stat_statements', signal);
    if (!bySuperuser) {
      throw new RefusalError('pg_stat_statements in the database postgres belongs to an ordinary role. Drop it there.');
    }
    return new StatementStats(session, quoted(schema));
  }

  /** The databases in which statements have run, the busiest first. */
  readDatabases(signal: AbortSignal): Promise<{ database: string; calls: number }[]> {
    const query = `select database, sum(calls) as calls from ${this.buildSubquery(false)}
      group by database order by sum("totalMs") desc`;
    return this.session.query(query, signal);
  }

  /** The statements of one database, sorted by total time, longest first. */
  readStatements(database: string, signal: AbortSignal): Promise<CountedStatement[]> {
    const text = `select role, "queryId", sum(calls) as calls, sum("totalMs") as "totalMs", sum(rows) as rows,
        min(query) as sql
      from ${this.buildSubquery(true)} where database = $1 and length(query) <= ${MAX_STATEMENT_LENGTH}
      group by role, "queryId" order by 4 desc limit ${MAX_STATEMENTS}`;
    return this.session.query({ text, values: [database] }, signal);
  }

  readCounters(database: string, queryIds: readonly string[], signal: AbortSignal): Promise<StatementCounter[]> {
    const text = `select role, "queryId", sum(calls) as calls, sum("totalMs") as "totalMs"
      from ${this.buildSubquery(false)} where database = $1 and "queryId" = any($2) group by role, "queryId"`;
    return this.session.query({ text, values: [database, queryIds] }, signal);
  }

  /**
   * Two counts can be subtracted only if they have the same epoch. The epoch differs between instances, and changes
   * with a restart or a reset of the statistics.
   */
  async readEpoch(signal: AbortSignal): Promise<string> {
    const infoView = `${this.schema}.pg_stat_statements_info`;
    const existsQuery = { text: 'select to_regclass($1) is not null as found', values: [infoView] };
    const { found } = await this.session.row<{ found: boolean }>(existsQuery, signal);
    const reset = found ? `(select extract(epoch from stats_reset) from ${infoView})` : 'null';
    const query = `select concat(extract(epoch from pg_postmaster_start_time()), '/', ${reset}) as epoch`;
    return (await this.session.row<{ epoch: string }>(query, signal)).epoch;
  }

  /**
   * Builds the subquery that the other queries read. It leaves out a superuser's statements, since planning them would
   * run whatever they refer to as the superuser. It also leaves out statements inside functions, which have their own
   * `search_path` and often their own role.
   */
  private buildSubquery(withText: boolean): string {
    // The column `total_time` was renamed in PostgreSQL 13, and an upgraded cluster may still have the older extension.
    return `(select datname::text as database, rolname::text as role, queryid::text as "queryId", query,
        calls::float8, rows::float8, coalesce(j->>'total_exec_time', j->>'total_time')::float8 as "totalMs"
      from ${this.schema}.pg_stat_statements(${withText}) s cross join to_jsonb(s) j
      join pg_database d on d.oid = dbid join pg_roles r on r.oid = userid
      where not rolsuper and queryid is not null and calls > 0 and j->>'toplevel' is distinct from 'false'
        and ${IS_USER_DATABASE}) counted`;
  }
}

/** An SQL condition on a row of pg_database. A connection limit of -2 marks a database whose drop was interrupted. */
export const IS_USER_DATABASE = `datallowconn and not datistemplate and datconnlimit <> -2 and datname <> 'postgres'`;
