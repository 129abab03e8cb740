import path from 'node:path';
import { buildLayout } from '../../sandbox/layout';
import { findSandbox, type Sandbox } from '../../sandbox/settings';

/** The sandbox that KUBECONFIG points into, if it does. */
export function findSandboxUnderTest(): Sandbox | undefined {
  const { KUBECONFIG } = process.env;
  return KUBECONFIG ? findSandbox(buildLayout(path.dirname(KUBECONFIG))) : undefined;
}

export function sandboxUnderTest(): Sandbox {
  const sandbox = findSandboxUnderTest();
  if (!sandbox) throw new Error('This test needs the sandbox. Declare it with sandboxOnly.');
  return sandbox;
}
