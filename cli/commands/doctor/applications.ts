import type { KubeObject } from '../../../kube/objects';
import { namespacedResource } from '../../../kube/resources';
import type { Manifest } from '../../../lib/checks';
import { isOfKind } from '../../../lib/checks/declared';
import { ARGO_API } from '../../../lib/gitops/manifests';
import { IN_CLUSTER } from '../../../lib/gitops/props';

export interface Application extends KubeObject {
  readonly spec?: { readonly destination?: { readonly server?: string; readonly name?: string } };
  readonly status?: {
    readonly sync?: { readonly status?: string };
    readonly health?: { readonly status?: string };
    readonly conditions?: readonly { readonly message?: string }[];
    readonly operationState?: { readonly phase?: string; readonly message?: string };
  };
}

export const Application = namespacedResource<Application>(ARGO_API, 'Application', 'applications');

export function findApplications(manifests: readonly Manifest[]): Application[] {
  return manifests.filter((manifest) => isOfKind(manifest, Application)) as Application[];
}

/** Finds the root Application, which is applied by hand, and its AppProject. */
export function findRootObjects(manifests: readonly Manifest[]): Manifest[] {
  return manifests.filter(
    ({ apiVersion, metadata }) =>
      apiVersion === ARGO_API && metadata.name.endsWith('-root') && !('finalizers' in metadata),
  );
}

export function deploysElsewhere({ spec }: Application): boolean {
  const { name, server = IN_CLUSTER } = spec?.destination ?? {};
  return name === undefined ? server !== IN_CLUSTER : name !== 'in-cluster';
}
