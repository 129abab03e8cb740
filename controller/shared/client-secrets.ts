import type { Secret } from '../../kube/resources';
import type { ClientSpec } from '../../lib/api/v1/cluster/access';
import { alternateLogin, clientSecretName, roleSecretName } from '../../lib/api/v1/cluster/access-names';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import type { Tenant } from '../../lib/api/v1/tenant/kind';
import type { AccessProblem } from '../../lib/api/wire/access';
import type { Login } from '../../lib/api/wire/logins';
import { type Cache, findOwnerKey } from '../runtime';
import { readSecretValue, readUneditedSecret } from './secrets';
import { buildTenantChildMetadata } from './tenant-metadata';

/** Returns why the client's tenant has not agreed to the access, or `undefined` if it has. */
export function findConsentProblem(
  tenant: Tenant | undefined,
  client: string,
  provider: string,
): AccessProblem | undefined {
  if (!tenant || tenant.metadata.deletionTimestamp) {
    return { reason: 'NoSuchTenant', message: `${client} is not a tenant. Declare it, or correct spec.clients.` };
  }
  if (tenant.spec?.network?.allowTo?.includes(provider)) return undefined;
  const message = `The tenant ${client} has not agreed. Add ${provider} to its spec.network.allowTo.`;
  return { reason: 'NotAllowedByTenant', message };
}

/** Builds a client's copy of a role's Secret, unless that Secret is missing, edited or somebody else's. */
export function buildClientSecret(
  { metadata: { name, namespace = '' } }: Pick<Cluster, 'metadata'>,
  client: Pick<ClientSpec, 'namespace' | 'role'>,
  secrets: Pick<Cache<Secret>, 'get'>,
): Secret | undefined {
  const source = secrets.get({ name: roleSecretName(name, client.role), namespace });
  const owner = source && findOwnerKey(source, clusterKind.kind);
  if (owner?.name !== name || !readPublishedLogin(source, client.role)) return undefined;
  const metadata = buildTenantChildMetadata(client.namespace, clientSecretName(namespace, name, client.role));
  return { metadata, data: source?.data };
}

/** Returns `undefined` if the Secret is gone or edited, or belongs to another role that has the same Secret name. */
export function readPublishedLogin(
  secret: Secret | undefined,
  role: string,
): Pick<Login, 'name' | 'password'> | undefined {
  const name = readSecretValue(secret, 'username');
  const password = readUneditedSecret(secret, 'password');
  return password && (name === role || name === alternateLogin(role)) ? { name, password } : undefined;
}
