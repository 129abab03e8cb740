import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterRecord, getMemberPod } from '../../lib/api/wire/record';
import { getUpgradeOutcome } from '../../lib/api/wire/upgrade';
import { chooseTrustedRecord } from '../failover/protocol/lost-record';
import { readControlData } from '../postgres/server/control-data';
import { findWalEnd } from '../postgres/wal/reader';
import type { UpgradeContext } from './context';
import { measureFolder } from './data-folders';
import { usePrograms } from './old-programs';
import { abandonUpgrade, switchToOldSystem } from './record-steps';
import { decideVolumeStep, shouldRunOldMajor } from './volume-step';

const KEEPER_POLL_MS = 250;

/**
 * Brings the volume in line with the record, and chooses which PostgreSQL to run. This happens before the failover
 * protocol starts. Every stage of an upgrade ends here, so recovery after a kill takes the same path as a normal
 * upgrade.
 *
 * @param showProgress Called with a message when the recovery has to wait.
 */
export async function recoverVolume(
  context: UpgradeContext,
  showProgress: (message: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const { volume, folders, old } = context;
  let record = context.record();
  if (old || folders.hasLeftovers || record?.upgrade) {
    await folders.emptyTrash();
    for (let isRecovered = false; !isRecovered;) {
      const isLive = await context.updateRecord(() => undefined, signal);
      const copy = await volume.readRecord();
      record = chooseTrustedRecord(isLive, copy);
      isRecovered = !record || (await takeStep(context, record, record === isLive, showProgress, signal));
    }
  }
  usePrograms(old, old && shouldRunOldMajor(old.major, await volume.readDataVersion(), record) ? old.major : undefined);
}

/**
 * Takes one step, and returns whether the recovery is finished.
 *
 * @param isLive False if `record` is the volume's copy. The Lease's record is then being rebuilt, which ends the term
 * and needs this agent to go on starting.
 */
async function takeStep(
  context: UpgradeContext,
  record: ClusterRecord,
  isLive: boolean,
  showProgress: (message: string) => void,
  signal: AbortSignal,
): Promise<boolean> {
  const { me, volume, folders, updateRecord, log } = context;
  const timeoutMs = context.config().failoverTimeoutMs;
  const step = decideVolumeStep(await folders.readSystemIds(), record, me);
  if (step !== 'none') log.info({ step }, 'Bringing the volume in line with the upgrade');
  switch (step) {
    case 'giveUp': {
      const outcome = { stage: 'interrupted', note: `${getMemberPod(me)} was stopped.` } as const;
      await (isLive
        ? updateRecord((current) => abandonUpgrade(current, me, outcome, timeoutMs), signal)
        : folders.discardNewDir());
      context.recordEvent('UpgradeRolledBack', `${outcome.note} PostgreSQL ${record.upgrade?.from} starts again.`);
      return !isLive;
    }
    case 'switchBack':
      if (!isLive) return true;
      await updateRecord((current) => switchToOldSystem(current, me, timeoutMs), signal);
      context.recordEvent(
        'UpgradeRolledBack',
        `The upgraded data is lost, so ${getMemberPod(me)} brings back the old data.`,
      );
      break;
    case 'adoptMade':
      await volume.saveRecord(record);
      await folders.adoptNewDir();
      break;
    case 'discardMade':
      await folders.discardNewDir();
      break;
    case 'setAside':
      await ((await isWorthKeeping(context, record)) ? folders.setAside() : volume.markIncomplete());
      break;
    case 'markStale':
      // As with an interrupted copy, the data is deleted only when there is a primary to copy from.
      await volume.markIncomplete();
      break;
    case 'dropKept':
      await folders.remove(folders.oldDir);
      break;
    case 'restoreKept':
      await folders.restoreOldDir();
      break;
    case 'none':
      return !isLive || !(await waitIfKeeper(context, record, showProgress, signal));
  }
  return false;
}

/** Old data is kept only if it holds every commit, and if it is needed for switching back or there is room for it. */
async function isWorthKeeping(context: UpgradeContext, { upgrade }: ClusterRecord): Promise<boolean> {
  const { me, folders, old } = context;
  if (!old || !upgrade?.switched) return false;
  const needed = upgrade.switched.keeper === me || upgrade.by === me;
  if (!needed && !(await hasRoomForCopy(context, folders.dataDir))) return false;
  usePrograms(old, upgrade.from);
  try {
    const control = await readControlData(folders.dataDir);
    const end = await findWalEnd(path.join(folders.dataDir, 'pg_wal'), control, control.checkpoint);
    return end.timeline === upgrade.switched.history.at(-1)?.timeline && end.lsn > upgrade.switched.checkpoint;
  } catch (error) {
    context.log.warn({ err: error }, 'The old data cannot be read');
    return false;
  }
}

async function hasRoomForCopy(context: UpgradeContext, folder: string): Promise<boolean> {
  return (await context.folders.getFreeBytes(context.config().storageBytes)) > 1.2 * (await measureFolder(folder));
}

/**
 * A member that keeps the old data, and has no room for the new data beside it, waits here until the record changes.
 * Returns whether it has waited.
 */
async function waitIfKeeper(
  context: UpgradeContext,
  record: ClusterRecord,
  showProgress: (message: string) => void,
  signal: AbortSignal,
): Promise<boolean> {
  const { dataDir, oldDir } = await context.folders.readSystemIds();
  if (getUpgradeOutcome(record) !== 'switched' || oldDir === undefined || dataDir !== undefined) return false;
  await context.folders.remove(context.folders.dataDir);
  if (await hasRoomForCopy(context, context.folders.oldDir)) return false;
  showProgress(
    `Keeps the data of PostgreSQL ${record.upgrade?.from} until the new version is open, and has no room for both.`,
  );
  do await sleep(KEEPER_POLL_MS, undefined, { signal });
  while (context.record()?.revision === record.revision);
  return true;
}
