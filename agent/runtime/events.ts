import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client';
import { getErrorMessage, isAlreadyExists, isTransient } from '../../kube/errors';
import { timestamp } from '../../kube/objects';
import { Event } from '../../kube/resources';
import { backoffDelay, PATIENT_TIMEOUT_MS } from '../../kube/retry';
import { DATABASE_GROUP } from '../../lib/api/v1/names';
import type { Environment } from './environment';
import type { Log } from './log';

const REPEAT_AFTER_MS = 60_000;
/** Events are sent after this delay, so that they do not slow down the election that they report. */
const DELAY_MS = 500;
/** Events queue up while the API server is unreachable, so each event is dropped after this long. */
const GIVE_UP_AFTER_MS = 10 * 60_000;

/**
 * Records the agent's decisions as events on the PostgreSQLCluster, so that they are visible while the controller is
 * down.
 */
export class Events {
  private readonly recent = new Set<string>();
  private sending = Promise.resolve();

  constructor(
    private readonly client: KubeClient,
    private readonly environment: Environment,
    private readonly clusterUid: () => string,
    private readonly log: Log,
  ) {}

  /** Returns a `record` function for a fixed set of reasons. The reasons in `warnings` get the type Warning. */
  createRecorder<Reason extends string>(warnings: readonly Reason[]): (reason: Reason, message: string) => void {
    return (reason, message) => this.record(reason, message, warnings.includes(reason) ? 'Warning' : 'Normal');
  }

  record(reason: string, message: string, type: 'Normal' | 'Warning' = 'Normal'): void {
    if (this.recent.has(message)) return;
    this.recent.add(message);
    setTimeout(() => this.recent.delete(message), REPEAT_AFTER_MS).unref();
    this.log[type === 'Warning' ? 'warn' : 'info']({ reason }, message);

    const { namespace, cluster, pod } = this.environment;
    const now = timestamp();
    const event = {
      metadata: { namespace, name: `${cluster}.${Date.now().toString(16)}${randomBytes(2).toString('hex')}` },
      involvedObject: {
        apiVersion: `${DATABASE_GROUP}/v1`,
        kind: 'PostgreSQLCluster',
        namespace,
        name: cluster,
        uid: this.clusterUid(),
      },
      type,
      reason,
      message,
      source: { component: 'howdah-agent', host: pod },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    const giveUpAt = performance.now() + GIVE_UP_AFTER_MS;
    this.sending = Promise.all([this.sending, sleep(DELAY_MS)]).then(() => this.send(event, giveUpAt));
  }

  flush(): Promise<void> {
    return this.sending;
  }

  private async send(event: Event, giveUpAt: number): Promise<void> {
    for (let failures = 1; ; failures++) {
      try {
        await this.client.create(Event, event, { timeoutMs: PATIENT_TIMEOUT_MS });
        return;
      } catch (error) {
        // An earlier attempt has succeeded, and only its response was lost.
        if (isAlreadyExists(error)) return;
        const details = { reason: event.reason, error: getErrorMessage(error) };
        if (!isTransient(error) || performance.now() >= giveUpAt) {
          return this.log.warn(details, 'Could not record an event');
        }
        this.log.debug(details, 'Could not record an event, and will try again');
        await sleep(backoffDelay(failures, { initialMs: 200, maxMs: 10_000 }));
      }
    }
  }
}
