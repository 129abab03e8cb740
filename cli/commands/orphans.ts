import type { KubeClient } from '../../kube/client';
import type { KubeconfigChoice } from '../../kube/credentials';
import { kubectlFor } from '../kubectl';
import { findOrphans } from '../orphans/find';
import { readHoldings } from '../orphans/holdings';
import type { Inventory } from '../orphans/report';

interface OrphansOptions extends KubeconfigChoice {
  readonly namespace?: string;
}

export async function orphans(client: KubeClient, options: OrphansOptions): Promise<Inventory> {
  const { holdings, namespace, unchecked } = await readHoldings(client, options.namespace);
  return { version: 1, namespace, orphans: findOrphans(holdings, kubectlFor(options)), unchecked };
}
