import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { KubeClient } from '../../kube/client';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import { type ClusterRecord, formatMemberId } from '../../lib/api/wire/record';
import { RecordStore } from '../failover/lease';
import type { Volume } from '../postgres/volume/volume';
import type { Environment } from '../runtime/environment';
import type { Log } from '../runtime/log';
import { type AmendRecord, recordAmender } from './amend-record';
import { DataFolders } from './data-folders';
import { findOldPrograms, type OldPrograms } from './old-programs';

export type UpgradeEvent = 'UpgradeStarted' | 'UpgradeSwitched' | 'UpgradeRolledBack';

export const UPGRADE_WARNINGS: readonly UpgradeEvent[] = ['UpgradeRolledBack'];

/** What there is from the start of the agent, before it has chosen which PostgreSQL to run. */
export interface Site {
  /** This member's id. */
  readonly me: string;
  readonly volume: Volume;
  readonly folders: DataFolders;
  readonly old: OldPrograms | undefined;
  readonly amend: AmendRecord;
  readonly log: Log;
  config(): InstanceConfig;
  /** As the watch last showed it. */
  record(): ClusterRecord | undefined;
  event(reason: UpgradeEvent, message: string): void;
}

export async function openSite(
  client: KubeClient,
  { namespace, cluster, pod, volumeDir, dataDir }: Environment,
  parts: Pick<Site, 'volume' | 'log' | 'config' | 'record' | 'event'>,
): Promise<Site> {
  return {
    ...parts,
    me: formatMemberId(pod, parts.volume.id),
    folders: new DataFolders(path.join(await realpath(volumeDir), path.basename(dataDir)), parts.volume),
    old: await findOldPrograms(),
    amend: recordAmender(new RecordStore(client, { namespace, name: cluster }), parts.log),
  };
}
