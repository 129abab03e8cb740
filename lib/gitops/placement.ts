import { type ApiObject, Chart } from 'cdk8s';
import { describeFault, type Fault } from '../api/schema/validation';
import { clusterKind } from '../api/v1/cluster/kind';
import { tenantKind } from '../api/v1/tenant/kind';
import { apiObjectsIn } from '../synth/api-objects';
import type { Bundle } from '../synth/bundles';
import { ARGO_KINDS, type GroupKind, isAmong, TEAM_KINDS, TENANT_GUARDS } from './team-kinds';

/** The cluster-wide kinds that are most likely to stray into a team's chart. Argo CD refuses the others. */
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
  /** The kinds that it may deploy beside workloads, their configuration and databases. */
  readonly extraKinds?: readonly GroupKind[];
}

/** Finds at synth the objects that their Application could never sync. */
export function findMisplaced(bundles: readonly Bundle[]): string[] {
  return findInBundles(bundles, (object, namespace) =>
    namespace === undefined ? faultOutsideTeam(object) : faultInTeam(object, namespace),
  );
}

/** The same for a team's own repository, whose project is declared in the platform's. */
export function findUngranted(bundles: readonly Bundle[], grant: TeamGrant): string[] {
  return findInBundles(bundles, (object) => faultInRepository(object, grant));
}

function findInBundles(
  bundles: readonly Bundle[],
  faultOf: (object: ApiObject, namespace: string | undefined) => Fault | undefined,
): string[] {
  return bundles.flatMap(({ charts, namespace }) =>
    charts
      .flatMap((chart) => apiObjectsIn(chart).filter((object) => Chart.of(object) === chart))
      .flatMap((object) => {
        const fault = faultOf(object, namespace);
        return fault ? [`[${object.node.path}] ${describeFault(fault)}`] : [];
      }),
  );
}

function faultOutsideTeam({ kind, metadata }: ApiObject): Fault | undefined {
  if (kind !== clusterKind.kind || metadata.namespace) return undefined;
  return {
    field: 'metadata.namespace',
    value: undefined,
    problem: 'is required',
    fix: "Give its chart a namespace: new Chart(app, 'billing', { namespace: 'billing' }).",
  };
}

function faultInTeam(object: ApiObject, namespace: string): Fault | undefined {
  const { kind, metadata } = object;
  if (CLUSTER_WIDE.includes(kind)) {
    const problem = `is cluster-wide, while its chart is confined to the namespace ${namespace}`;
    return { field: 'kind', value: kind, problem, fix: 'Move it to a chart with no namespace.' };
  }
  if (isAmong(TENANT_GUARDS, groupKindOf(object))) return guardFault(kind, namespace);
  if (metadata.namespace === namespace) return undefined;
  return {
    field: 'metadata.namespace',
    value: metadata.namespace,
    problem: `is not ${namespace}, to which its chart is confined`,
    fix: 'Move it to a chart with that namespace.',
  };
}

function faultInRepository(object: ApiObject, { namespaces, extraKinds = [] }: TeamGrant): Fault | undefined {
  const { group, kind } = groupKindOf(object);
  const { namespace } = object.metadata;
  if (CLUSTER_WIDE.includes(kind) || isAmong(ARGO_KINDS, { group, kind })) {
    const problem = "would reach beyond the team's namespaces";
    return { field: 'kind', value: kind, problem, fix: "Declare it in the platform's repository." };
  }
  if (namespace === undefined || !namespaces.includes(namespace)) {
    const problem = `must be one of the team's namespaces: ${namespaces.join(', ')}`;
    return { field: 'metadata.namespace', value: namespace, problem, fix: 'Give its chart such a namespace.' };
  }
  if (isAmong(TENANT_GUARDS, { group, kind })) return guardFault(kind, namespace);
  if (isAmong([...TEAM_KINDS, ...extraKinds], { group, kind })) return undefined;
  return {
    field: 'kind',
    value: kind,
    problem: "is not among the kinds that the team's Argo CD project may deploy",
    fix: `Have { group: '${group}', kind: '${kind}' } added to the team's extraKinds, in the platform's GitOps and in this app.`,
  };
}

function guardFault(kind: string, namespace: string): Fault {
  const fix = `Set quota, network or access on the TenantNamespace ${namespace} instead.`;
  return { field: 'kind', value: kind, problem: "is the controller's to write in a team's namespace", fix };
}

function groupKindOf({ apiGroup, kind }: ApiObject): GroupKind {
  return { group: apiGroup === 'core' ? '' : apiGroup, kind };
}
