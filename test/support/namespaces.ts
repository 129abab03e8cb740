import { randomBytes } from 'node:crypto';
import { eventually } from './eventually';
import { kubectl } from './kubectl';
import { findSandboxUnderTest } from './sandbox';

/** Returns a name that no other test, and no earlier run, has used. */
export function uniqueName(prefix: string): string {
  return `${prefix}-${randomBytes(3).toString('hex')}`;
}

/**
 * Gives the tests of a file or `describe` block a namespace of their own: created before the first, and deleted
 * after the last. In an isolated sandbox its pods run behind the network policies of a tenant.
 */
export function useNamespace(prefix: string): string {
  const name = useOpenNamespace(prefix);
  beforeAll(async () => {
    if (!findSandboxUnderTest()) return;
    // The module is loaded late, because it needs a cluster and some tests that use this file have none.
    const { applyTenantPolicies } = await import('./tenant-policies');
    await applyTenantPolicies(name);
  });
  return name;
}

/** Like `useNamespace`, but without network policies. */
export function useOpenNamespace(prefix: string, labels: Record<string, string> = {}): string {
  const name = uniqueName(prefix);
  beforeAll(async () => {
    await kubectl(['create', 'namespace', name]);
    const pairs = Object.entries(labels).map((pair) => pair.join('='));
    if (pairs.length > 0) await kubectl(['label', 'namespace', name, ...pairs]);
    // No pod is admitted before its service account exists.
    await eventually(() => kubectl(['get', 'serviceaccount', 'default', '-n', name]));
  });
  afterAll(() => kubectl(['delete', 'namespace', name, '--wait=false', '--ignore-not-found']));
  return name;
}
