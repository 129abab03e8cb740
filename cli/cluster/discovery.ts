import type { KubeClient } from '../../kube/client';
import { isNotFound } from '../../kube/errors';
import type { Resource } from '../../kube/objects';

interface ResourceList {
  readonly resources: readonly { readonly name: string; readonly kind: string; readonly namespaced: boolean }[];
}

/** Finds where the API server keeps a kind, or `undefined` if it serves none. Every user who is logged in may ask. */
export type Discover = (type: Pick<Resource, 'apiVersion' | 'kind'>) => Promise<Resource | undefined>;

export function createDiscovery(client: KubeClient): Discover {
  const lists = new Map<string, Promise<ResourceList>>();
  const fetch = (apiVersion: string): Promise<ResourceList> =>
    client
      .request<ResourceList>({ method: 'GET', path: `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}` })
      .catch((error: unknown) => {
        if (isNotFound(error)) return { resources: [] };
        throw error;
      });
  return async ({ apiVersion, kind }) => {
    const list = lists.get(apiVersion) ?? fetch(apiVersion);
    lists.set(apiVersion, list);
    // A subresource such as pods/status has its parent's kind.
    const found = (await list).resources.find((each) => each.kind === kind && !each.name.includes('/'));
    return found && { apiVersion, kind, plural: found.name, namespaced: found.namespaced };
  };
}
