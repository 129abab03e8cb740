import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ClusterRecord, getMemberPod } from '../../lib/api/wire/record';
import { getUpgradeOutcome } from '../../lib/api/wire/upgrade';
import { trustedRecord } from '../failover/protocol/lost-record';
import { readControl } from '../postgres/server/control-data';
import { findWalEnd } from '../postgres/wal/reader';
import { bytesIn } from './data-folders';
import { usePrograms } from './old-programs';
import { giveUp, switchBack } from './record-steps';
import type { Site } from './site';
import { runsOldMajor, volumeStep } from './volume-step';

const KEEPER_POLL_MS = 250;

/**
 * Brings the volume in line with the record, and chooses the PostgreSQL to run. It comes before the failover protocol,
 * and every stage of an upgrade ends with it, so the way back from a kill is the ordinary way.
 *
 * @param say Told what it waits for.
 */
export async function settleVolume(site: Site, say: (message: string) => void, signal: AbortSignal): Promise<void> {
  const { volume, folders, old } = site;
  let record = site.record();
  if (old || folders.hasLeftovers || record?.upgrade) {
    await folders.emptyTrash();
    for (let settled = false; !settled;) {
      const [live, copy] = [await site.amend(() => undefined, signal), await volume.readRecord()];
      record = trustedRecord(live, copy);
      settled = !record || (await takeStep(site, record, record === live, say, signal));
    }
  }
  usePrograms(old, old && runsOldMajor(old.major, await volume.dataVersion(), record) ? old.major : undefined);
}

/** @param live False for the volume's copy. The record is being rebuilt then, which ends the term and needs this agent. */
async function takeStep(
  site: Site,
  record: ClusterRecord,
  live: boolean,
  say: (message: string) => void,
  signal: AbortSignal,
): Promise<boolean> {
  const { me, volume, folders, amend, log } = site;
  const timeoutMs = site.config().failoverTimeoutMs;
  const step = volumeStep(await folders.systems(), record, me);
  if (step !== 'none') log.info({ step }, 'Bringing the volume in line with the upgrade');
  switch (step) {
    case 'giveUp': {
      const why = { stage: 'interrupted', note: `${getMemberPod(me)} was stopped.` } as const;
      await (live ? amend((now) => giveUp(now, me, why, timeoutMs), signal) : folders.discardMade());
      site.event('UpgradeRolledBack', `${why.note} PostgreSQL ${record.upgrade?.from} starts again.`);
      return !live;
    }
    case 'switchBack':
      if (!live) return true;
      await amend((now) => switchBack(now, me, timeoutMs), signal);
      site.event('UpgradeRolledBack', `The upgraded data is lost, so ${getMemberPod(me)} brings back the old data.`);
      break;
    case 'adoptMade':
      await volume.saveRecord(record);
      await folders.adoptMade();
      break;
    case 'discardMade':
      await folders.discardMade();
      break;
    case 'setAside':
      await ((await isWorthKeeping(site, record)) ? folders.setAside() : volume.markIncomplete());
      break;
    case 'markStale':
      // Like an interrupted copy, it is dropped only when there is a leader to copy from.
      await volume.markIncomplete();
      break;
    case 'dropKept':
      await folders.remove(folders.kept);
      break;
    case 'restoreKept':
      await folders.restoreKept();
      break;
    case 'none':
      return !live || !(await waitsAsKeeper(site, record, say, signal));
  }
  return false;
}

async function isWorthKeeping(site: Site, { upgrade }: ClusterRecord): Promise<boolean> {
  const { me, folders, old } = site;
  if (!old || !upgrade?.switched) return false;
  const needed = upgrade.switched.keeper === me || upgrade.by === me;
  if (!needed && !(await hasRoomBeside(site, folders.data))) return false;
  usePrograms(old, upgrade.from);
  try {
    const control = await readControl(folders.data);
    const end = await findWalEnd(path.join(folders.data, 'pg_wal'), control, control.checkpoint);
    return end.timeline === upgrade.switched.history.at(-1)?.timeline && end.lsn > upgrade.switched.checkpoint;
  } catch (error) {
    site.log.warn({ err: error }, 'The old data cannot be read');
    return false;
  }
}

async function hasRoomBeside(site: Site, folder: string): Promise<boolean> {
  return (await site.folders.freeBytes(site.config().storageBytes)) > 1.2 * (await bytesIn(folder));
}

async function waitsAsKeeper(
  site: Site,
  record: ClusterRecord,
  say: (message: string) => void,
  signal: AbortSignal,
): Promise<boolean> {
  const { data, kept } = await site.folders.systems();
  if (getUpgradeOutcome(record) !== 'switched' || kept === undefined || data !== undefined) return false;
  await site.folders.remove(site.folders.data);
  if (await hasRoomBeside(site, site.folders.kept)) return false;
  say(`Keeps the data of PostgreSQL ${record.upgrade?.from} until the new version is open, and has no room for both.`);
  do await sleep(KEEPER_POLL_MS, undefined, { signal });
  while (site.record()?.revision === record.revision);
  return true;
}
