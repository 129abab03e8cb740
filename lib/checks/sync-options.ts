import { NEVER_REMOVED, SYNC_OPTIONS } from '../gitops/annotations';
import type { Manifest } from './declared';

/** Whether the object's annotation gives Argo CD all of these options, which are separated by commas. */
export function hasSyncOptions({ metadata }: Manifest, wanted: string): boolean {
  // Hand-written YAML may hold anything here.
  const given = String(metadata.annotations?.[SYNC_OPTIONS]).split(',');
  return wanted.split(',').every((option) => given.some((each) => each.trim() === option));
}

export function isNeverRemoved(manifest: Manifest): boolean {
  return hasSyncOptions(manifest, NEVER_REMOVED);
}
