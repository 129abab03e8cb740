import { createHash } from 'node:crypto';
import { open, readdir } from 'node:fs/promises';
import { endianness } from 'node:os';
import path from 'node:path';
import type { Session } from '../../postgres/sql/session';
import { unlessMissing } from '../../runtime/files';

export const PAGE_BYTES = 8192;
const PAGES_PER_FILE = 131_072;

export interface Page {
  /** Below the data directory, such as `base/5/16384.1`. */
  readonly file: string;
  /** Within that file. */
  readonly block: number;
}

/** Tables and indexes with their maps. Temporary ones are left out. */
export const PAGED_FILE = /^(global|base\/\d+)\/\d+(_fsm|_vm|_init)?(\.\d+)?$/;

/** PostgreSQL counts the blocks of a relation through all its files. */
export function pageOfRelation(relation: string, block: number): Page {
  const segment = Math.floor(block / PAGES_PER_FILE);
  return { file: segment === 0 ? relation : `${relation}.${segment}`, block: block % PAGES_PER_FILE };
}

/** In the order of their names, so that a name tells how far a scrub has come. */
export async function* pagedFiles(dataDir: string): AsyncGenerator<string> {
  const inside = async (folder: string): Promise<string[]> =>
    ((await readdir(path.join(dataDir, folder)).catch(unlessMissing)) ?? []).map((name) => `${folder}/${name}`).sort();
  const databases = (await inside('base')).filter((folder) => /^base\/\d+$/.test(folder));
  for (const folder of [...databases, 'global']) yield* (await inside(folder)).filter((file) => PAGED_FILE.test(file));
}

/** Tells whether a page has been written since, also while PostgreSQL is down. `undefined` if it is gone. */
export async function digestOf(dataDir: string, { file, block }: Page): Promise<string | undefined> {
  const handle = await open(path.join(dataDir, file)).catch(unlessMissing);
  try {
    const read = await handle?.read(Buffer.alloc(PAGE_BYTES), 0, PAGE_BYTES, block * PAGE_BYTES);
    return read?.bytesRead === PAGE_BYTES ? createHash('sha256').update(read.buffer).digest('base64') : undefined;
  } finally {
    await handle?.close();
  }
}

const SCHEMA = 'howdah_scrub';

// Only a superuser can create this extension, but may have put it where others can create functions. So its function
// is called with the very types that it takes, which differ between versions, and no overload is a better match.
const FIND = `
  select pg_is_in_recovery() as standby, own.schema, own."blockType",
    current_setting('block_size')::int = ${PAGE_BYTES} and current_setting('segment_size') = '1GB' as usual
  from (select) as always left join (
    select pronamespace::regnamespace::text as schema, proargtypes[1]::regtype::text as "blockType"
    from pg_extension as e
      join pg_depend on refclassid = 'pg_extension'::regclass and refobjid = e.oid and deptype = 'e'
      join pg_proc as p on classid = 'pg_proc'::regclass and objid = p.oid
    where extname = 'pageinspect' and proname = 'page_checksum'
  ) as own on true`;

interface Found {
  standby: boolean;
  schema: string | null;
  blockType: string | null;
  usual: boolean;
}

// No checkpoint that began after this start has been completed here, so what was replayed may be in buffers alone.
const UNFLUSHED = `
  select pg_read_binary_file($1::text, $2::bigint, 8, true) as header,
    (redo_lsn - '0/0')::text as redo, (pg_last_wal_replay_lsn() - '0/0')::text as replayed
  from pg_control_checkpoint()
  where checkpoint_time <= pg_postmaster_start_time() and pg_last_wal_replay_lsn() is not null`;

const [LOW, HIGH] = endianness() === 'LE' ? [8, 9] : [9, 8];

/** A page with no `pd_upper` is new, and then has no checksum and must be all zeros. */
const check = (schema: string, blockType: string): string => `
  select coalesce(length(bytes) / ${PAGE_BYTES}, 0) as pages, array(
    select n from generate_series(0, length(bytes) / ${PAGE_BYTES} - 1) as n,
      substring(bytes, n * ${PAGE_BYTES} + 1, ${PAGE_BYTES}) as page
    where case when get_byte(page, 14) + get_byte(page, 15) = 0 then btrim(page, '\\x00'::bytea) <> ''::bytea
      else ${schema}.page_checksum(page, ($4::int + n)::${blockType})::int & 65535 <> get_byte(page, ${LOW}) + 256 * get_byte(page, ${HIGH})
    end) as failing
  from pg_read_binary_file($1::text, $2::bigint, $3::bigint, true) as bytes`;

/**
 * Has PostgreSQL read pages from their files, past its buffers, and compute their checksums. One session in the
 * database `postgres` reaches those of every database, and takes no lock on any.
 */
export class PageChecker {
  private constructor(
    private readonly session: Session,
    private readonly query: string,
  ) {}

  /** `undefined` while pageinspect is not there. A standby gets it from its primary. */
  static async open(session: Session, signal: AbortSignal): Promise<PageChecker | undefined> {
    let found = await session.row<Found>(FIND, signal);
    if (!found.usual) throw new Error('This build of PostgreSQL has pages or files of an unusual size.');
    if (found.schema === null && !found.standby) {
      await session.query(
        `create schema if not exists ${SCHEMA}; create extension pageinspect schema ${SCHEMA}`,
        signal,
      );
      found = await session.row<Found>(FIND, signal);
    }
    const { schema, blockType } = found;
    return schema && blockType ? new PageChecker(session, check(schema, blockType)) : undefined;
  }

  /**
   * A crash, or a copy of a running server, leaves pages torn. Replay mends those in the buffers, and their files follow
   * only with a later checkpoint. Such a page has a position in the WAL that was replayed since the last one.
   */
  async awaitsFlush({ file, block }: Page, signal: AbortSignal): Promise<boolean> {
    const query = { text: UNFLUSHED, values: [file, block * PAGE_BYTES] };
    const [row] = await this.session.query<{ header: Buffer | null; redo: string; replayed: string }>(query, signal);
    if (row?.header?.length !== 8) return false;
    const [high = 0, low = 0] = new Uint32Array(Uint8Array.from(row.header).buffer);
    const position = (BigInt(high) << 32n) + BigInt(low);
    return position > BigInt(row.redo) && position <= BigInt(row.replayed);
  }

  /** How many of those pages exist, and which fail. One that is being written can fail, and yet be sound. */
  async check({ file, block }: Page, count: number, signal: AbortSignal): Promise<{ pages: number; failing: Page[] }> {
    const first = Number(file.split('.')[1] ?? 0) * PAGES_PER_FILE + block;
    const values = [file, block * PAGE_BYTES, count * PAGE_BYTES, first];
    const row = await this.session.row<{ pages: number; failing: number[] }>({ text: this.query, values }, signal);
    return { pages: row.pages, failing: row.failing.map((n) => ({ file, block: block + n })) };
  }
}
