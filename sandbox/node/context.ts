import { KubeClient } from '../../kube/client';
import { Informer } from '../../kube/informer';
import type { KubeObject, Resource } from '../../kube/objects';
import {
  ConfigMap,
  Namespace,
  NetworkPolicy,
  Node,
  PersistentVolume,
  PersistentVolumeClaim,
  Pod,
  Secret,
  Service,
} from '../../kube/resources';
import { kubeconfigPath } from '../credentials';
import { ProcessRecords } from '../process/records';
import type { Sandbox } from '../settings';

/** The client and the informers that all parts of the stand-in nodes share. */
export interface NodeContext {
  readonly sandbox: Sandbox;
  readonly client: KubeClient;
  readonly records: ProcessRecords;
  readonly pods: Informer<Pod>;
  readonly services: Informer<Service>;
  readonly namespaces: Informer<Namespace>;
  readonly networkPolicies: Informer<NetworkPolicy>;
  readonly nodes: Informer<Node>;
  readonly secrets: Informer<Secret>;
  readonly configMaps: Informer<ConfigMap>;
  readonly pvcs: Informer<PersistentVolumeClaim>;
  readonly volumes: Informer<PersistentVolume>;
}

/** Resolves when every informer has synced. */
export async function createNodeContext(sandbox: Sandbox): Promise<NodeContext> {
  const kubeconfig = kubeconfigPath(sandbox.layout, 'node');
  const client = KubeClient.fromKubeconfig({ kubeconfig, fieldManager: 'sandbox-node' });
  const informer = <T extends KubeObject>(resource: Resource<T>): Informer<T> =>
    new Informer(client, resource, { maxBackoffMs: 1000, silenceMs: 600_000 });
  const informers = {
    pods: informer(Pod),
    services: informer(Service),
    namespaces: informer(Namespace),
    networkPolicies: informer(NetworkPolicy),
    nodes: informer(Node),
    secrets: informer(Secret),
    configMaps: informer(ConfigMap),
    pvcs: informer(PersistentVolumeClaim),
    volumes: informer(PersistentVolume),
  };
  await Promise.all(Object.values(informers).map((each) => each.start()));
  return { sandbox, client, records: new ProcessRecords(sandbox.layout.processes), ...informers };
}
