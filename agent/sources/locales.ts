import { ProgramError, run } from '../postgres/server/programs';
import type { Session } from '../postgres/sql/session';
import { BlockedError } from '../store/errors';
import { noteOn } from './notes';

interface LocaleUser {
  readonly name: string;
  readonly collate: string;
  readonly ctype: string;
}

const installed = new Map<string, boolean>();

/** It asks the image's PostgreSQL, since the agent has another C library. That needs no data directory. */
async function hasLocale(locale: string, signal: AbortSignal): Promise<boolean> {
  const known = installed.get(locale);
  if (known !== undefined) return known;
  const args = ['-C', 'lc_time', '-D', '/', '--config-file=/dev/null', `--lc_time=${locale}`];
  const found = await run('postgres', args, { signal }).then(
    () => true,
    (error: unknown) => {
      if (error instanceof ProgramError && error.output.includes('invalid value for parameter "lc_time"')) return false;
      throw error;
    },
  );
  installed.set(locale, found);
  return found;
}

/** The databases or collations that need a locale which the image lacks, each as `name (locale)`. */
export async function findMissingLocales(users: readonly LocaleUser[], signal: AbortSignal): Promise<string[]> {
  const missing: string[] = [];
  for (const { name, collate, ctype } of users) {
    for (const locale of new Set([collate, ctype])) {
      if (!(await hasLocale(locale, signal))) missing.push(`${name} (${locale})`);
    }
  }
  return missing;
}

export function readDatabaseLocales(session: Session, signal: AbortSignal): Promise<LocaleUser[]> {
  const query = 'select datname as name, datcollate as collate, datctype as ctype from pg_database order by 1';
  return session.query<LocaleUser>(query, signal);
}

/** Undefined if the image can open all of these databases. */
export async function checkDatabaseLocales(
  databases: readonly LocaleUser[],
  signal: AbortSignal,
): Promise<BlockedError | undefined> {
  const missing = await findMissingLocales(databases, signal);
  const [fault] = noteOn(missing, 'These databases cannot be opened, since the image lacks their locale');
  return fault === undefined
    ? undefined
    : new BlockedError('LocaleMissing', `${fault} Set spec.image to one that has it.`);
}
