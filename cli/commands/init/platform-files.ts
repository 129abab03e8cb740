import { buildCommonFiles, MAIN, type PackageManifest, README_CHECKS, TESTED_VERSIONS } from './common-files';

/** The settings of a new platform repository. Every value has been checked against the props that it goes into. */
interface PlatformRepository {
  readonly clusterName: string;
  readonly registry: string;
  readonly repoUrl: string;
  readonly argoNamespace: string;
  /** The example tenant. */
  readonly namespace: string;
  /** With no environments, the only app is written to dist/ itself. */
  readonly environments: readonly string[];
  /** How package.json gets Howdah. */
  readonly dependency: string;
}

/** Builds every file of a platform team's repository, by path. */
export function buildPlatformFiles(repository: PlatformRepository): Record<string, string> {
  return {
    ...buildCommonFiles(buildPackageManifest(repository)),
    'README.md': buildReadme(repository),
    'src/app.ts': buildAppSource(repository),
    'src/main.ts': MAIN,
    'test/app.test.ts': TEST,
  };
}

/** Each environment is a Kubernetes cluster of its own, and so has a name of its own. */
export function buildClusterName(clusterName: string, environment: string): string {
  return `${clusterName}-${environment}`;
}

/** The commands that lead from a new repository to a running database, with the first environment if there are any. */
export function listInstallCommands({ environments: [environment] }: PlatformRepository): string[] {
  const dist = environment === undefined ? 'dist' : `dist/${environment}`;
  const steps: [command: string, comment?: string][] = [
    ['npm install && npm run synth && npm test'],
    ['npm run images', "pushes Howdah's image to your registry"],
    [`npm run doctor -- ${dist}`, 'checks the cluster of your kubectl context'],
    ['git add --all && git commit -m "Declare the platform" && git push'],
    [`kubectl apply -f ${dist}/root.yaml`, 'once; Argo CD does the rest'],
  ];
  return steps.map(([command, comment]) => (comment ? `${command.padEnd(44)} # ${comment}` : command));
}

function buildPackageManifest({ clusterName, registry, dependency }: PlatformRepository): PackageManifest {
  return {
    name: `${clusterName}-platform`,
    scripts: { images: `howdah images --registry ${registry}`, doctor: 'howdah doctor', howdah: 'howdah' },
    dependencies: { cdk8s: TESTED_VERSIONS.cdk8s, constructs: TESTED_VERSIONS.constructs, howdah: dependency },
  };
}

function formatStringLiteral(value: string): string {
  return `'${value.replace(/['\\]/g, '\\$&')}'`;
}

function buildAppSource({
  clusterName,
  registry,
  repoUrl,
  argoNamespace,
  namespace,
  environments,
}: PlatformRepository): string {
  const entries = environments.map(
    (name) => `{ name: '${name}', clusterName: '${buildClusterName(clusterName, name)}' }`,
  );
  return `import { Chart, Size } from 'cdk8s';
import { GitOps, Platform, PlatformApp, PostgreSQLCluster, TenantNamespace } from 'howdah';

/** A Kubernetes cluster that runs the platform. */
export interface Environment {
  /** Its folder in dist/. With no name, the files go into dist/ itself. */
  readonly name?: string;
  /** It is part of the path of every backup, so keep it once there are backups. */
  readonly clusterName: string;
}

export const environments: readonly Environment[] = [
${(entries.length > 0 ? entries : [`{ clusterName: '${clusterName}' }`]).map((entry) => `  ${entry},`).join('\n')}
];

export function buildApp({ name, clusterName }: Environment): PlatformApp {
  const app = new PlatformApp({ environment: name });

  new Platform(app, 'platform', {
    clusterName,
    // The script "images" in package.json pushes to the same registry.
    registry: '${registry}',
    // The official images. Another distribution may sort text differently, which can corrupt existing indexes.
    postgresqlImage: 'postgres:{version}-bookworm',
    // If the registry needs a login, name the Secret that holds it.
    // imagePullSecrets: ['pull'],
    // Where databases keep their backups, unless they name a place of their own.
    // backup: { destination: 's3://db-backups', region: 'eu-west-1' },
  });

  // A tenant is a namespace with a quota, network policies and access rules. Add one for each team.
  const tenants = new Chart(app, 'tenants');
  // With strict, it refuses pods and backup destinations that would take from other tenants.
  new TenantNamespace(tenants, '${namespace}', { strict: true });

  // An example database. The id is its name: another id is another, empty, database.
  const team = new Chart(app, 'team-${namespace}', { namespace: '${namespace}' });
  new PostgreSQLCluster(team, 'db', {
    instances: 3,
    version: '16',
    storage: { size: Size.gibibytes(10) },
    // Turn this on once Platform has a backup destination, and the Secret backup-credentials is in the namespace.
    // backup: { enabled: true },
  });

  new GitOps(app, 'gitops', {
    repoUrl: ${formatStringLiteral(repoUrl)},
    argoNamespace: '${argoNamespace}',
    // Teams with a repository of their own. \`howdah init\` writes one, and prints its entry.
    teams: [],
  });

  return app;
}
`;
}

const TEST = `import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { buildApp, environments } from '../src/app.js';

const { scripts } = JSON.parse(readFileSync('package.json', 'utf8'));

for (const environment of environments) {
  describe(environment.clusterName, () => {
    const manifests = buildApp(environment).charts.flatMap((chart) => chart.toJson());

    test('the controller runs the image that "npm run images" pushes', () => {
      const controller = manifests.find(
        ({ kind, metadata }) => kind === 'Deployment' && metadata.name === 'howdah-controller',
      );
      const [{ image }] = controller.spec.template.spec.containers;
      assert.equal(image.replace(/\\/controller[:@].*/, ''), /--registry[ =](\\S+)/.exec(scripts.images)?.[1]);
    });

    test('no tenant or database loses its data when it is removed', () => {
      const deleting = manifests.filter(({ spec }) => spec?.deletionPolicy === 'Delete');
      assert.deepEqual(deleting.map(({ metadata }) => metadata.name), []);
    });
  });
}
`;

function buildReadme(repository: PlatformRepository): string {
  const { clusterName, repoUrl, argoNamespace, namespace, environments } = repository;
  const others =
    environments.length > 1
      ? '\nEach other folder in `dist/` is for a cluster of its own. Check and apply it there in the same way.\n'
      : '';
  return `# The platform of ${clusterName}

Howdah, its tenants, and the Argo CD Applications that deploy them. \`src/app.ts\` declares all of it, and Argo CD syncs
what it synthesizes into \`dist/\`.

## Install

The cluster needs Argo CD in the namespace \`${argoNamespace}\`, with read access to ${repoUrl},
and a default storage class.

\`\`\`sh
${listInstallCommands(repository).join('\n')}
\`\`\`
${others}
Watch the platform arrive, and use the example database:

\`\`\`sh
kubectl get applications -n ${argoNamespace} --watch
npm run howdah -- status db -n ${namespace}
npm run howdah -- psql db -n ${namespace}
\`\`\`

The example database has no backups yet, and synth warns of that. The comments in \`src/app.ts\` say how to turn them on.

## Change something

Edit \`src/app.ts\`, synthesize, and commit both.

${README_CHECKS}

## Upgrade Howdah

A database with no \`maintenance.window\` restarts as soon as the new version runs, so set the windows first. Then put the
new packed file into \`vendor/\`, or use its Git URL, and run:

\`\`\`sh
npm install ./vendor/howdah-<version>.tgz
npm run images && npm run synth
\`\`\`

Commit the result. Keep the old image in the registry until every database has restarted.
`;
}
