// The states of an instance whose pod Kubernetes will not end or start without a person's help.

/** The pod's node is not Ready. Nodes often return within minutes, so this state does not need a person yet. */
export const NODE_NOT_READY = 'NodeNotReady';
/** The pod's node has been away for long, or was deleted, and the pod or its volume is still tied to that node. */
export const NODE_LOST = 'NodeLost';
/** The pod outlasts its grace period although its node is Ready. */
export const STUCK_TERMINATING = 'StuckTerminating';

export const STUCK_POD_STATES: readonly string[] = [NODE_LOST, STUCK_TERMINATING];

/** How long a kubelet may take to remove a pod whose grace period has ended. */
const REMOVAL_TIMEOUT_MS = 60_000;

/** Whether a pod should have been removed by now. A pod's `deletionTimestamp` is the end of its grace period. */
export function isDeletionOverdue({ deletionTimestamp }: { readonly deletionTimestamp?: string }, now: Date): boolean {
  return deletionTimestamp !== undefined && now.getTime() - Date.parse(deletionTimestamp) > REMOVAL_TIMEOUT_MS;
}

/**
 * For how long a Service may still send new connections to a pod that is ending. Managed clusters let kube-proxy wait
 * up to 10 s between two updates of a node's rules, and the update itself takes a moment.
 */
export const SERVICE_LAG_MS = 12_000;
