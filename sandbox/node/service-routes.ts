import { isIPv6 } from 'node:net';
import type { Pod, Service, ServicePort } from '../../kube/resources';
import type { Endpoint, Route } from '../network/ruleset';
import { isReady, isTerminal } from './pod-status';

export function getClusterIp({ spec }: Service): string | undefined {
  return spec?.clusterIP === 'None' ? undefined : spec?.clusterIP;
}

/** As with kube-proxy, terminating pods that are still ready get connections only when no other pod is ready. */
export function selectServingPods({ metadata, spec }: Service, pods: readonly Pod[]): Pod[] {
  const selector = Object.entries(spec?.selector ?? {});
  if (selector.length === 0) return [];
  const selected = pods.filter(
    (pod) =>
      pod.metadata.namespace === metadata.namespace &&
      selector.every(([label, value]) => pod.metadata.labels?.[label] === value) &&
      pod.status?.podIP !== undefined &&
      !isTerminal(pod),
  );
  if (spec?.publishNotReadyAddresses) return selected;
  const ready = selected.filter(isReady);
  const notTerminating = ready.filter((pod) => !pod.metadata.deletionTimestamp);
  return notTerminating.length > 0 ? notTerminating : ready;
}

function findEndpoint(pod: Pod, { port, targetPort = port }: ServicePort): Endpoint[] {
  const declared = pod.spec?.containers.flatMap((container) => container.ports ?? []);
  const number =
    typeof targetPort === 'number' ? targetPort : declared?.find(({ name }) => name === targetPort)?.containerPort;
  return number === undefined || !pod.status?.podIP ? [] : [{ host: pod.status.podIP, port: number }];
}

/** Where new TCP connections to each of a Service's ports go. */
export function buildRoutes(service: Service, pods: readonly Pod[]): Route[] {
  const host = getClusterIp(service);
  if (!host || !service.spec?.selector) return [];
  // Every Service of the sandbox has the family IPv4.
  const serving = selectServingPods(service, pods).filter(({ status }) => !isIPv6(status?.podIP ?? ''));
  return (service.spec.ports ?? [])
    .filter(({ protocol = 'TCP' }) => protocol === 'TCP')
    .map((port) => ({ host, port: port.port, endpoints: serving.flatMap((pod) => findEndpoint(pod, port)) }));
}
