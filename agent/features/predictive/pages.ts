import { createHash } from 'node:crypto';
import { open, readdir } from 'node:fs/promises';
import { endianness } from 'node:os';
import path from 'node:path';
import type { Session } from '../../postgres/sql/session';
import { ignoreMissing } from '../../runtime/files';

export const PAGE_BYTES = 8192;
const PAGES_PER_FILE = 131_072;

export interface Page {
  /** The path relative to the data directory, such as `base/5/16384.1`. */
  readonly file: string;
  /** The block number within `file`, not within the relation. */
  readonly block: number;
}

/** Matches the files of tables and indexes, with all their forks. Temporary relations are left out. */
export const RELATION_FILE = /^(global|base\/\d+)\/\d+(_fsm|_vm|_init)?(\.\d+)?$/;

/** Finds the file and block for a block number of PostgreSQL, which counts through all files of a relation. */
export function locateRelationBlock(relation: string, block: number): Page {
  const segment = Math.floor(block / PAGES_PER_FILE);
  return { file: segment === 0 ? relation : `${relation}.${segment}`, block: block % PAGES_PER_FILE };
}

/** Yields the files sorted by name, so that a file name is enough to record how far a scrub has come. */
export async function* listRelationFiles(dataDir: string): AsyncGenerator<string> {
  const listFolder = async (folder: string): Promise<string[]> =>
    ((await readdir(path.join(dataDir, folder)).catch(ignoreMissing)) ?? []).map((name) => `${folder}/${name}`).sort();
  const databases = (await listFolder('base')).filter((folder) => /^base\/\d+$/.test(folder));
  for (const folder of [...databases, 'global'])
    yield* (await listFolder(folder)).filter((file) => RELATION_FILE.test(file));
}

/**
 * Returns a digest of the page, or `undefined` if the page is gone. Comparing digests shows whether a page was
 * rewritten, even while PostgreSQL is down.
 */
export async function readPageDigest(dataDir: string, { file, block }: Page): Promise<string | undefined> {
  const handle = await open(path.join(dataDir, file)).catch(ignoreMissing);
  try {
    const read = await handle?.read(Buffer.alloc(PAGE_BYTES), 0, PAGE_BYTES, block * PAGE_BYTES);
    return read?.bytesRead === PAGE_BYTES ? createHash('sha256').update(read.buffer).digest('base64') : undefined;
  } finally {
    await handle?.close();
  }
}

const SCHEMA = 'howdah_scrub';

// Only a superuser can create pageinspect, but may have put it in a schema where others can create functions. So
// `page_checksum` is called with its exact argument types, which differ between versions. No overload that another user
// has created can then be a better match.
const FIND_PAGEINSPECT_SQL = `
  select pg_is_in_recovery() as standby, own.schema, own."blockType",
    current_setting('block_size')::int = ${PAGE_BYTES} and current_setting('segment_size') = '1GB' as usual
  from (select) as always left join (
    select pronamespace::regnamespace::text as schema, proargtypes[1]::regtype::text as "blockType"
    from pg_extension as e
      join pg_depend on refclassid = 'pg_extension'::regclass and refobjid = e.oid and deptype = 'e'
      join pg_proc as p on classid = 'pg_proc'::regclass and objid = p.oid
    where extname = 'pageinspect' and proname = 'page_checksum'
  ) as own on true`;

interface PageinspectRow {
  standby: boolean;
  schema: string | null;
  blockType: string | null;
  usual: boolean;
}

// This returns a row only until a checkpoint that began after the server's start has completed. Until then, replayed
// changes may exist only in shared buffers.
const UNFLUSHED_SQL = `
  select pg_read_binary_file($1::text, $2::bigint, 8, true) as header,
    (redo_lsn - '0/0')::text as redo, (pg_last_wal_replay_lsn() - '0/0')::text as replayed
  from pg_control_checkpoint()
  where checkpoint_time <= pg_postmaster_start_time() and pg_last_wal_replay_lsn() is not null`;

// The offsets of the two bytes of `pd_checksum` in a page header.
const CHECKSUM_LOW_BYTE = endianness() === 'LE' ? 8 : 9;
const CHECKSUM_HIGH_BYTE = endianness() === 'LE' ? 9 : 8;

/** A page whose `pd_upper` is 0 is new. Such a page has no checksum and must be all zeros. */
const buildCheckSql = (schema: string, blockType: string): string => `
  select coalesce(length(bytes) / ${PAGE_BYTES}, 0) as pages, array(
    select n from generate_series(0, length(bytes) / ${PAGE_BYTES} - 1) as n,
      substring(bytes, n * ${PAGE_BYTES} + 1, ${PAGE_BYTES}) as page
    where case when get_byte(page, 14) + get_byte(page, 15) = 0 then btrim(page, '\\x00'::bytea) <> ''::bytea
      else ${schema}.page_checksum(page, ($4::int + n)::${blockType})::int & 65535 <> get_byte(page, ${CHECKSUM_LOW_BYTE}) + 256 * get_byte(page, ${CHECKSUM_HIGH_BYTE})
    end) as failing
  from pg_read_binary_file($1::text, $2::bigint, $3::bigint, true) as bytes`;

/**
 * Has PostgreSQL read pages straight from their files, bypassing shared buffers, and verify their checksums. One
 * session in the database `postgres` reaches the pages of every database, and takes no lock on them.
 */
export class PageChecker {
  private constructor(
    private readonly session: Session,
    private readonly query: string,
  ) {}

  /** Creates pageinspect on a primary. On a standby, it returns `undefined` until the extension has been replicated. */
  static async open(session: Session, signal: AbortSignal): Promise<PageChecker | undefined> {
    let found = await session.row<PageinspectRow>(FIND_PAGEINSPECT_SQL, signal);
    if (!found.usual) throw new Error('This build of PostgreSQL has pages or files of an unusual size.');
    if (found.schema === null && !found.standby) {
      await session.query(
        `create schema if not exists ${SCHEMA}; create extension pageinspect schema ${SCHEMA}`,
        signal,
      );
      found = await session.row<PageinspectRow>(FIND_PAGEINSPECT_SQL, signal);
    }
    const { schema, blockType } = found;
    return schema && blockType ? new PageChecker(session, buildCheckSql(schema, blockType)) : undefined;
  }

  /**
   * Whether a page may be torn only because it has not been flushed yet. A crash, or a copy of a running server, leaves
   * torn pages. Replay repairs them in shared buffers, and the files follow only with a later checkpoint. The LSN of
   * such a page lies in the WAL that was replayed since the last checkpoint.
   */
  async isAwaitingFlush({ file, block }: Page, signal: AbortSignal): Promise<boolean> {
    const query = { text: UNFLUSHED_SQL, values: [file, block * PAGE_BYTES] };
    const [row] = await this.session.query<{ header: Buffer | null; redo: string; replayed: string }>(query, signal);
    if (row?.header?.length !== 8) return false;
    const [high = 0, low = 0] = new Uint32Array(Uint8Array.from(row.header).buffer);
    const pageLsn = (BigInt(high) << 32n) + BigInt(low);
    return pageLsn > BigInt(row.redo) && pageLsn <= BigInt(row.replayed);
  }

  /**
   * Checks `count` pages from the given page on, and returns how many exist and which fail. A page that is being
   * written can fail although it is intact.
   */
  async check({ file, block }: Page, count: number, signal: AbortSignal): Promise<{ pages: number; failing: Page[] }> {
    const firstRelationBlock = Number(file.split('.')[1] ?? 0) * PAGES_PER_FILE + block;
    const values = [file, block * PAGE_BYTES, count * PAGE_BYTES, firstRelationBlock];
    const row = await this.session.row<{ pages: number; failing: number[] }>({ text: this.query, values }, signal);
    return { pages: row.pages, failing: row.failing.map((n) => ({ file, block: block + n })) };
  }
}
