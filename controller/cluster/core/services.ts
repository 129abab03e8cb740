import { isDeepStrictEqual } from 'node:util';
import { Lease, type Pod, Service, type ServicePort } from '../../../kube/resources';
import {
  DATABASE_PORT_NAME,
  type InstanceView,
  isOnlySidecarUnready,
  parseLeaseRecord,
} from '../../../lib/api/derive/instances';
import { clusterChildNames, clusterLabels } from '../../../lib/api/v1/names';
import { NO_POD, POD_NAME_LABEL, ROLE_LABEL, TERM_ANNOTATION } from '../../../lib/api/wire/instance';
import { type ClusterRecord, getMemberPod } from '../../../lib/api/wire/record';
import { childMetadata } from '../model/names';
import type { Plan } from '../model/plan';
import { fetchOne, type Run } from '../model/run';

/** The target goes by name, so that it leads to every pod while a new port is rolled out. */
function ports(port: number): ServicePort[] {
  return [{ name: DATABASE_PORT_NAME, protocol: 'TCP', port, targetPort: DATABASE_PORT_NAME }];
}

/**
 * It has no selector here. A selector is one value to server-side apply, so declaring any part of it would take the
 * choice of the pod away from the primary's agent.
 */
function buildReadWriteService(plan: Plan): Service {
  const { serviceType, port } = plan.spec.networking;
  return {
    metadata: childMetadata(plan, clusterChildNames(plan.name).readWriteService),
    // A new primary takes clients at once, without waiting for its next readiness probe.
    spec: { type: serviceType, publishNotReadyAddresses: true, ports: ports(port) },
  };
}

/** A sidecar that fails makes its pod unready. For that time, the role label alone says which standbys serve. */
export function buildReadOnlyService(plan: Plan, pods: readonly Pod[]): Service {
  const { serviceType, port } = plan.spec.networking;
  return {
    metadata: childMetadata(plan, clusterChildNames(plan.name).readOnlyService),
    spec: {
      type: serviceType,
      selector: { ...clusterLabels(plan.name), [ROLE_LABEL]: 'standby' },
      ports: ports(port),
      ...(pods.some(isOnlySidecarUnready) && { publishNotReadyAddresses: true }),
    },
  };
}

export function buildHeadlessService(plan: Plan, featurePorts: readonly ServicePort[]): Service {
  return {
    metadata: childMetadata(plan, clusterChildNames(plan.name).headlessService),
    spec: {
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      selector: clusterLabels(plan.name),
      ports: [...ports(plan.spec.networking.port), ...featurePorts],
    },
  };
}

export interface Route {
  readonly selector: Record<string, string>;
  readonly term: number;
}

/** As a read-write Service is created: it selects no pod, at a term that every primary's is above. */
export function unrouted(cluster: string, { metadata, spec }: Service): Service {
  return {
    metadata: { ...metadata, annotations: { ...metadata.annotations, [TERM_ANNOTATION]: '0' } },
    spec: { ...spec, selector: { ...clusterLabels(cluster), [POD_NAME_LABEL]: NO_POD } },
  };
}

/**
 * How to mend the read-write Service, or `undefined` to leave it. Its pod is the primary's agent's to choose: a term
 * above the record's means that the agent knows more than we do.
 *
 * @param primaryReady A primary is recorded a moment before it admits clients, and keeps the Service empty until then.
 */
export function mendedRoute(
  cluster: string,
  service: Service,
  record: ClusterRecord | undefined,
  primaryReady = true,
): Route | undefined {
  const annotation = service.metadata.annotations?.[TERM_ANNOTATION] ?? '';
  const term = /^\d+$/.test(annotation) ? Number(annotation) : undefined;
  const selected = service.spec?.selector?.[POD_NAME_LABEL] ?? NO_POD;
  const opening = !primaryReady && selected === NO_POD && term === record?.primaryTerm;
  const known = record && record.primaryTerm >= (term ?? 0) && !opening ? record : undefined;
  const pod = !known ? selected : known.primary === null ? NO_POD : getMemberPod(known.primary);
  const selector = { ...clusterLabels(cluster), [POD_NAME_LABEL]: pod };
  if (term !== undefined && isDeepStrictEqual({ ...service.spec?.selector }, selector)) return undefined;
  return { selector, term: known?.primaryTerm ?? term ?? 0 };
}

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
  const route = mendedRoute(plan.name, service, parseLeaseRecord(await fetchOne(run, Lease, plan.name)), ready);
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
