// `npm run test:node`: the tests on a real kubelet, in an emulated machine. Its arguments go to jest.
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { getErrorMessage } from '../kube/errors';
import type { Deployment } from '../kube/resources';
import { cloneRoot, script } from '../sandbox/clone';
import { ensureEmulator } from '../sandbox/guest/emulator';
import { Guest } from '../sandbox/guest/guest';
import { ensurePauseImage, ensureStockImage, PAUSE_IMAGE, STOCK_IMAGE, STOCK_VERSION } from '../sandbox/guest/images';
import { ensureDnsServer } from '../sandbox/guest/network';
import { ensureGuestSystem } from '../sandbox/guest/system';
import { getObject } from '../sandbox/kubectl';
import { buildLayout, homeFolder, runningAsRoot } from '../sandbox/layout';
import { removeSandbox } from '../sandbox/lifecycle';
import { printProgress } from '../sandbox/log';
import { CLIENTS, onHost } from '../sandbox/network/namespaces';
import { type Command, run, runAttached } from '../sandbox/process/run';
import { findSandbox, openSandbox, type Sandbox } from '../sandbox/settings';
import { buildSandboxEnvironment } from '../sandbox/shell';
import { ensureDebianPostgreSQL } from '../sandbox/tools/catalog';

const ownLayout = buildLayout(path.join(homeFolder(), `test-${process.pid}`));
const keptLogs = path.join(cloneRoot, 'build', 'test-logs', 'node');
const interruption = new AbortController();

/** The sandbox that KUBECONFIG points into, where the guest stays running for the next time. */
function findRunningSandbox(): Sandbox | undefined {
  const { KUBECONFIG } = process.env;
  if (!KUBECONFIG) return undefined;
  const sandbox = findSandbox(buildLayout(path.dirname(KUBECONFIG)));
  if (sandbox?.network === 'isolated') return sandbox;
  throw new Error(`${KUBECONFIG} is not that of an isolated sandbox. Unset KUBECONFIG to test on a fresh one.`);
}

async function startSandbox(): Promise<Sandbox> {
  const status = await runAttached(script('sandbox/main.ts', 'up', '--isolated'), { HOWDAH_SANDBOX: ownLayout.folder });
  if (status !== 0) throw new Error('The sandbox did not start.');
  return openSandbox(ownLayout);
}

/** Bundles the checkout, runs its `howdah images` to write an OCI layout, and returns the layout's folder. */
async function buildHowdahImage(folder: string): Promise<string> {
  printProgress("Building Howdah's image");
  const programs = path.join(folder, 'programs');
  const layout = path.join(folder, 'image');
  await run(script('scripts/bundle.ts', programs), { cwd: cloneRoot });
  await run([process.execPath, path.join(programs, 'howdah.js'), 'images', '--arch', 'amd64', '--output', layout]);
  return layout;
}

async function findControllerImage(sandbox: Sandbox): Promise<string> {
  const url = '/apis/apps/v1/namespaces/howdah-system/deployments/howdah-controller';
  return (await getObject<Deployment>(sandbox, url)).spec?.template.spec?.containers[0]?.image ?? '';
}

async function runTests(scratch: string): Promise<boolean> {
  if (!runningAsRoot) throw new Error('The emulated machine runs only in an isolated network, which needs root.');
  const running = findRunningSandbox();
  const system = await ensureGuestSystem();
  await ensureEmulator();
  await ensureDnsServer();
  await ensureDebianPostgreSQL(STOCK_VERSION);
  const images = { [PAUSE_IMAGE]: await ensurePauseImage(system), [STOCK_IMAGE]: await ensureStockImage() };
  const howdahImage = await buildHowdahImage(scratch);
  interruption.signal.throwIfAborted();

  const sandbox = running ?? (await startSandbox());
  const name = await findControllerImage(sandbox);
  await new Guest(sandbox, system).install({ ...images, [name]: howdahImage }, interruption.signal);
  interruption.signal.throwIfAborted();

  // `--selectProjects` comes last, because it would read a path that follows it as another project.
  const options = [...process.argv.slice(2), '--runInBand', '--forceExit', '--verbose', '--selectProjects', 'node'];
  const jest: Command = [process.execPath, require.resolve('jest/bin/jest'), ...options];
  return (await runAttached(onHost(sandbox, CLIENTS, jest), buildSandboxEnvironment(sandbox))) === 0;
}

async function main(): Promise<void> {
  // The signal reaches jest too. This process stays, to remove the sandbox.
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => interruption.abort(new Error('Interrupted.')));
  rmSync(keptLogs, { recursive: true, force: true });
  const scratch = mkdtempSync(path.join(tmpdir(), 'howdah-test-'));
  const passed = await runTests(scratch).catch((error: unknown) => void printProgress(getErrorMessage(error)));
  process.exitCode = passed ? 0 : 1;
  try {
    if (passed || !existsSync(ownLayout.logs)) return;
    cpSync(ownLayout.logs, keptLogs, { recursive: true });
    printProgress(`The sandbox's logs are in ${keptLogs}`);
  } finally {
    await removeSandbox(ownLayout);
    rmSync(scratch, { recursive: true });
  }
}

void main();
