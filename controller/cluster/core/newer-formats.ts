import { type ConfigMap, Lease, type Pod, Secret } from '../../../kube/resources';
import { findNewerFormatError, FORMAT_TOO_NEW } from '../../../lib/api/schema/stored-format';
import { INSTANCE_SECRET_KEYS, instanceSecretName } from '../../../lib/api/wire/instance';
import { INSTANCE_CONFIG_KEY } from '../../../lib/api/wire/instance-config';
import { REPORT_ANNOTATION } from '../../../lib/api/wire/instance-report';
import { RECORD_ANNOTATION } from '../../../lib/api/wire/record';
import type { Failure } from '../../runtime';
import { readSecretValue } from '../../shared/secrets';
import type { Observed } from '../model/observed';
import { getChild, type Run } from '../model/run';

export interface StoredObjects {
  readonly lease?: Lease;
  readonly configMap?: ConfigMap;
  readonly secret?: Secret;
  readonly pods: readonly Pod[];
}

/** Says which of a cluster's objects a later release has written, if any. */
export function findNewerFormat({ lease, configMap, secret, pods }: StoredObjects): string | undefined {
  return [
    findNewerFormatError("The Lease's record", lease?.metadata.annotations?.[RECORD_ANNOTATION]),
    findNewerFormatError(`The ConfigMap ${configMap?.metadata.name}`, configMap?.data?.[INSTANCE_CONFIG_KEY]),
    findNewerFormatError(`The Secret ${secret?.metadata.name}`, readSecretValue(secret, INSTANCE_SECRET_KEYS.logins)),
    ...pods.map(({ metadata }) =>
      findNewerFormatError(`The report of ${metadata.name}`, metadata.annotations?.[REPORT_ANNOTATION]),
    ),
  ].find((refusal) => refusal !== undefined)?.message;
}

/**
 * Returns a failure if a later release has written the cluster's objects, so that the cluster is left alone. A
 * controller that was rolled back too far would overwrite what it cannot read, and give new pods an agent that cannot
 * read it either.
 */
export function findNewerFormatFailure(run: Run, { configMap, pods }: Observed): Failure | undefined {
  const { name } = run.key;
  const lease = getChild(run, Lease, name);
  const secret = getChild(run, Secret, instanceSecretName(name));
  const message = findNewerFormat({ lease, configMap, secret, pods });
  return message === undefined ? undefined : { concern: 'formats', reason: FORMAT_TOO_NEW, message };
}
