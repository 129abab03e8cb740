import { rmSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { isConflict, isTransient, messageOf } from '../../kube/errors';
import { formatKey, timestamp } from '../../kube/objects';
import { type Container, Pod } from '../../kube/resources';
import { pause } from '../../kube/retry';
import { addHost, addIpv6, removeHost } from '../network/namespaces';
import { ContainerRunner } from './container-runner';
import { warn } from './events';
import type { PodSite } from './local-pod';
import { findUnsupportedFields } from './pod-admission';
import { CannotStart, isTerminal, type PodStatus, podStatus, showsSameState } from './pod-status';
import { PodVolumes } from './pod-volumes';
import { Chore, Turns } from './sync-loop';

const RETRY_MS = 300;
/** What a pod gets that has vanished from the API, as after a forced deletion. */
const MINIMUM_GRACE_SECONDS = 2;

/** Takes one pod through its life on a node. */
export class PodRunner {
  readonly containers: ContainerRunner[];
  readonly initContainers: ContainerRunner[];
  private readonly volumes: PodVolumes;
  private readonly stopping = new AbortController();
  private readonly networkChanges = new Turns();
  private readonly reporting: Chore;
  private readonly refreshing: Chore;
  private readonly removing: Chore;
  private readonly life: Promise<void>;
  private reported: PodStatus;
  /** The pod's resource version after the last status write that was answered. */
  private reportedVersion = 0n;
  private graceSeconds = Infinity;
  private prepared = false;
  private finished = false;
  private vanished = false;
  private abandoned = false;

  constructor(
    readonly site: PodSite,
    private readonly updateNetwork: () => Promise<void>,
    private readonly onRemoved: () => void,
  ) {
    const key = formatKey(site.pod.metadata);
    this.volumes = new PodVolumes(site);
    this.reported = site.pod.status ?? {};
    this.reporting = new Chore(`Status of ${key}`, () => this.report());
    this.removing = new Chore(`Removal of ${key}`, () => this.remove());
    this.refreshing = new Chore(`Volumes of ${key}`, async () => {
      if (this.prepared && !this.finished && site.machine.connected) await this.volumes.refresh();
    });
    const runner = (container: Container, isInit: boolean): ContainerRunner =>
      new ContainerRunner(site, this.volumes, container, isInit, this.reporting.request);
    this.initContainers = (site.spec.initContainers ?? []).map((container) => runner(container, true));
    this.containers = site.spec.containers.map((container) => runner(container, false));
    this.life = this.live();
  }

  get allContainers(): ContainerRunner[] {
    return [...this.initContainers, ...this.containers];
  }

  /** Takes the pod as the API now has it, or `undefined` if it is gone from there. */
  update(pod: Pod | undefined): void {
    this.vanished = !pod;
    if (pod) this.site.pod = pod;
    const grace = pod ? pod.metadata.deletionGracePeriodSeconds : 0;
    if (grace !== undefined && grace < this.graceSeconds) {
      this.graceSeconds = grace;
      void this.stop(Math.max(grace, MINIMUM_GRACE_SECONDS));
    }
    if (grace !== undefined) this.removing.request();
    this.refreshing.request();
    this.reporting.request();
  }

  /** Kills the pod and tells nobody, as when its node loses power. Its files stay. */
  async abandon(): Promise<void> {
    this.abandoned = true;
    await this.stop(0);
    await this.leaveNetwork();
  }

  /** In turn, because a node may die while one of its pods is being removed. */
  private leaveNetwork(): Promise<void> {
    const { context, id, address } = this.site;
    return this.networkChanges.take(() => removeHost(context.sandbox, id, address));
  }

  private async stop(graceSeconds: number): Promise<void> {
    this.stopping.abort();
    await Promise.all(this.allContainers.map((container) => container.stop(graceSeconds)));
    await this.life;
  }

  private async live(): Promise<void> {
    const { pod } = this.site;
    if (!isTerminal(pod) && !pod.metadata.deletionTimestamp && (await this.prepare())) {
      let initialized = true;
      for (const container of this.initContainers) initialized &&= await container.run();
      if (initialized) await Promise.all(this.containers.map((container) => container.run()));
    }
    this.finished = true;
    this.reporting.request();
  }

  /** Tries until the pod has its volumes and network, or is stopped. */
  private async prepare(): Promise<boolean> {
    const { context, spec, id, address } = this.site;
    const { signal } = this.stopping;
    let lastFault: string | undefined;
    while (!signal.aborted && !this.prepared) {
      try {
        const unsupported = findUnsupportedFields(spec).join(', ');
        if (unsupported)
          throw new CannotStart('UnsupportedBySandbox', `The sandbox does not implement ${unsupported}.`);
        await this.volumes.prepare();
        // The pod gets its link only once the NetworkPolicies' rules know its address.
        await this.updateNetwork();
        if (context.sandbox.network === 'isolated') await addHost(context.sandbox, id, address);
        if (this.site.podIP !== address) await addIpv6(context.sandbox, id, address);
        this.prepared = true;
      } catch (error) {
        const reason = error instanceof CannotStart ? error.reason : undefined;
        if (messageOf(error) !== lastFault) {
          lastFault = messageOf(error);
          warn(context.client, this.site.pod, reason ?? 'FailedMount', lastFault);
          for (const container of this.allContainers) container.wait(reason ?? 'ContainerCreating', lastFault);
        }
        await pause(RETRY_MS, signal);
      }
    }
    return !signal.aborted;
  }

  private async report(): Promise<void> {
    const { context, machine, podIP, pod } = this.site;
    if (!machine.connected || this.abandoned || this.vanished || isTerminal(pod)) return;
    const observed = {
      address: podIP,
      hostAddress: context.sandbox.addresses.controlPlane,
      initContainers: this.initContainers.map(({ status }) => status),
      containers: this.containers.map(({ status }) => status),
      finished: this.finished,
    };
    const status = podStatus(observed, this.reported, timestamp());
    const { name, namespace, uid, resourceVersion = '0' } = pod.metadata;
    // A write that timed out may still take effect, even after a later one. Only the stored pod shows that.
    const isOverwritten = BigInt(resourceVersion) > this.reportedVersion && !showsSameState(pod.status ?? {}, status);
    if (isDeepStrictEqual(status, this.reported) && !isOverwritten) return;
    const stored = await context.client.applyStatus(Pod, { metadata: { name, namespace, uid }, status });
    this.reported = status;
    this.reportedVersion = BigInt(stored.metadata.resourceVersion ?? 0);
  }

  private async remove(): Promise<void> {
    await this.life;
    const { context, machine, folder, pod } = this.site;
    if (!machine.connected || this.abandoned) return;
    // A Job counts its pods by their last status, so the removal waits for it unless the API server refuses it.
    await this.reporting.run().catch((error: unknown) => {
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
