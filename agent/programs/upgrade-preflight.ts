import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { getErrorMessage } from '../../kube/errors';
import { OLD_PROGRAMS_VARIABLE } from '../../lib/api/wire/upgrade';
import { execProgram, ProgramError, readProgramMajorVersion } from '../postgres/server/programs';
import { isMissing, replaceFile } from '../runtime/files';
import { findInImage } from '../runtime/search-path';
import { copyPrograms, findImagePrograms, findOldPrograms, type OldPrograms } from '../upgrade/old-programs';

// Before any instance is restarted for an upgrade, a pod checks the old and the new image, with one container for each.

const MISSING_LIBRARIES_FILE = 'lacking.json';

/** The agent's commands for an upgrade's containers. Each takes one argument. */
export const UPGRADE_COMMANDS: Readonly<Record<string, (argument: string) => Promise<void>>> = {
  'keep-programs': copyPrograms,
  'survey-image': inspectOldImage,
  'try-image': (major) => checkNewImage(Number(major)),
};

/**
 * Runs in the old image, and copies its programs. It also notes the libraries that are already missing there, since no
 * database can depend on those.
 */
async function inspectOldImage(folder: string): Promise<void> {
  await copyPrograms(folder);
  replaceFile(
    path.join(folder, MISSING_LIBRARIES_FILE),
    JSON.stringify(await findMissingLibraries(await requireOldPrograms(folder))),
  );
}

/**
 * Runs in the new image, and checks that it can run the upgrade. The message of any error goes into the cluster's
 * status.
 */
async function checkNewImage(wanted: number): Promise<void> {
  const folder = process.env[OLD_PROGRAMS_VARIABLE] ?? '';
  const old = await requireOldPrograms(folder);
  const { major, bin } = await findImagePrograms();
  if (major !== wanted) throw new Error(`It has PostgreSQL ${major}, not ${wanted}.`);
  if (!existsSync(path.join(bin, 'pg_upgrade'))) throw new Error('It has no pg_upgrade.');
  // pg_upgrade --check does not run cp, so its absence would show only once the database is down.
  if (!findInImage('cp')) throw new Error('It has no cp, which pg_upgrade runs.');
  const missingInOldImage = JSON.parse(readFileSync(path.join(folder, MISSING_LIBRARIES_FILE), 'utf8')) as string[];
  const missing = (await findMissingLibraries(old)).filter((name) => !missingInOldImage.includes(name));
  if (missing.length > 0) throw new Error(`It lacks ${missing.join(', ')}, which PostgreSQL ${old.major} needs.`);
  await readProgramMajorVersion(path.join(old.bin, 'postgres')).catch((error: unknown) => {
    throw new Error(`PostgreSQL ${old.major} does not run in it: ${getErrorMessage(error)}`);
  });
}

async function requireOldPrograms(folder: string): Promise<OldPrograms> {
  const old = await findOldPrograms(folder);
  if (!old) throw new Error(`The old programs are not in ${folder}.`);
  return old;
}

/**
 * Finds the libraries that the server and its modules link to and that are missing. In an image without ldd, it finds
 * none.
 */
async function findMissingLibraries({ bin, modules }: OldPrograms): Promise<string[]> {
  const files = readdirSync(modules, { withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('.so'))
    .map(({ name }) => path.join(modules, name));
  const output = await execProgram('ldd', [path.join(bin, 'postgres'), ...files]).catch((error: unknown) => {
    if (error instanceof ProgramError) return error.output;
    if (isMissing(error)) return '';
    throw error;
  });
  return [...new Set([...output.matchAll(/(\S+) => not found/g)].map(([, name = '']) => name))];
}
