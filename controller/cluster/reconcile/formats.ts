import { Lease, Secret } from '../../../kube/resources';
import { instanceSecretName } from '../../../lib/api/instance';
import { ReconcileError } from '../../runtime';
import { findNewerFormat } from '../decide/formats';
import type { Observed } from '../observed';
import { child, type Run } from './run';

/** A controller that was rolled back too far would overwrite what it cannot read, and give pods an agent that cannot. */
export function refuseNewerFormats(run: Run, { configMap, pods }: Observed): Promise<void> {
  const { name } = run.key;
  const [lease, secret] = [child(run, Lease, name), child(run, Secret, instanceSecretName(name))];
  const refusal = findNewerFormat({ lease, configMap, secret, pods });
  return refusal ? Promise.reject(new ReconcileError('FormatTooNew', refusal, { terminal: true })) : Promise.resolve();
}
