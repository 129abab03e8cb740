import type { Secret } from '../../kube/resources';
import { findCondition } from '../../lib/api/schema/conditions';
import { tryParseStored } from '../../lib/api/schema/stored-format';
import type { Cluster } from '../../lib/api/v1/cluster/kind';
import { POOLER_CONFIG_KEY, poolerConfigSchema } from '../../lib/api/wire/pooler';
import { readSecret } from '../access/passwords';
import type { Plan } from '../cluster/decide/plan';
import { digest } from '../runtime/canonical';

/** The reasons of `AccessApplied` with which the primary has not been through the spec's roles and databases yet. */
const NOT_APPLIED = ['ApplyingAccess', 'WaitingForPrimary', 'AgentOutdated'];

/**
 * A digest of who may connect to which database. The poolers open their server connections again when it changes, so it
 * changes only once PostgreSQL has the new rights. Connections that were opened any earlier would keep the old ones.
 *
 * @param published The pooler's Secret as it is now.
 */
export function appliedAccessRevision(
  { status }: Cluster,
  { spec, generation }: Plan,
  published: Secret | undefined,
): string | undefined {
  const applied = findCondition(status?.conditions, 'AccessApplied');
  if (published && (applied?.observedGeneration !== generation || NOT_APPLIED.includes(applied.reason))) {
    const text = readSecret(published, POOLER_CONFIG_KEY);
    return tryParseStored("The pooler's Secret", poolerConfigSchema, text)?.accessRevision;
  }
  const roles = spec.roles.map(({ name, grants }) => ({ name, grants }));
  return digest({ roles, databases: spec.databases.map(({ name, owner }) => ({ name, owner })) });
}
