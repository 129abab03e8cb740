import { clusterKind } from '../../lib/api/v1/cluster/kind';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { groupBy } from '../../lib/checks/group-by';
import type { Finding } from '../manifests/read';
import type { Inspected } from './inspect';
import { locate } from './object';

/** Finds the namespaces whose quota goes unchecked, since the tenants that were given lie in another environment. */
export function findUnmatchedTenants(objects: readonly Inspected[]): Finding[] {
  const tenants = objects.filter(({ kind }) => kind === tenantKind);
  const byName = groupBy(tenants, ({ manifest }) => manifest?.metadata.name);
  const seen = new Set<string>();
  return objects.flatMap(({ kind, environment, manifest, written }) => {
    const namespace = manifest?.metadata.namespace;
    const place = JSON.stringify([environment, namespace]);
    if (kind !== clusterKind || seen.has(place)) return [];
    seen.add(place);
    // Beside other tenants, a namespace that is nowhere a tenant is a plain one.
    const candidates = byName.get(namespace) ?? tenants;
    const [other] = candidates;
    if (!other || candidates.some((each) => each.environment === environment)) return [];
    const problem = `has no tenant in its environment, so no quota is checked: ${other.written.placeOf('').file} is of another`;
    const fix = "Name one folder of the team's files and one of the platform's, without --per-folder.";
    return [locate({ field: 'metadata.namespace', value: namespace, problem, fix }, 'warning', written)];
  });
}
