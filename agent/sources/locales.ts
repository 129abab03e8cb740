import { execProgram, ProgramError } from '../postgres/server/programs';
import type { Session } from '../postgres/sql/session';
import { BlockedError } from '../store/errors';
import { formatNote } from './notes';

interface ObjectLocale {
  readonly name: string;
  readonly collate: string;
  readonly ctype: string;
}

const localeCache = new Map<string, boolean>();

/** Asks the image's PostgreSQL, since the agent uses a different C library. The command needs no data directory. */
async function hasLocale(locale: string, signal: AbortSignal): Promise<boolean> {
  const known = localeCache.get(locale);
  if (known !== undefined) return known;
  const args = ['-C', 'lc_time', '-D', '/', '--config-file=/dev/null', `--lc_time=${locale}`];
  const found = await execProgram('postgres', args, { signal }).then(
    () => true,
    (error: unknown) => {
      if (error instanceof ProgramError && error.output.includes('invalid value for parameter "lc_time"')) return false;
      throw error;
    },
  );
  localeCache.set(locale, found);
  return found;
}

/** Finds the databases or collations that need a locale which the image lacks. Each is given as `name (locale)`. */
export async function findMissingLocales(objects: readonly ObjectLocale[], signal: AbortSignal): Promise<string[]> {
  const missing: string[] = [];
  for (const { name, collate, ctype } of objects) {
    for (const locale of new Set([collate, ctype])) {
      if (!(await hasLocale(locale, signal))) missing.push(`${name} (${locale})`);
    }
  }
  return missing;
}

export function readDatabaseLocales(session: Session, signal: AbortSignal): Promise<ObjectLocale[]> {
  const query = 'select datname as name, datcollate as collate, datctype as ctype from pg_database order by 1';
  return session.query<ObjectLocale>(query, signal);
}

/** Returns an error that names the databases whose locale the image lacks, or undefined if there are none. */
export async function checkDatabaseLocales(
  databases: readonly ObjectLocale[],
  signal: AbortSignal,
): Promise<BlockedError | undefined> {
  const missing = await findMissingLocales(databases, signal);
  const [problem] = formatNote(missing, 'These databases cannot be opened, since the image lacks their locale');
  return problem === undefined
    ? undefined
    : new BlockedError('LocaleMissing', `${problem} Set spec.image to one that has it.`);
}
