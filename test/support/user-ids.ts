import { statSync } from 'node:fs';
import path from 'node:path';
import { GROUP_RANGE_ANNOTATION, USER_RANGE_ANNOTATION } from '../../lib/api/derive/postgresql-image';
import { runningAsRoot } from '../../sandbox/layout';
import type { Instance } from './instances';
import { kubectl } from './kubectl';

/**
 * Gives a namespace a range of user IDs, as OpenShift does, and returns the ID that its pods get. Without root, the
 * sandbox cannot switch users, so that is this process's ID.
 */
export async function assignUserIds(namespace: string, first: number): Promise<number> {
  const ranges = [USER_RANGE_ANNOTATION, GROUP_RANGE_ANNOTATION].map((key) => `${key}=${first}/10000`);
  await kubectl(['annotate', 'namespace', namespace, '--overwrite', ...ranges]);
  return runningAsRoot ? first : process.getuid!();
}

export async function readDataDirOwner(instance: Instance): Promise<number> {
  return statSync(path.join(await instance.volumeFolder(), 'pgdata')).uid;
}
