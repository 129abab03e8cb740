import type { Logger } from 'pino';
import type { DeleteOptions, KubeClient } from '../../kube/client';
import { ApiError } from '../../kube/errors';
import { formatKey, type KubeObject, type ObjectKey, type Resource } from '../../kube/objects';
import type { Cache } from './cache';
import { isUpToDate, takeOverExtraFields, withDigest } from './drift';
import { belongsToOwner, buildNameConflictError, MANAGED_BY_LABEL, OWNER_ANNOTATION, withOwner } from './ownership';

export interface ChildOptions<T> {
  /** Leave out the owner reference, so that the child outlives its owner. @default false */
  readonly retain?: boolean;
  /**
   * Whether to take over an existing object of this name that does not belong to the owner. By default, such an object
   * causes a `NameConflict`.
   */
  readonly adopt?: (existing: T) => boolean;
  /**
   * Also remove fields that others have added, except in metadata. Use this for objects such as network policies, which
   * an added field can weaken. Otherwise, the only additions that are removed are items in a list that the desired
   * object declares.
   * @default false
   */
  readonly exclusive?: boolean;
  /**
   * Adds fields to the write that creates the child, so that another manager can take them over. These fields are not
   * reconciled, and a later apply removes any that no other manager has changed. Do not combine this with `exclusive`.
   * @internal
   */
  readonly seed?: (desired: T) => T;
}

export interface ChildrenScope {
  readonly client: KubeClient;
  readonly owner: KubeObject;
  /** Whether this is the first attempt at the owner's children. */
  readonly ownerIsNew?: boolean;
  readonly managedBy: string;
  readonly log: Logger;
  readonly signal: AbortSignal;
  getCache<T extends KubeObject>(resource: Resource<T>): Cache<T>;
}

/**
 * Makes an apply create-only. No stored object has this version, so an update conflicts, while a creation ignores the
 * version.
 */
const ONLY_CREATE = { resourceVersion: '1' };
/**
 * Turns off warnings about fields. Nothing reads them, and the API server parses an apply twice to find them. An apply
 * with an unknown field is still refused.
 */
const NO_WARNINGS = { fieldValidation: 'Ignore' } as const;

/**
 * Manages the objects that belong to one owner. The cache is trusted only to say that there is nothing to do. Each
 * change is decided on a fresh read, which also finds foreign objects that a cache filtered by label does not hold.
 */
export class Children {
  /** @internal */
  constructor(private readonly scope: ChildrenScope) {}

  /** The owner's child of this name, from the cache. */
  get<T extends KubeObject>(resource: Resource<T>, key: ObjectKey): T | undefined {
    const cached = this.scope.getCache(resource).get(key);
    return cached && this.isOurs(cached) ? cached : undefined;
  }

  /**
   * Creates or updates the child by a server-side apply, which is skipped when nothing differs. Returns the stored
   * object.
   */
  apply<T extends KubeObject>(resource: Resource<T>, desired: NoInfer<T>, options: ChildOptions<T> = {}): Promise<T> {
    return this.converge(resource, desired.metadata, () => desired, options, false);
  }

  /**
   * Like `apply`, for a child that depends on what is stored, such as a Secret that keeps its password. `build` may be
   * called twice. Its result is written only over the exact version that it was given.
   */
  update<T extends KubeObject>(
    resource: Resource<T>,
    key: ObjectKey,
    build: (existing: T | undefined) => NoInfer<T> | Promise<NoInfer<T>>,
    options: ChildOptions<T> = {},
  ): Promise<T> {
    return this.converge(resource, key, build, options, true);
  }

  /** Creates the child if there is none, and leaves its contents to others after that. */
  async ensure<T extends KubeObject>(
    resource: Resource<T>,
    initial: NoInfer<T>,
    options: ChildOptions<T> = {},
  ): Promise<T> {
    const { client, owner, managedBy, signal } = this.scope;
    const cached = this.get(resource, initial.metadata);
    if (cached?.metadata.annotations?.[OWNER_ANNOTATION]) return cached;
    const child = withOwner(initial, owner, managedBy, options.retain ?? false);
    const create = (): Promise<T> => client.create(resource, child, { signal });
    const created = !cached && (await this.tryCreateWithoutRead(create));
    if (created) return this.recordWrite('created', resource, created);
    const stored = await this.read(resource, initial.metadata, options);
    if (!stored) return this.recordWrite('created', resource, await create());
    const { labels, annotations, resourceVersion } = stored.metadata;
    const ownerAnnotation = child.metadata.annotations?.[OWNER_ANNOTATION];
    if (labels?.[MANAGED_BY_LABEL] === managedBy && annotations?.[OWNER_ANNOTATION] === ownerAnnotation) return stored;
    const ownership = {
      labels: { [MANAGED_BY_LABEL]: managedBy },
      annotations: { [OWNER_ANNOTATION]: ownerAnnotation },
    };
    const patch = { metadata: { ...ownership, resourceVersion } };
    return this.recordWrite('adopted', resource, await client.patch(resource, stored.metadata, patch, { signal }));
  }

  /** Deletes the owner's child of this name. No request is made if the child is absent, or is already being deleted. */
  async remove(resource: Resource, key: ObjectKey, options: DeleteOptions = {}): Promise<void> {
    const { client, log, signal } = this.scope;
    const cached = this.get(resource, key);
    if (!cached || cached.metadata.deletionTimestamp) return;
    const preconditions = { uid: cached.metadata.uid };
    if (await client.delete(resource, key, { signal, preconditions, ...options })) {
      log.info({ kind: resource.kind, child: formatKey(key) }, 'Child deleted');
    }
  }

  private async converge<T extends KubeObject>(
    resource: Resource<T>,
    key: ObjectKey,
    build: (existing: T | undefined) => T | Promise<T>,
    options: ChildOptions<T>,
    sameVersion: boolean,
  ): Promise<T> {
    const { client, owner, managedBy, signal } = this.scope;
    const { retain = false, exclusive = false, seed = (desired: T): T => desired } = options;
    const desiredFor = async (existing: T | undefined): Promise<T> =>
      withDigest(withOwner(withoutStringData(await build(existing)), owner, managedBy, retain));
    const write = (desired: T, precondition: object): Promise<T> => {
      const body = { ...desired, metadata: { ...desired.metadata, ...precondition } };
      return client.apply(resource, body, { signal, ...NO_WARNINGS });
    };
    const create = (desired: T): Promise<T> => write(seed(desired), ONLY_CREATE);

    const cached = this.get(resource, key);
    if (cached && isUpToDate(cached, await desiredFor(cached), client.fieldManager, exclusive)) return cached;
    const created = !cached && (await this.tryCreateWithoutRead(async () => create(await desiredFor(undefined))));
    if (created) return this.recordWrite('created', resource, created);

    let stored = await this.read(resource, key, options);
    const desired = await desiredFor(stored);
    if (!stored) return this.recordWrite('created', resource, await create(desired));
    if (isUpToDate(stored, desired, client.fieldManager, exclusive)) return stored;

    const managedFields = takeOverExtraFields(stored, desired, client.fieldManager, exclusive);
    if (managedFields) {
      const metadata = { resourceVersion: stored.metadata.resourceVersion, managedFields };
      stored = await client.patch(resource, key, { metadata }, { signal });
    }
    const { uid, resourceVersion } = stored.metadata;
    return this.recordWrite(
      'updated',
      resource,
      await write(desired, sameVersion ? { uid, resourceVersion } : { uid }),
    );
  }

  /**
   * Tries to create a new owner's child without reading first. The name is nearly always free, and reading first would
   * double the requests. `create` must be a write that can only create. If the API server refuses the write, this
   * returns `undefined`, and the caller reads the object to find out why.
   */
  private async tryCreateWithoutRead<T>(create: () => Promise<T>): Promise<T | undefined> {
    if (!this.scope.ownerIsNew) return undefined;
    try {
      return await create();
    } catch (error) {
      // 429 and 5xx mean that the API server is overloaded, so do not follow them with two more requests.
      if (error instanceof ApiError && error.code < 429) return undefined;
      throw error;
    }
  }

  private async read<T extends KubeObject>(
    resource: Resource<T>,
    key: ObjectKey,
    options: ChildOptions<T>,
  ): Promise<T | undefined> {
    const { client, owner, signal } = this.scope;
    const stored = await client.get(resource, key, { signal });
    if (stored && !this.isOurs(stored) && !options.adopt?.(stored)) throw buildNameConflictError(stored, owner);
    return stored;
  }

  private isOurs(child: KubeObject): boolean {
    return belongsToOwner(child, this.scope.owner, this.scope.client.fieldManager);
  }

  private recordWrite<T extends KubeObject>(verb: string, resource: Resource<T>, child: T): T {
    this.scope.getCache(resource).remember(child);
    this.scope.log.info({ kind: resource.kind, child: formatKey(child.metadata) }, `Child ${verb}`);
    return child;
  }
}

/**
 * Moves a Secret's `stringData` into `data`. `stringData` is never stored, so an edit of the stored value would
 * otherwise go unnoticed.
 */
function withoutStringData<T extends KubeObject>(object: T): T {
  const { stringData, ...rest } = object as T & { stringData?: Record<string, string>; data?: Record<string, string> };
  if (!stringData) return object;
  const encoded = Object.entries(stringData).map(
    ([name, text]) => [name, Buffer.from(text).toString('base64')] as const,
  );
  return { ...rest, data: { ...rest.data, ...Object.fromEntries(encoded) } } as unknown as T;
}
