import { MAJOR_VERSIONS } from '../v1/versions';

/**
 * The folders where images keep PostgreSQL's programs if those are not on `PATH`. The list covers Debian, Red Hat,
 * Alpine and builds from source.
 */
export const POSTGRESQL_FOLDERS: readonly string[] = [
  ...MAJOR_VERSIONS.flatMap((major) => [
    `/usr/lib/postgresql/${major}/bin`,
    `/usr/pgsql-${major}/bin`,
    `/usr/libexec/postgresql${major}`,
  ]),
  '/usr/local/bin',
  '/usr/local/pgsql/bin',
  '/opt/postgresql/bin',
];

/** The user and the group that a pod runs as. The group also owns its volumes. */
export interface PodUser {
  readonly uid: number;
  readonly gid: number;
}

/** The IDs of `postgres` in the official images. Other images work without having such a user. */
export const DEFAULT_POD_USER: PodUser = { uid: 999, gid: 999 };

/** OpenShift gives each namespace ranges of IDs in these annotations, and admits no pod with an ID outside them. */
export const USER_RANGE_ANNOTATION = 'openshift.io/sa.scc.uid-range';
export const GROUP_RANGE_ANNOTATION = 'openshift.io/sa.scc.supplemental-groups';

/**
 * Returns the first user and group ID of the ranges that OpenShift gave a namespace. OpenShift itself would choose the
 * same IDs.
 */
export function assignedPodUser(annotations: Readonly<Record<string, string>> | undefined): PodUser | undefined {
  const uid = firstId(annotations?.[USER_RANGE_ANNOTATION]);
  return uid === undefined ? undefined : { uid, gid: firstId(annotations?.[GROUP_RANGE_ANNOTATION]) ?? uid };
}

/**
 * Parses the first ID of a range, which is written `start/size` or `start-end`. Returns `undefined` for root, and for a
 * number that is too large for an ID.
 */
function firstId(range = ''): number | undefined {
  const id = Number(/^(\d+)[/-]\d+/.exec(range.trim())?.[1]);
  return id > 0 && id < 2 ** 31 ? id : undefined;
}
