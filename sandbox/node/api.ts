import type { ObjectKey } from '../../kube/objects';
import { connectToControlSocket, type Remote } from '../control-socket';
import type { Layout } from '../layout';

/** A pod, and one of its containers. */
export interface ContainerKey extends ObjectKey {
  /** @default the pod's first */
  readonly container?: string;
}

/** One end of a link. A node stands for its pods and for its own connection to the API server. */
export type Party =
  ObjectKey | { readonly node: string } | { readonly address: string } | 'api' | 'clients' | 'everything';

/** Packets from one party to the other are dropped. */
export interface Cut {
  readonly from: Party;
  readonly to: Party;
}

/** The calls with which tests inspect the stand-in nodes and inject faults. Each returns once it has taken effect. */
export interface NodeApi {
  ping(): void;
  /** Returns the PIDs of a running container, with the main process first. */
  pids(container: ContainerKey): Promise<number[]>;
  /** Sends SIGKILL to all of a container's processes. The container then restarts by its pod's restart policy. */
  killContainer(container: ContainerKey): Promise<void>;
  /** Sends SIGSTOP to all of a container's processes. Probes keep running, and fail. */
  freezeContainer(container: ContainerKey): void;
  thawContainer(container: ContainerKey): void;
  /** Kills a node's processes without telling the API server. On an isolated network, peers get no connection reset. */
  killNode(name: string): Promise<void>;
  /** Suspends a node's processes and its probes. */
  freezeNode(name: string): Promise<void>;
  /** Resumes a frozen node, or boots a dead node, which starts its pods again from their init containers. */
  reviveNode(name: string): Promise<void>;
  /** Empties a PVC's volume. Running containers that use the volume are killed first, and restart. */
  wipeVolume(pvc: ObjectKey): Promise<void>;
  /** Cuts these links, in addition to those already cut. This needs an isolated network. */
  cut(...cuts: Cut[]): Promise<void>;
  /** Restores these links, or all links if none is given. */
  heal(...cuts: Cut[]): Promise<void>;
  /** Ends every cut, revives every node and thaws every container. */
  restoreAll(): Promise<void>;
}

export function connectToNodes(layout: Layout): Remote<NodeApi> {
  return connectToControlSocket<NodeApi>(layout.nodeSocket);
}
