import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { installHowdah, packHowdah, Project, runWorkflowStep } from '../support/package';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-package-'));
let packed: Project;

beforeAll(async () => {
  packed = await installHowdah(path.join(scratch, 'packed'), `file:${await packHowdah(scratch)}`);
});
afterAll(() => fs.rmSync(scratch, { recursive: true }));

describe('the workflow that howdah init wrote', () => {
  let team: Project;
  let start: string;

  beforeAll(async () => {
    team = new Project(path.join(scratch, 'shop'));
    await packed.run([packed.path('node_modules/.bin/howdah'), 'init', team.folder, '--environments', 'staging,prod']);
    await team.install();
    await team.run(['npm', 'run', 'synth']);
    start = await team.commit('Start');
  });
  beforeEach(async () => {
    await team.git('checkout', '--force', '-B', 'main', start);
    await team.git('clean', '--force', '-d');
  });

  test('passes a harmless pull request, and shows its plan', async () => {
    team.write({ 'src/app.ts': team.read('src/app.ts').replace('gibibytes(10)', 'gibibytes(20)') });
    await team.run(['npm', 'run', 'synth']);
    await team.commit('Grow the volumes');
    for (const step of [/^Check/, /^Validate/]) await runWorkflowStep(team, step);
    expect(await runWorkflowStep(team, /^Plan/, { ACCEPTED: 'false' })).toContain('shop/db (prod)`: **reload**');
  });

  test('fails a pull request with a stale dist/, and one that renames the database', async () => {
    await team.git('switch', '--create', 'rename');
    team.write({ 'src/app.ts': team.read('src/app.ts').replace("(chart, 'db'", "(chart, 'orders'") });
    await team.commit('Rename the database');
    await expect(runWorkflowStep(team, /^Check/)).rejects.toThrow();
    expect(await team.git('status', '--porcelain')).toContain(`dist/prod/team-shop.yaml`);
    await team.commit('Synthesize');
    await expect(runWorkflowStep(team, /^Plan/, { ACCEPTED: 'false' })).rejects.toThrow();
    expect(await runWorkflowStep(team, /^Plan/, { ACCEPTED: 'true' })).toMatch(/renam/i);
  });
});

const TYPED = `import { Chart, Size } from 'cdk8s';
import { PlatformApp, PostgreSQLCluster } from 'howdah';
const chart = new Chart(new PlatformApp(), 'billing', { namespace: 'billing' });
new PostgreSQLCluster(chart, 'db', { instances: 1, version: '16', storage: { size: Size.gibibytes(1) } });
// @ts-expect-error
new PostgreSQLCluster(chart, 'x', { instances: '1', version: '16', storage: { size: '1Gi' } });
`;

test('the types need only the peers, and catch a mistake, in CommonJS and in ESM', async () => {
  packed.write({ 'typed.cts': TYPED, 'typed.mts': TYPED });
  const options = ['--noEmit', '--strict', '--module', 'node20', '--skipDefaultLibCheck'];
  expect(await packed.run(['node', require.resolve('typescript/bin/tsc'), ...options, 'typed.cts', 'typed.mts'])).toBe(
    '',
  );
});
