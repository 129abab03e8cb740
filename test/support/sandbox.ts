import path from 'node:path';
import { buildLayout } from '../../sandbox/layout';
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
