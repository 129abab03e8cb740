import type { KubeClient } from '../../../kube/client';
import { Deployment, Namespace } from '../../../kube/resources';
import { type Cluster, clusterKind } from '../../../lib/api/v1/cluster/kind';
import { CONTROLLER_NAME } from '../../../lib/api/v1/names';
import {
  parsePlatformSettings,
  PLATFORM_SETTINGS_VARIABLE,
  type PlatformSettings,
} from '../../../lib/api/v1/platform/settings';
import { TENANT_LABEL } from '../../../lib/api/v1/tenant/names';
import type { Manifest } from '../../../lib/checks';
import { isOfKind } from '../../../lib/checks/declared';
import { isPlatformController } from '../../../lib/checks/platform-settings';
import { createDiscovery, type Discover } from '../../cluster/discovery';

/**
 * What the checks examine: the objects that the folder declares, or else those that are installed. Each function reads
 * the cluster only once. If a read is forbidden, only the checks that need it are lost.
 */
export interface CheckContext {
  readonly client: KubeClient;
  readonly discover: Discover;
  /** The objects that the folder declares. The list is empty when no folder was given. */
  readonly manifests: readonly Manifest[];
  /** Returns the installed controllers, of which there should be only one. */
  readonly controllers: () => Promise<Deployment[]>;
  readonly settings: () => Promise<PlatformSettings | undefined>;
  readonly databases: () => Promise<Cluster[]>;
}

export function createCheckContext(client: KubeClient, manifests: readonly Manifest[]): CheckContext {
  const discover = createDiscovery(client);
  const controllers = once(() => listInstalledControllers(client));
  const settings = once(async () => {
    const declared = manifests.filter(isPlatformController) as Deployment[];
    const [controller, another] = declared.length > 0 ? declared : await controllers();
    if (another) throw new Error('There is more than one controller, so their settings may differ.');
    return controller && parseControllerSettings(controller);
  });
  const databases = once(async () => {
    if (manifests.length > 0) return manifests.filter((manifest) => isOfKind(manifest, clusterKind)) as Cluster[];
    return (await discover(clusterKind)) ? client.list<Cluster>(clusterKind) : [];
  });
  return { client, discover, manifests, controllers, settings, databases };
}

/**
 * Lists the controller's Deployments outside tenants' namespaces. A tenant could give a Deployment the controller's
 * name, and so choose the images that `howdah doctor` runs.
 */
async function listInstalledControllers(client: KubeClient): Promise<Deployment[]> {
  const found: Deployment[] = [];
  for (const each of await client.list(Deployment, { fieldSelector: `metadata.name=${CONTROLLER_NAME}` })) {
    const namespace = await client.get(Namespace, { name: each.metadata.namespace ?? '' });
    if (!namespace?.metadata.labels?.[TENANT_LABEL]) found.push(each);
  }
  return found;
}

/**
 * Parses the settings as the controller sees them, after the kubelet has expanded `$(NAME)`. An installation by OLM
 * uses such variables.
 */
export function parseControllerSettings({ metadata, spec }: Deployment): PlatformSettings {
  const env = spec?.template.spec?.containers[0]?.env ?? [];
  const values = new Map(env.map(({ name, value }) => [name, value])).set('POD_NAMESPACE', metadata.namespace);
  const json = values.get(PLATFORM_SETTINGS_VARIABLE);
  return parsePlatformSettings(json?.replace(/\$\((\w+)\)/g, (match, name: string) => values.get(name) ?? match));
}

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let reading: Promise<T> | undefined;
  return () => (reading ??= read());
}
