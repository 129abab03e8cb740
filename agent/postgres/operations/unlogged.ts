import { mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { getErrorMessage } from '../../../kube/errors';
import { ignoreMissing, syncFolder } from '../../runtime/files';
import type { Instance } from '../instance';
import { readControlData } from '../server/control-data';

// Every start is a recovery, and recovery empties each relation that has an init fork, which marks it as unlogged.
// After a primary's clean shutdown there is nothing to recover, so the init forks are hidden until the server is
// promoted again. They must be back before a client writes, a peer copies, or any other start recovers.

/**
 * The folder is inside the data directory, so that it is deleted with the data. Its files are named
 * `<database>.<fork>`.
 */
const HIDDEN_FORKS_FOLDER = 'howdah_init_forks';
const INIT_FORK = /^\d+_init$/;
/** The last two bytes of each page of a GiST index. */
const GIST_PAGE_ID = 0xff81;

/**
 * Hides the init forks, so that unlogged tables keep their rows. Call this only just before the stopped server is
 * started to be promoted.
 */
export async function hideInitForks({ dataDir, log }: Instance): Promise<void> {
  const { state, pageBytes } = await readControlData(dataDir);
  // A table and its indexes must be kept or emptied together, and they may be in different tablespaces.
  if (state !== 'shut down' || (await readdir(path.join(dataDir, 'pg_tblspc'))).length > 0) return;
  try {
    for (const database of (await readdir(path.join(dataDir, 'base'))).filter((name) => /^\d+$/.test(name))) {
      const folder = path.join(dataDir, 'base', database);
      const forks = (await readdir(folder)).filter((name) => INIT_FORK.test(name));
      if (forks.length === 0) continue;
      if (await hasGistIndex(folder, forks, pageBytes)) {
        log.warn({ oid: database }, 'The unlogged tables of this database are emptied, since one has a GiST index');
        continue;
      }
      await mkdir(path.join(dataDir, HIDDEN_FORKS_FOLDER), { recursive: true, mode: 0o700 });
      for (const fork of forks)
        await rename(path.join(folder, fork), path.join(dataDir, HIDDEN_FORKS_FOLDER, `${database}.${fork}`));
    }
  } catch (error) {
    // The server must start even if this fails, for example on a full volume.
    await restoreInitForks(dataDir);
    log.warn({ error: getErrorMessage(error) }, 'Could not keep the unlogged tables, which are emptied');
  }
}

/** Puts the init forks back, durably. It may be repeated after a crash, and does nothing if none was moved. */
export async function restoreInitForks(dataDir: string): Promise<void> {
  const hiddenFolder = path.join(dataDir, HIDDEN_FORKS_FOLDER);
  const names = await readdir(hiddenFolder).catch(ignoreMissing);
  if (!names) return;
  const folders = new Set<string>();
  for (const name of names) {
    const [database = '', fork = ''] = name.split('.');
    const folder = path.join(dataDir, 'base', database);
    await rename(path.join(hiddenFolder, name), path.join(folder, fork));
    folders.add(folder);
  }
  for (const folder of folders) await syncFolder(folder);
  await rm(hiddenFolder, { recursive: true });
  await syncFolder(dataDir);
}

/**
 * Whether any of the init forks belongs to a GiST index. An unlogged GiST index orders its page splits by a counter
 * that recovery may set back, after which it could return rows twice. The files do not say which table the index
 * belongs to, so all unlogged tables of its database are left to be emptied.
 */
async function hasGistIndex(folder: string, forks: readonly string[], pageBytes: number): Promise<boolean> {
  for (const fork of forks) {
    const file = await open(path.join(folder, fork));
    try {
      const { buffer, bytesRead } = await file.read(new Uint16Array(1), 0, 2, pageBytes - 2);
      if (bytesRead === 2 && buffer[0] === GIST_PAGE_ID) return true;
    } finally {
      await file.close();
    }
  }
  return false;
}
