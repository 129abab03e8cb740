import path from 'node:path';
import { script } from '../../sandbox/clone';
import { buildLayout, homeFolder, type Layout } from '../../sandbox/layout';
import { runAttached } from '../../sandbox/process/run';
import { findSandbox, type Sandbox } from '../../sandbox/settings';

/** Returns the sandbox that KUBECONFIG points into, or undefined for any other cluster. */
export function findSandboxUnderTest(): Sandbox | undefined {
  const { KUBECONFIG } = process.env;
  return KUBECONFIG ? findSandbox(buildLayout(path.dirname(KUBECONFIG))) : undefined;
}

/** Like `findSandboxUnderTest`, but throws if the cluster is not a sandbox. */
export function sandboxUnderTest(): Sandbox {
  const sandbox = findSandboxUnderTest();
  if (!sandbox) throw new Error('This test needs the sandbox. Declare it with sandboxOnly.');
  return sandbox;
}

/**
 * Returns the layout of the test run's own sandbox, which is separate from the one that a developer keeps running. `npm
 * test` chooses the folder, so that it can remove the sandbox however the run ends.
 */
export function ownSandboxLayout(): Layout {
  return buildLayout(process.env.HOWDAH_TEST_SANDBOX ?? path.join(homeFolder(), `test-${process.pid}`));
}

/** Runs the sandbox's command line on this terminal, and throws if it fails. */
export async function runSandboxCommand({ folder }: Layout, ...args: string[]): Promise<void> {
  const status = await runAttached(script('sandbox/main.ts', ...args), { HOWDAH_SANDBOX: folder });
  if (status !== 0) throw new Error(`sandbox ${args.join(' ')} failed.`);
}
