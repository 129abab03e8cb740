import { readFile } from 'node:fs/promises';

/**
 * The version of the GNU C library that a process has loaded, or null if it uses another C library, such as musl.
 *
 * PostgreSQL tells it only from version 13, and for a database's default collation only from 15. The agent's own C
 * library is the toolkit's, and says nothing of the image's.
 */
export async function readLibcVersion(pid: number): Promise<string | null> {
  const file = /\/.*\/libc(\.so\.6|-2\.\d+\.so)$/m.exec(await readFile(`/proc/${pid}/maps`, 'utf8'))?.[0];
  if (file === undefined) return null;
  const version = /GNU C Library .* release version (\d+(\.\d+)+)/.exec(await readFile(file, 'latin1'))?.[1];
  if (version === undefined) throw new Error(`${file} does not state its version.`);
  return version;
}
