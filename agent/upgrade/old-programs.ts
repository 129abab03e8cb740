import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import { parseStored } from '../../lib/api/schema/stored-format';
import { OLD_PROGRAMS_VARIABLE } from '../../lib/api/wire/upgrade';
import { execProgram, readProgramMajorVersion } from '../postgres/server/programs';
import { readIfPresent, replaceFile } from '../runtime/files';
import { findPostgreSQL, usePostgreSQL } from '../runtime/search-path';

// pg_upgrade needs the programs of both majors in one container. An init container with the old image copies them into
// a volume of the pod. PostgreSQL finds its modules and shared files relative to its executable, so the copy works.

const MANIFEST = 'programs.json';
const manifestSchema = z.object({ format: z.literal(1), major: z.int(), bin: z.string(), modules: z.string() });
/**
 * These files serve only linking and JIT compilation, which needs the old image's LLVM. Without llvmjit.so, a server
 * runs without JIT.
 */
const SKIPPED_FILES = /\.a$|^(bitcode|pgxs|llvmjit\.so)$/;

export interface Programs {
  readonly major: number;
  readonly bin: string;
}

export interface OldPrograms extends Programs {
  readonly modules: string;
}

/** Finds the PostgreSQL programs of the image that this process runs in. */
export async function findImagePrograms(): Promise<Programs> {
  const bin = findPostgreSQL();
  return { major: await readProgramMajorVersion(path.join(bin, 'postgres')), bin };
}

/** Copies this image's PostgreSQL into the folder, under its own paths. */
export async function copyPrograms(folder: string): Promise<void> {
  const { major, bin } = await findImagePrograms();
  const folders = await execProgram(path.join(bin, 'pg_config'), ['--pkglibdir', '--sharedir']);
  const [modules = '', shared = ''] = folders.trim().split('\n');
  for (const entry of readdirSync(folder)) rmSync(path.join(folder, entry), { recursive: true });
  for (const source of [bin, modules, shared]) copyTree(source, path.join(folder, source));
  replaceFile(path.join(folder, MANIFEST), JSON.stringify({ format: 1, major, bin, modules }));
}

/**
 * Copies a folder. A symbolic link that leads out of its folder is replaced by its target, which the other image may
 * lack.
 */
export function copyTree(source: string, target: string): void {
  mkdirSync(target, { recursive: true });
  for (const entry of readdirSync(source, { withFileTypes: true })) {
    const from = path.join(source, entry.name);
    const to = path.join(target, entry.name);
    const stats = statSync(from, { throwIfNoEntry: false });
    if (!stats || SKIPPED_FILES.test(entry.name) || existsSync(to)) continue;
    const link = entry.isSymbolicLink() ? readlinkSync(from) : undefined;
    if (link !== undefined && !link.includes('/')) symlinkSync(link, to);
    else if (stats.isFile()) copyFileSync(from, to);
    else if (!`${realpathSync(source)}/`.startsWith(`${realpathSync(from)}/`)) copyTree(from, to);
  }
}

/** Finds the copy of the old major's programs. Returns undefined in a pod that is not prepared for an upgrade. */
export async function findOldPrograms(folder = process.env[OLD_PROGRAMS_VARIABLE]): Promise<OldPrograms | undefined> {
  const text = folder && (await readIfPresent(path.join(folder, MANIFEST)));
  if (!folder || !text) return undefined;
  const { major, bin, modules } = parseStored(MANIFEST, manifestSchema, text);
  return { major, bin: path.join(folder, bin), modules: path.join(folder, modules) };
}

/**
 * Selects the PostgreSQL programs that later calls run: the old ones if they have that major, and otherwise the
 * image's.
 */
export function usePrograms(old: OldPrograms | undefined, major: number | undefined): void {
  usePostgreSQL(old && old.major === major ? old.bin : findPostgreSQL());
}
