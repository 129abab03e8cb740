import { DEFAULT_POD_USER, type PodUser } from '../../../lib/api/derive/postgresql-image';
import type { Observed } from '../observed';

/**
 * A database that has run keeps its user, since not every kind of volume can be handed to another. Any other takes the
 * IDs that its namespace was given, if it was given any.
 */
export function podUser({ cluster, statefulSet, pods, assignedUser }: Observed): PodUser {
  // While its volumes grow, a cluster has pods and no StatefulSet.
  const { runAsUser: uid, fsGroup: gid } = (statefulSet?.spec?.template ?? pods[0])?.spec?.securityContext ?? {};
  const hasRun = cluster.status?.version !== undefined;
  return hasRun && uid !== undefined && gid !== undefined ? { uid, gid } : (assignedUser ?? DEFAULT_POD_USER);
}
