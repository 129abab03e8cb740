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
  type Index,
  type Manager,
  type Outcome,
  ownerKeyOf,
  ReconcileError,
  type Reconciliation,
} from '../runtime';
import { buildClientSecret, objection } from '../shared/client-secrets';

/** No watch shows the end of a Secret that is not ours. */
const CONFLICT_POLL_MS = 15_000;

/**
 * The client's side of `clients`: the copies of role Secrets. They are children of its tenant, so one is withdrawn also
 * when the cluster was deleted while the controller was down, with no finalizer to wait for.
 */
export class Deliveries {
  private readonly clusters: Cache<Cluster>;
  private readonly secrets: Cache<Secret>;
  private readonly providersOf: Index<Cluster>;
  private readonly copiesOf: Index<Secret>;

  constructor(manager: Manager) {
    this.clusters = manager.cache<Cluster>(clusterKind);
    this.secrets = manager.managed(Secret);
    this.providersOf = this.clusters.index((cluster) => clientsOf(cluster).map(({ name }) => name));
    this.copiesOf = this.secrets.index((secret) => {
      const tenant = ownerKeyOf(secret, tenantKind.kind);
      return tenant ? [tenant.name] : [];
    });
  }

  wake(tenants: Controller<Tenant>): void {
    tenants.watch(this.clusters, clientsOf).watch(this.secrets, (secret) => {
      const owner = ownerKeyOf(secret, clusterKind.kind);
      return clientsOf(owner && this.clusters.get(owner));
    });
  }

  async reconcile(run: Reconciliation<Tenant>): Promise<Outcome> {
    const tenant = run.key.name;
    const agreed = this.providersOf(tenant)
      .filter(({ metadata }) => !metadata.deletionTimestamp && !objection(run.object, tenant, metadata.namespace ?? ''))
      .flatMap((cluster) =>
        (cluster.spec.clients ?? [])
          .filter(({ namespace }) => namespace === tenant)
          .map(({ role = APP_ROLE }) => ({ cluster, role })),
      );
    const names = agreed.map(({ cluster: { metadata }, role }) =>
      clientSecretName(metadata.namespace ?? '', metadata.name, role),
    );
    for (const { metadata } of this.copiesOf(tenant)) {
      // Anybody can put the owner's mark on a Secret of their own.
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
        // The cluster's status tells of it. What another tenant declares must not make this one fail.
        if (!(error instanceof ReconcileError)) throw error;
        outcome = again(CONFLICT_POLL_MS);
      }
    }
    return outcome;
  }
}

function clientsOf(cluster: Cluster | undefined): ObjectKey[] {
  return (cluster?.spec.clients ?? []).map(({ namespace }) => ({ name: namespace }));
}
