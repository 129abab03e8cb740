import { openSandbox } from '../../sandbox/settings';
import { buildSandboxEnvironment } from '../../sandbox/shell';
import { findSandboxUnderTest, ownSandboxLayout, runSandboxCommand } from './sandbox';

/** Uses the cluster in KUBECONFIG, which must have the platform installed. With none, starts a sandbox. */
export default async function globalSetup(): Promise<void> {
  if (process.env.KUBECONFIG) {
    const sandbox = findSandboxUnderTest();
    if (sandbox) Object.assign(process.env, buildSandboxEnvironment(sandbox));
    return;
  }
  const layout = ownSandboxLayout();
  try {
    await runSandboxCommand(layout, 'up');
  } catch (error) {
    // Jest runs no teardown after a failed set-up.
    await runSandboxCommand(layout, 'down');
    throw error;
  }
  Object.assign(process.env, buildSandboxEnvironment(openSandbox(layout)));
}
