import { Lease, Service } from '../../../kube/resources';
import { type InstanceView, recordOf } from '../../../lib/api/derive/instances';
import { POD_NAME_LABEL, TERM_ANNOTATION } from '../../../lib/api/wire/instance';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { Plan } from '../decide/plan';
import { mendedRoute, unrouted } from '../decide/routing';
import { buildReadWriteService } from '../manifests/services';
import { fetchOne, type Run } from './run';

export async function reconcileReadWriteService(
  run: Run,
  plan: Plan,
  cached: ClusterRecord | undefined,
  instances: readonly InstanceView[],
): Promise<void> {
  const seed = (desired: Service): Service => unrouted(plan.name, desired);
  const service = await run.children.apply(Service, buildReadWriteService(plan), { seed });
  const ready = instances.some(({ role, ready }) => role === 'primary' && ready);
  if (!mendedRoute(plan.name, service, cached, ready)) return;
  // Read after the Service, the record is at least as new as any term that the Service has ever had.
  const route = mendedRoute(plan.name, service, recordOf(await fetchOne(run, Lease, plan.name)), ready);
  if (!route) return;
  const { metadata, spec } = service;
  const strays = Object.fromEntries(Object.keys(spec?.selector ?? {}).map((key) => [key, null]));
  const patch = {
    metadata: { resourceVersion: metadata.resourceVersion, annotations: { [TERM_ANNOTATION]: String(route.term) } },
    spec: { selector: { ...strays, ...route.selector } },
  };
  await run.client.patch(Service, metadata, patch, { signal: run.signal });
  run.log.info({ pod: route.selector[POD_NAME_LABEL], term: route.term }, 'The read-write Service is routed');
}
