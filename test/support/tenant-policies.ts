import { buildNetworkPolicies } from '../../controller/tenant/network';
import { NetworkPolicy } from '../../kube/resources';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { client } from './client';
import { sandboxUnderTest } from './sandbox';
import { deployedController } from './tenants';

/**
 * Puts a plain namespace behind the network policies that the controller gives a tenant, with no quota and no guards.
 * The one thing that it declares is the way to the tests' own address, where they run servers such as a store's proxy.
 * Only an isolated sandbox enforces policies, so on loopback it does nothing.
 */
export async function applyTenantPolicies(namespace: string): Promise<void> {
  if (sandboxUnderTest().network !== 'isolated') return;
  const { settings } = await deployedController();
  const spec = tenantKind.withDefaults({
    network: { egress: [{ cidr: `${sandboxUnderTest().addresses.clients}/32` }] },
  });
  for (const policy of buildNetworkPolicies(namespace, spec, settings)) {
    // Without its labels, since no tenant owns it.
    await client.create(NetworkPolicy, { metadata: { name: policy.metadata.name, namespace }, spec: policy.spec });
  }
}
