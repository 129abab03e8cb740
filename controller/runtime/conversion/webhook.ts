import type { Server } from 'node:https';
import type { Logger } from 'pino';
import type { KubeClient } from '../../../kube/client';
import { getErrorMessage, isAlreadyExists, isConflict } from '../../../kube/errors';
import { Informer } from '../../../kube/informer';
import type { KubeObject, ObjectKey, Resource } from '../../../kube/objects';
import { CustomResourceDefinition, Secret } from '../../../kube/resources';
import type { BindAddress } from '../http-server';
import { formatCrdName, trimCrd } from '../optional-kind';
import { WorkQueue } from '../queue';
import { type Convertible, handleConversionReview } from './review';
import { canServe, createServingPair, serveWebhook, type ServingPair, stopWebhook } from './tls-server';

interface ConversionWebhookOptions {
  readonly client: KubeClient;
  readonly log: Logger;
  readonly kinds: readonly Convertible[];
  readonly address: BindAddress;
  /** The Service that the CRDs name. The certificate is kept in a Secret of the same name. */
  readonly service: Required<ObjectKey>;
}

const ONLY_KEY = 'webhook';

const encode = (text: string): string => Buffer.from(text).toString('base64');
const decode = (text = ''): string => Buffer.from(text, 'base64').toString();

/**
 * Converts objects for the API server, and keeps the `caBundle` of their CRDs up to date. Every replica does both,
 * leader or not: a leader is elected only when the caches are filled, and filling them may need a conversion.
 */
export class ConversionWebhook {
  private readonly queue = new WorkQueue(() => this.work(), {
    concurrency: 1,
    backoff: { initialMs: 200, maxMs: 15_000 },
  });
  private readonly informers: Pick<Informer<KubeObject>, 'start' | 'stop'>[];
  private server: Server | undefined;
  private problem: string | undefined = 'The conversion webhook is starting';

  constructor(private readonly options: ConversionWebhookOptions) {
    const crds = options.kinds.map((kind) => ({ name: formatCrdName(kind) }));
    this.informers = [
      this.watch(Secret, options.service),
      ...crds.map((key) => this.watch(CustomResourceDefinition, key, trimCrd)),
    ];
  }

  /**
   * Why the API server cannot call the webhook yet, or `undefined` if it can. Once the webhook has been ready, it stays
   * ready through an outage of the API server.
   */
  get unready(): string | undefined {
    return this.problem;
  }

  start(): void {
    for (const informer of this.informers) void informer.start();
    this.queue.start();
    this.queue.add(ONLY_KEY);
  }

  async stop(): Promise<void> {
    for (const informer of this.informers) informer.stop();
    this.options.client.close();
    await this.queue.drain();
    if (this.server) await stopWebhook(this.server);
  }

  /** The watches only trigger a run. Each write is decided on a fresh read. */
  private watch<T extends KubeObject>(
    resource: Resource<T>,
    key: ObjectKey,
    transform?: (object: T) => T,
  ): Informer<T> {
    const { client, log } = this.options;
    const onError = (error: unknown): void =>
      log.warn({ kind: resource.kind, error: getErrorMessage(error) }, 'A watch failed, and will be retried');
    const informer = Informer.forObject(client, resource, key, { transform, onError });
    informer.onChange(() => this.queue.add(ONLY_KEY));
    return informer;
  }

  private async work(): Promise<void> {
    try {
      const pair = await this.ensurePair();
      await this.serve(pair);
      for (const kind of this.options.kinds) await this.ensureCaBundle(kind, pair);
      if (this.problem) this.options.log.info('The conversion webhook is ready');
      this.problem = undefined;
      this.queue.forget(ONLY_KEY);
    } catch (error) {
      // A conflict only means that another replica wrote first, so it is retried without a warning.
      if (!isConflict(error) && !isAlreadyExists(error)) {
        this.options.log.warn({ error: getErrorMessage(error) }, 'The conversion webhook could not be set up');
        this.problem &&= `The conversion webhook could not be set up: ${getErrorMessage(error)}`;
      }
      this.queue.retry(ONLY_KEY);
    }
  }

  private async ensurePair(): Promise<ServingPair> {
    const { client, service, log } = this.options;
    const host = `${service.name}.${service.namespace}.svc`;
    const stored = await client.get(Secret, service);
    const found = { cert: decode(stored?.data?.['tls.crt']), key: decode(stored?.data?.['tls.key']) };
    if (canServe(found, host, new Date())) return found;
    const pair = await createServingPair(host, new Date());
    const data = { 'tls.crt': encode(pair.cert), 'tls.key': encode(pair.key) };
    if (stored) await client.replace(Secret, { ...stored, data: { ...stored.data, ...data } });
    else await client.create(Secret, { metadata: service, type: 'kubernetes.io/tls', data });
    log.info({ secret: service.name }, 'The conversion webhook has a new certificate');
    return pair;
  }

  private async serve(pair: ServingPair): Promise<void> {
    const { address, kinds, log } = this.options;
    if (this.server) return this.server.setSecureContext(pair);
    const onFailure = (error: string): void => log.warn({ error }, 'A conversion failed');
    this.server = await serveWebhook(address, pair, (body) => handleConversionReview(kinds, body, onFailure));
  }

  private async ensureCaBundle(kind: Convertible, { cert }: ServingPair): Promise<void> {
    const { client, service } = this.options;
    const name = formatCrdName(kind);
    const stored = await client.get(CustomResourceDefinition, { name });
    const config = stored?.spec.conversion?.webhook?.clientConfig;
    // A CRD that names another Service is left alone. Otherwise two installations would keep overwriting each other's
    // `caBundle`.
    if (!stored || config?.service?.name !== service.name || config.service.namespace !== service.namespace) {
      throw new Error(
        `No CRD ${name} names the Service ${service.namespace}/${service.name} as its webhook. ` +
          `Install it with a CustomController whose id is this program's name.`,
      );
    }
    if (config.caBundle === encode(cert)) return;
    const metadata = { resourceVersion: stored.metadata.resourceVersion };
    const spec = { conversion: { webhook: { clientConfig: { caBundle: encode(cert) } } } };
    await client.patch(CustomResourceDefinition, { name }, { metadata, spec });
  }
}
