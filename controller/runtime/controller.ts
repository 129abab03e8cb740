import { setMaxListeners } from 'node:events';
import type { Logger } from 'pino';
import type { KubeClient, Selection } from '../../kube/client';
import { ApiError, isConflict } from '../../kube/errors';
import type { Change } from '../../kube/informer';
import { formatKey, type KubeObject, type ObjectKey, parseKey, type Resource } from '../../kube/objects';
import type { Backoff } from '../../kube/retry';
import { type BreakerSettings, CircuitBreaker } from './breaker';
import type { Cache } from './cache';
import { canonicalJson } from './canonical';
import type { Failure } from './concerns';
import type { EventRecorder } from './events';
import type { Metrics } from './metrics';
import type { OptionalKind } from './optional-kind';
import { done, errorToOutcome, explainError, type Outcome } from './outcome';
import { findOwnerKey } from './ownership';
import { WorkQueue } from './queue';
import { Reconciliation } from './reconciliation';
import type { Trace, Tracer } from './tracing';

export interface ControllerDefinition<T extends KubeObject> {
  readonly resource: Resource<T>;
  /** @default every object of the kind */
  readonly selection?: Selection;
  /** Every kind that the reconciler manages through `children`. A change to a child reconciles the child's owner. */
  readonly owns?: readonly Resource[];
  /**
   * Reconciles one object. Returning nothing is the same as returning `done()`. A thrown error becomes a retry or a
   * terminal outcome.
   */
  readonly reconcile: (run: Reconciliation<T>) => Promise<Outcome | void>;
  /**
   * Called when the object is gone, to drop what is kept in memory for it. Cleanup that must happen needs a finalizer.
   */
  readonly onGone?: (key: ObjectKey) => void;
  /** @default 8 */
  readonly concurrency?: number;
  /** @default from 200 ms to 30 s */
  readonly backoff?: Backoff;
  /** @default opens after 5 failures that span 30 s, and rests for 60 s */
  readonly breaker?: BreakerSettings;
}

interface ControllerServices {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly events: EventRecorder;
  readonly metrics: Metrics;
  readonly managedBy: string;
  cache<T extends KubeObject>(resource: Resource<T>, selection?: Selection): Cache<T>;
  managed<T extends KubeObject>(resource: Resource<T>): Cache<T>;
}

const RUN_TIMEOUT_MS = 2 * 60_000;
/**
 * Every object is reconciled this often, in case a change was missed. A run that finds nothing to do makes no request.
 */
const RESYNC_MS = 10 * 60_000;
/** The name of the circuit that counts errors thrown by the reconciler itself, outside any concern. */
const RECONCILER_CIRCUIT = 'reconcile';

/** The logger and the trace of one run. */
interface Reporting {
  readonly log: Logger;
  readonly trace?: Trace;
}

/** Keeps the objects of one kind reconciled. */
export class Controller<T extends KubeObject> {
  readonly cache: Cache<T>;
  /** @internal */
  readonly queue: WorkQueue;
  /** @internal */
  readonly breaker: CircuitBreaker;
  private readonly owned = new Map<string, Cache<KubeObject>>();
  private readonly runs = new Set<AbortController>();

  /** @internal */
  constructor(
    private readonly definition: ControllerDefinition<T>,
    private readonly services: ControllerServices,
    private readonly tracer?: Tracer,
  ) {
    const { resource, owns = [], concurrency = 8, backoff = { initialMs: 200, maxMs: 30_000 } } = definition;
    this.queue = new WorkQueue((key) => this.work(key), { concurrency, backoff });
    this.breaker = new CircuitBreaker(definition.breaker);
    this.cache = services.cache(resource, definition.selection);
    this.cache.onChange((change) => this.objectChanged(change));
    for (const child of owns) this.own(services.managed(child));
  }

  /**
   * Like `owns`, but only while `kind.cache` is set. Every object is reconciled when the kind is installed or removed.
   */
  ownIfInstalled<U extends KubeObject>(kind: OptionalKind<U>): this {
    kind.onChange(() => {
      if (kind.cache) this.own(kind.cache as unknown as Cache<KubeObject>);
      for (const { metadata } of this.cache.list()) this.enqueue(metadata);
    });
    return this;
  }

  /** Reconciles the keys that a changed object maps to, both before and after the change. */
  watch<U extends KubeObject>(
    cache: Cache<U>,
    keysOf: (object: U) => ObjectKey | readonly ObjectKey[] | undefined,
  ): this {
    cache.onChange(({ object, previous }) => {
      for (const each of previous ? [previous, object] : [object]) {
        for (const key of [keysOf(each) ?? []].flat()) this.enqueue(key);
      }
    });
    return this;
  }

  /** Requests a run, for a change that no watch shows. */
  enqueue(key: ObjectKey): void {
    const object = this.cache.get(key);
    if (object) this.queue.add(formatKey(object.metadata));
  }

  /** @internal */
  abortRuns(reason: Error): void {
    for (const run of this.runs) run.abort(reason);
  }

  private own(cache: Cache<KubeObject>): void {
    this.owned.set(resourceId(cache.resource), cache);
    this.watch(cache, (object) => findOwnerKey(object, this.definition.resource.kind));
  }

  private objectChanged({ type, object, previous }: Change<T>): void {
    const key = formatKey(object.metadata);
    const edited =
      type === 'modified' && previous !== undefined && serializeIntent(previous) !== serializeIntent(object);
    if (edited || type !== 'modified') {
      this.breaker.reset(key);
      this.queue.forget(key);
    }
    if (type === 'deleted') this.services.events.forget(object);
    // A key that is being retried is not queued. A failing run may write a new status each time, and that write must
    // not cut the run's own backoff short.
    if (!this.queue.isRetrying(key)) this.queue.add(key, { urgent: edited });
  }

  private async work(key: string): Promise<void> {
    const { kind } = this.definition.resource;
    const log = this.services.log.child({ controller: kind, object: key });
    const openCircuit = this.breaker.findOpenCircuit(key, RECONCILER_CIRCUIT);
    if (openCircuit) return this.queue.addAfter(key, openCircuit.remainingMs);

    const stopTimer = this.services.metrics.reconcileSeconds.startTimer({ controller: kind });
    const object = this.cache.get(parseKey(key));
    const run = (trace?: Trace): Promise<Outcome> =>
      this.reconcile(key, object, { log: trace ? log.child({ trace_id: trace.id }) : log, trace });
    const outcome = await (object && this.tracer ? this.tracer.reconcile(object, run) : run());
    stopTimer();
    this.services.metrics.reconciles.inc({ controller: kind, outcome: outcome.kind });
    log.debug({ outcome: outcome.kind }, 'Reconciled');

    if (outcome.kind === 'retry') {
      return this.queue.retry(key, outcome.error instanceof ApiError ? outcome.error.retryAfterMs : 0);
    }
    this.queue.forget(key);
    if (outcome.kind === 'again') this.queue.addAfter(key, outcome.afterMs);
    if (this.cache.get(parseKey(key))) this.queue.addAfter(key, RESYNC_MS * (1 - Math.random() / 4));
  }

  private async reconcile(key: string, object: T | undefined, reporting: Reporting): Promise<Outcome> {
    const { log } = reporting;
    const run = new AbortController();
    setMaxListeners(0, run.signal);
    const timer = setTimeout(() => run.abort(new Error(`The run took more than ${RUN_TIMEOUT_MS} ms`)), RUN_TIMEOUT_MS);
    this.runs.add(run);
    try {
      if (!object) {
        this.definition.onGone?.(parseKey(key));
        this.breaker.reset(key);
        return done();
      }
      const outcome = await this.definition.reconcile(this.begin(key, object, reporting, run.signal));
      this.breaker.recordSuccess(key, RECONCILER_CIRCUIT);
      if (outcome && 'error' in outcome) log.debug({ err: outcome.error }, 'The reconciler reported a failure');
      return outcome ?? done();
    } catch (error) {
      const outcome = errorToOutcome(error);
      if (isConflict(error)) return outcome;
      if (outcome.kind === 'retry') this.breaker.recordFailure(key, RECONCILER_CIRCUIT, error);
      const failure = { concern: RECONCILER_CIRCUIT, ...explainError(error) };
      if (failure.reason === 'InternalError') log.error({ err: error }, 'The reconciler threw');
      if (object) this.report(object, failure, reporting);
      return outcome;
    } finally {
      clearTimeout(timer);
      this.runs.delete(run);
    }
  }

  private begin(key: string, object: T, reporting: Reporting, signal: AbortSignal): Reconciliation<T> {
    const { client, events, managedBy } = this.services;
    return new Reconciliation(object, {
      client,
      events,
      managedBy,
      log: reporting.log,
      signal,
      ownerIsNew: !('status' in object) && !this.queue.isRetrying(key),
      cache: this.cache,
      breaker: this.breaker,
      getCache: (resource) => this.getCache(resource),
      onFailure: (failure) => this.report(object, failure, reporting),
      wakeAfter: (ms) => this.queue.addAfter(key, ms),
    });
  }

  private getCache<U extends KubeObject>(resource: Resource<U>): Cache<U> {
    const cache = this.owned.get(resourceId(resource));
    if (!cache) throw new Error(`Add ${resource.kind} to \`owns\` of the ${this.definition.resource.kind} controller.`);
    return cache as unknown as Cache<U>;
  }

  private report(object: T, { concern, reason, message }: Failure, { log, trace }: Reporting): void {
    log.warn({ concern, reason }, message);
    trace?.failed({ concern, reason });
    this.services.metrics.failures.inc({ controller: this.definition.resource.kind, concern, reason });
    if (reason !== 'ApiUnreachable') this.services.events.record(object, 'Warning', reason, message);
  }
}

export function resourceId({ apiVersion, plural }: Resource): string {
  return `${apiVersion}/${plural}`;
}

/** Serializes the fields that a user changes to ask for something new. */
function serializeIntent({ metadata: { generation, deletionTimestamp, labels, annotations } }: KubeObject): string {
  return canonicalJson([generation, deletionTimestamp, labels, annotations]);
}
