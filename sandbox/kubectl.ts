import path from 'node:path';
import { CLIENTS, onHost } from './network/namespaces';
import { run } from './process/run';
import type { Sandbox } from './settings';

/**
 * Runs kubectl as the sandbox's administrator. Unlike a client in this process, kubectl can enter an isolated network.
 */
export function kubectl(sandbox: Sandbox, args: readonly string[], input?: string): Promise<string> {
  const { tools, layout } = sandbox;
  const env = { KUBECONFIG: layout.kubeconfig, KUBECACHEDIR: path.join(layout.private, 'kubectl'), NO_PROXY: '*' };
  return run(onHost(sandbox, CLIENTS, [tools.kubectl, ...args]), { env, input });
}

export async function applyObjects(sandbox: Sandbox, items: readonly object[]): Promise<void> {
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  await kubectl(sandbox, ['apply', '--server-side', '--field-manager=sandbox', '--force-conflicts', '-f', '-'], list);
}

export async function getObject<T>(sandbox: Sandbox, apiPath: string): Promise<T> {
  return JSON.parse(await kubectl(sandbox, ['get', '--raw', apiPath])) as T;
}
