import { buildNetworkPolicies } from '../../controller/tenant/network';
import { NetworkPolicy } from '../../kube/resources';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { client } from './client';
import { sandboxUnderTest } from './sandbox';
import { deployedController } from './tenants';

/**
 * Gives a plain namespace the network policies of a tenant, but no quota and no guards. The only extra rule allows
 * egress to the tests' own address, where they run servers such as a proxy to the store. Only an isolated sandbox
 * enforces policies, so on loopback this does nothing.
 */
export async function applyTenantPolicies(namespace: string): Promise<void> {
  if (sandboxUnderTest().network !== 'isolated') return;
  const { settings } = await deployedController();
  const spec = tenantKind.withDefaults({
    network: { egress: [{ cidr: `${sandboxUnderTest().addresses.clients}/32` }] },
  });
  for (const policy of buildNetworkPolicies(namespace, spec, settings)) {
    // The policy's labels are left out, because no tenant owns it.
    await client.create(NetworkPolicy, { metadata: { name: policy.metadata.name, namespace }, spec: policy.spec });
  }
}
