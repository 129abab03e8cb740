import { MIN_KUBERNETES } from '../../../lib/api/v1/versions';
import type { CheckContext } from './context';
import { type CheckResult, fail, pass, unknown } from './findings';

export async function checkVersion({ client }: CheckContext): Promise<CheckResult[]> {
  return [evaluateVersion(await client.request<ServerVersion>({ method: 'GET', path: '/version' }))];
}

interface ServerVersion {
  readonly gitVersion: string;
  /** Set by an API server that can behave as an earlier version. */
  readonly emulationMajor?: string;
  readonly emulationMinor?: string;
}

export function evaluateVersion({ gitVersion, emulationMajor, emulationMinor }: ServerVersion): CheckResult {
  const emulated = `${emulationMajor}.${emulationMinor}`;
  if (isAtLeast(emulated, MIN_KUBERNETES) === false) {
    return fail(`Kubernetes ${gitVersion} emulates ${emulated}.`, `Raise --emulated-version to ${MIN_KUBERNETES}.`);
  }
  const enough = isAtLeast(gitVersion, MIN_KUBERNETES);
  if (enough) return pass(`Kubernetes is ${gitVersion}.`);
  return enough === false
    ? fail(`Kubernetes is ${gitVersion}, which is too old.`, `Upgrade it to ${MIN_KUBERNETES} or later.`)
    : unknown(`"${gitVersion}" is no version.`, `Make sure that Kubernetes is ${MIN_KUBERNETES} or later.`);
}

/**
 * Compares the major and minor versions. Returns `undefined` for a text that does not start with them, such as
 * `latest`.
 */
export function isAtLeast(version: string, minimum: string): boolean | undefined {
  const given = parseMinorVersion(version);
  return Number.isNaN(given) ? undefined : given >= parseMinorVersion(minimum);
}

/** Returns a number that orders versions by their major and minor, or NaN. */
function parseMinorVersion(text: string): number {
  const [, major, minor] = /^v?(\d+)\.(\d+)/.exec(text) ?? [];
  return Number(major) * 1000 + Number(minor);
}
