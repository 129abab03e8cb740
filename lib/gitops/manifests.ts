import type { Bundle } from '../synth/bundles';
import { isMarked } from '../synth/construct-tree';
import { SYNC_WAVE } from './annotations';
import { type GitOpsSettings, IN_CLUSTER, type Team } from './props';
import { ARGO_KINDS, TEAM_KINDS, TENANT_GUARDS } from './team-kinds';
import { getTeamNamespaces } from './teams';

export const ARGO_API = 'argoproj.io/v1alpha1';

/**
 * With this finalizer, deleting an Application also deletes what it deployed, and a project is deleted only after its
 * Applications.
 */
const FINALIZER = 'resources-finalizer.argocd.argoproj.io';

const SKIP_DRY_RUN = 'SkipDryRunOnMissingResource=true';

/**
 * The root project and Application, which are applied by hand. They have no finalizer, so deleting them deletes nothing
 * else.
 */
export function rootManifests(settings: GitOpsSettings, include: string): object[] {
  const name = `${settings.prefix}-root`;
  const metadata = { name, namespace: settings.argoNamespace };
  const destination = { server: IN_CLUSTER, namespace: settings.argoNamespace };
  return [
    {
      apiVersion: ARGO_API,
      kind: 'AppProject',
      metadata,
      spec: {
        description: "Howdah's projects, Applications and health checks",
        sourceRepos: [settings.repoUrl],
        destinations: [destination],
      },
    },
    {
      apiVersion: ARGO_API,
      kind: 'Application',
      metadata,
      spec: {
        project: name,
        source: source(settings, include),
        destination,
        // Argo CD's migration from client-side apply would make this Application the owner of the keys that kubectl
        // wrote to argocd-cm, and the next sync would then drop those keys.
        syncPolicy: syncPolicy(settings, { allowEmpty: false, options: ['ClientSideApplyMigration=false'] }),
      },
    },
  ];
}

/** Builds an AppProject. The platform's project may deploy anything, while a team's is confined to its namespace. */
export function projectManifest(settings: GitOpsSettings, namespace: string | undefined): object {
  return {
    apiVersion: ARGO_API,
    kind: 'AppProject',
    metadata: metadata(settings, projectName(settings, namespace), -1),
    spec: {
      description: namespace ? `What runs in the namespace ${namespace}` : 'Howdah and its tenants',
      sourceRepos: [settings.repoUrl],
      destinations: [{ ...cluster(settings), namespace: namespace ?? '*' }],
      ...(namespace
        ? { namespaceResourceBlacklist: TENANT_GUARDS }
        : { clusterResourceWhitelist: [{ group: '*', kind: '*' }] }),
    },
  };
}

export function applicationManifest(settings: GitOpsSettings, bundle: Bundle, include: string): object {
  const { name, namespace, charts } = bundle;
  const isPlatform = charts.some((chart) => isMarked(chart, 'Platform'));
  // Sync waves only order the creation of Applications, and their removal in reverse. An Application that syncs too
  // early fails, and succeeds on a retry.
  const wave = isPlatform ? 0 : namespace ? 2 : 1;
  return {
    apiVersion: ARGO_API,
    kind: 'Application',
    metadata: metadata(settings, `${settings.prefix}-${name}`, wave),
    spec: {
      project: projectName(settings, namespace),
      source: source(settings, include),
      destination: { ...cluster(settings), ...(namespace && { namespace }) },
      // A team may remove its last database; an empty platform is always a mistake.
      syncPolicy: syncPolicy(settings, { allowEmpty: !isPlatform, options: [SKIP_DRY_RUN] }),
    },
  };
}

/**
 * Builds the project and Application of a team with its own repository. They are named like those of a team in the
 * platform's repository, so that moving a team to its own repository only changes the Application's source and prunes
 * nothing.
 */
export function teamManifests(settings: GitOpsSettings, team: Team): object[] {
  const name = projectName(settings, team.name);
  const destinations = getTeamNamespaces(team).map((namespace) => ({ ...cluster(settings), namespace }));
  return [
    {
      apiVersion: ARGO_API,
      kind: 'AppProject',
      metadata: metadata(settings, name, -1),
      spec: {
        description: `What the team ${team.name} deploys from its own repository`,
        sourceRepos: [team.repoUrl],
        destinations,
        namespaceResourceWhitelist: [...TEAM_KINDS, ...team.extraKinds],
        namespaceResourceBlacklist: [...TENANT_GUARDS, ...ARGO_KINDS],
      },
    },
    {
      apiVersion: ARGO_API,
      kind: 'Application',
      metadata: metadata(settings, name, 2),
      spec: {
        project: name,
        source: source({ ...team, defaultPath: settings.defaultPath }, '*.{yaml,yml}'),
        destination: destinations[0],
        syncPolicy: syncPolicy(settings, { allowEmpty: true, options: [SKIP_DRY_RUN] }),
      },
    },
  ];
}

function projectName({ prefix }: GitOpsSettings, namespace: string | undefined): string {
  return namespace ? `${prefix}-team-${namespace}` : `${prefix}-platform`;
}

function metadata({ argoNamespace }: GitOpsSettings, name: string, wave: number): object {
  return { name, namespace: argoNamespace, annotations: { [SYNC_WAVE]: `${wave}` }, finalizers: [FINALIZER] };
}

function cluster({ destination: { name, server = IN_CLUSTER } }: GitOpsSettings): object {
  return name ? { name } : { server };
}

function source(
  {
    repoUrl,
    revision,
    defaultPath,
    path = defaultPath,
  }: Pick<GitOpsSettings, 'repoUrl' | 'revision' | 'path' | 'defaultPath'>,
  include: string,
): object {
  return { repoURL: repoUrl, targetRevision: revision, path, directory: { include } };
}

function syncPolicy(
  { syncPolicy: { automated, prune, selfHeal } }: GitOpsSettings,
  { allowEmpty, options }: { allowEmpty: boolean; options: string[] },
): object {
  return {
    // False values are left out. Argo CD drops them when it writes the spec back, which would then show as drift.
    ...(automated && {
      automated: { ...(prune && { prune }), ...(selfHeal && { selfHeal }), ...(allowEmpty && { allowEmpty }) },
    }),
    syncOptions: ['ServerSideApply=true', ...options],
    // Retries have no limit, since the CRDs or the namespace may appear at any later time. With `refresh`, each retry
    // takes the newest commit, so a refused commit never blocks the commit that fixes it.
    retry: { limit: -1, refresh: true, backoff: { duration: '2s', factor: 2, maxDuration: '20s' } },
  };
}
