import { once } from 'node:events';
import { existsSync, readFileSync, renameSync } from 'node:fs';
import { getErrorMessage } from '../../kube/errors';
import { timestamp } from '../../kube/objects';
import type { Container, ContainerStatus, Probe } from '../../kube/resources';
import { pause } from '../../kube/retry';
import { ContainerProcess } from './container-process';
import { recordWarning } from './events';
import { pullImage } from './images';
import { prepareLaunchSpec } from './launch';
import type { LocalPod } from './local-pod';
import { ContainerWaitingError } from './pod-status';
import type { PodVolumes } from './pod-volumes';
import { type HandlerTarget, type ProbeResult, runHandler, runProbe } from './prober';

/**
 * A kubelet's back-off doubles from ten seconds to five minutes. This one is shorter, so that tests can repeat faults.
 */
const BACKOFF = { initialMs: 1000, maxMs: 30_000, resetAfterMs: 10_000 };
const RETRY_MS = { config: 500, image: 30_000 };
const TERMINATION_MESSAGE_LENGTH = 2048;

/** Runs one container of a pod, restarts it by the pod's restart policy, and keeps its status. */
export class ContainerRunner {
  status: ContainerStatus;
  process?: ContainerProcess;
  private readonly stopping = new AbortController();
  private readonly stopped = once(this.stopping.signal, 'abort').then(() => undefined);
  private hasRun: boolean;

  constructor(
    private readonly localPod: LocalPod,
    private readonly volumes: PodVolumes,
    readonly container: Container,
    private readonly isInit: boolean,
    private readonly onChange: () => void,
  ) {
    const { name, image = '' } = container;
    const { initContainerStatuses = [], containerStatuses = [] } = localPod.pod.status ?? {};
    const before = [...initContainerStatuses, ...containerStatuses].find((status) => status.name === name);
    const reason = localPod.spec.initContainers?.length ? 'PodInitializing' : 'ContainerCreating';
    const restartCount = before?.restartCount ?? 0;
    this.hasRun = before?.containerID !== undefined;
    this.status = {
      name,
      image,
      imageID: '',
      ready: false,
      started: false,
      restartCount,
      state: { waiting: { reason } },
    };
  }

  /** Runs the container until it is not to restart again, and returns whether it succeeded. */
  async run(): Promise<boolean> {
    const { signal } = this.stopping;
    const { restartPolicy } = this.localPod.spec;
    let delayMs = BACKOFF.initialMs;
    for (let process = await this.start(); process; process = await this.start()) {
      const startedAt = performance.now();
      const succeeded = (await this.watch(process)) === 0;
      const shouldRestart = succeeded ? restartPolicy === 'Always' && !this.isInit : restartPolicy !== 'Never';
      if (!shouldRestart || signal.aborted) return succeeded;

      if (performance.now() - startedAt > BACKOFF.resetAfterMs) delayMs = BACKOFF.initialMs;
      this.status = { ...this.status, lastState: this.status.state };
      this.setWaiting('CrashLoopBackOff', `back-off ${delayMs / 1000}s restarting failed container`);
      await pause(delayMs, signal);
      delayMs = Math.min(delayMs * 2, BACKOFF.maxMs);
    }
    return false;
  }

  /** Stops the container, and keeps it from restarting. */
  async stop(graceSeconds: number): Promise<void> {
    this.stopping.abort();
    if (this.process) await this.shutDown(this.process, graceSeconds);
  }

  setWaiting(reason: string, message: string): void {
    if (this.status.state?.waiting?.message === message) return;
    this.update({ state: { waiting: { reason, message } } });
  }

  private update(change: Partial<ContainerStatus>): void {
    this.status = { ...this.status, ...change };
    this.onChange();
  }

  private async start(): Promise<ContainerProcess | undefined> {
    const { localPod, container } = this;
    const { signal } = this.stopping;
    while (!signal.aborted) {
      try {
        const image = await Promise.race([pullImage(localPod.context.sandbox, container.image ?? ''), this.stopped]);
        await localPod.machine.whenRunning(signal);
        if (!image || signal.aborted) break;
        const launch = prepareLaunchSpec(localPod, this.volumes, container, image);
        const log = localPod.file(container.name, 'log');
        if (existsSync(log)) renameSync(log, localPod.file(container.name, 'previous.log'));
        return (this.process = new ContainerProcess(localPod, container.name, launch));
      } catch (error) {
        const reason = error instanceof ContainerWaitingError ? error.reason : 'RunContainerError';
        const message = getErrorMessage(error);
        if (this.status.state?.waiting?.message !== message)
          recordWarning(localPod.context.client, localPod.pod, reason, message);
        this.setWaiting(reason, message);
        await pause(reason === 'ErrImagePull' ? RETRY_MS.image : RETRY_MS.config, signal);
      }
    }
    return undefined;
  }

  private async watch(process: ContainerProcess): Promise<number> {
    const restartCount = this.status.restartCount + (this.hasRun ? 1 : 0);
    const containerID = `sandbox://${this.localPod.id}-${this.container.name}-${restartCount}`;
    const startedAt = timestamp();
    this.hasRun = true;
    this.update({ restartCount, containerID, state: { running: { startedAt } } });
    if (!this.isInit) void this.probe(process);

    const exitCode = await process.exited;
    const failed = exitCode !== 0;
    const message =
      failed && this.container.terminationMessagePolicy === 'FallbackToLogsOnError'
        ? readFileSync(this.localPod.file(this.container.name, 'log'), 'utf8').slice(-TERMINATION_MESSAGE_LENGTH)
        : undefined;
    const terminated = {
      exitCode,
      reason: failed ? 'Error' : 'Completed',
      message,
      startedAt,
      finishedAt: timestamp(),
    };
    this.process = undefined;
    this.update({ ready: this.isInit && !failed, started: false, state: { terminated } });
    return exitCode;
  }

  private buildHandlerTarget({ launch }: ContainerProcess): HandlerTarget {
    return { address: this.localPod.podIP, container: this.container, launch };
  }

  private async probe(process: ContainerProcess): Promise<void> {
    const { startupProbe, livenessProbe, readinessProbe } = this.container;
    const follow = (probe: Probe): AsyncGenerator<ProbeResult> =>
      runProbe(probe, this.buildHandlerTarget(process), this.localPod.machine, process.signal);

    for await (const result of startupProbe ? follow(startupProbe) : []) {
      if (result.healthy) break;
      return this.restartUnhealthy(process, `Startup probe failed: ${result.error}`);
    }
    if (process.signal.aborted) return;
    this.update({ started: true, ready: !readinessProbe });

    const followReadiness = async (probe: Probe): Promise<void> => {
      for await (const { healthy } of follow(probe)) this.update({ ready: healthy });
    };
    if (readinessProbe) void followReadiness(readinessProbe);
    for await (const result of livenessProbe ? follow(livenessProbe) : []) {
      if (!result.healthy) return this.restartUnhealthy(process, `Liveness probe failed: ${result.error}`);
    }
  }

  private async restartUnhealthy(process: ContainerProcess, message: string): Promise<void> {
    if (this.stopping.signal.aborted) return;
    recordWarning(this.localPod.context.client, this.localPod.pod, 'Unhealthy', message);
    await this.shutDown(process, this.localPod.spec.terminationGracePeriodSeconds ?? 30);
  }

  /** Runs the preStop hook, sends the image's stop signal, and sends SIGKILL when the grace period is over. */
  private async shutDown(process: ContainerProcess, graceSeconds: number): Promise<void> {
    if (graceSeconds === 0) return process.kill();
    const deadline = setTimeout(() => void process.kill(), graceSeconds * 1000);
    const hook = this.container.lifecycle?.preStop;
    if (hook) {
      await runHandler(hook, this.buildHandlerTarget(process), process.signal).catch((error: unknown) =>
        recordWarning(this.localPod.context.client, this.localPod.pod, 'FailedPreStopHook', getErrorMessage(error)),
      );
    }
    await process.terminate();
    await process.exited;
    clearTimeout(deadline);
  }
}
