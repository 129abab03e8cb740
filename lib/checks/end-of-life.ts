import type { Cluster } from '../api/v1/cluster/kind';
import { parseMajorVersion } from '../api/v1/versions';
import type { Declared, Finding } from './declared';

/** The day of each major's final release, from https://www.postgresql.org/support/versioning/. */
const FINAL_RELEASES = new Map([
  [12, '2024-11-21'],
  [13, '2025-11-13'],
  [14, '2026-11-12'],
  [15, '2027-11-11'],
  [16, '2028-11-09'],
  [17, '2029-11-08'],
  [18, '2030-11-14'],
]);

/**
 * Finds versions past their end of life. These are only warnings, so that what synth writes does not depend on the
 * date.
 */
export function findEndOfLife(databases: readonly Declared<Cluster>[], now: Date): Finding[] {
  const today = now.toISOString().slice(0, 10);
  const oldestSupported = [...FINAL_RELEASES].find(([, end]) => end >= today)?.[0];
  return databases.flatMap((at): Finding[] => {
    const { version } = at.manifest.spec;
    const end = FINAL_RELEASES.get(parseMajorVersion(version));
    if (end === undefined || end >= today) return [];
    const problem = `reached its end of life on ${end}, and gets no more security fixes`;
    const fix = `Upgrade to ${oldestSupported ? `"${oldestSupported}" or later` : 'a later version, with a later Howdah'}.`;
    return [{ severity: 'warning', at, field: 'spec.version', value: version, problem, fix }];
  });
}
