import { ConfigMap, Lease, Role, RoleBinding, Secret, Service, ServiceAccount } from '../../../kube/resources';
import { podNames } from '../../../lib/api/derive/instances';
import { clusterChildNames } from '../../../lib/api/v1/names';
import { instanceSecretName } from '../../../lib/api/wire/instance';
import { instanceConfigName } from '../../../lib/api/wire/instance-config';
import { verificationName } from '../../../lib/api/wire/verification';
import type { Plan } from '../decide/plan';
import { buildAgentRole, buildAgentRoleBinding, buildServiceAccount, namedSecrets } from '../manifests/access';
import type { Observed } from '../observed';
import { child, type Run } from './run';

/** Each step needs the one before it, so that nothing is granted to, or through, an object of someone else's. */
export async function reconcileAccess(run: Run, plan: Plan, { pods }: Observed): Promise<void> {
  const role = buildAgentRole(plan, {
    configMap: child(run, ConfigMap, instanceConfigName(plan.name))?.metadata.name,
    secret: child(run, Secret, instanceSecretName(plan.name))?.metadata.name,
    namedSecrets: namedSecrets(plan),
    lease: child(run, Lease, plan.name)?.metadata.name,
    service: child(run, Service, clusterChildNames(plan.name).readWriteService)?.metadata.name,
    // A pod that is being scaled away still reports.
    pods: [
      ...new Set([
        ...podNames(plan.name, plan.pods),
        ...pods.map(({ metadata }) => metadata.name),
        ...(plan.backup ? [verificationName(plan.name)] : []),
      ]),
    ],
  });
  await run.children.apply(ServiceAccount, buildServiceAccount(plan));
  await run.children.apply(Role, role, { exclusive: true });
  await run.children.apply(RoleBinding, buildAgentRoleBinding(plan), { exclusive: true });
}
