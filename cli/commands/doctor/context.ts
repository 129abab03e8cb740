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
 * What the checks are about: what the folder declares, and else what is installed. The functions read the cluster once,
 * and if that is refused, only the checks that call them are lost.
 */
export interface CheckContext {
  readonly client: KubeClient;
  readonly discover: Discover;
  /** Empty when no folder was given. */
  readonly manifests: readonly Manifest[];
  /** More than one is a fault. */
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

/** A tenant may give a Deployment that name too, and must not thereby choose the images that are run. */
async function listInstalledControllers(client: KubeClient): Promise<Deployment[]> {
  const found: Deployment[] = [];
  for (const each of await client.list(Deployment, { fieldSelector: `metadata.name=${CONTROLLER_NAME}` })) {
    const namespace = await client.get(Namespace, { name: each.metadata.namespace ?? '' });
    if (!namespace?.metadata.labels?.[TENANT_LABEL]) found.push(each);
  }
  return found;
}

/** As the controller reads them, after the kubelet has filled in `$(NAME)`, which an installation by OLM uses. */
export function parseControllerSettings({ metadata, spec }: Deployment): PlatformSettings {
  const env = spec?.template.spec?.containers[0]?.env ?? [];
  const values = new Map(env.map(({ name, value }) => [name, value])).set('POD_NAMESPACE', metadata.namespace);
  const json = values.get(PLATFORM_SETTINGS_VARIABLE);
  return parsePlatformSettings(json?.replace(/\$\((\w+)\)/g, (whole, name: string) => values.get(name) ?? whole));
}

function once<T>(read: () => Promise<T>): () => Promise<T> {
  let reading: Promise<T> | undefined;
  return () => (reading ??= read());
}
