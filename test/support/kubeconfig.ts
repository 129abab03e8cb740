import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { kubectl } from './kubectl';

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
