import { devDependencies, engines } from '../../../package.json';

/** The versions that Howdah is tested with. */
export const TESTED_VERSIONS = devDependencies;

/** The parts of package.json in which a team's repository and a platform's differ. */
export interface PackageManifest {
  readonly name: string;
  readonly scripts?: Readonly<Record<string, string>>;
  readonly dependencies: Readonly<Record<string, string>>;
}

/** Builds the files that a team's repository and a platform's both have, by path. */
export function buildCommonFiles(own: PackageManifest): Record<string, string> {
  return {
    'package.json': formatJson(buildPackageJson(own)),
    'tsconfig.json': formatJson(TSCONFIG),
    '.github/workflows/howdah.yml': WORKFLOW,
    '.gitignore': 'node_modules/\n',
  };
}

function formatJson(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/**
 * Builds package.json. `howdah` is run only through npm scripts, since `npx howdah` would fetch whatever has that name
 * in the public registry if the package were not installed.
 */
function buildPackageJson({ name, scripts, dependencies }: PackageManifest): object {
  return {
    name,
    private: true,
    type: 'module',
    engines,
    scripts: {
      synth: 'tsx src/main.ts',
      test: 'tsc && tsx --test test/*.test.ts',
      validate: 'howdah validate dist',
      plan: 'howdah plan',
      ...scripts,
    },
    dependencies,
    devDependencies: {
      '@types/node': TESTED_VERSIONS['@types/node'],
      tsx: TESTED_VERSIONS.tsx,
      typescript: TESTED_VERSIONS.typescript,
    },
  };
}

const TSCONFIG = {
  compilerOptions: {
    target: 'es2023',
    lib: ['es2023'],
    module: 'node20',
    types: ['node'],
    strict: true,
    skipLibCheck: true,
    noEmit: true,
  },
  include: ['src', 'test'],
};

const WORKFLOW = `name: Howdah

on:
  push:
    branches: [main]
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
        with:
          # For a pull request, HEAD is its merge, and HEAD^1 the branch that it goes into.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
      - name: Install
        run: npm ci
      - name: Test
        run: npm test
      - name: Check that dist/ is what the code synthesizes
        run: |
          rm -rf dist
          npm run synth
          git add --force --intent-to-add dist
          git diff --exit-code HEAD -- dist || { echo 'dist/ is stale. Run npm run synth, and commit the result.'; exit 1; }
      - name: Validate
        run: npm run validate
      - name: Plan
        id: plan
        if: github.event_name == 'pull_request'
        env:
          ACCEPTED: \${{ contains(github.event.pull_request.labels.*.name, 'accept-plan') }}
        run: |
          status=0
          npm run -s plan -- 'HEAD^1' dist -o markdown > "$RUNNER_TEMP/plan.md" || status=$?
          tee -a "$GITHUB_STEP_SUMMARY" < "$RUNNER_TEMP/plan.md"
          if [ "$status" != 2 ]; then exit "$status"; fi
          if [ "$ACCEPTED" = true ]; then exit 0; fi
          echo 'This change deletes data, leaves it behind, or would be refused. If you mean it, add the label accept-plan.'
          exit 2
      - name: Put the plan on the pull request
        # A fork's token may not write. Its plan is in the job's summary.
        if: \${{ !cancelled() && steps.plan.outcome != 'skipped' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: \${{ github.token }}
          PULL_REQUEST: \${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --body-file "$RUNNER_TEMP/plan.md" --edit-last --create-if-none
`;

/** The part of a README that says how a change is checked. */
export const README_CHECKS = `\`\`\`sh
npm run synth                      # writes dist/
npm test                           # checks the types, and runs test/
npm run validate                   # checks dist/
npm run plan -- origin/main dist   # says what the change does to each database
\`\`\`

CI runs these on each pull request. A plan that deletes data or leaves it behind fails, until the pull request has the
label \`accept-plan\`.`;

export const MAIN = `import { buildApp, environments } from './app.js';

const apps = environments.map(buildApp);
// A fault in any environment stops the run before a file is written.
for (const app of apps) app.synthYaml();
for (const app of apps) app.synth();
`;
