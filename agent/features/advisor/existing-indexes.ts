import { MAX_ADVICE } from '../../../lib/api/v1/cluster/advisor';
import type { AdvisorReport } from '../../../lib/api/wire/advisor';
import { type Server, visit } from '../../postgres/superuser-session';
import { USERS_DATABASE } from './statement-stats';

type Unused = NonNullable<AdvisorReport['unused']>[number];
type Duplicate = NonNullable<AdvisorReport['duplicates']>[number];

const MOST_DATABASES = 100;
/** More than the status shows, since only those that every instance names are shown. */
const MOST_UNUSED = 50;

// Sizes are the catalog's, since asking for the real one would queue for a lock. `needed` marks an index that is there
// for more than reading.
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

// An index on a foreign key may go unscanned for months, and is then what keeps a delete from reading the whole table.
const UNSCANNED = `${INDEXES}
  select ${COLUMNS}, concat((select oid from pg_database where datname = current_database()), '/', indexrelid) as key,
    (select extract(epoch from now() - coalesce(stats_reset, pg_postmaster_start_time()))::float8 * 1000
      from pg_stat_database where datname = current_database()) as "countedMs"
  from indexes a where scans = 0 and not needed and current_setting('track_counts')::bool
    and not exists (select from pg_constraint where contype = 'f' and conrelid = indrelid and keys[1] = any(conkey))
  order by bytes desc, indexrelid limit ${MOST_UNUSED}`;

const startsAlike = (vector: string, type: string): string =>
  `(a.${vector}::${type}[])[0:a.indnkeyatts - 1] = (b.${vector}::${type}[])[0:a.indnkeyatts - 1]`;

// Of two that are the same, the younger is the duplicate.
const DUPLICATES = `${INDEXES}
  select * from (
    select distinct on (a.indexrelid) ${COLUMNS}, b.index as "coveredBy"
    from indexes a join indexes b on a.indrelid = b.indrelid and a.indexrelid <> b.indexrelid
    where not a.needed and a.relam = b.relam and a.shape = b.shape and a.indkey::int2[] <@ b.indkey::int2[]
      and (a.indnkeyatts = b.indnkeyatts
        or a.indnkeyatts < b.indnkeyatts and a.relam = (select oid from pg_am where amname = 'btree'))
      and ${startsAlike('indkey', 'int2')} and ${startsAlike('indoption', 'int2')}
      and ${startsAlike('indclass', 'oid')} and ${startsAlike('indcollation', 'oid')}
      and (b.needed or a.indnkeyatts < b.indnkeyatts or not b.indkey::int2[] <@ a.indkey::int2[] or a.indexrelid > b.indexrelid)
    order by a.indexrelid, b.needed desc, b.indnatts desc, b.indexrelid) found
  order by "sizeBytes" desc, index limit ${MAX_ADVICE}`;

/** Lists the indexes that one server could do without. It never changes one. */
export class ExistingIndexes {
  /** By key. Those of the first look count as being as old as the statistics. */
  private firstSeen: Map<string, number> | undefined;

  constructor(private readonly server: Server) {}

  async survey(unusedAfterMs: number, signal: AbortSignal): Promise<{ unused: Unused[]; duplicates: Duplicate[] }> {
    const query = `select datname as name from pg_database where ${USERS_DATABASE} order by oid limit ${MOST_DATABASES}`;
    const databases = await visit(this.server, 'postgres', (own) => own.query<{ name: string }>(query, signal));
    const [unscanned, duplicates]: [(Unused & { countedMs: number })[], Duplicate[]] = [[], []];
    for (const { name } of databases) {
      await visit(this.server, name, async (session) => {
        unscanned.push(...(await session.query<Unused & { countedMs: number }>(UNSCANNED, signal)));
        duplicates.push(...(await session.query<Duplicate>(DUPLICATES, signal)));
      });
    }
    const [now, before] = [performance.now(), this.firstSeen];
    const seen = new Map(unscanned.map(({ key }) => [key, before ? (before.get(key) ?? now) : -Infinity]));
    this.firstSeen = seen;
    const unused = unscanned
      .filter(({ key, countedMs }) => Math.min(countedMs, now - (seen.get(key) ?? now)) >= unusedAfterMs)
      .map(({ countedMs, ...index }) => index);
    return { unused: largest(unused, MOST_UNUSED), duplicates: largest(duplicates, MAX_ADVICE) };
  }
}

function largest<T extends { sizeBytes: number }>(indexes: T[], most: number): T[] {
  return indexes.sort((a, b) => b.sizeBytes - a.sizeBytes).slice(0, most);
}
