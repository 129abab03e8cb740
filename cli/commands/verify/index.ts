import { randomUUID } from 'node:crypto';
import type { Command } from 'commander';
import { Lease } from '../../../kube/resources';
import { findCondition } from '../../../lib/api/schema/conditions';
import type { VerificationStatus } from '../../../lib/api/v1/cluster/backup';
import { VERIFY_REQUEST_ANNOTATION } from '../../../lib/api/wire/verification';
import { getCluster } from '../../cluster/survey';
import type { Target } from '../../cluster/target';
import { waitForCluster, type WaitOptions } from '../../cluster/waiting';
import { addClusterCommand, buildClusterAction, buildTimeoutOption } from '../../command-line/options';
import type { CommandOutput } from '../../terminal/io';

export function registerVerify(program: Command): void {
  addClusterCommand(program, 'verify', 'Prove the backups now, by restoring the latest in a throwaway pod')
    .addOption(buildTimeoutOption('12h'))
    .action(buildClusterAction(program, verify));
}

/**
 * Requests a verification and waits for it. The request is an annotation on the Lease, which no Git repository
 * declares, so it causes no drift.
 */
async function verify(target: Target, options: WaitOptions): Promise<CommandOutput> {
  const { client, name, namespace } = target;
  const { status } = await getCluster(target);
  const verified = findCondition(status?.conditions, 'BackupVerified');
  if (verified?.reason === 'Disabled') throw new Error(verified.message);
  if (!status?.backup?.last)
    throw new Error(`${name} has no backup. \`howdah status ${name} -n ${namespace}\` says why.`);

  const request = randomUUID();
  await client.patch(
    Lease,
    { name, namespace },
    { metadata: { annotations: { [VERIFY_REQUEST_ANNOTATION]: request } } },
  );
  const done = await waitForCluster<VerificationStatus>(target, 'the verification', options, ({ cluster }) => {
    const verification = cluster.status?.verification;
    if (verification?.request === request) return { done: verification };
    return { waiting: verification?.progress ?? 'Waiting for the controller.' };
  });
  if (done.result !== 'Succeeded') throw new Error(`The verification failed. ${done.message}`);
  return { text: done.message ?? '', data: done };
}
