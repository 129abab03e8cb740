import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { Upstream } from '../../failover/protocol/io';
import type { Position } from '../../failover/protocol/messages';
import type { Instance } from '../instance';
import { readControl } from '../server/control-data';
import { ProgramError, run } from '../server/programs';
import { maintenanceOptions, Session } from '../sql/session';
import { applySlotStep } from '../wal/slots';
import { knownTimelines, removeHistoryFilesAbove } from '../wal/timelines';
import { hurriedReplay } from './replay';
import { CannotResumeError, hasPartialCopy, resumeCopy } from './resume-copy';

const REPLAY_LIMIT_MS = 30 * 60_000;
/** After a copy, a standby replays all WAL that was written meanwhile. */
const CONSISTENCY_LIMIT_MS = 6 * 3600_000;

export async function follow(instance: Instance, upstream: Upstream, at: Position, signal: AbortSignal): Promise<void> {
  const { server, walDir } = instance;
  // A standby that has set out for a timeline which was given up turns back only by a restart.
  const ahead = (await knownTimelines(walDir)).filter((timeline) => timeline > at.timeline);
  if (ahead.some((timeline) => !upstream.history.some((entry) => entry.timeline === timeline)))
    await server.stop(signal);
  if (!server.running) await removeHistoryFilesAbove(walDir, at.timeline);
  const warm = server.ready;
  await startStreaming(instance, upstream, signal);
  // Its receiver starts only once it has replayed what it has, and the leader may be waiting for it.
  if (warm) await server.until(hurriedReplay(instance, at, signal), signal);
}

export async function rewind(instance: Instance, upstream: Upstream, at: Position, signal: AbortSignal): Promise<void> {
  const { volume, dataDir } = instance;
  await withLeader(instance, upstream, async (leader) => {
    // Before version 16, pg_rewind takes the source's timeline from its last checkpoint.
    const query = 'select timeline_id as timeline from pg_control_checkpoint()';
    const { timeline } = await leader.row<{ timeline: number }>(query, signal);
    if (timeline !== upstream.history.at(-1)?.timeline) await leader.query('checkpoint', signal);
  });
  await shutDownCleanly(instance, at, signal);

  await volume.markIncomplete();
  instance.reached = undefined;
  const args = ['--progress', '--target-pgdata', dataDir, '--source-server', buildLeaderConninfo(instance, upstream)];
  // It says how much it must copy before its first change, so until then the data is as it was.
  let changing = await checkpointForOldRewind(instance, signal);
  const onOutput = (latest: string): void => void (changing ||= latest.includes('need to copy'));
  const output = await run('pg_rewind', args, { signal, onOutput }).catch(async (error: unknown) => {
    if (error instanceof ProgramError && error.exited && !changing) await volume.markWhole();
    throw error;
  });
  if (output.includes('no rewind required')) {
    if (!changing) await volume.markWhole();
    throw new Error('pg_rewind sees no divergence, but the WAL goes past the fork.');
  }
  await becomeConsistent(instance, upstream, signal);
}

export async function copyFromLeader(instance: Instance, upstream: Upstream, signal: AbortSignal): Promise<void> {
  const { volume, dataDir } = instance;
  const { slotName } = instance.configuration.placement;
  await instance.server.abort();
  // This also shows that the leader can be reached, before anything is dropped.
  await withLeader(instance, upstream, async (leader) => {
    await applySlotStep(leader, { kind: 'drop', name: slotName }, signal);
    await applySlotStep(leader, { kind: 'create', name: slotName }, signal);
  });
  instance.reached = undefined;
  if ((await volume.dataVersion()) === undefined && (await hasPartialCopy(dataDir))) {
    return finishCopy(instance, upstream, signal);
  }
  await volume.wipeData();
  // With --no-clean, what has arrived is kept when the leader restarts, as it does for each new term.
  const options = ['--wal-method=stream', `--slot=${slotName}`, '--checkpoint=fast', '--no-password', '--no-clean'];
  try {
    await run('pg_basebackup', ['-D', dataDir, '-d', buildLeaderConninfo(instance, upstream), ...options], { signal });
  } catch (error) {
    // Resuming would copy the damaged page that pg_basebackup has refused.
    if (error instanceof ProgramError && error.output.includes('checksum')) await volume.wipeData();
    throw error;
  }
  await becomeConsistent(instance, upstream, signal);
}

/** Goes on with a copy that was interrupted. If what comes of that is of no use, the next copy starts afresh. */
async function finishCopy(instance: Instance, upstream: Upstream, signal: AbortSignal): Promise<void> {
  const { dataDir, volume, configuration, log, server } = instance;
  // The mark may be missing if the data is of no use for another reason, such as a lost PG_VERSION.
  await volume.markIncomplete();
  try {
    await withLeader(instance, upstream, async (leader) => {
      log.info(await resumeCopy(leader, dataDir, configuration.major, signal), 'Resumed an interrupted copy');
    });
  } catch (error) {
    // The next attempt would meet the same fault in a local file.
    const { path: file, code } = error as NodeJS.ErrnoException;
    if (error instanceof CannotResumeError || file !== undefined || code === 'EIO') await volume.wipeData();
    throw error;
  }
  try {
    await becomeConsistent(instance, upstream, signal);
  } catch (error) {
    if (!signal.aborted) await server.abort().then(() => volume.wipeData());
    throw error;
  }
}

async function startStreaming(instance: Instance, upstream: Upstream, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  instance.configuration.setUpstream(upstream);
  // The reload only wakes it from its wait between two attempts.
  if (instance.server.running) instance.server.reload();
  else await instance.startStandby(signal);
}

/** A standby takes connections only once it is consistent, and from then on its data can stand alone. */
async function becomeConsistent(instance: Instance, upstream: Upstream, signal: AbortSignal): Promise<void> {
  await startStreaming(instance, upstream, signal);
  await instance.server.until(() => instance.server.ready, limitRecoveryTime(signal, CONSISTENCY_LIMIT_MS), 20);
  await instance.volume.markWhole();
}

/**
 * pg_rewind needs a clean shutdown, and undoes only WAL that was replayed. Recovering as a standby does both, and unlike
 * the single-user recovery that pg_rewind would run, writes no checkpoint that could remove the WAL it needs.
 */
async function shutDownCleanly(instance: Instance, at: Position, signal: AbortSignal): Promise<void> {
  const { server, session } = instance;
  if (!server.running) {
    if ((await readControl(instance.dataDir)).state === 'shut down') return;
    await removeHistoryFilesAbove(instance.walDir, at.timeline);
    await instance.startStandby(signal);
  }
  await server.until(hurriedReplay(instance, at, signal), limitRecoveryTime(signal, REPLAY_LIMIT_MS), 20);
  // With no restartpoint left to make, the shutdown records the very end of replay, which pg_rewind goes by.
  await session.query('checkpoint', signal);
  await server.stop(signal);
}

/**
 * Before 12.6 and 13.2, pg_rewind undoes WAL only up to the last checkpoint, and would leave a standby's later changes in
 * place. For those, recovery as a primary puts a checkpoint at the very end. Returns whether that has changed the data.
 */
async function checkpointForOldRewind({ dataDir, configuration }: Instance, signal: AbortSignal): Promise<boolean> {
  if (!/\) (12\.[0-5]|13\.[01])\b/.test(await run('pg_rewind', ['--version'], { signal }))) return false;
  await rm(path.join(dataDir, 'standby.signal'), { force: true });
  const keepWal = configuration.major === 12 ? 'wal_keep_segments=100000' : 'wal_keep_size=1TB';
  const args = ['--single', '-D', dataDir, `--config-file=${configuration.file}`, '-c', keepWal, 'postgres'];
  await run('postgres', args, { signal });
  return true;
}

export async function withLeader(
  instance: Instance,
  { address, port }: Pick<Upstream, 'address' | 'port'>,
  work: (leader: Session) => Promise<void>,
): Promise<void> {
  const { config, credentials, serverName, major } = instance.configuration;
  const leader = new Session(() => ({
    host: address,
    port: port ?? config.port,
    ssl: { ...credentials.tls, ca: credentials.server.ca, servername: serverName },
    options: maintenanceOptions(major),
    connectionTimeoutMillis: 5000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 5000,
  }));
  try {
    await work(leader);
  } finally {
    leader.close();
  }
}

function buildLeaderConninfo({ configuration }: Instance, upstream: Upstream): string {
  const options = maintenanceOptions(configuration.major);
  return Object.entries({ ...configuration.peerOptions(upstream), dbname: 'postgres', options })
    .map(([name, value]) => `${name}='${String(value).replace(/['\\]/g, '\\$&')}'`)
    .join(' ');
}

function limitRecoveryTime(signal: AbortSignal, limitMs: number): AbortSignal {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new Error('Recovery did not finish in time.')), limitMs).unref();
  signal.addEventListener('abort', () => {
    clearTimeout(timer);
    limit.abort(signal.reason);
  });
  return limit.signal;
}
