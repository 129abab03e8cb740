import { EventEmitter, once } from 'node:events';
import type { Node } from '../../kube/resources';
import { ports } from '../network/addresses';

type MachineState = 'running' | 'frozen' | 'dead';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';

/** One of the nodes that the stand-in simulates. */
export class Machine {
  readonly name: string;
  readonly kubeletPort: number;
  /**
   * Whether the node is cut off from the API server. Its pods keep running, but it gets no updates and sends no status.
   */
  cutOff = false;
  private readonly zone: string;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private currentState: MachineState = 'running';

  constructor(index: number) {
    this.name = `node-${index + 1}`;
    this.zone = `zone-${index + 1}`;
    this.kubeletPort = ports.kubelet + index;
  }

  get state(): MachineState {
    return this.currentState;
  }

  set state(state: MachineState) {
    this.currentState = state;
    this.changes.emit(state);
  }

  get connected(): boolean {
    return this.state === 'running' && !this.cutOff;
  }

  /** Waits until the node is running, or the signal aborts. */
  async whenRunning(signal: AbortSignal): Promise<void> {
    if (this.state !== 'running') await once(this.changes, 'running', { signal }).catch(() => undefined);
  }

  /** The sandbox enforces no resource limits, so the capacity is large enough for the scheduler to place any pod. */
  toNode(address: string): Node {
    const capacity = { cpu: '256', memory: '1Ti', 'ephemeral-storage': '1Ti', pods: '250' };
    const labels = {
      [HOSTNAME_LABEL]: this.name,
      'kubernetes.io/os': 'linux',
      'kubernetes.io/arch': process.arch === 'x64' ? 'amd64' : process.arch,
      'topology.kubernetes.io/zone': this.zone,
    };
    return {
      metadata: { name: this.name, labels },
      status: {
        capacity,
        allocatable: capacity,
        addresses: [{ type: 'InternalIP', address }],
        daemonEndpoints: { kubeletEndpoint: { Port: this.kubeletPort } },
        conditions: [{ type: 'Ready', status: 'True', reason: 'StandInReady' }],
      },
    };
  }
}
