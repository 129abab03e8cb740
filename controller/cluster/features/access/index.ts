import { isConflict } from '../../../../kube/errors';
import type { ObjectKey } from '../../../../kube/objects';
import { NetworkPolicy, type Pod, Secret } from '../../../../kube/resources';
import type { InstanceView } from '../../../../lib/api/derive/instances';
import { parseDuration } from '../../../../lib/api/schema/time';
import { APP_ROLE } from '../../../../lib/api/v1/cluster/access-names';
import { type Cluster, clusterKind } from '../../../../lib/api/v1/cluster/kind';
import { type Tenant, tenantKind } from '../../../../lib/api/v1/tenant/kind';
import type { AccessProblem } from '../../../../lib/api/wire/access';
import { again, type Cache, type Concern, type Controller, done, type Manager, type Outcome } from '../../../runtime';
import { explain } from '../../../runtime/outcome';
import type { Plan } from '../../core/plan';
import type { Run } from '../../model/run';
import { admitClients, type ClientCaches } from './admission';
import { reconcileInstanceSecret, reconcileRoleSecret } from './credentials';
import { issuedIdentity, issuedName, requestCertificate, withdrawRequest } from './issuer';
import { NamedObjects } from './named-objects';
import { listNamedSecrets } from './named-secrets';
import { externalPassword } from './passwords';
import type { AccessOutcome } from './status';
import { nextStepAt } from './trust';

/** The runtime's periodic pass notices what falls due later than this, such as a rotation or an expiry. */
const LONGEST_TIMER_MS = 10 * 60_000;
/** No watch shows the end of a Secret that is not ours. */
const LOOK_AGAIN_MS = 15_000;

/** Who may use a cluster: its certificates, passwords and clients. */
export class Access {
  private readonly named: NamedObjects;
  private readonly caches: ClientCaches;
  private readonly clusters: Cache<Cluster>;
  private readonly outcomes = new WeakMap<Run, AccessOutcome>();
  private controller: Controller<Cluster> | undefined;

  constructor(manager: Manager) {
    this.named = new NamedObjects(manager.client, (key) => this.controller?.enqueue(key));
    this.clusters = manager.cache<Cluster>(clusterKind);
    this.caches = {
      tenants: manager.cache<Tenant>(tenantKind),
      secrets: manager.managed(Secret),
      policies: manager.managed(NetworkPolicy),
    };
  }

  wake(controller: Controller<Cluster>): void {
    this.controller = controller;
    const { tenants, secrets, policies } = this.caches;
    const concerning = this.clusters.index(({ metadata, spec: { clients = [] } }) =>
      clients.length > 0 ? [metadata.namespace ?? '', ...clients.map(({ namespace }) => namespace)] : [],
    );
    const keys = (namespace = ''): ObjectKey[] => concerning(namespace).map(({ metadata }) => metadata);
    controller
      .watch(tenants, ({ metadata }) => keys(metadata.name))
      .watch(secrets, ({ metadata }) => keys(metadata.namespace))
      .watch(policies, ({ metadata }) => keys(metadata.namespace));
  }

  forget(key: ObjectKey): void {
    this.named.keepOnly(key, []);
  }

  /** What this run's concerns have learnt so far. */
  outcomeOf(run: Run): AccessOutcome {
    const outcome = this.outcomes.get(run) ?? {};
    this.outcomes.set(run, outcome);
    return outcome;
  }

  concerns(run: Run, plan: Plan, instances: readonly InstanceView[], pods: readonly Pod[]): Record<string, Concern> {
    return {
      'certificate-request': () => this.keepRequest(run, plan),
      'instance-secret': () => this.keepCredentials(run, plan, instances),
      'app-secret': () => reconcileRoleSecret(run, plan, { name: APP_ROLE, grants: [] }),
      'role-secrets': () => this.keepRoleSecrets(run, plan),
      clients: () => this.keepClients(run, plan, pods),
    };
  }

  /** Also while the cluster is paused, so that nothing holds up a withdrawal. */
  async keepClients(run: Run, plan: Plan, pods: readonly Pod[]): Promise<void> {
    this.outcomeOf(run).clientProblems = await admitClients(run, plan, pods, this.caches);
  }

  /** A Secret that cannot be written is no failure of the concern, which would then rest for every role. */
  private async keepRoleSecrets(run: Run, plan: Plan): Promise<Outcome> {
    const problems: AccessProblem[] = [];
    for (const role of plan.spec.roles.filter(({ name }) => name !== APP_ROLE)) {
      await reconcileRoleSecret(run, plan, role).catch((error: unknown) => {
        if (isConflict(error)) throw error;
        const { reason, message } = explain(error);
        problems.push({ reason, message: `The role ${role.name} has no Secret: ${message}` });
      });
    }
    this.outcomeOf(run).secretProblems = problems;
    return problems.length > 0 ? again(LOOK_AGAIN_MS) : done();
  }

  private async keepRequest(run: Run, plan: Plan): Promise<void> {
    const outcome = this.outcomeOf(run);
    if (plan.spec.networking.issuerRef) {
      outcome.request = issuedName(plan.name);
      outcome.issuerProblem = await requestCertificate(run, plan, this.named);
    } else if (run.object.status?.certificate?.request) {
      await withdrawRequest(run);
      outcome.request = null;
    }
  }

  private async keepCredentials(run: Run, plan: Plan, instances: readonly InstanceView[]): Promise<Outcome> {
    const outcome = this.outcomeOf(run);
    const { roles, networking } = plan.spec;
    const sources = roles.flatMap(({ name, passwordSecret }) => (passwordSecret ? [{ name, passwordSecret }] : []));
    const issuedSecret = networking.issuerRef && issuedName(plan.name);
    const wanted = listNamedSecrets(plan);
    this.named.keepOnly(run.key, [...wanted.keys()]);
    const read = (name: string): Promise<Secret | undefined> =>
      this.named.readSecret(run.key, name, wanted.get(name) ?? new Map(), run.signal);

    const passwords = new Map<string, ReturnType<typeof externalPassword>>();
    for (const { name, passwordSecret } of sources) {
      passwords.set(name, externalPassword(plan.name, name, passwordSecret, await read(passwordSecret.name)));
    }
    const issued = issuedSecret ? await issuedIdentity(plan, await read(issuedSecret), new Date()) : {};
    outcome.passwordProblems = [...passwords.values()].flatMap(({ problem }) => problem ?? []);
    outcome.issuerProblem ??= issued.problem;
    outcome.credentials = await reconcileInstanceSecret(run, plan, instances, { passwords, issued: issued.identity });

    const server = outcome.credentials?.server;
    const waitMs = server?.changedAt ? nextStepAt(server, parseDuration(networking.caOverlap)) - Date.now() : 0;
    return waitMs > 0 ? again(Math.min(waitMs + 1, LONGEST_TIMER_MS)) : done();
  }
}
