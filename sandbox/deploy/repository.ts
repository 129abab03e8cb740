import { existsSync, mkdirSync } from 'node:fs';
import path from 'node:path';
import type { Layout } from '../layout';
import { withLock } from '../lock';
import { ports } from '../network/addresses';
import { run } from '../process/run';
import type { Sandbox } from '../settings';

export function repositoryUrl({ layout, addresses }: Sandbox): string {
  return `git://${addresses.controlPlane}:${ports.git}/${path.basename(layout.repository)}`;
}

/** Runs git in the sandbox's repository, unaffected by the user's hooks, signing keys and current repository. */
export async function git({ repository }: Layout, ...args: string[]): Promise<string> {
  const inherited = Object.keys(process.env).filter((name) => name.startsWith('GIT_'));
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: 'true',
  };
  const identity = ['-c', 'user.name=Howdah sandbox', '-c', 'user.email=sandbox@localhost'];
  return (await run(['git', ...identity, ...args], { cwd: repository, env })).trim();
}

export async function ensureRepository(layout: Layout): Promise<void> {
  if (existsSync(path.join(layout.repository, '.git'))) return;
  mkdirSync(layout.repository, { recursive: true });
  await git(layout, 'init', '--initial-branch=main');
  await git(layout, 'commit', '--allow-empty', '--message=Start the repository');
}

/** Lets `edit` change the work tree, commits any change, and returns the revision of HEAD. */
export function commit(layout: Layout, message: string, edit: (folder: string) => unknown): Promise<string> {
  return withLock(layout.repository, async () => {
    await edit(layout.repository);
    await git(layout, 'add', '--all');
    if (await git(layout, 'status', '--porcelain')) await git(layout, 'commit', `--message=${message}`);
    return git(layout, 'rev-parse', 'HEAD');
  });
}
