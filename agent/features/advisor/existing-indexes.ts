import { MAX_ADVICE } from '../../../lib/api/v1/cluster/advisor';
import type { AdvisorReport } from '../../../lib/api/wire/advisor';
import { type ServerEndpoint, withSuperuserSession } from '../../postgres/sql/superuser-session';
import { IS_USER_DATABASE } from './statement-stats';

type UnusedIndex = NonNullable<AdvisorReport['unused']>[number];
type DuplicateIndex = NonNullable<AdvisorReport['duplicates']>[number];

const MAX_DATABASES = 100;
/**
 * This is more than the status shows, since the status lists only the indexes that every instance reports as unused.
 */
const MAX_UNUSED = 50;

// Sizes come from the catalog, since asking for the real size would wait for a lock. `needed` marks an index that does
// more than speed up reads.
const INDEXES = `
  with sizes as (
    select coalesce(pg_partition_root(oid)::oid, oid) as indexrelid, sum(pg_stat_get_numscans(oid)) as scans,
      (sum(greatest(relpages, 0)) * current_setting('block_size')::int)::float8 as bytes
    from pg_class where relkind in ('i', 'I') and oid >= 16384 group by 1
  ), indexes as (
    select x.*, scans, bytes, i.relam, format('%I.%I', nspname, t.relname) as table, format('%I.%I', nspname, i.relname) as index,
      (indkey::int2[])[0:indnkeyatts - 1] as keys,
      regexp_replace(concat(indexprs, '/', indpred), ':location -?\\d+', '', 'g') as shape,
      indisunique or indisexclusion or indisreplident or indisclustered as needed
    from sizes join pg_index x using (indexrelid) join pg_class i on i.oid = indexrelid join pg_class t on t.oid = indrelid
    join pg_namespace n on n.oid = t.relnamespace
    where indisvalid and t.relpersistence <> 't' and nspname !~ '^pg_'
  )`;
const COLUMNS = `current_database() as database, a.table, a.index, a.bytes as "sizeBytes"`;

// An index on a foreign key is left out. It may go unscanned for months, and still keeps a delete from reading the
// whole table.
const UNSCANNED = `${INDEXES}
  select ${COLUMNS}, concat((select oid from pg_database where datname = current_database()), '/', indexrelid) as key,
    (select extract(epoch from now() - coalesce(stats_reset, pg_postmaster_start_time()))::float8 * 1000
      from pg_stat_database where datname = current_database()) as "countedMs"
  from indexes a where scans = 0 and not needed and current_setting('track_counts')::bool
    and not exists (select from pg_constraint where contype = 'f' and conrelid = indrelid and keys[1] = any(conkey))
  order by bytes desc, indexrelid limit ${MAX_UNUSED}`;

const buildSamePrefixCondition = (vector: string, type: string): string =>
  `(a.${vector}::${type}[])[0:a.indnkeyatts - 1] = (b.${vector}::${type}[])[0:a.indnkeyatts - 1]`;

// Of two identical indexes, the newer counts as the duplicate.
const DUPLICATES = `${INDEXES}
  select * from (
    select distinct on (a.indexrelid) ${COLUMNS}, b.index as "coveredBy"
    from indexes a join indexes b on a.indrelid = b.indrelid and a.indexrelid <> b.indexrelid
    where not a.needed and a.relam = b.relam and a.shape = b.shape and a.indkey::int2[] <@ b.indkey::int2[]
      and (a.indnkeyatts = b.indnkeyatts
        or a.indnkeyatts < b.indnkeyatts and a.relam = (select oid from pg_am where amname = 'btree'))
      and ${buildSamePrefixCondition('indkey', 'int2')} and ${buildSamePrefixCondition('indoption', 'int2')}
      and ${buildSamePrefixCondition('indclass', 'oid')} and ${buildSamePrefixCondition('indcollation', 'oid')}
      and (b.needed or a.indnkeyatts < b.indnkeyatts or not b.indkey::int2[] <@ a.indkey::int2[] or a.indexrelid > b.indexrelid)
    order by a.indexrelid, b.needed desc, b.indnatts desc, b.indexrelid) found
  order by "sizeBytes" desc, index limit ${MAX_ADVICE}`;

/** Lists the unused and duplicate indexes of one server. It never changes an index. */
export class ExistingIndexes {
  /**
   * When each index was first seen unscanned, by its key. An index that the first check finds counts as unscanned for
   * as long as the statistics reach back.
   */
  private firstSeen: Map<string, number> | undefined;

  constructor(private readonly server: ServerEndpoint) {}

  async findUnneeded(
    unusedAfterMs: number,
    signal: AbortSignal,
  ): Promise<{ unused: UnusedIndex[]; duplicates: DuplicateIndex[] }> {
    const query = `select datname as name from pg_database where ${IS_USER_DATABASE} order by oid limit ${MAX_DATABASES}`;
    const databases = await withSuperuserSession(this.server, 'postgres', (session) =>
      session.query<{ name: string }>(query, signal),
    );
    const unscanned: (UnusedIndex & { countedMs: number })[] = [];
    const duplicates: DuplicateIndex[] = [];
    for (const { name } of databases) {
      await withSuperuserSession(this.server, name, async (session) => {
        unscanned.push(...(await session.query<UnusedIndex & { countedMs: number }>(UNSCANNED, signal)));
        duplicates.push(...(await session.query<DuplicateIndex>(DUPLICATES, signal)));
      });
    }
    const now = performance.now();
    const before = this.firstSeen;
    const seen = new Map(unscanned.map(({ key }) => [key, before ? (before.get(key) ?? now) : -Infinity]));
    this.firstSeen = seen;
    const unused = unscanned
      .filter(({ key, countedMs }) => Math.min(countedMs, now - (seen.get(key) ?? now)) >= unusedAfterMs)
      .map(({ countedMs, ...index }) => index);
    return { unused: pickLargest(unused, MAX_UNUSED), duplicates: pickLargest(duplicates, MAX_ADVICE) };
  }
}

function pickLargest<T extends { sizeBytes: number }>(indexes: T[], count: number): T[] {
  return indexes.sort((a, b) => b.sizeBytes - a.sizeBytes).slice(0, count);
}
