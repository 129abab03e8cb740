import type { ConfigMap, Lease, Pod, Secret } from '../../../kube/resources';
import { newerFormatOf } from '../../../lib/api/schema/stored-format';
import { INSTANCE_SECRET_KEYS } from '../../../lib/api/wire/instance';
import { INSTANCE_CONFIG_KEY } from '../../../lib/api/wire/instance-config';
import { REPORT_ANNOTATION } from '../../../lib/api/wire/instance-report';
import { RECORD_ANNOTATION } from '../../../lib/api/wire/record';
import { readSecret } from '../../access/passwords';

export interface Written {
  readonly lease?: Lease;
  readonly configMap?: ConfigMap;
  readonly secret?: Secret;
  readonly pods: readonly Pod[];
}

/** Says which of a cluster's objects a later release has written, if any. */
export function findNewerFormat({ lease, configMap, secret, pods }: Written): string | undefined {
  return [
    newerFormatOf("The Lease's record", lease?.metadata.annotations?.[RECORD_ANNOTATION]),
    newerFormatOf(`The ConfigMap ${configMap?.metadata.name}`, configMap?.data?.[INSTANCE_CONFIG_KEY]),
    newerFormatOf(`The Secret ${secret?.metadata.name}`, readSecret(secret, INSTANCE_SECRET_KEYS.logins)),
    ...pods.map(({ metadata }) =>
      newerFormatOf(`The report of ${metadata.name}`, metadata.annotations?.[REPORT_ANNOTATION]),
    ),
  ].find((refusal) => refusal !== undefined)?.message;
}
