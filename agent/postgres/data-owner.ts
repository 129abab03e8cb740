import { mkdir, readdir, rename, rmdir, stat } from 'node:fs/promises';
import path from 'node:path';
import { syncFolder, unlessMissing } from '../runtime/files';

/**
 * PostgreSQL refuses a data directory that belongs to another user, as it does after a volume has moved to a namespace
 * with other user IDs. The kubelet has given the pod's group access to every file, but only root may change an owner.
 * So the entries are moved into a new directory of this user. An interrupted move is finished at the next start.
 */
export async function takeOverDataDirectory(dataDir: string): Promise<void> {
  const formerDir = `${dataDir}.former-owner`;
  const owner = (await stat(dataDir).catch(unlessMissing))?.uid;
  // The owner may have changed once more since a move was interrupted, so an earlier move is finished first.
  await moveEntries(formerDir, dataDir);
  if (owner === undefined || owner === process.getuid?.()) return;
  await rename(dataDir, formerDir);
  await moveEntries(formerDir, dataDir);
}

async function moveEntries(from: string, to: string): Promise<void> {
  const names = await readdir(from).catch(unlessMissing);
  if (!names) return;
  await mkdir(to, { recursive: true, mode: 0o700 });
  for (const name of names) await rename(path.join(from, name), path.join(to, name));
  await syncFolder(to);
  await rmdir(from);
  await syncFolder(path.dirname(to));
}
