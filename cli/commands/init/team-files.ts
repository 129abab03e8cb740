import { buildCommonFiles, MAIN, README_CHECKS, TESTED_VERSIONS } from './common-files';

/** The settings of a new team repository. */
export interface TeamRepository {
  readonly namespace: string;
  /** With no environments, the only app is written to dist/ itself. */
  readonly environments: readonly string[];
  /** How package.json gets Howdah. */
  readonly dependency: string;
}

/** Builds every file of a team's repository, by path. */
export function buildTeamFiles(repository: TeamRepository): Record<string, string> {
  const dependencies = {
    cdk8s: TESTED_VERSIONS.cdk8s,
    'cdk8s-plus-34': TESTED_VERSIONS['cdk8s-plus-34'],
    constructs: TESTED_VERSIONS.constructs,
    howdah: repository.dependency,
  };
  return {
    ...buildCommonFiles({ name: `${repository.namespace}-deployment`, dependencies }),
    'README.md': buildReadme(repository),
    'src/app.ts': buildAppSource(repository),
    'src/main.ts': MAIN,
    'test/app.test.ts': TEST,
  };
}

function buildAppSource({ namespace, environments }: TeamRepository): string {
  const entries = environments.map((name) => `{ name: '${name}', instances: ${name.startsWith('prod') ? 3 : 1} }`);
  return `import { Chart, Duration, Size } from 'cdk8s';
import { Cpu, Deployment, Probe } from 'cdk8s-plus-34';
import { PlatformApp, PostgreSQLCluster } from 'howdah';

export interface Environment {
  /** Its folder in dist/. With no name, the files go into dist/ itself. */
  readonly name?: string;
  readonly instances: number;
}

export const environments: readonly Environment[] = [
${(entries.length > 0 ? entries : ['{ instances: 3 }']).map((entry) => `  ${entry},`).join('\n')}
];

const namespace = '${namespace}';

export function buildApp({ name, instances }: Environment): PlatformApp {
  const app = new PlatformApp({ environment: name, team: { namespaces: [namespace] } });
  const chart = new Chart(app, 'main', { namespace });

  // The id is the database's name: another id is another, empty, database.
  const db = new PostgreSQLCluster(chart, 'db', {
    instances,
    version: '16',
    storage: { size: Size.gibibytes(10) },
    // Turn this on once the Secret backup-credentials is in the namespace.
    // backup: { enabled: true },
  });

  // This stands in for your application: it is ready while it can query the database.
  const api = new Deployment(chart, 'api', {
    metadata: { name: 'api' },
    replicas: 1,
    containers: [
      {
        image: 'postgres:16',
        command: ['sh', '-c', 'trap exit TERM; sleep infinity & wait'],
        readiness: Probe.fromCommand(['psql', '-c', 'SELECT 1'], { timeoutSeconds: Duration.seconds(10) }),
        securityContext: { user: 999, group: 999 },
        resources: {
          cpu: { request: Cpu.millis(50) },
          memory: { request: Size.mebibytes(64), limit: Size.mebibytes(128) },
        },
      },
    ],
  });
  db.connect(api);

  return app;
}
`;
}

const TEST = `import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { buildApp, environments } from '../src/app.js';

for (const environment of environments) {
  describe(environment.name ?? 'the app', () => {
    const manifests = buildApp(environment).charts.flatMap((chart) => chart.toJson());
    const find = (kind: string, name: string) =>
      manifests.find((manifest) => manifest.kind === kind && manifest.metadata.name === name);

    test('the database keeps its name, and its data if it is removed', () => {
      const db = find('PostgreSQLCluster', 'db');
      assert.ok(db, 'Under another name it would start empty.');
      assert.notEqual(db.spec.deletionPolicy, 'Delete');
    });

    test("the API logs in with the database's Secret", () => {
      const [{ env }] = find('Deployment', 'api').spec.template.spec.containers;
      const password = env?.find(({ name }: { name: string }) => name === 'PGPASSWORD');
      assert.equal(password?.valueFrom.secretKeyRef.name, 'db-app');
    });
  });
}
`;

function buildReadme({ namespace, environments }: TeamRepository): string {
  const folders = environments.length > 0 ? environments.map((name) => `\`dist/${name}/\``).join(', ') : '`dist/`';
  return `# ${namespace}

What runs in the namespace \`${namespace}\`. After \`npm install\`, edit \`src/app.ts\`, synthesize, and commit both: Argo CD syncs ${folders}.

${README_CHECKS}
`;
}
