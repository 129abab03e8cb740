import { parseStored } from '../../../lib/api/schema/stored-format';
import type { Session } from '../../postgres/sql/session';
import { type CollationRecord, collationRecordSchema } from './assess';

const TABLE = 'howdah.collation_versions';

const TABLE_STATE = `
  select c.oid is not null as present,
    not exists (select from pg_roles where oid in (nspowner, relowner) and not rolsuper) as guarded
  from pg_namespace n left join pg_class c on relnamespace = n.oid and relname = 'collation_versions'
  where nspname = 'howdah'`;

/**
 * Stores the collation record of each database in a table of the database `postgres`. There the record travels with the
 * indexes that it describes: to the standbys, into backups, and through a major upgrade.
 */
export class CollationRecords {
  constructor(private readonly session: Session) {}

  /** Reads the records by database name. Returns `undefined` if no record was ever written. */
  async read(signal: AbortSignal): Promise<Map<string, CollationRecord> | undefined> {
    if (!(await this.exists(signal))) return undefined;
    const query = `select database, record::text from ${TABLE}`;
    const rows = await this.session.query<{ database: string; record: string }>(query, signal);
    const source = `A row of ${TABLE} in the database postgres`;
    return new Map(rows.map(({ database, record }) => [database, parseStored(source, collationRecordSchema, record)]));
  }

  async save(database: string, record: CollationRecord, signal: AbortSignal): Promise<void> {
    if (!(await this.exists(signal))) {
      const table = `create table ${TABLE} (database text collate "C" primary key, record jsonb not null)`;
      await this.session.query(`create schema if not exists howdah; ${table}`, signal);
    }
    const text = `insert into ${TABLE} values ($1, $2) on conflict (database) do update set record = excluded.record`;
    await this.session.query({ text, values: [database, JSON.stringify(record)] }, signal);
  }

  async remove(database: string, signal: AbortSignal): Promise<void> {
    await this.session.query({ text: `delete from ${TABLE} where database = $1`, values: [database] }, signal);
  }

  /**
   * Data from another server may have an ordinary role's view or trigger under this name, which the superuser must not
   * run.
   */
  private async exists(signal: AbortSignal): Promise<boolean> {
    const [state] = await this.session.query<{ present: boolean; guarded: boolean }>(TABLE_STATE, signal);
    if (state && !state.guarded) {
      throw new Error('The schema howdah in the database postgres belongs to an ordinary role. Drop or rename it.');
    }
    return state?.present ?? false;
  }
}
