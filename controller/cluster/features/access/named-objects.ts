import { isDeepStrictEqual } from 'node:util';
import type { KubeClient } from '../../../../kube/client';
import { Informer } from '../../../../kube/informer';
import { formatKey, type KubeObject, type ObjectKey, type Resource } from '../../../../kube/objects';
import { Secret } from '../../../../kube/resources';

/** The keys of a Secret that are read, each with the most bytes that its value may have. */
export type KeyLimits = ReadonlyMap<string, number>;

/**
 * Keeps only the needed keys of a Secret that somebody else writes. Annotations are dropped, since `kubectl apply`
 * copies the data into one. A value over its limit is cut to one byte more, so that its reader still finds it too long.
 */
function trimSecret({ metadata, data = {} }: Secret, limits: KeyLimits): Secret {
  const { name, namespace, uid, resourceVersion } = metadata;
  const kept = Object.entries(data).flatMap(([key, encoded]) => {
    const limit = limits.get(key);
    return limit === undefined ? [] : [[key, Buffer.from(encoded, 'base64').toString('base64', 0, limit + 1)] as const];
  });
  return { metadata: { name, namespace, uid, resourceVersion }, data: Object.fromEntries(kept) };
}

interface Watch {
  readonly informer: Informer<KubeObject>;
  /** For a Secret, the keys that the informer holds. */
  readonly limits: KeyLimits | undefined;
}

/**
 * Reads objects that a cluster's spec names and that no cache holds, since they lack Howdah's label or their kind may
 * not exist. Each object has its own watch, so the controller never holds every Secret.
 */
export class NamedObjects {
  private readonly watches = new Map<string, Map<string, Watch>>();

  constructor(
    private readonly client: KubeClient,
    private readonly onChange: (cluster: ObjectKey) => void,
  ) {}

  /**
   * Reads the object, and watches it from now on. While the watch is down, this asks the API server, and throws if the
   * kind is not served.
   */
  async read<T extends KubeObject>(
    cluster: ObjectKey,
    resource: Resource<T>,
    name: string,
    signal: AbortSignal,
  ): Promise<T | undefined> {
    return (await this.lookUp(this.ensureInformer(cluster, resource, name), cluster, name, signal)) as T | undefined;
  }

  /** Like `read`, but the watch holds only these keys. */
  readSecret(cluster: ObjectKey, name: string, limits: KeyLimits, signal: AbortSignal): Promise<Secret | undefined> {
    return this.lookUp(this.ensureInformer(cluster, Secret, name, limits), cluster, name, signal);
  }

  /** Stops the cluster's watches of all objects but these. */
  keepOnly(cluster: ObjectKey, names: readonly string[]): void {
    const own = this.watches.get(formatKey(cluster));
    for (const [id, { informer }] of own ?? []) {
      if (names.includes(id.slice(id.indexOf('/') + 1))) continue;
      informer.stop();
      own?.delete(id);
    }
    if (own?.size === 0) this.watches.delete(formatKey(cluster));
  }

  private async lookUp(
    informer: Informer<KubeObject>,
    { namespace }: ObjectKey,
    name: string,
    signal: AbortSignal,
  ): Promise<KubeObject | undefined> {
    if (informer.connected) return informer.get({ name, namespace });
    return (
      await this.client.list(informer.resource, { namespace, fieldSelector: `metadata.name=${name}`, signal })
    )[0];
  }

  private ensureInformer(
    cluster: ObjectKey,
    resource: Resource,
    name: string,
    limits?: KeyLimits,
  ): Informer<KubeObject> {
    const own = this.watches.get(formatKey(cluster)) ?? new Map<string, Watch>();
    const id = `${resource.kind}/${name}`;
    const known = own.get(id);
    if (known && isDeepStrictEqual(known.limits, limits)) return known.informer;
    // The old informer has dropped the keys that the spec did not name before.
    known?.informer.stop();
    // When a kind is installed late, the only sign is a list that finally succeeds.
    const onProgress = (_: string, source: string): void => void (source === 'list' && this.onChange(cluster));
    const transform = limits && ((secret: KubeObject): KubeObject => trimSecret(secret, limits));
    const key = { name, namespace: cluster.namespace };
    const informer = Informer.forObject(this.client, resource, key, { onProgress, transform });
    informer.onChange(() => this.onChange(cluster));
    void informer.start();
    this.watches.set(formatKey(cluster), own.set(id, { informer, limits }));
    return informer;
  }
}
