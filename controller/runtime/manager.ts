import type { Server } from 'node:http';
import type { Logger } from 'pino';
import type { KubeClient, Selection } from '../../kube/client';
import { getErrorMessage, isExpired } from '../../kube/errors';
import type { InformerOptions } from '../../kube/informer';
import type { KubeObject, Resource } from '../../kube/objects';
import { CustomResourceDefinition } from '../../kube/resources';
import { pause } from '../../kube/retry';
import { Cache } from './cache';
import { Controller, type ControllerDefinition, resourceId } from './controller';
import { EventRecorder } from './events';
import { type BindAddress, type HttpResponse, serve } from './http-server';
import { type ElectionOptions, LeaderElection } from './leader-election';
import { createLogger } from './log';
import { buildProbeResponse, findLivenessProblem, findReadinessProblem, registerGauges } from './manager-health';
import { Metrics } from './metrics';
import { formatCrdName, OptionalKind, trimCrd } from './optional-kind';
import { MANAGED_BY_LABEL } from './ownership';
import type { Tracer } from './tracing';

export interface ManagerOptions {
  /** The client's field manager owns the children's fields. */
  readonly client: KubeClient;
  readonly log?: Logger;
  readonly tracer?: Tracer;
  /** The value of `app.kubernetes.io/managed-by` on children. @default 'howdah' */
  readonly managedBy?: string;
  /** Limits the caches of namespaced kinds to one namespace. By default they cover all namespaces. */
  readonly namespace?: string;
  /** Without an election, this process assumes that it is the only replica. */
  readonly election?: ElectionOptions;
  readonly metricsAddress?: BindAddress;
  readonly probeAddress?: BindAddress;
  /**
   * Returns why the process is not ready. This replaces the default readiness check, which waits for the caches. That
   * check could deadlock with a webhook: the webhook gets no calls before its pod is ready, and the caches may be
   * waiting for its conversions.
   */
  readonly unready?: () => string | undefined;
  /** A watch that dies silently is closed within this time. @default 45000 */
  readonly silenceMs?: number;
  /** How long shutdown waits for running reconcilers. @default 20000 */
  readonly drainMs?: number;
}

export interface CacheOptions<T> extends Selection {
  /** Drops what is not needed, to save memory. It must keep `metadata`. */
  readonly transform?: (object: T) => T;
}

/**
 * Decides what a cache may leave out, given the cache's kind and whether it selects children by the `managed-by` label.
 */
type Restriction = (resource: Resource, ofChildren: boolean) => Pick<InformerOptions<KubeObject>, 'keep' | 'gate'>;

/**
 * Runs controllers. It serves the probes, fills the caches, and reconciles once it is the leader. Register everything
 * before `run`.
 */
export class Manager {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly metrics = new Metrics();
  /** @internal */
  readonly events: EventRecorder;
  readonly managedBy: string;
  private readonly cacheEntries: { id: string; transform: unknown; cache: Cache<KubeObject> }[] = [];
  private readonly controllers: Controller<KubeObject>[] = [];
  private readonly optionalKinds: Pick<OptionalKind<KubeObject>, 'stop'>[] = [];
  private restriction: Restriction = () => ({});
  private started = false;
  private leads = false;

  /** @internal */
  constructor(private readonly options: ManagerOptions) {
    this.log = options.log ?? createLogger();
    this.managedBy = options.managedBy ?? 'howdah';
    this.client = options.client.with({
      onResponse: (method, code, exchange) => {
        this.metrics.requests.inc({ method, code });
        options.tracer?.request(method, code, exchange);
      },
    });
    this.events = new EventRecorder(this.client, this.log);
    registerGauges(this.metrics, () => ({ leading: this.leads, controllers: this.controllers, caches: this.caches }));
  }

  get leading(): boolean {
    return this.leads;
  }

  /**
   * Restricts the caches that are created after this call.
   * @internal
   */
  restrictCaches(restriction: Restriction): void {
    this.restriction = restriction;
  }

  /** Returns a cache of the selected objects, by default all of the kind. Equal requests share a cache. */
  cache<T extends KubeObject>(resource: Resource<T>, options: CacheOptions<T> = {}): Cache<T> {
    const { namespace = this.options.namespace, labelSelector, fieldSelector, transform } = options;
    const id = JSON.stringify([resourceId(resource), namespace, labelSelector, fieldSelector]);
    const known = this.cacheEntries.find((entry) => entry.id === id && entry.transform === transform);
    if (known) return known.cache as unknown as Cache<T>;
    this.assertNotStarted(`A cache of ${resource.plural}`);
    const cache = this.newCache(resource, { ...options, namespace });
    this.cacheEntries.push({ id, transform, cache: cache as unknown as Cache<KubeObject> });
    return cache;
  }

  /**
   * Returns a cache of the objects that carry this manager's `managed-by` label. Without `transform`, this is the cache
   * that `owns` uses.
   */
  managed<T extends KubeObject>(resource: Resource<T>, options: Pick<CacheOptions<T>, 'transform'> = {}): Cache<T> {
    return this.cache(resource, { ...options, labelSelector: this.childSelector });
  }

  /**
   * Watches a kind that need not be installed. The controller needs the right to list and watch the kind's CRD, which
   * RBAC may grant by name.
   */
  optional<T extends KubeObject>(resource: Resource<T>): OptionalKind<T> {
    const fieldSelector = `metadata.name=${formatCrdName(resource)}`;
    const crds = this.cache(CustomResourceDefinition, { fieldSelector, transform: trimCrd });
    const children = { namespace: this.options.namespace, labelSelector: this.childSelector };
    const kind = new OptionalKind(resource, crds, () => this.newCache(resource, children));
    this.optionalKinds.push(kind);
    return kind;
  }

  controller<T extends KubeObject>(definition: ControllerDefinition<T>): Controller<T> {
    this.assertNotStarted(`A controller for ${definition.resource.plural}`);
    const controller = new Controller(definition, this, this.options.tracer);
    this.controllers.push(controller as unknown as Controller<KubeObject>);
    return controller;
  }

  /**
   * Runs the controllers. Resolves after the signal aborts and the work has drained. Rejects when leadership is lost:
   * the process must then exit, since only an exit is sure to stop every write.
   * @internal
   */
  async run(signal: AbortSignal): Promise<void> {
    this.assertNotStarted('A second run');
    this.started = true;
    const servers: Server[] = [];
    try {
      await this.listen(servers);
      const stopped = new Promise<void>((resolve) => {
        if (signal.aborted) resolve();
        signal.addEventListener('abort', () => resolve());
      });
      await Promise.race([stopped, Promise.all(this.caches.map((cache) => cache.informer.start()))]);
      if (signal.aborted) return;
      this.log.info({ caches: this.caches.length }, 'The caches are filled');
      await this.lead(signal, stopped);
    } finally {
      this.leads = false;
      for (const { queue } of this.controllers) void queue.drain();
      for (const controller of this.controllers) controller.abortRuns(new Error('The controller is stopping'));
      for (const cache of this.caches) cache.informer.stop();
      for (const kind of this.optionalKinds) kind.stop();
      for (const server of servers) server.close().closeAllConnections();
      this.client.close();
    }
  }

  private get caches(): Cache<KubeObject>[] {
    return this.cacheEntries.map(({ cache }) => cache);
  }

  private get childSelector(): string {
    return `${MANAGED_BY_LABEL}=${this.managedBy}`;
  }

  private newCache<T extends KubeObject>(resource: Resource<T>, options: CacheOptions<T>): Cache<T> {
    const { kind } = resource;
    const onError = (error: unknown): void => {
      this.metrics.watchErrors.inc({ kind });
      this.log[isExpired(error) ? 'debug' : 'warn'](
        { kind, error: getErrorMessage(error) },
        'A watch failed, and will be retried',
      );
    };
    const limits = this.restriction(resource, options.labelSelector === this.childSelector);
    return new Cache(this.client, resource, { ...options, ...limits, silenceMs: this.options.silenceMs, onError });
  }

  private async lead(signal: AbortSignal, stopped: Promise<void>): Promise<void> {
    const { election: options } = this.options;
    const election = options && new LeaderElection(this.client, options, this.log);
    if (election && !(await election.acquire(signal))) return;
    this.leads = true;
    this.log.info({ identity: options?.identity }, 'Leading');
    for (const { queue } of this.controllers) queue.start();

    // The Lease is renewed throughout the drain, so that no other replica reconciles at the same time.
    const finished = new AbortController();
    const drained = stopped.then(() => this.drain(finished.signal)).finally(() => finished.abort());
    await election?.hold(finished.signal).finally(() => finished.abort());
    if (await drained) await election?.release();
    else this.log.warn('Some reconcilers did not finish, so the Lease is left to run out');
  }

  private drain(giveUp: AbortSignal): Promise<boolean> {
    this.log.info('Finishing the running work');
    const work = Promise.all(this.controllers.map(({ queue }) => queue.drain())).then(() => this.events.flush());
    return Promise.race([work.then(() => true), pause(this.options.drainMs ?? 20_000, giveUp).then(() => false)]);
  }

  private async listen(servers: Server[]): Promise<void> {
    const { probeAddress, metricsAddress, unready = () => findReadinessProblem(this.caches) } = this.options;
    const { registry } = this.metrics;
    const scrape = async (): Promise<HttpResponse> => ({
      code: 200,
      body: await registry.metrics(),
      contentType: registry.contentType,
    });
    const probes = {
      '/healthz': () => buildProbeResponse(findLivenessProblem(this.controllers)),
      '/readyz': () => buildProbeResponse(unready()),
    };
    if (probeAddress) servers.push(await serve(probeAddress, probes));
    if (metricsAddress) servers.push(await serve(metricsAddress, { '/metrics': scrape }));
  }

  private assertNotStarted(what: string): void {
    if (this.started) throw new Error(`${what} cannot be added once the manager runs.`);
  }
}
