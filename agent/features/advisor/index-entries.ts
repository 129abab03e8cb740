import { z } from 'zod';
import { parseStored } from '../../../lib/api/schema/stored-format';
import type { Session } from '../../postgres/sql/session';
import { RefusalError } from '../../postgres/sql/superuser-session';

const countersSchema = z.array(
  z.object({ role: z.string(), queryId: z.string(), calls: z.number(), totalMs: z.number() }),
);

export const entrySchema = z.object({
  format: z.literal(1),
  /** A random string, which is also part of the name of each index in `parts`. */
  id: z.string(),
  database: z.string(),
  table: z.string(),
  columns: z.array(z.string()),
  /** One index, or one for each partition. `oid` is set once the index is built. */
  parts: z.array(z.object({ schema: z.string(), table: z.string(), name: z.string(), oid: z.number().optional() })),
  state: z.enum(['Building', 'OnTrial', 'Kept', 'Dropping', 'Dropped', 'Failed']),
  /** When the entry reached its state, as an ISO time. */
  since: z.string(),
  /** How many builds of this index have failed in a row. */
  failures: z.int(),
  /** The counts of the index's statements before the build. */
  baseline: countersSchema,
  /** The counts of the same statements at the start of the trial. */
  trial: z.object({ epoch: z.string(), counters: countersSchema, unscannedAt: z.string().optional() }).optional(),
  sizeBytes: z.int().optional(),
  measuredGainPercent: z.number().optional(),
  message: z.string().optional(),
});

export type IndexEntry = z.output<typeof entrySchema>;

const TABLE = 'howdah.advisor_indexes';

const TABLE_STATE = `
  select c.oid is not null as present, not exists (select from pg_roles where oid in (nspowner, relowner) and not rolsuper) as guarded
  from pg_namespace n left join pg_class c on relnamespace = n.oid and relname = 'advisor_indexes' where nspname = 'howdah'`;

/**
 * Records the indexes that the advisor has built, in a table of the database `postgres`. An entry is committed before
 * its build starts, and WAL keeps that order, so every instance that has the index also has the entry.
 */
export class IndexEntryTable {
  constructor(private readonly session: Session) {}

  /** Returns all entries, sorted by the time of the last change of state, latest first. */
  async read(signal: AbortSignal): Promise<IndexEntry[]> {
    if (!(await this.exists(signal))) return [];
    const query = `select entry::text from ${TABLE} order by entry->>'since' desc, id`;
    const rows = await this.session.query<{ entry: string }>(query, signal);
    return rows.map(({ entry }) => parseStored(`A row of ${TABLE} in the database postgres`, entrySchema, entry));
  }

  async save(entry: IndexEntry, signal: AbortSignal): Promise<void> {
    if (!(await this.exists(signal))) {
      const create = `create schema if not exists howdah; create table ${TABLE} (id text primary key, entry jsonb not null)`;
      await this.session.query(create, signal);
    }
    const text = `insert into ${TABLE} values ($1, $2) on conflict (id) do update set entry = excluded.entry`;
    await this.session.query({ text, values: [entry.id, JSON.stringify(entry)] }, signal);
  }

  async remove({ id }: IndexEntry, signal: AbortSignal): Promise<void> {
    await this.session.query({ text: `delete from ${TABLE} where id = $1`, values: [id] }, signal);
  }

  private async exists(signal: AbortSignal): Promise<boolean> {
    const [state] = await this.session.query<{ present: boolean; guarded: boolean }>(TABLE_STATE, signal);
    if (state?.guarded === false) {
      throw new RefusalError("The schema howdah in the database postgres is not the superuser's alone. Rename it.");
    }
    return state?.present ?? false;
  }
}
