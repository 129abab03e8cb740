import type { Manifest } from '../checks/declared';

export const SYNC_OPTIONS = 'argocd.argoproj.io/sync-options';
export const SYNC_WAVE = 'argocd.argoproj.io/sync-wave';

/** `Prune=false` covers a removal from Git, and `Delete=false` the deletion of the Application. */
export const NEVER_REMOVED = 'Prune=false,Delete=false';

/** For what is never removed and an earlier release lacks. Going back to that must not leave it OutOfSync for good. */
export const NEWER_THAN_A_RELEASE = { 'argocd.argoproj.io/compare-options': 'IgnoreExtraneous' };

/** For what others rest on: Argo CD syncs it first, and never removes it. */
export function foundationAnnotations(...syncOptions: string[]): Record<string, string> {
  return { [SYNC_WAVE]: '-1', [SYNC_OPTIONS]: [NEVER_REMOVED, ...syncOptions].join(',') };
}

/** Whether the object's annotation gives Argo CD all of these options, which are separated by commas. */
export function hasSyncOptions({ metadata }: Manifest, wanted: string): boolean {
  // Hand-written YAML may hold anything here.
  const given = String(metadata.annotations?.[SYNC_OPTIONS]).split(',');
  return wanted.split(',').every((option) => given.some((each) => each.trim() === option));
}

export function isNeverRemoved(manifest: Manifest): boolean {
  return hasSyncOptions(manifest, NEVER_REMOVED);
}
