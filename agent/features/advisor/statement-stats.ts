import { escapeIdentifier as quoted } from 'pg';
import { ensureExtension } from '../../postgres/extensions';
import type { Session } from '../../postgres/session';
import { Refusal, refusePlantedTriggers } from '../../postgres/superuser-session';

/** What pg_stat_statements has counted of one statement of one role. */
export interface Counter {
  readonly role: string;
  readonly queryId: string;
  readonly calls: number;
  readonly totalMs: number;
}

export interface CountedStatement extends Counter {
  readonly rows: number;
  readonly sql: string;
}

/** Enough to take in the cheap writes too, which weigh against an index. */
const MOST_STATEMENTS = 1000;
const LONGEST_STATEMENT = 32_768;

/** Reads pg_stat_statements from the agent's own database, so that nothing is installed in an application's. */
export class Counters {
  private constructor(
    private readonly session: Session,
    private readonly schema: string,
  ) {}

  static async open(session: Session, signal: AbortSignal): Promise<Counters> {
    await refusePlantedTriggers(session, signal);
    const { schema, bySuperuser } = await ensureExtension(session, 'pg_stat_statements', signal);
    if (!bySuperuser) {
      throw new Refusal('pg_stat_statements in the database postgres belongs to an ordinary role. Drop it there.');
    }
    return new Counters(session, quoted(schema));
  }

  /** The databases in which statements have run, the busiest first. */
  databases(signal: AbortSignal): Promise<{ database: string; calls: number }[]> {
    const query = `select database, sum(calls) as calls from ${this.source(false)}
      group by database order by sum("totalMs") desc`;
    return this.session.query(query, signal);
  }

  /** The costliest first. */
  statements(database: string, signal: AbortSignal): Promise<CountedStatement[]> {
    const text = `select role, "queryId", sum(calls) as calls, sum("totalMs") as "totalMs", sum(rows) as rows,
        min(query) as sql
      from ${this.source(true)} where database = $1 and length(query) <= ${LONGEST_STATEMENT}
      group by role, "queryId" order by 4 desc limit ${MOST_STATEMENTS}`;
    return this.session.query({ text, values: [database] }, signal);
  }

  of(database: string, queryIds: readonly string[], signal: AbortSignal): Promise<Counter[]> {
    const text = `select role, "queryId", sum(calls) as calls, sum("totalMs") as "totalMs"
      from ${this.source(false)} where database = $1 and "queryId" = any($2) group by role, "queryId"`;
    return this.session.query({ text, values: [database, queryIds] }, signal);
  }

  /** Counts can be subtracted only while this stays the same. It differs between instances, and after a reset. */
  async epoch(signal: AbortSignal): Promise<string> {
    const info = `${this.schema}.pg_stat_statements_info`;
    const known = { text: 'select to_regclass($1) is not null as found', values: [info] };
    const { found } = await this.session.row<{ found: boolean }>(known, signal);
    const reset = found ? `(select extract(epoch from stats_reset) from ${info})` : 'null';
    const query = `select concat(extract(epoch from pg_postmaster_start_time()), '/', ${reset}) as epoch`;
    return (await this.session.row<{ epoch: string }>(query, signal)).epoch;
  }

  /**
   * A superuser's statements are left out, since planning one would run as the superuser whatever it refers to. So are
   * those inside functions, which have a `search_path` and often a role of their own.
   */
  private source(withText: boolean): string {
    // The time's column was renamed in 13, and an upgraded cluster may still have the older extension.
    return `(select datname::text as database, rolname::text as role, queryid::text as "queryId", query,
        calls::float8, rows::float8, coalesce(j->>'total_exec_time', j->>'total_time')::float8 as "totalMs"
      from ${this.schema}.pg_stat_statements(${withText}) s cross join to_jsonb(s) j
      join pg_database d on d.oid = dbid join pg_roles r on r.oid = userid
      where not rolsuper and queryid is not null and calls > 0 and j->>'toplevel' is distinct from 'false'
        and ${USERS_DATABASE}) counted`;
  }
}

/** A test of a row of pg_database. A limit of -2 marks one whose drop was interrupted. */
export const USERS_DATABASE = `datallowconn and not datistemplate and datconnlimit <> -2 and datname <> 'postgres'`;
