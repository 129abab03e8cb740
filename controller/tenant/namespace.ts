import type { Namespace } from '../../kube/resources';
import type { ResolvedTenantSpec } from '../../lib/api/v1/tenant/kind';
import { ALLOWED_ANNOTATIONS, DEFAULT_STORAGE_CLASS_ANNOTATION, STRICT_LABEL } from '../../lib/api/v1/tenant/names';
import { tenantLabels } from './metadata';

export function buildNamespace(name: string, spec: ResolvedTenantSpec, defaultStorageClass?: string): Namespace {
  const labels = {
    ...spec.labels,
    ...tenantLabels(name),
    'pod-security.kubernetes.io/enforce': spec.podSecurity,
    'pod-security.kubernetes.io/warn': 'restricted',
    'pod-security.kubernetes.io/audit': 'restricted',
    ...(spec.strict && { [STRICT_LABEL]: 'true' }),
    // Istio lets this label overrule one that names a revision.
    ...(spec.mesh === 'istio' && !('istio.io/rev' in spec.labels) && { 'istio-injection': 'enabled' }),
  };
  const annotations: Record<string, string> = { ...spec.annotations };
  if (spec.mesh === 'linkerd') annotations['linkerd.io/inject'] = 'enabled';
  for (const list of ['storageClasses', 'priorityClasses', 'registries'] as const) {
    const entries = spec.allowed[list];
    if (entries) annotations[ALLOWED_ANNOTATIONS[list]] = entries.join(',');
  }
  if (spec.allowed.storageClasses && defaultStorageClass) {
    annotations[DEFAULT_STORAGE_CLASS_ANNOTATION] = defaultStorageClass;
  }
  return { metadata: { name, labels, ...(Object.keys(annotations).length > 0 && { annotations }) } };
}
