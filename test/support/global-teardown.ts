import { findSandbox } from '../../sandbox/settings';
import { ownSandboxLayout, runSandboxCommand } from './sandbox';

/** Removes the sandbox that `globalSetup` started, if it started one. */
export default async function globalTeardown(): Promise<void> {
  if (findSandbox(ownSandboxLayout())) await runSandboxCommand(ownSandboxLayout(), 'down');
}
