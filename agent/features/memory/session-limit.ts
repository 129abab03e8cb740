import { ProgramError, run } from '../../postgres/server/programs';
import type { Session } from '../../postgres/sql/session';

const MIB = 2 ** 20;
/** What the agent and PostgreSQL's background processes keep to themselves. */
const RESIDENT_BYTES = 72 * MIB;
/** What a session needs beside the memory that its settings allow one operation. */
const SESSION_BYTES = 64 * MIB;

/** A name in `spec.parameters`, which PostgreSQL keeps and ignores. */
const LIMIT_PARAMETER = 'howdah.session_memory_limit';

export interface MemorySettings {
  readonly sharedBuffersBytes: number;
  /** The most that the server's settings allow one sort, hash table, index build or vacuum. */
  readonly operationBytes: number;
}

/**
 * The most private memory that one process may have: all that the container has left when that process is the only
 * busy one. It is never less than the settings allow, since VACUUM asks for that much at once and may not touch it.
 */
export function sessionLimitBytes(containerBytes: number, settings: MemorySettings): number {
  // A twentieth goes to page tables, other sessions and dirty files. Locks and WAL buffers grow with shared_buffers.
  const left = 0.95 * containerBytes - 1.06 * settings.sharedBuffersBytes - RESIDENT_BYTES;
  return Math.floor(Math.max(left, containerBytes / 4, settings.operationBytes + SESSION_BYTES));
}

/** The spec's own limit in bytes, which is infinite for `off`, or why it cannot be used. */
export function parseDeclaredLimit(parameters: Readonly<Record<string, string>>): { bytes?: number; error?: string } {
  const [, value] = Object.entries(parameters).findLast(([name]) => name.toLowerCase() === LIMIT_PARAMETER) ?? [];
  if (value === undefined) return {};
  if (value.trim().toLowerCase() === 'off') return { bytes: Infinity };
  const [, amount, unit] = /^\s*(\d{1,7})\s*(MB|GB)\s*$/.exec(value) ?? [];
  const bytes = Number(amount) * (unit === 'GB' ? 1024 * MIB : MIB);
  if (bytes >= SESSION_BYTES) return { bytes };
  return { error: `spec.parameters["${LIMIT_PARAMETER}"] is ignored. Set it to off, or to 64MB or more, in MB or GB.` };
}

const SETTINGS = `
  select pg_size_bytes(current_setting('shared_buffers'))::float8 as "sharedBuffersBytes",
    greatest(pg_size_bytes(current_setting('maintenance_work_mem')), pg_size_bytes(current_setting('autovacuum_work_mem')),
      pg_size_bytes(current_setting('work_mem')) * coalesce(current_setting('hash_mem_multiplier', true)::float8, 1),
      -- Before version 17, VACUUM asks for all that its role or database allows it, up to 1 GB, before it needs any.
      (select max(least(pg_size_bytes(amount[1] || coalesce(amount[2], 'kB')), 2 ^ 30))
        from pg_db_role_setting, unnest(setconfig) as setting,
          regexp_matches(setting, '^maintenance_work_mem=([0-9]{1,10}(?:[.][0-9]+)?) *(kB|[MG]B)?$') as amount)
    )::float8 as "operationBytes"`;

const SESSIONS = "select pid from pg_stat_get_activity(null) where backend_type = 'client backend'";

/**
 * Limits the private memory of each session by RLIMIT_DATA, so that a greedy query gets "out of memory" before the
 * kernel kills the container. The limit is put on a postmaster that already runs, and its later children inherit it.
 * So the startup process has none: it must be able to replay any WAL record, however large.
 */
export class SessionMemoryLimit {
  private applied: { postmaster: number; bytes: number } | undefined;

  /** @param prlimit must run as the same user as the server. */
  constructor(
    private readonly containerBytes: number,
    private readonly prlimit = (args: string[], signal: AbortSignal): Promise<unknown> =>
      run('prlimit', args, { signal }),
  ) {}

  async keep(
    postmaster: number,
    declaredBytes: number | undefined,
    session: Session,
    signal: AbortSignal,
  ): Promise<void> {
    const bytes =
      declaredBytes ?? sessionLimitBytes(this.containerBytes, await session.row<MemorySettings>(SETTINGS, signal));
    if (this.applied?.postmaster === postmaster && this.applied.bytes === bytes) return;
    // Only the soft limit, since a process without privileges could never raise the hard one again.
    const limit = (pid: number): Promise<unknown> =>
      this.prlimit([`--pid=${pid}`, `--data=${bytes === Infinity ? 'unlimited' : bytes}:`], signal);
    await limit(postmaster);
    for (const { pid } of await session.query<{ pid: number }>(SESSIONS, signal)) {
      await limit(pid).catch((error: unknown) => {
        if (!(error instanceof ProgramError && error.output.includes('No such process'))) throw error;
      });
    }
    this.applied = { postmaster, bytes };
  }
}
