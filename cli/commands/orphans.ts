import type { KubeClient } from '../../kube/client';
import type { KubeconfigChoice } from '../../kube/credentials';
import { formatKubectlCommand } from '../kubectl';
import { findOrphans } from '../orphans/find';
import { readClusterObjects } from '../orphans/holdings';
import type { Inventory } from '../orphans/report';

interface OrphansOptions extends KubeconfigChoice {
  readonly namespace?: string;
}

export async function orphans(client: KubeClient, options: OrphansOptions): Promise<Inventory> {
  const { objects: holdings, namespace, unchecked } = await readClusterObjects(client, options.namespace);
  return { version: 1, namespace, orphans: findOrphans(holdings, formatKubectlCommand(options)), unchecked };
}
