import type { Logger } from 'pino';
import type { KubeClient } from '../../kube/client';
import { getErrorMessage, isAlreadyExists, isNamespaceTerminating, isNotFound } from '../../kube/errors';
import { type KubeObject, timestamp } from '../../kube/objects';
import { Event } from '../../kube/resources';
import { digest } from './canonical';

export type EventType = 'Normal' | 'Warning';

const REPEAT_MS = 10 * 60_000;
const BURST = 25;
const REFILL_MS = 10_000;
const MAX_OBJECTS = 4096;
const MAX_MESSAGE_LENGTH = 1024;

interface History {
  tokens: number;
  refilledAt: number;
  readonly sent: Map<string, { at: number; count: number }>;
}

/** Rate-limits events. It drops recent repeats, and limits how many events each object gets. */
export class EventFilter {
  private readonly histories = new Map<string, History>();

  /** Returns how many times the event has been recorded, including this time, or `undefined` to drop it. */
  admit(uid: string, event: string, repeatMs: number, now: number): number | undefined {
    const history: History = this.histories.get(uid) ?? { tokens: BURST, refilledAt: now, sent: new Map() };
    setNewest(this.histories, uid, history, MAX_OBJECTS);
    history.tokens = Math.min(BURST, history.tokens + (now - history.refilledAt) / REFILL_MS);
    history.refilledAt = now;
    const last = history.sent.get(event);
    if ((last && now - last.at < repeatMs) || history.tokens < 1) return undefined;
    history.tokens -= 1;
    const count = (last?.count ?? 0) + 1;
    setNewest(history.sent, event, { at: now, count }, BURST);
    return count;
  }

  forget(uid: string): void {
    this.histories.delete(uid);
  }
}

function setNewest<V>(map: Map<string, V>, key: string, value: V, limit: number): void {
  map.delete(key);
  map.set(key, value);
  const [oldest] = map.keys();
  if (map.size > limit && oldest !== undefined) map.delete(oldest);
}

/** Writes events in the background. An event that cannot be written is logged, and fails no run. */
export class EventRecorder {
  private readonly filter = new EventFilter();
  private readonly pending = new Set<Promise<void>>();

  constructor(
    private readonly client: KubeClient,
    private readonly log: Logger,
  ) {}

  record(object: KubeObject, type: EventType, reason: string, message: string): void {
    const id = digest([object.metadata.uid, type, reason, message]);
    // Repeated warnings are suppressed for longer. A warning describes a state, and so recurs with every retry. A
    // normal event describes a step, which can really happen again.
    const repeatMs = type === 'Warning' ? REPEAT_MS : REFILL_MS;
    const count = this.filter.admit(object.metadata.uid ?? '', id, repeatMs, performance.now());
    if (count === undefined) return;
    const { apiVersion, kind } = object;
    const { name, namespace, uid } = object.metadata;
    const event: Event = {
      metadata: { name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${id}`, namespace: namespace ?? 'default' },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type,
      reason,
      message: message.slice(0, MAX_MESSAGE_LENGTH),
      count,
      firstTimestamp: timestamp(),
      lastTimestamp: timestamp(),
      source: { component: this.client.fieldManager },
      reportingComponent: this.client.fieldManager,
    };
    const write = this.write(event)
      .catch((error) =>
        this.log.warn({ name, namespace, reason, error: getErrorMessage(error) }, 'An event was not recorded'),
      )
      .finally(() => this.pending.delete(write));
    this.pending.add(write);
  }

  /** Drops the history of a deleted object. */
  forget({ metadata }: KubeObject): void {
    this.filter.forget(metadata.uid ?? '');
  }

  async flush(): Promise<void> {
    await Promise.all(this.pending);
  }

  /** An event's name is derived from its contents, so a repeat updates the same event, even after a restart. */
  private async write(event: Event): Promise<void> {
    const { count = 1, lastTimestamp, metadata } = event;
    try {
      if (count === 1) await this.client.create(Event, event);
      else await this.client.patch(Event, metadata, { count, lastTimestamp });
    } catch (error) {
      if (isAlreadyExists(error)) await this.client.patch(Event, metadata, { lastTimestamp });
      else if (count > 1 && isNotFound(error)) await this.client.create(Event, event);
      else if (!isNamespaceTerminating(error)) throw error;
    }
  }
}
