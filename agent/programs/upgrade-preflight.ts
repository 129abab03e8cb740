import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { getErrorMessage } from '../../kube/errors';
import { OLD_PROGRAMS_VARIABLE } from '../../lib/api/wire/upgrade';
import { majorOf, ProgramError, run } from '../postgres/server/programs';
import { isMissing, replaceFile } from '../runtime/files';
import { findInImage } from '../runtime/search-path';
import { findOldPrograms, imagePrograms, keepPrograms, type OldPrograms } from '../upgrade/old-programs';

// The two containers of the pod that tries an upgrade's images, before any instance is restarted into them.

const LACKING = 'lacking.json';

/** The agent's commands for an upgrade's containers. Each takes one argument. */
export const UPGRADE_COMMANDS: Readonly<Record<string, (argument: string) => Promise<void>>> = {
  'keep-programs': keepPrograms,
  'survey-image': surveyOldImage,
  'try-image': (major) => tryNewImage(Number(major)),
};

/** In the old image. It also notes the libraries that are missing there already, which no database can depend on. */
async function surveyOldImage(folder: string): Promise<void> {
  await keepPrograms(folder);
  replaceFile(path.join(folder, LACKING), JSON.stringify(await lackingLibraries(await oldProgramsIn(folder))));
}

/** In the new image. What it throws goes into the cluster's status. */
async function tryNewImage(wanted: number): Promise<void> {
  const folder = process.env[OLD_PROGRAMS_VARIABLE] ?? '';
  const [old, { major, bin }] = [await oldProgramsIn(folder), await imagePrograms()];
  if (major !== wanted) throw new Error(`It has PostgreSQL ${major}, not ${wanted}.`);
  if (!existsSync(path.join(bin, 'pg_upgrade'))) throw new Error('It has no pg_upgrade.');
  // pg_upgrade --check does not need it, so its absence would show only once the database is down.
  if (!findInImage('cp')) throw new Error('It has no cp, which pg_upgrade runs.');
  const before = JSON.parse(readFileSync(path.join(folder, LACKING), 'utf8')) as string[];
  const lacking = (await lackingLibraries(old)).filter((name) => !before.includes(name));
  if (lacking.length > 0) throw new Error(`It lacks ${lacking.join(', ')}, which PostgreSQL ${old.major} needs.`);
  await majorOf(path.join(old.bin, 'postgres')).catch((error: unknown) => {
    throw new Error(`PostgreSQL ${old.major} does not run in it: ${getErrorMessage(error)}`);
  });
}

async function oldProgramsIn(folder: string): Promise<OldPrograms> {
  const old = await findOldPrograms(folder);
  if (!old) throw new Error(`The old programs are not in ${folder}.`);
  return old;
}

/** What the server and its modules link to and cannot find. An image with no ldd cannot tell. */
async function lackingLibraries({ bin, modules }: OldPrograms): Promise<string[]> {
  const files = readdirSync(modules, { withFileTypes: true })
    .filter((entry) => entry.isFile() && entry.name.endsWith('.so'))
    .map(({ name }) => path.join(modules, name));
  const output = await run('ldd', [path.join(bin, 'postgres'), ...files]).catch((error: unknown) => {
    if (error instanceof ProgramError) return error.output;
    if (isMissing(error)) return '';
    throw error;
  });
  return [...new Set([...output.matchAll(/(\S+) => not found/g)].map(([, name = '']) => name))];
}
