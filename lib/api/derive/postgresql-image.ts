import { MAJOR_VERSIONS } from '../v1/versions';

/** Where images keep PostgreSQL's programs when those are not on `PATH`: Debian's, Red Hat's, Alpine's, and source builds. */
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

/** `postgres` in the official images. An image does not have to know this user. */
export const DEFAULT_POD_USER: PodUser = { uid: 999, gid: 999 };

/** OpenShift gives each namespace ranges of IDs in these annotations, and admits no pod with an ID outside them. */
export const USER_RANGE_ANNOTATION = 'openshift.io/sa.scc.uid-range';
export const GROUP_RANGE_ANNOTATION = 'openshift.io/sa.scc.supplemental-groups';

/** The first IDs of the ranges that a namespace was given, which are the ones that OpenShift itself would choose. */
export function assignedPodUser(annotations: Readonly<Record<string, string>> | undefined): PodUser | undefined {
  const uid = firstId(annotations?.[USER_RANGE_ANNOTATION]);
  return uid === undefined ? undefined : { uid, gid: firstId(annotations?.[GROUP_RANGE_ANNOTATION]) ?? uid };
}

/** A range is written `start/size` or `start-end`. Root, and a number too large for an ID, count as no range. */
function firstId(range = ''): number | undefined {
  const id = Number(/^(\d+)[/-]\d+/.exec(range.trim())?.[1]);
  return id > 0 && id < 2 ** 31 ? id : undefined;
}
