import { randomBytes } from 'node:crypto';
import { Secret } from '../../../../kube/resources';
import { BACKUP_KEY, BACKUP_KEY_LABEL } from '../../../../lib/api/v1/cluster/backup';
import { MANAGED_LABELS } from '../../../../lib/api/v1/names';
import type { Cache } from '../../../runtime';
import type { Plan } from '../../model/plan';
import { fetchOne, type Run } from '../../model/run';

const LABELS = { ...MANAGED_LABELS, [BACKUP_KEY_LABEL]: 'true' };

/**
 * Generates the key if there is none. It is no child: several clusters may share one, a person may put a saved copy in
 * its place, and nothing ever changes its value or deletes it.
 */
export async function reconcileBackupKey(run: Run, { backup, namespace }: Plan, secrets: Cache<Secret>): Promise<void> {
  if (!backup?.encrypted) return;
  const { client, signal } = run;
  const key = { name: backup.keySecret, namespace };
  if (secrets.get(key)?.metadata.labels?.[BACKUP_KEY_LABEL]) return;
  if (await fetchOne(run, Secret, key.name)) {
    return secrets.remember(await client.patch(Secret, key, { metadata: { labels: LABELS } }, { signal }));
  }
  const stringData = { [BACKUP_KEY]: randomBytes(32).toString('hex') };
  secrets.remember(await client.create(Secret, { metadata: { ...key, labels: LABELS }, stringData }, { signal }));
  run.event(
    'Normal',
    'BackupKeyGenerated',
    `Generated the Secret ${key.name}. Keep a copy outside this Kubernetes cluster: no backup can be read without it.`,
  );
}
