import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { run } from '../../sandbox/process/run';

/** Runs kubectl on the cluster under test and returns its output. If it fails, the error holds what it printed. */
export function kubectl(args: readonly string[], input?: string): Promise<string> {
  return run(['kubectl', ...args], { input });
}

/** Applies objects, or YAML text, server-side. */
export async function kubectlApply(manifests: string | object | object[], ...args: string[]): Promise<void> {
  const list = { apiVersion: 'v1', kind: 'List', items: [manifests].flat() };
  const input = typeof manifests === 'string' ? manifests : JSON.stringify(list);
  await kubectl(['apply', '--server-side', '--force-conflicts', '-f', '-', ...args], input);
}

/** Runs `kubectl get`, and returns the parsed JSON. */
export async function kubectlGet(...args: string[]): Promise<any> {
  return JSON.parse(await kubectl(['get', ...args, '-o', 'json']));
}

/** Creates a service account, and writes a kubeconfig for it into the folder. Returns the flags that use it. */
export async function actAs(account: string, namespace: string, folder: string): Promise<string[]> {
  await kubectl(['create', 'serviceaccount', account, '-n', namespace]);
  const token = (await kubectl(['create', 'token', account, '-n', namespace])).trim();
  const config = JSON.parse(await kubectl(['config', 'view', '--minify', '--flatten', '-o', 'json']));
  config.users = [{ name: account, user: { token } }];
  Object.assign(config.contexts[0].context, { user: account, namespace });
  const file = path.join(folder, account);
  writeFileSync(file, JSON.stringify(config));
  return ['--kubeconfig', file];
}
