import type { KubeObject, Resource } from '../../kube/objects';
import type { CustomResourceDefinition } from '../../kube/resources';
import type { Cache } from './cache';

/** The name of the kind's CustomResourceDefinition. */
export function formatCrdName({ apiVersion, plural }: Resource): string {
  return `${plural}.${apiVersion.split('/')[0]}`;
}

/** Drops the schema, which is nearly all of a CRD's size. */
export function trimCrd({ metadata, spec, status }: CustomResourceDefinition): CustomResourceDefinition {
  const { name, uid, resourceVersion, deletionTimestamp } = metadata;
  const versions = spec.versions.map(({ name, served, storage }) => ({ name, served, storage }));
  return { metadata: { name, uid, resourceVersion, deletionTimestamp }, spec: { ...spec, versions }, status };
}

function isServed(crd: CustomResourceDefinition | undefined, { apiVersion }: Resource): boolean {
  if (!crd || crd.metadata.deletionTimestamp) return false;
  const { spec, status } = crd;
  return (
    spec.versions.some(({ name, served }) => served && `${spec.group}/${name}` === apiVersion) &&
    (status?.conditions ?? []).some(({ type, status }) => type === 'Established' && status === 'True')
  );
}

/**
 * A kind whose CRD may be installed or removed at any time. While the CRD is absent, the watch on the CRD is the only
 * request made for the kind.
 */
export class OptionalKind<T extends KubeObject> {
  /**
   * The controller's children of this kind. It is `undefined` until the CRD is installed and the children are listed.
   */
  cache: Cache<T> | undefined;
  private starting: Cache<T> | undefined;
  private readonly listeners: (() => void)[] = [];

  /** @internal */
  constructor(
    readonly resource: Resource<T>,
    crds: Cache<CustomResourceDefinition>,
    private readonly newCache: () => Cache<T>,
  ) {
    crds.onChange(({ type, object }) => {
      if (type !== 'deleted' && isServed(object, resource)) void this.start();
      else this.stop();
    });
  }

  /** Called when `cache` is set or unset. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** @internal */
  stop(): void {
    this.starting?.informer.stop();
    this.starting = undefined;
    this.publish(undefined);
  }

  private async start(): Promise<void> {
    if (this.starting) return;
    const cache = this.newCache();
    this.starting = cache;
    await cache.informer.start();
    if (this.starting === cache) this.publish(cache);
  }

  private publish(cache: Cache<T> | undefined): void {
    if (cache === this.cache) return;
    this.cache = cache;
    for (const listener of this.listeners) listener();
  }
}
