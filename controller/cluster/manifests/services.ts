import type { Pod, Service, ServicePort } from '../../../kube/resources';
import { DATABASE_PORT_NAME, onlySidecarUnready } from '../../../lib/api/derive/instances';
import { clusterChildNames, clusterLabels } from '../../../lib/api/v1/names';
import { ROLE_LABEL } from '../../../lib/api/wire/instance';
import { scrapePorts } from '../../monitoring/exporter';
import type { Plan } from '../decide/plan';
import { childMetadata } from '../names';

/** The target goes by name, so that it leads to every pod while a new port is rolled out. */
function ports(port: number): ServicePort[] {
  return [{ name: DATABASE_PORT_NAME, protocol: 'TCP', port, targetPort: DATABASE_PORT_NAME }];
}

/**
 * It has no selector here. A selector is one value to server-side apply, so declaring any part of it would take the
 * choice of the pod away from the primary's agent.
 */
export function buildReadWriteService(plan: Plan): Service {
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
      ...(pods.some(onlySidecarUnready) && { publishNotReadyAddresses: true }),
    },
  };
}

export function buildHeadlessService(plan: Plan): Service {
  return {
    metadata: childMetadata(plan, clusterChildNames(plan.name).headlessService),
    spec: {
      clusterIP: 'None',
      publishNotReadyAddresses: true,
      selector: clusterLabels(plan.name),
      ports: [...ports(plan.spec.networking.port), ...scrapePorts(plan.spec)],
    },
  };
}
