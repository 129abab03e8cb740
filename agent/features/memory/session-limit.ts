import { execProgram, ProgramError } from '../../postgres/server/programs';
import type { Session } from '../../postgres/sql/session';

const MIB = 2 ** 20;
/** The memory that the agent and PostgreSQL's background processes use. */
const RESIDENT_BYTES = 72 * MIB;
/** The memory that a session needs on top of what its settings allow for one operation. */
const SESSION_BYTES = 64 * MIB;

/** A custom parameter in `spec.parameters`. PostgreSQL accepts it and ignores it. */
const LIMIT_PARAMETER = 'howdah.session_memory_limit';

export interface MemorySettings {
  readonly sharedBuffersBytes: number;
  /** The most memory that the server's settings allow for one sort, hash table, index build or vacuum. */
  readonly operationBytes: number;
}

/**
 * Computes the most private memory that one process may have: all that the container has left when that process is the
 * only busy one. The limit is never less than the settings allow, since VACUUM allocates that much at once even if it
 * never uses it.
 */
export function computeSessionLimitBytes(containerBytes: number, settings: MemorySettings): number {
  // A twentieth goes to page tables, other sessions and dirty files. Locks and WAL buffers grow with shared_buffers.
  const available = 0.95 * containerBytes - 1.06 * settings.sharedBuffersBytes - RESIDENT_BYTES;
  return Math.floor(Math.max(available, containerBytes / 4, settings.operationBytes + SESSION_BYTES));
}

/**
 * Parses the limit that the spec declares into bytes, which are infinite for `off`, or returns why the value is
 * invalid.
 */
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
 * Limits the private memory of each session with RLIMIT_DATA, so that a greedy query gets "out of memory" before the
 * kernel kills the container. The limit is set on a postmaster that is already running, and its later children inherit
 * it. This leaves the startup process unlimited, which must be able to replay any WAL record, however large.
 */
export class SessionMemoryLimit {
  private applied: { postmaster: number; bytes: number } | undefined;

  /** @param prlimit must run as the same user as the server. */
  constructor(
    private readonly containerBytes: number,
    private readonly prlimit = (args: string[], signal: AbortSignal): Promise<unknown> =>
      execProgram('prlimit', args, { signal }),
  ) {}

  async apply(
    postmaster: number,
    declaredBytes: number | undefined,
    session: Session,
    signal: AbortSignal,
  ): Promise<void> {
    const bytes =
      declaredBytes ??
      computeSessionLimitBytes(this.containerBytes, await session.row<MemorySettings>(SETTINGS, signal));
    if (this.applied?.postmaster === postmaster && this.applied.bytes === bytes) return;
    // Only the soft limit is set, since a process without privileges could never raise the hard limit again.
    const setLimit = (pid: number): Promise<unknown> =>
      this.prlimit([`--pid=${pid}`, `--data=${bytes === Infinity ? 'unlimited' : bytes}:`], signal);
    await setLimit(postmaster);
    for (const { pid } of await session.query<{ pid: number }>(SESSIONS, signal)) {
      await setLimit(pid).catch((error: unknown) => {
        if (!(error instanceof ProgramError && error.output.includes('No such process'))) throw error;
      });
    }
    this.applied = { postmaster, bytes };
  }
}
