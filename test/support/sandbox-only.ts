import { findSandboxUnderTest } from './sandbox';

const sandbox = findSandboxUnderTest();

/**
 * Returns `declare` if the tests can run, and otherwise a version that skips them. The reason goes into their names,
 * where `skip-reporter.js` finds it.
 */
function onlyIf<T extends typeof test | typeof describe>(possible: boolean, declare: T, reason: string): T {
  if (possible) return declare;
  const named =
    (skip: any) =>
    (name: string, ...rest: unknown[]) =>
      skip(`${name} (skipped: ${reason})`, ...rest);
  return Object.assign(named(declare.skip), { each: (table: any) => named(declare.skip.each(table)) }) as unknown as T;
}

const NO_SANDBOX = 'they need the sandbox, and KUBECONFIG points at another cluster';

/** Declares a test that needs the sandbox's faults, audit log or Git repository. It is skipped on any other cluster. */
export const sandboxOnly = onlyIf(sandbox !== undefined, test, NO_SANDBOX);
export const describeSandboxOnly = onlyIf(sandbox !== undefined, describe, NO_SANDBOX);

const NOT_ISOLATED = 'they need a sandbox with an isolated network, which takes root and --isolated';

/** Declares a test that cuts network links. It is skipped unless the sandbox has an isolated network. */
export const isolatedOnly = onlyIf(sandbox?.network === 'isolated', test, NOT_ISOLATED);
export const describeIsolatedOnly = onlyIf(sandbox?.network === 'isolated', describe, NOT_ISOLATED);
