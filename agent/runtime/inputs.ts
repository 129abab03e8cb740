import type { KubeClient } from '../../kube/client';
import { Informer } from '../../kube/informer';
import type { KubeObject, Resource } from '../../kube/objects';
import { ConfigMap, Secret } from '../../kube/resources';
import { NewerFormatError, parseStored } from '../../lib/api/schema/stored-format';
import { instanceSecretName } from '../../lib/api/wire/instance';
import {
  INSTANCE_CONFIG_KEY,
  type InstanceConfig,
  instanceConfigName,
  instanceConfigSchema,
} from '../../lib/api/wire/instance-config';
import { type Credentials, parseCredentials } from './credentials';
import type { Environment } from './environment';
import { type Log, sparingWarner } from './log';

/** The last good value made from a watched object. It outlasts the object's deletion, and any damage to it. */
export interface Watched<V> {
  readonly value: V;
  onChange(listener: () => void): void;
}

/** Watches through the API, since a mounted ConfigMap or Secret shows a change only a minute later. */
export class Inputs {
  constructor(
    private readonly client: KubeClient,
    private readonly environment: Pick<Environment, 'namespace' | 'cluster'>,
    private readonly log: Log,
    /** Told of each object that a later release has written, which is logged and passed over. */
    private readonly onNewerFormat: (error: NewerFormatError) => void = () => undefined,
  ) {}

  config(): Promise<Watched<InstanceConfig>> {
    return this.watch(ConfigMap, instanceConfigName(this.environment.cluster), ({ metadata, data }) =>
      parseStored(`The ConfigMap ${metadata.name}`, instanceConfigSchema, data?.[INSTANCE_CONFIG_KEY]),
    );
  }

  credentials(): Promise<Watched<Credentials>> {
    return this.watch(Secret, instanceSecretName(this.environment.cluster), parseCredentials);
  }

  /** Not yet started. */
  mirror<T extends KubeObject>(resource: Resource<T>, name: string): Informer<T> {
    const warn = sparingWarner(this.log);
    const onError = (error: unknown): void => {
      warn(`Cannot watch the ${resource.kind} ${name}`, error);
      if (error instanceof NewerFormatError) this.onNewerFormat(error);
    };
    const key = { namespace: this.environment.namespace, name };
    return Informer.forObject(this.client, resource, key, { maxBackoffMs: 3000, onError });
  }

  /** Resolves with the first good value. */
  watch<T extends KubeObject, V>(resource: Resource<T>, name: string, read: (object: T) => V): Promise<Watched<V>> {
    return new Promise((resolve) => {
      const listeners: (() => void)[] = [];
      let watched: { value: V; onChange(listener: () => void): void } | undefined;
      const informer = this.mirror(resource, name);
      informer.onChange(({ type, object }) => {
        if (type === 'deleted') return;
        const value = read(object);
        watched ??= { value, onChange: (listener) => void listeners.push(listener) };
        watched.value = value;
        resolve(watched);
        // Outside the mirror's reach, which would log a fault of the agent and go on.
        for (const listener of listeners) queueMicrotask(listener);
      });
      void informer.start();
    });
  }
}
