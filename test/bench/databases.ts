import { Namespace } from '../../kube/resources';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { client } from '../support/client';
import { Database } from '../support/database';
import { untilHealthy } from '../support/instances';
import { uniqueName } from '../support/namespaces';
import { giveStoreCredentials } from '../support/store';

/**
 * Runs `work` with a temporary cluster of three instances in its own namespace. Fields that `spec` omits have their
 * defaults.
 */
export async function withDatabase<T>(spec: Partial<ClusterSpec>, work: (db: Database) => Promise<T>): Promise<T> {
  const db = new Database(uniqueName('bench'), 'db');
  await client.create(Namespace, { metadata: { name: db.namespace } });
  if (spec.backup) await giveStoreCredentials(db.namespace);
  await db.create({ instances: 3, storage: { size: '10Gi' }, resources: {}, deletionPolicy: 'Delete', ...spec });
  await untilHealthy(db);
  const result = await work(db);
  // The cluster's pods must have ended before anything else is measured.
  await db.remove();
  await client.delete(Namespace, { name: db.namespace });
  return result;
}
