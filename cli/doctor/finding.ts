import { isForbidden, messageOf } from '../../kube/errors';

export const CHECKS = [
  'version',
  'apis',
  'storage',
  'argocd',
  'argocd-controller',
  'permissions',
  'platform',
  'pull-secrets',
  'images',
] as const;

export type CheckName = (typeof CHECKS)[number];

/** `unknown` is a check that could not be made. `skipped` is one that was left out, or that does not apply. */
export type Verdict =
  | { readonly status: 'pass' | 'skipped'; readonly message: string; readonly fix?: undefined }
  | { readonly status: 'warn' | 'fail' | 'unknown'; readonly message: string; readonly fix: string };

export type CheckFinding = { readonly check: CheckName } & Verdict;

export const pass = (message: string): Verdict => ({ status: 'pass', message });
export const skipped = (message: string): Verdict => ({ status: 'skipped', message });
export const warn = (message: string, fix: string): Verdict => ({ status: 'warn', message, fix });
export const fail = (message: string, fix: string): Verdict => ({ status: 'fail', message, fix });
export const unknown = (message: string, fix: string): Verdict => ({ status: 'unknown', message, fix });

export function couldNotCheck(error: unknown, what = 'This'): Verdict {
  const fix = isForbidden(error) ? 'Run it as a user who may.' : 'Put that right, and run it again.';
  return unknown(`${what} could not be checked: ${messageOf(error)}`, fix);
}
