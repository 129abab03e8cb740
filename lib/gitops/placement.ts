import { type ApiObject, Chart } from 'cdk8s';
import { type FieldError, formatFieldError } from '../api/schema/validation';
import { clusterKind } from '../api/v1/cluster/kind';
import { tenantKind } from '../api/v1/tenant/kind';
import type { Bundle } from '../synth/bundles';
import { listApiObjects } from '../synth/construct-tree';
import { ARGO_KINDS, type GroupKind, isAmong, TEAM_KINDS, TENANT_GUARDS } from './team-kinds';

/**
 * The cluster-wide kinds that are most often put into a team's chart by mistake. Synth refuses these, and Argo CD
 * refuses any others.
 */
const CLUSTER_WIDE = [
  tenantKind.kind,
  'Namespace',
  'ClusterRole',
  'ClusterRoleBinding',
  'CustomResourceDefinition',
  'StorageClass',
  'PersistentVolume',
  'PriorityClass',
  'FlowSchema',
  'PriorityLevelConfiguration',
];

/** What the platform's `teams` entry grants to a team's repository. */
export interface TeamGrant {
  /** The tenants that the team may deploy to. */
  readonly namespaces: readonly string[];
  /** The kinds that the team may deploy in addition to workloads, their configuration and databases. */
  readonly extraKinds?: readonly GroupKind[];
}

/** Finds at synth the objects that their Application could never sync. */
export function findMisplaced(bundles: readonly Bundle[]): string[] {
  return findInBundles(bundles, (object, namespace) =>
    namespace === undefined ? checkOutsideTeam(object) : checkInTeamChart(object, namespace),
  );
}

/**
 * Finds the objects that a team's own repository may not deploy. The team's project is declared in the platform's
 * repository.
 */
export function findUngranted(bundles: readonly Bundle[], grant: TeamGrant): string[] {
  return findInBundles(bundles, (object) => checkInTeamRepository(object, grant));
}

function findInBundles(
  bundles: readonly Bundle[],
  check: (object: ApiObject, namespace: string | undefined) => FieldError | undefined,
): string[] {
  return bundles.flatMap(({ charts, namespace }) =>
    charts
      .flatMap((chart) => listApiObjects(chart).filter((object) => Chart.of(object) === chart))
      .flatMap((object) => {
        const error = check(object, namespace);
        return error ? [`[${object.node.path}] ${formatFieldError(error)}`] : [];
      }),
  );
}

function checkOutsideTeam({ kind, metadata }: ApiObject): FieldError | undefined {
  if (kind !== clusterKind.kind || metadata.namespace) return undefined;
  return {
    field: 'metadata.namespace',
    value: undefined,
    problem: 'is required',
    fix: "Give its chart a namespace: new Chart(app, 'billing', { namespace: 'billing' }).",
  };
}

function checkInTeamChart(object: ApiObject, namespace: string): FieldError | undefined {
  const { kind, metadata } = object;
  if (CLUSTER_WIDE.includes(kind)) {
    const problem = `is cluster-wide, while its chart is confined to the namespace ${namespace}`;
    return { field: 'kind', value: kind, problem, fix: 'Move it to a chart with no namespace.' };
  }
  if (isAmong(TENANT_GUARDS, getGroupKind(object))) return buildGuardError(kind, namespace);
  if (metadata.namespace === namespace) return undefined;
  return {
    field: 'metadata.namespace',
    value: metadata.namespace,
    problem: `is not ${namespace}, to which its chart is confined`,
    fix: 'Move it to a chart with that namespace.',
  };
}

function checkInTeamRepository(object: ApiObject, { namespaces, extraKinds = [] }: TeamGrant): FieldError | undefined {
  const { group, kind } = getGroupKind(object);
  const { namespace } = object.metadata;
  if (CLUSTER_WIDE.includes(kind) || isAmong(ARGO_KINDS, { group, kind })) {
    const problem = "would reach beyond the team's namespaces";
    return { field: 'kind', value: kind, problem, fix: "Declare it in the platform's repository." };
  }
  if (namespace === undefined || !namespaces.includes(namespace)) {
    const problem = `must be one of the team's namespaces: ${namespaces.join(', ')}`;
    return { field: 'metadata.namespace', value: namespace, problem, fix: 'Give its chart such a namespace.' };
  }
  if (isAmong(TENANT_GUARDS, { group, kind })) return buildGuardError(kind, namespace);
  if (isAmong([...TEAM_KINDS, ...extraKinds], { group, kind })) return undefined;
  return {
    field: 'kind',
    value: kind,
    problem: "is not among the kinds that the team's Argo CD project may deploy",
    fix: `Have { group: '${group}', kind: '${kind}' } added to the team's extraKinds, in the platform's GitOps and in this app.`,
  };
}

function buildGuardError(kind: string, namespace: string): FieldError {
  const fix = `Set quota, network or access on the TenantNamespace ${namespace} instead.`;
  return { field: 'kind', value: kind, problem: "is the controller's to write in a team's namespace", fix };
}

function getGroupKind({ apiGroup, kind }: ApiObject): GroupKind {
  return { group: apiGroup === 'core' ? '' : apiGroup, kind };
}
