import { existsSync, realpathSync } from 'node:fs';
import path from 'node:path';
import { POSTGRESQL_FOLDERS } from '../../lib/api/derive/postgresql-image';

// The agent runs programs by name. This file decides which folders those names are looked up in.

/**
 * The folder with Node.js, tini, bash, pgBackRest and PgBouncer, and their libraries. It lies beside the agent's
 * bundle.
 */
export const TOOLKIT_FOLDER = path.join(__dirname, 'toolkit');

const TOOLKIT_BIN = path.join(TOOLKIT_FOLDER, 'bin');
const IMAGE_PATH = (process.env.PATH ?? '').split(':').filter(Boolean);

/**
 * Finds the folder of PostgreSQL's programs: the first on the image's `PATH`, or else the only folder in a usual place.
 */
export function findPostgreSQL(onPath = IMAGE_PATH, elsewhere = POSTGRESQL_FOLDERS): string {
  const findBinFolders = (folders: readonly string[]): string[] =>
    folders
      .map((folder) => path.join(folder, 'postgres'))
      .filter((file) => existsSync(file))
      .map((file) => path.dirname(realpathSync(file)));
  const [preferred] = findBinFolders(onPath);
  if (preferred) return preferred;
  const [only, ...others] = new Set(findBinFolders(elsewhere));
  if (only && others.length === 0) return only;
  const problem = only ? `has PostgreSQL in ${[only, ...others].join(' and ')}` : 'has no postgres in a usual place';
  throw new Error(`The image ${problem}. Put the folder of the version to run on the image's PATH.`);
}

/** Finds a program in the database's image, and ignores any program of that name in the toolkit. */
export function findInImage(program: string): string | undefined {
  return IMAGE_PATH.map((folder) => path.join(folder, program)).find((file) => existsSync(file));
}

/**
 * Sets `PATH`, so that PostgreSQL's programs come from the given folder and the agent's other tools from the toolkit.
 */
export function usePostgreSQL(folder: string = findPostgreSQL()): void {
  process.env.PATH = [TOOLKIT_BIN, folder, ...IMAGE_PATH].join(':');
}

/**
 * Sets `PATH` for a pooler, which needs no PostgreSQL. An image that was chosen for its PgBouncer comes before the
 * toolkit.
 */
export function usePgBouncer(preferImage: boolean): void {
  process.env.PATH = (preferImage ? [...IMAGE_PATH, TOOLKIT_BIN] : [TOOLKIT_BIN, ...IMAGE_PATH]).join(':');
}
