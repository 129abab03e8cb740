import { Lease, Secret } from '../../../kube/resources';
import { FORMAT_TOO_NEW } from '../../../lib/api/schema/stored-format';
import { instanceSecretName } from '../../../lib/api/wire/instance';
import type { Failure } from '../../runtime';
import { findNewerFormat } from '../decide/formats';
import type { Observed } from '../observed';
import { child, type Run } from './run';

/**
 * Why the cluster must be left alone, if it must. A controller that was rolled back too far would overwrite what it
 * cannot read, and give new pods an agent that cannot read it either.
 */
export function newerFormatFailure(run: Run, { configMap, pods }: Observed): Failure | undefined {
  const { name } = run.key;
  const [lease, secret] = [child(run, Lease, name), child(run, Secret, instanceSecretName(name))];
  const message = findNewerFormat({ lease, configMap, secret, pods });
  return message === undefined ? undefined : { concern: 'formats', reason: FORMAT_TOO_NEW, message };
}
