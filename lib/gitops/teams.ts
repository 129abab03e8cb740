import type { ApiObject, Chart } from 'cdk8s';
import type { IConstruct } from 'constructs';
import type { Advice } from '../api/schema/rules';
import { type FieldError, formatFieldError } from '../api/schema/validation';
import { clusterKind } from '../api/v1/cluster/kind';
import { tenantKind } from '../api/v1/tenant/kind';
import { isReservedNamespace } from '../api/v1/tenant/names';
import { groupBy } from '../checks/group-by';
import type { Bundle } from '../synth/bundles';
import { isMarked, listApiObjects } from '../synth/construct-tree';
import type { GitOpsSettings, Team } from './props';

export function getTeamNamespaces({ name, namespaces }: Team): string[] {
  return namespaces ?? [name];
}

/** Finds the entries of `teams` that would give a team a name or a namespace that belongs to someone else. */
export function findTeamErrors({ teams, argoNamespace }: GitOpsSettings, bundles: readonly Bundle[]): string[] {
  if (teams.length === 0) return [];
  const charts = bundles.flatMap((bundle) => bundle.charts);
  const platformNamespaces = charts
    .filter((chart) => isMarked(chart, 'Platform') || isMarked(chart, 'CustomController'))
    .flatMap(listApiObjects)
    .map(({ kind, name, metadata }) => (kind === 'Namespace' ? name : metadata.namespace));
  const databases = charts.flatMap(listApiObjects).filter(({ kind }) => kind === clusterKind.kind);
  const databasesIn = groupBy(databases, ({ metadata }) => metadata.namespace);
  const bundlesNamed = groupBy(bundles, ({ name }) => name);
  const bundlesIn = groupBy(bundles, ({ namespace }) => namespace);
  const isReserved = (name: string): boolean =>
    isReservedNamespace(name) || name === argoNamespace || platformNamespaces.includes(name);

  const errors: FieldError[] = [];
  const names = new Set<string>();
  const owners = new Map<string, Team>();
  for (const [index, team] of teams.entries()) {
    const name = { field: `teams[${index}].name`, value: team.name };
    if (names.has(team.name)) {
      errors.push({ ...name, problem: 'is the name of an earlier team', fix: 'Rename or remove one of them.' });
      continue;
    }
    names.add(team.name);
    const chart = bundlesNamed.get(`team-${team.name}`)?.[0]?.charts[0];
    if (chart) {
      const problem = `would share its Application with the chart ${chart.node.path}`;
      errors.push({ ...name, problem, fix: `Move that chart to the team's repository. ${TEAM_TENANT_ADVICE}` });
    }
    for (const [position, value] of getTeamNamespaces(team).entries()) {
      const at = team.namespaces ? { field: `teams[${index}].namespaces[${position}]`, value } : name;
      const owner = owners.get(value);
      owners.set(value, owner ?? team);
      if (isReserved(value)) {
        const problem =
          'is a namespace of Kubernetes, Argo CD or the platform, from which a team could take the cluster';
        errors.push({ ...at, problem, fix: "Name the team's TenantNamespace." });
      } else if (owner) {
        const problem = `is already a namespace of the team ${owner.name}`;
        errors.push({ ...at, problem, fix: 'List each namespace once.' });
      } else if (value !== team.name) {
        const advice = checkNamespaceUnused(value, bundlesIn.get(value)?.[0]?.charts[0], databasesIn.get(value)?.[0]);
        if (advice) errors.push({ ...at, ...advice });
      }
    }
  }
  return errors.map(formatFieldError);
}

const TEAM_TENANT_ADVICE =
  "To put objects into a team's tenant, set their metadata.namespace in a chart that has none.";

/**
 * Refuses a namespace that this repository already uses. A chart with that namespace belongs to another team, and a
 * team that can deploy into a database's namespace can read the database.
 */
function checkNamespaceUnused(
  namespace: string,
  chart: Chart | undefined,
  database: ApiObject | undefined,
): Advice | undefined {
  if (chart) {
    return {
      problem: `is the namespace of the chart ${chart.node.path}, which is a team of this repository`,
      fix: `Remove it, or move that chart to the team's repository. ${TEAM_TENANT_ADVICE}`,
    };
  }
  return (
    database && {
      problem: `holds the database at ${database.node.path}, which the team could read and delete`,
      fix: `Remove it, or move that database to the team's repository, or name the team ${namespace}.`,
    }
  );
}

/** Warns of teams' namespaces that are not tenants, where nothing keeps a team from running a privileged pod. */
export function findUnguardedNamespaces({ teams }: GitOpsSettings, app: IConstruct): string[] {
  if (teams.length === 0) return [];
  const tenants = new Set(listApiObjects(app).flatMap(({ kind, name }) => (kind === tenantKind.kind ? [name] : [])));
  return teams.flatMap((team, index) =>
    getTeamNamespaces(team)
      .filter((namespace) => !tenants.has(namespace))
      .map((namespace) =>
        formatFieldError({
          field: `teams[${index}]`,
          value: undefined,
          problem: `may deploy to ${namespace}, which is no tenant of this app, so no quota or Pod Security level may guard it`,
          fix: `Declare the TenantNamespace ${namespace}.`,
        }),
      ),
  );
}
