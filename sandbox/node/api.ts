import type { ObjectKey } from '../../kube/objects';
import { connect, type Remote } from '../control-socket';
import type { Layout } from '../layout';

/** A pod, and one of its containers. */
export interface ContainerKey extends ObjectKey {
  /** @default the pod's first */
  readonly container?: string;
}

/** One end of a link. A node stands for its pods and for its own connection to the API server. */
export type Party =
  ObjectKey | { readonly node: string } | { readonly address: string } | 'api' | 'clients' | 'everything';

/** Packets from one party to the other vanish. */
export interface Cut {
  readonly from: Party;
  readonly to: Party;
}

/** What the node stand-in can be asked. Each call returns once it has taken effect. */
export interface NodeApi {
  ping(): void;
  /** A running container's processes, the main one first. */
  pids(container: ContainerKey): Promise<number[]>;
  /** SIGKILL for all its processes. It then restarts as its pod says. */
  killContainer(container: ContainerKey): Promise<void>;
  /** SIGSTOP for all its processes. Probes go on, and fail. */
  freezeContainer(container: ContainerKey): void;
  thawContainer(container: ContainerKey): void;
  /** Its processes vanish, and the API hears nothing of it. On an isolated network its connections go silent. */
  killNode(name: string): Promise<void>;
  /** Its processes stop where they are, and so do its probes. */
  freezeNode(name: string): Promise<void>;
  /** Thaws a frozen node. A dead one boots, and starts its pods again from their init containers. */
  reviveNode(name: string): Promise<void>;
  /** Deletes what a claim's volume holds. Running containers that use it are killed first, and restart. */
  wipeVolume(pvc: ObjectKey): Promise<void>;
  /** Adds to the cuts in force. It needs an isolated network. */
  cut(...cuts: Cut[]): Promise<void>;
  /** Ends these cuts, or with no argument all of them. */
  heal(...cuts: Cut[]): Promise<void>;
  /** Ends every cut, revives every node and thaws every container. */
  restoreAll(): Promise<void>;
}

export function connectToNodes(layout: Layout): Remote<NodeApi> {
  return connect<NodeApi>(layout.nodeSocket);
}
