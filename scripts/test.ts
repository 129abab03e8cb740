// `npm test`: every test that CI runs. Its arguments go to jest.
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { getErrorMessage } from '../kube/errors';
import { cloneRoot, script } from '../sandbox/clone';
import { buildLayout, homeFolder, runningAsRoot } from '../sandbox/layout';
import { removeSandbox } from '../sandbox/lifecycle';
import { printProgress } from '../sandbox/log';
import { CLIENTS, onHost } from '../sandbox/network/namespaces';
import { type Command, run, runAttached } from '../sandbox/process/run';
import { findSandbox, openSandbox, type Sandbox } from '../sandbox/settings';
import { buildSandboxEnvironment } from '../sandbox/shell';
import { type JestReport, Tally } from './test-tally';

/** A test that fails half-way may leave a connection open, which would keep jest from ever exiting. */
const ON_CLUSTER = ['--runInBand', '--forceExit'];

const layout = buildLayout(path.join(homeFolder(), `test-${process.pid}`));
const keptLogs = path.join(cloneRoot, 'build', 'test-logs');
const { KUBECONFIG } = process.env;
const tally = new Tally();
let interrupted = false;

function buildJestCommand(project: string, ...args: string[]): Command {
  // `--selectProjects` comes last, because it would read a path that follows it as another project.
  return [
    process.execPath,
    require.resolve('jest/bin/jest'),
    ...process.argv.slice(2),
    ...args,
    '--selectProjects',
    project,
  ];
}

async function runProject(project: string, args: string[], env?: NodeJS.ProcessEnv, sandbox?: Sandbox): Promise<void> {
  const folder = mkdtempSync(path.join(tmpdir(), 'howdah-test-'));
  const file = path.join(folder, 'report.json');
  const command = buildJestCommand(project, ...args, '--json', `--outputFile=${file}`);
  const status = await runAttached(
    sandbox ? onHost(sandbox, CLIENTS, command) : command,
    sandbox ? buildSandboxEnvironment(sandbox) : env,
  );
  tally.add(status, existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as JestReport) : undefined);
  rmSync(folder, { recursive: true });
}

/** As root the suite gets an isolated network, for the tests that cut links. The start test covers loopback. */
async function runEndToEnd(): Promise<void> {
  if (KUBECONFIG) {
    printProgress(`Using the cluster in ${KUBECONFIG}. Unset KUBECONFIG to test on a fresh sandbox.`);
    return runProject('e2e', ON_CLUSTER, {}, findSandbox(buildLayout(path.dirname(KUBECONFIG))));
  }
  const up = script('sandbox/main.ts', 'up', ...(runningAsRoot ? ['--isolated'] : []));
  if ((await runAttached(up, { HOWDAH_SANDBOX: layout.folder })) !== 0) throw new Error('The sandbox did not start.');
  await runProject('e2e', ON_CLUSTER, {}, openSandbox(layout));
}

function keepLogs(project: string): void {
  const target = path.join(keptLogs, project);
  const filter = (file: string): boolean =>
    file.endsWith('.log') || (statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? false);
  for (const folder of [layout.logs, layout.pods].filter((each) => existsSync(each))) {
    cpSync(folder, path.join(target, path.basename(folder)), { recursive: true, filter });
  }
  if (existsSync(target)) printProgress(`The sandbox's logs are in ${target}`);
}

/** Runs one jest project, unless the arguments select none of its tests, and leaves no sandbox behind. */
async function runStage(project: string, action: () => Promise<void>): Promise<void> {
  if (interrupted) return;
  const failedBefore = tally.failed;
  try {
    if (/\.test\.ts$/m.test(await run(buildJestCommand(project, '--listTests')))) await action();
  } catch (error) {
    printProgress(getErrorMessage(error));
    tally.add(1);
  }
  try {
    if (tally.failed > failedBefore) keepLogs(project);
  } catch (error) {
    printProgress(`The sandbox's logs could not be kept: ${getErrorMessage(error)}`);
  }
  await removeSandbox(layout);
}

async function main(): Promise<void> {
  // The signal reaches jest too. This process stays, to remove the sandbox.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => (interrupted = true));
  rmSync(keptLogs, { recursive: true, force: true });

  await runStage('unit', () => runProject('unit', []));
  if (!KUBECONFIG) await runStage('start', () => runProject('start', [], { HOWDAH_TEST_SANDBOX: layout.folder }));
  await runStage('e2e', runEndToEnd);

  if (tally.passed + tally.failed === 0) printProgress('No test ran.');
  console.log(tally.toString());
  process.exitCode = tally.passed > 0 && tally.failed === 0 && !interrupted ? 0 : 1;
}

void main();
