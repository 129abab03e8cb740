import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { Outcome } from '../../failover/protocol/io';
import type { WalPosition } from '../../failover/protocol/messages';
import { CANDIDATE_ACCESS } from '../config/configuration';
import { getPreparedTransactionOverrides } from '../config/prepared-transactions';
import { formatStandbyNames, NO_STANDBY } from '../config/settings';
import type { Instance } from '../instance';
import { restorePartialSegments } from '../wal/archive-status';
import { formatLsn } from '../wal/lsn';
import {
  fillHistoryFilesBelow,
  listKnownTimelines,
  readNewestHistory,
  removeHistoryFilesAbove,
} from '../wal/timelines';
import { createReplayCheck } from './replay';
import { hideInitForks, restoreInitForks } from './unlogged';

/** Promotes the server to the given timeline, once it has replayed up to `at`. The server stays closed to clients. */
export async function promote(
  instance: Instance,
  timeline: number,
  at: WalPosition,
  signal: AbortSignal,
): Promise<Outcome> {
  const { server, session, configuration, walDir } = instance;
  // A standby that has the history file of a timeline which it never reached would name that timeline as its parent.
  if ((await listKnownTimelines(walDir)).some((known) => known > at.timeline)) {
    await server.stop(signal);
    await removeHistoryFilesAbove(walDir, at.timeline);
  }
  await fillHistoryFilesBelow(walDir, timeline);
  if (server.running) {
    configuration.setAccess(CANDIDATE_ACCESS);
    server.reload();
  } else {
    // With hot_standby off, the server need not match the old primary's settings, and starts with those of the spec.
    const raised = await getPreparedTransactionOverrides(instance);
    instance.raisedSettings = Object.keys(raised);
    const overrides = { ...raised, hot_standby: 'off', recovery_target_timeline: at.timeline };
    await hideInitForks(instance);
    await server.start(CANDIDATE_ACCESS, overrides, signal);
  }

  const checkReplay = createReplayCheck(instance, at, signal);
  const tryPromotion = async (): Promise<boolean> => {
    if (server.ready && !(await session.row<{ yes: boolean }>('select pg_is_in_recovery() as yes', signal)).yes)
      return true;
    // A postmaster that is just starting drops the request, so it is repeated.
    await server.requestPromotion();
    await checkReplay();
    return false;
  };
  await server.waitUntil(tryPromotion, signal);
  await restoreInitForks(instance.dataDir);
  await rm(path.join(instance.dataDir, 'promote'), { force: true });
  await restorePartialSegments(walDir);

  const history = await readNewestHistory(walDir);
  const reached = history.at(-1);
  if (reached?.timeline !== timeline || reached.fork < at.lsn) {
    const found = `timeline ${reached?.timeline} at ${formatLsn(reached?.fork ?? 0)}`;
    // On a later timeline, this data would wrongly appear to hold every commit.
    await instance.volume.markIncomplete();
    throw new Error(`The promotion began ${found}, not timeline ${timeline} at ${formatLsn(at.lsn)}.`);
  }
  return { kind: 'promoted', history, position: await readFlushLsn(instance, signal) };
}

/** Opens the primary to clients, and returns once every commit needs the confirmation of `k` of the given standbys. */
export async function enforceQuorum(
  instance: Instance,
  senders: string[],
  k: number,
  signal: AbortSignal,
): Promise<Outcome> {
  const { server, session, configuration } = instance;
  const previousNames = configuration.access.standbyNames;
  const names = formatStandbyNames(senders, k);
  configuration.setAccess({ admitsClients: true, standbyNames: names });
  server.reload();
  // A new session is opened, because the postmaster accepts it only after passing the reload on to all its children.
  if (previousNames !== NO_STANDBY) session.close();
  const query = "select current_setting('synchronous_standby_names') as names";
  await server.waitUntil(async () => (await session.row<{ names: string }>(query, signal)).names === names, signal);
  // A server that was closed has acknowledged no commit, and with k = 0 there is no quorum to guarantee.
  if (previousNames === NO_STANDBY || k === 0)
    return { kind: 'enforced', position: await readFlushLsn(instance, signal) };

  // The checkpointer tells backends whether to wait for standbys at all, and it reloads before it starts a checkpoint.
  if (previousNames === '') await session.query('checkpoint', signal);
  // Each WAL sender releases commits by its own copy of the setting, and reloads at the top of its loop. A sender that
  // has sent two records, one after the other, has passed that point.
  await sendRecordThroughWalSenders(instance, signal);
  await sendRecordThroughWalSenders(instance, signal);
  return { kind: 'enforced', position: await readFlushLsn(instance, signal) };
}

async function sendRecordThroughWalSenders({ server, session }: Instance, signal: AbortSignal): Promise<void> {
  // The message is transactional, so that its commit flushes it. Its content does not matter.
  const emit = "select (pg_logical_emit_message(true, 'howdah', '') - '0/0')::float8 as lsn";
  const { lsn } = await session.row<{ lsn: number }>(emit, signal);
  const giveUpAt = performance.now() + 1000;
  await server.waitUntil(async () => {
    // A sender that is stuck or far behind is terminated, and its standby reconnects. Senders of priority 0 confirm no
    // commit.
    const selection = performance.now() < giveUpAt ? 'pid' : 'pg_terminate_backend(pid)';
    const text = `select ${selection} from pg_stat_replication where sent_lsn < $1 and sync_priority > 0`;
    return (await session.query({ text, values: [formatLsn(lsn)] }, signal)).length === 0;
  }, signal);
}

async function readFlushLsn({ session }: Instance, signal: AbortSignal): Promise<number> {
  const query = "select (pg_current_wal_flush_lsn() - '0/0')::float8 as lsn";
  return (await session.row<{ lsn: number }>(query, signal)).lsn;
}
