import { text } from '../schema/fields';

export const MAJOR_VERSIONS = ['12', '13', '14', '15', '16', '17', '18'];

export const VERSION_PATTERN = /^1[2-8](\.(0|[1-9]\d?))?$/;

export const postgresVersion = text(VERSION_PATTERN, 32, {
  problem: 'is not a supported PostgreSQL version',
  fix: 'Use a major from "12" to "18", or pin one of its minors, such as "14.5".',
});

/** Returns 14 for both `14` and `14.5`. */
export function parseMajorVersion(version: string): number {
  return Number.parseInt(version, 10);
}

/** The oldest Kubernetes whose CEL supports everything that the CRDs and the admission policies use. */
export const MIN_KUBERNETES = '1.31';

/** The oldest Argo CD that takes the newest commit when it retries a sync. */
export const MIN_ARGO_CD = '3.2';
