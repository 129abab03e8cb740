import { spawn } from 'node:child_process';
import { closeSync, openSync, rmSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { cloneRoot } from './clone';
import { ensureCredentials } from './credentials';
import { startArgoCd } from './deploy/argocd';
import { getObject, kubectl } from './kubectl';
import { createFolders, createSubfolders, type Layout, runningAsRoot } from './layout';
import { printProgress } from './log';
import { findFreeLoopbackAddresses, isolatedAddresses } from './network/addresses';
import { createNetwork, removeNetwork } from './network/namespaces';
import { connectToNodes } from './node/api';
import { ProcessRecords } from './process/records';
import { type ProcessInfo, whenReaped } from './process/tree';
import { findSandbox, type NetworkMode, type Sandbox, sandboxId, saveSettings } from './settings';
import { writeCommands } from './shell';
import { prepareStore } from './store';
import { connectToSupervisor, SUPERVISOR } from './supervisor/api';
import { ensureEtcdData } from './supervisor/etcd-data';
import { ensureTools } from './tools/catalog';
import { waitFor } from './wait';

/** The record name of the supervisor's parent, tini. Either process can die without the other, so each has a record. */
const REAPER = 'reaper';

/** In an existing sandbox, an option that is left unset keeps its value. */
export interface ClusterOptions {
  /** @default 'loopback' */
  readonly network?: NetworkMode;
  /** @default true */
  readonly argocd?: boolean;
}

export function isRunning({ layout }: Sandbox): boolean {
  const records = new ProcessRecords(layout.processes);
  return [REAPER, SUPERVISOR].some((name) => records.findPid(name) !== undefined);
}

/** Installs the tools, chooses the sandbox's network mode and addresses, and saves them as its settings. */
export async function defineSandbox(layout: Layout, options: ClusterOptions): Promise<Sandbox> {
  // Pods must be able to read the tools and programs that are written from here on.
  process.umask(0o022);
  const existing = findSandbox(layout);
  const { network = existing?.network ?? 'loopback', argocd = existing?.argocd ?? true } = options;
  if (existing && (existing.network !== network || existing.argocd !== argocd)) {
    const has = `the ${existing.network} network and ${existing.argocd ? '' : 'no '}Argo CD`;
    throw new Error(`The sandbox in ${layout.folder} has ${has}. Remove it first: npm run -s sandbox -- down`);
  }
  if (existing && isRunning(existing)) return existing;
  const isolation = network === 'isolated';
  if (isolation && !runningAsRoot) throw new Error('An isolated network needs root. Leave --isolated out.');

  createFolders(layout);
  const tools = await ensureTools({ argocd, isolation });
  const addresses =
    existing?.addresses ?? (isolation ? isolatedAddresses : await findFreeLoopbackAddresses(sandboxId(layout)));
  return saveSettings(layout, { network, argocd, addresses, tools });
}

async function stopEverything(sandbox: Sandbox): Promise<void> {
  const records = new ProcessRecords(sandbox.layout.processes);
  const killed: ProcessInfo[] = [];
  // These are killed first, because they would restart the others.
  for (const name of [REAPER, SUPERVISOR, 'node']) killed.push(...(await records.kill(name)));
  for (const name of records.names()) killed.push(...(await records.kill(name)));
  await removeNetwork(sandbox);
  await whenReaped(killed);
}

/** The background processes run from bundles, so that work on the checkout cannot break a running sandbox. */
async function bundleBackgroundPrograms({ programs }: Layout): Promise<void> {
  await build({
    absWorkingDir: cloneRoot,
    entryPoints: { supervisor: 'sandbox/supervisor/main.ts', node: 'sandbox/node/main.ts' },
    outdir: programs,
    bundle: true,
    platform: 'node',
    external: ['bufferutil', 'utf-8-validate'],
    logLevel: 'silent',
  });
}

async function launchSupervisor(sandbox: Sandbox): Promise<void> {
  const { layout, tools } = sandbox;
  createSubfolders(layout);
  await Promise.all([
    ensureCredentials(sandbox),
    ensureEtcdData(sandbox),
    prepareStore(sandbox),
    bundleBackgroundPrograms(layout),
  ]);
  writeCommands(sandbox);
  if (sandbox.network === 'isolated') await createNetwork(sandbox);

  const output = openSync(path.join(layout.logs, `${SUPERVISOR}.log`), 'a', 0o600);
  // As a subreaper, tini keeps every process of the sandbox in one tree, and leaves no zombies.
  const args = ['-s', '--', tools.node, path.join(layout.programs, 'supervisor.js'), layout.folder];
  const child = spawn(tools.tini, args, { cwd: layout.folder, detached: true, stdio: ['ignore', output, output] });
  closeSync(output);
  child.unref();
  if (child.pid !== undefined) new ProcessRecords(layout.processes).add(REAPER, child.pid);
}

export async function startApiServer(sandbox: Sandbox): Promise<void> {
  const { layout } = sandbox;
  await waitFor(
    `the supervisor (logs are in ${layout.logs})`,
    () => connectToSupervisor(layout).start('etcd', 'api-server'),
    {
      timeoutMs: 30_000,
      intervalMs: 50,
    },
  );
  await waitFor(`the API server (logs are in ${layout.logs})`, () => kubectl(sandbox, ['get', '--raw', '/readyz']), {
    intervalMs: 500,
  });
}

/** Starts the components that are not running. A cluster whose supervisor has died restarts with its data. */
export async function startCluster(sandbox: Sandbox): Promise<void> {
  const { layout } = sandbox;
  if (!isRunning(sandbox)) {
    printProgress(`Starting Kubernetes in ${layout.folder}`);
    await stopEverything(sandbox);
    await launchSupervisor(sandbox);
  }
  await startApiServer(sandbox);
  await connectToSupervisor(layout).start('controller-manager', 'scheduler', 'node', 'store', 'syslog');
  if (sandbox.argocd) await startArgoCd(sandbox);
  await waitFor(`the nodes (logs are in ${layout.logs})`, () => connectToNodes(layout).ping());
  await waitFor(`the controller manager (logs are in ${layout.logs})`, () =>
    getObject(sandbox, '/api/v1/namespaces/default/serviceaccounts/default'),
  );
}

/** Ends every process of the sandbox and deletes its folder. Returns false if there was no sandbox. */
export async function removeSandbox(layout: Layout): Promise<boolean> {
  const sandbox = findSandbox(layout);
  if (!sandbox) return false;
  await stopEverything(sandbox);
  rmSync(layout.folder, { recursive: true, force: true });
  return true;
}
