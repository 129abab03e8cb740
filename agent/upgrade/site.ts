import { realpath } from 'node:fs/promises';
import path from 'node:path';
import type { KubeClient } from '../../kube/client';
import { memberId } from '../../lib/api/wire/record';
import { RecordStore } from '../failover/lease';
import type { Site } from '../features/upgrade/deps';
import type { Environment } from '../runtime/environment';
import { recordAmender } from './amend-record';
import { DataFolders } from './data-folders';
import { findOldPrograms } from './old-programs';

export async function openSite(
  client: KubeClient,
  { namespace, cluster, pod, volumeDir, dataDir }: Environment,
  parts: Pick<Site, 'volume' | 'log' | 'config' | 'record' | 'event'>,
): Promise<Site> {
  return {
    ...parts,
    me: memberId(pod, parts.volume.id),
    folders: new DataFolders(path.join(await realpath(volumeDir), path.basename(dataDir)), parts.volume),
    old: await findOldPrograms(),
    amend: recordAmender(new RecordStore(client, { namespace, name: cluster }), parts.log),
  };
}
