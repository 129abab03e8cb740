import { rmSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { getErrorMessage, isConflict, isTransient } from '../../kube/errors';
import { formatKey, timestamp } from '../../kube/objects';
import { type Container, Pod } from '../../kube/resources';
import { pause } from '../../kube/retry';
import { addHost, addIpv6, removeHost } from '../network/namespaces';
import { ContainerRunner } from './container-runner';
import { recordWarning } from './events';
import type { LocalPod } from './local-pod';
import { findUnsupportedFields } from './pod-admission';
import { buildPodStatus, ContainerWaitingError, isTerminal, type PodStatus, showsSameState } from './pod-status';
import { PodVolumes } from './pod-volumes';
import { SerialQueue, SyncLoop } from './sync-loop';

const RETRY_MS = 300;
/** The grace period of a pod that is already gone from the API server, as after a forced deletion. */
const MINIMUM_GRACE_SECONDS = 2;

/**
 * Runs one pod on a node, like a kubelet's pod worker: prepares it, runs its containers, syncs its status and removes
 * it.
 */
export class PodWorker {
  readonly containers: ContainerRunner[];
  readonly initContainers: ContainerRunner[];
  private readonly volumes: PodVolumes;
  private readonly stopping = new AbortController();
  private readonly networkChanges = new SerialQueue();
  private readonly statusLoop: SyncLoop;
  private readonly volumeLoop: SyncLoop;
  private readonly removalLoop: SyncLoop;
  private readonly lifecycleDone: Promise<void>;
  private reported: PodStatus;
  /** The pod's resource version after the last status write that was answered. */
  private reportedVersion = 0n;
  private graceSeconds = Infinity;
  private prepared = false;
  private finished = false;
  private vanished = false;
  private abandoned = false;

  constructor(
    readonly localPod: LocalPod,
    private readonly updateNetwork: () => Promise<void>,
    private readonly onRemoved: () => void,
  ) {
    const key = formatKey(localPod.pod.metadata);
    this.volumes = new PodVolumes(localPod);
    this.reported = localPod.pod.status ?? {};
    this.statusLoop = new SyncLoop(`Status of ${key}`, () => this.syncStatus());
    this.removalLoop = new SyncLoop(`Removal of ${key}`, () => this.remove());
    this.volumeLoop = new SyncLoop(`Volumes of ${key}`, async () => {
      if (this.prepared && !this.finished && localPod.machine.connected) await this.volumes.refresh();
    });
    const createRunner = (container: Container, isInit: boolean): ContainerRunner =>
      new ContainerRunner(localPod, this.volumes, container, isInit, this.statusLoop.request);
    this.initContainers = (localPod.spec.initContainers ?? []).map((container) => createRunner(container, true));
    this.containers = localPod.spec.containers.map((container) => createRunner(container, false));
    this.lifecycleDone = this.runLifecycle();
  }

  get allContainers(): ContainerRunner[] {
    return [...this.initContainers, ...this.containers];
  }

  /** Receives the pod's latest state from the API server, or `undefined` if the pod has been deleted. */
  update(pod: Pod | undefined): void {
    this.vanished = !pod;
    if (pod) this.localPod.pod = pod;
    const grace = pod ? pod.metadata.deletionGracePeriodSeconds : 0;
    if (grace !== undefined && grace < this.graceSeconds) {
      this.graceSeconds = grace;
      void this.stop(Math.max(grace, MINIMUM_GRACE_SECONDS));
    }
    if (grace !== undefined) this.removalLoop.request();
    this.volumeLoop.request();
    this.statusLoop.request();
  }

  /** Kills the pod without updating its status, as when its node loses power. The pod's files stay. */
  async abandon(): Promise<void> {
    this.abandoned = true;
    await this.stop(0);
    await this.leaveNetwork();
  }

  /** Removals are queued, because a node may die while one of its pods is being removed. */
  private leaveNetwork(): Promise<void> {
    const { context, id, address } = this.localPod;
    return this.networkChanges.enqueue(() => removeHost(context.sandbox, id, address));
  }

  private async stop(graceSeconds: number): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.allContainers.map((container) => container.stop(graceSeconds)));
    await this.lifecycleDone;
  }

  private async runLifecycle(): Promise<void> {
    const { pod } = this.localPod;
    if (!isTerminal(pod) && !pod.metadata.deletionTimestamp && (await this.prepare())) {
      let initialized = true;
      for (const container of this.initContainers) initialized &&= await container.run();
      if (initialized) await Promise.all(this.containers.map((container) => container.run()));
    }
    this.finished = true;
    this.statusLoop.request();
  }

  /** Tries until the pod has its volumes and network, or is stopped. */
  private async prepare(): Promise<boolean> {
    const { context, spec, id, address } = this.localPod;
    const { signal } = this.stopping;
    let lastError: string | undefined;
    while (!signal.aborted && !this.prepared) {
      try {
        const unsupported = findUnsupportedFields(spec).join(', ');
        if (unsupported)
          throw new ContainerWaitingError('UnsupportedBySandbox', `The sandbox does not implement ${unsupported}.`);
        await this.volumes.prepare();
        // The pod gets its link only once the NetworkPolicies' rules know its address.
        await this.updateNetwork();
        if (context.sandbox.network === 'isolated') await addHost(context.sandbox, id, address);
        if (this.localPod.podIP !== address) await addIpv6(context.sandbox, id, address);
        this.prepared = true;
      } catch (error) {
        const reason = error instanceof ContainerWaitingError ? error.reason : undefined;
        if (getErrorMessage(error) !== lastError) {
          lastError = getErrorMessage(error);
          recordWarning(context.client, this.localPod.pod, reason ?? 'FailedMount', lastError);
          for (const container of this.allContainers) container.setWaiting(reason ?? 'ContainerCreating', lastError);
        }
        await pause(RETRY_MS, signal);
      }
    }
    return !signal.aborted;
  }

  private async syncStatus(): Promise<void> {
    const { context, machine, podIP, pod } = this.localPod;
    if (!machine.connected || this.abandoned || this.vanished || isTerminal(pod)) return;
    const observed = {
      address: podIP,
      hostAddress: context.sandbox.addresses.controlPlane,
      initContainers: this.initContainers.map(({ status }) => status),
      containers: this.containers.map(({ status }) => status),
      finished: this.finished,
    };
    const status = buildPodStatus(observed, this.reported, timestamp());
    const { name, namespace, uid, resourceVersion = '0' } = pod.metadata;
    // A write that timed out may still take effect, even after a later write. Only the stored pod shows whether it did.
    const isOverwritten = BigInt(resourceVersion) > this.reportedVersion && !showsSameState(pod.status ?? {}, status);
    if (isDeepStrictEqual(status, this.reported) && !isOverwritten) return;
    const stored = await context.client.applyStatus(Pod, { metadata: { name, namespace, uid }, status });
    this.reported = status;
    this.reportedVersion = BigInt(stored.metadata.resourceVersion ?? 0);
  }

  private async remove(): Promise<void> {
    await this.lifecycleDone;
    const { context, machine, folder, pod } = this.localPod;
    if (!machine.connected || this.abandoned) return;
    // A Job counts its pods by their last status, so that status is written first, unless the API server refuses it.
    await this.statusLoop.run().catch((error: unknown) => {
      if (isTransient(error) && !isConflict(error)) throw error;
    });
    await this.leaveNetwork();
    rmSync(folder, { recursive: true, force: true });
    if (this.vanished) return this.onRemoved();
    // Only finalizers hold a pod whose grace period is zero.
    if (pod.metadata.deletionGracePeriodSeconds === 0) return;
    const options = { gracePeriodSeconds: 0, preconditions: { uid: pod.metadata.uid } };
    await context.client.delete(Pod, pod.metadata, options).catch((error: unknown) => {
      if (!isConflict(error)) throw error;
    });
  }
}
