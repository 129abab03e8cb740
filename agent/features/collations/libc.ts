import { readFile } from 'node:fs/promises';

/**
 * Reads the version of the GNU C library that a process has loaded. Returns null for another C library, such as musl.
 *
 * PostgreSQL reports this version only from version 13, and for a database's default collation only from 15. The
 * agent's own C library comes from the toolkit, and says nothing about the image's.
 */
export async function readLibcVersion(pid: number): Promise<string | null> {
  const file = /\/.*\/libc(\.so\.6|-2\.\d+\.so)$/m.exec(await readFile(`/proc/${pid}/maps`, 'utf8'))?.[0];
  if (file === undefined) return null;
  const version = /GNU C Library .* release version (\d+(\.\d+)+)/.exec(await readFile(file, 'latin1'))?.[1];
  if (version === undefined) throw new Error(`${file} does not state its version.`);
  return version;
}
