import { createHash } from 'node:crypto';
import { clusterChildNames, DATABASE_GROUP } from '../names';

export const APP_ROLE = 'app';
export const APP_DATABASE = 'app';

/** Where declared extensions go. Only the superuser can write there, and it is on the default `search_path`. */
export const EXTENSION_SCHEMA = 'extensions';

/** On a PostgreSQLCluster. Each new value rotates the generated passwords once. */
export const ROTATE_ANNOTATION = `${DATABASE_GROUP}/rotate-passwords`;

/** On a role's Secret: the name of that role. */
export const ROLE_ANNOTATION = `${DATABASE_GROUP}/login-role`;

const ALTERNATE_SUFFIX = '.alt';

/** PostgreSQL cuts names at 63 bytes, and the name of a role's second login must fit. */
export const MAX_ROLE_NAME_LENGTH = 63 - ALTERNATE_SUFFIX.length;

/** The second login of a role, which takes turns with the role's own as its password rotates. */
export function alternateLogin(role: string): string {
  return `${role}${ALTERNATE_SUFFIX}`;
}

/**
 * The Secret that a role's clients read: `<cluster>-<role>`, with "-" for "_". A role whose name does not do as that of
 * a Secret even then, such as `Reports`, gets what is left of it and a hash.
 */
export function roleSecretName(cluster: string, role: string): string {
  const hyphenated = role.replaceAll('_', '-');
  if (/^[-a-z0-9]*[a-z0-9]$/.test(hyphenated)) return `${cluster}-${hyphenated}`;
  const words = role.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  return [cluster, ...words, createHash('sha256').update(role).digest('hex').slice(0, 8)].join('-');
}

/** The `host` in a role's Secret, which every server certificate of the cluster names. */
export function primaryHost(cluster: string, namespace: string): string {
  return `${clusterChildNames(cluster).readWriteService}.${namespace}.svc`;
}

/** The copy of a role's Secret in a client's namespace. `namespace` is the cluster's own. */
export function clientSecretName(namespace: string, cluster: string, role: string): string {
  return `${namespace}.${roleSecretName(cluster, role)}`;
}
