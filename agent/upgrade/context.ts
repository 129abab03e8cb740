import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { KubeClient } from '../../kube/client';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import { type ClusterRecord, formatMemberId } from '../../lib/api/wire/record';
import { RecordStore } from '../failover/lease';
import type { Volume } from '../postgres/volume/volume';
import type { Environment } from '../runtime/environment';
import type { Log } from '../runtime/log';
import { DataFolders } from './data-folders';
import { findOldPrograms, type OldPrograms } from './old-programs';
import { createRecordUpdater, type UpdateRecord } from './update-record';

export type UpgradeEvent = 'UpgradeStarted' | 'UpgradeSwitched' | 'UpgradeRolledBack';

export const UPGRADE_WARNINGS: readonly UpgradeEvent[] = ['UpgradeRolledBack'];

/** What an upgrade and its recovery work with. All of it exists before the agent has chosen which PostgreSQL to run. */
export interface UpgradeContext {
  /** This member's id. */
  readonly me: string;
  readonly volume: Volume;
  readonly folders: DataFolders;
  readonly old: OldPrograms | undefined;
  readonly updateRecord: UpdateRecord;
  readonly log: Log;
  config(): InstanceConfig;
  /** Returns the record as the informer last saw it. */
  record(): ClusterRecord | undefined;
  recordEvent(reason: UpgradeEvent, message: string): void;
}

export async function openUpgradeContext(
  client: KubeClient,
  { namespace, cluster, pod, volumeDir, dataDir }: Environment,
  parts: Pick<UpgradeContext, 'volume' | 'log' | 'config' | 'record' | 'recordEvent'>,
): Promise<UpgradeContext> {
  return {
    ...parts,
    me: formatMemberId(pod, parts.volume.id),
    folders: new DataFolders(path.join(await realpath(volumeDir), path.basename(dataDir)), parts.volume),
    old: await findOldPrograms(),
    updateRecord: createRecordUpdater(new RecordStore(client, { namespace, name: cluster }), parts.log),
  };
}
