import type { Namespace } from '../../kube/resources';
import { ADOPT_LABEL, isReservedNamespace } from '../../lib/api/v1/tenant/names';
import { belongsTo } from './metadata';

export interface ClaimFacts {
  readonly name: string;
  readonly platformNamespace: string;
  readonly namespace: Namespace | undefined;
  readonly holdsArgoCd: boolean;
}

export type Claim =
  | { readonly kind: 'create' | 'adopt' | 'keep' }
  | { readonly kind: 'refuse' | 'wait'; readonly reason: string; readonly message: string };

export function isReserved(name: string, platformNamespace: string): boolean {
  return isReservedNamespace(name) || name === platformNamespace;
}

/** Whether a tenant may have the namespace of its name. No label opens a reserved one: default deny would stop it. */
export function decideClaim({ name, platformNamespace, namespace, holdsArgoCd }: ClaimFacts): Claim {
  if (isReserved(name, platformNamespace) || holdsArgoCd) {
    return {
      kind: 'refuse',
      reason: 'ReservedNamespace',
      message: `The namespace ${name} belongs to Kubernetes, Argo CD or the platform. Give the tenant another name.`,
    };
  }
  if (!namespace) return { kind: 'create' };
  if (namespace.metadata.deletionTimestamp) {
    return {
      kind: 'wait',
      reason: 'NamespaceTerminating',
      message: `The namespace ${name} is being deleted. It will be created anew once it is gone.`,
    };
  }
  if (belongsTo(name, namespace)) return { kind: 'keep' };
  if (namespace.metadata.labels?.[ADOPT_LABEL] === 'true') return { kind: 'adopt' };
  return {
    kind: 'refuse',
    reason: 'NamespaceNotAdoptable',
    message:
      `The namespace ${name} exists, and Howdah did not create it. Give the tenant another name, or hand the ` +
      `namespace over with: kubectl label namespace ${name} ${ADOPT_LABEL}=true`,
  };
}
