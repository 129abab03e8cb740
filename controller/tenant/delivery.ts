import type { ObjectKey } from '../../kube/objects';
import { Namespace, Secret } from '../../kube/resources';
import { APP_ROLE, clientSecretName } from '../../lib/api/v1/cluster/access-names';
import { type Cluster, clusterKind } from '../../lib/api/v1/cluster/kind';
import { type Tenant, tenantKind } from '../../lib/api/v1/tenant/kind';
import {
  again,
  type Cache,
  type Controller,
  done,
  findOwnerKey,
  type Index,
  type Manager,
  type Outcome,
  ReconcileError,
  type Reconciliation,
} from '../runtime';
import { buildClientSecret, findConsentProblem } from '../shared/client-secrets';

/** A name conflict is polled, since the caches do not watch Secrets that the controller did not create. */
const CONFLICT_POLL_MS = 15_000;

/**
 * Copies role Secrets into the namespaces that a cluster lists as `clients`. The copies are children of the client's
 * tenant, so a copy is deleted even if the cluster was deleted while the controller was down, and no finalizer is
 * needed.
 */
export class ClientSecretCopier {
  private readonly clusters: Cache<Cluster>;
  private readonly secrets: Cache<Secret>;
  private readonly clustersByClient: Index<Cluster>;
  private readonly copiesByTenant: Index<Secret>;

  constructor(manager: Manager) {
    this.clusters = manager.cache<Cluster>(clusterKind);
    this.secrets = manager.managed(Secret);
    this.clustersByClient = this.clusters.index((cluster) => getClientKeys(cluster).map(({ name }) => name));
    this.copiesByTenant = this.secrets.index((secret) => {
      const tenant = findOwnerKey(secret, tenantKind.kind);
      return tenant ? [tenant.name] : [];
    });
  }

  addWatches(tenants: Controller<Tenant>): void {
    tenants.watch(this.clusters, getClientKeys).watch(this.secrets, (secret) => {
      const owner = findOwnerKey(secret, clusterKind.kind);
      return getClientKeys(owner && this.clusters.get(owner));
    });
  }

  async reconcile(run: Reconciliation<Tenant>): Promise<Outcome> {
    const tenant = run.key.name;
    const agreed = this.clustersByClient(tenant)
      .filter(
        ({ metadata }) =>
          !metadata.deletionTimestamp && !findConsentProblem(run.object, tenant, metadata.namespace ?? ''),
      )
      .flatMap((cluster) =>
        (cluster.spec.clients ?? [])
          .filter(({ namespace }) => namespace === tenant)
          .map(({ role = APP_ROLE }) => ({ cluster, role })),
      );
    const names = agreed.map(({ cluster: { metadata }, role }) =>
      clientSecretName(metadata.namespace ?? '', metadata.name, role),
    );
    for (const { metadata } of this.copiesByTenant(tenant)) {
      // The namespace is checked because anybody can put the owner annotation on a Secret of their own.
      if (metadata.namespace !== tenant || names.includes(metadata.name) || metadata.deletionTimestamp) continue;
      await run.children.remove(Secret, metadata);
      run.event('Normal', 'SecretWithdrawn', `Deleted the Secret ${metadata.name}, on which both sides agree no more.`);
    }
    if (!run.children.get(Namespace, run.key)) return done();
    let outcome = done();
    for (const { cluster, role } of agreed) {
      const copy = buildClientSecret(cluster, { namespace: tenant, role }, this.secrets);
      try {
        if (copy) await run.children.apply(Secret, copy);
      } catch (error) {
        // The cluster's status reports the conflict. What another tenant declares must not make this tenant fail.
        if (!(error instanceof ReconcileError)) throw error;
        outcome = again(CONFLICT_POLL_MS);
      }
    }
    return outcome;
  }
}

function getClientKeys(cluster: Cluster | undefined): ObjectKey[] {
  return (cluster?.spec.clients ?? []).map(({ namespace }) => ({ name: namespace }));
}
