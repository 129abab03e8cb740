import { readdir, rename, rm } from 'node:fs/promises';
import path from 'node:path';
import { unlessMissing } from '../../runtime/files';

export const markOf = (walDir: string, name: string): string => path.join(walDir, 'archive_status', `${name}.ready`);

/** The files that PostgreSQL keeps for the archive. */
export async function waitingFiles(walDir: string): Promise<string[]> {
  const marks = await readdir(path.join(walDir, 'archive_status')).catch(unlessMissing);
  return (marks ?? []).filter((mark) => mark.endsWith('.ready')).map((mark) => mark.slice(0, -'.ready'.length));
}

/** A mark that a crash takes back only has the file sent once more, so none is synced. */
export async function releaseFiles(walDir: string, names: readonly string[]): Promise<void> {
  for (const name of names) {
    const mark = markOf(walDir, name);
    await rename(mark, mark.replace(/ready$/, 'done')).catch(unlessMissing);
  }
}

/**
 * A server that archives renames its old timeline's last segment when it is promoted. After two promotions within one
 * segment, a follower that is behind the first needs that file, so it gets its name back.
 */
export async function restorePartialSegments(walDir: string): Promise<void> {
  const names = await readdir(walDir);
  for (const partial of names.filter((name) => /^[0-9A-F]{24}\.partial$/.test(name))) {
    const name = partial.slice(0, 24);
    if (names.includes(name)) continue;
    await rename(path.join(walDir, partial), path.join(walDir, name)).catch(unlessMissing);
    await rm(markOf(walDir, partial), { force: true });
  }
}
