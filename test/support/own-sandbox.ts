import path from 'node:path';
import { script } from '../../sandbox/clone';
import { buildLayout, homeFolder, type Layout } from '../../sandbox/layout';
import { runAttached } from '../../sandbox/process/run';

/** A sandbox apart from the one that a developer keeps running. `npm test` names it, to remove it whatever happens. */
export function ownLayout(): Layout {
  return buildLayout(process.env.HOWDAH_TEST_SANDBOX ?? path.join(homeFolder(), `test-${process.pid}`));
}

/** Runs the sandbox's command line on this terminal, and throws if it fails. */
export async function sandboxCommand({ folder }: Layout, ...args: string[]): Promise<void> {
  const status = await runAttached(script('sandbox/main.ts', ...args), { HOWDAH_SANDBOX: folder });
  if (status !== 0) throw new Error(`sandbox ${args.join(' ')} failed.`);
}
