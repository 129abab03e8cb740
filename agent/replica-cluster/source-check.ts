import { existsSync } from 'node:fs';
import path from 'node:path';
import { DatabaseError } from 'pg';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import { MAX_WAL_SENDERS, SUPERUSER } from '../postgres/config/settings';
import { execProgram } from '../postgres/server/programs';
import type { Session } from '../postgres/sql/session';
import type { WithDatabase } from '../postgres/sql/superuser-session';
import { checkDatabaseLocales, findMissingLocales, readDatabaseLocales } from '../sources/locales';
import { formatNote } from '../sources/notes';
import { hasTables } from '../sources/user-tables';
import { BlockedError } from '../store/errors';

/** What does not work when a physical copy of a server runs in this image. */
export interface SourceCheck {
  /** Why the copy cannot be used. With several errors, it has the reason of the first and the messages of all. */
  readonly error?: BlockedError;
  /** Notes on what works only in part, or changes at the promotion. */
  readonly notes: readonly string[];
}

interface ServerFacts {
  readonly hasSuperuser: boolean;
  readonly walSenders: number;
  readonly readsPasswords: boolean;
  readonly databases: string[];
  readonly tablespaces: string[];
  readonly privileged: string[];
}

// Any role may read all of this.
const SERVER_FACTS = `
  select exists (select from pg_roles where rolname = '${SUPERUSER}' and rolsuper and rolcanlogin) as "hasSuperuser",
    current_setting('max_wal_senders')::int as "walSenders",
    has_table_privilege('pg_authid', 'select') as "readsPasswords",
    array(select datname::text from pg_database where datallowconn and datconnlimit <> -2 order by 1) as databases,
    array(select spcname::text from pg_tablespace where pg_tablespace_location(oid) like '/%' order by 1) as tablespaces,
    array(select rolname::text from pg_roles where rolname <> '${SUPERUSER}' and (rolsuper or rolreplication
      or rolcreaterole and current_setting('server_version_num')::int < 160000) order by 1) as privileged`;

const MD5_LOGINS = "select rolname as name from pg_authid where rolcanlogin and rolpassword like 'md5%' order by 1";
const EXTENSIONS = 'select extname as name from pg_extension order by 1';
const UNLOGGED_TABLES = `
  select oid::regclass::text as name from pg_class where relkind = 'r' and relpersistence = 'u' order by 1 limit 1000`;
// PostgreSQL records no use of the collations that are built in, which need no locale.
const USED_COLLATIONS = `
  select collname as name, collcollate as collate, collctype as ctype from pg_collation
  where collprovider = 'c' and oid in (select refobjid from pg_depend where refclassid = 'pg_collation'::regclass)
  order by 1`;

interface Contents {
  readonly extensions: string[];
  readonly collations: string[];
  readonly unlogged: string[];
  readonly unread: string[];
  usesPostgres: boolean;
}

/**
 * Checks the catalogs of a replica cluster's source, or of its copy, without changing anything.
 *
 * @param firstDatabase The database in which the shared catalogs are read.
 */
export async function checkSource(
  within: WithDatabase,
  firstDatabase: string,
  { access }: Pick<InstanceConfig, 'access'>,
  signal: AbortSignal,
): Promise<SourceCheck> {
  const { facts, locales, md5 } = await within(firstDatabase, async (session) => {
    const found = await session.row<ServerFacts>(SERVER_FACTS, signal);
    const logins = found.readsPasswords && access?.method !== 'md5' ? await readNames(session, MD5_LOGINS, signal) : [];
    return { facts: found, locales: await readDatabaseLocales(session, signal), md5: logins };
  });
  const errors = [await checkDatabaseLocales(locales, signal), ...findServerErrors(facts)].filter((each) => !!each);
  const contents = await readContents(within, facts.databases, signal);
  const sendersNote = `max_wal_senders is ${facts.walSenders}, as on the source, and falls to ${MAX_WAL_SENDERS} at the promotion.`;
  const postgresNote =
    'The database postgres has tables, and is closed to clients at the promotion. Move them, or use an import.';
  const notes = [
    ...formatNote(contents.extensions, 'The image lacks these extensions, so what uses them fails'),
    ...formatNote(contents.collations, 'The image lacks the locale of these collations, so what uses them fails'),
    ...formatNote(
      contents.unlogged,
      'These tables are unlogged, and will be empty unless they are SET LOGGED on the source',
    ),
    ...(contents.usesPostgres ? [postgresNote] : []),
    ...formatNote(md5, 'These roles cannot log in, since their password is stored as MD5'),
    ...formatNote(facts.privileged, 'These roles lose SUPERUSER, REPLICATION and the like at the promotion'),
    ...(facts.walSenders > MAX_WAL_SENDERS ? [sendersNote] : []),
    ...formatNote(contents.unread, 'These databases could not be checked'),
  ];
  const error = errors[0] && new BlockedError(errors[0].reason, errors.map(({ message }) => message).join(' '));
  return { error, notes };
}

export function buildSuperuserError(): BlockedError {
  const message = 'Howdah needs a superuser that may log in and a database, both named postgres.';
  return new BlockedError('SuperuserMissing', `${message} Create them on the source.`);
}

function findServerErrors({ hasSuperuser, databases, tablespaces }: ServerFacts): BlockedError[] {
  const fix = 'Move their contents to the default one and drop them, or use spec.bootstrap.import.';
  return [
    ...(hasSuperuser && databases.includes('postgres') ? [] : [buildSuperuserError()]),
    ...formatNote(tablespaces, 'These tablespaces cannot be copied').map(
      (problem) => new BlockedError('TablespacesUnsupported', `${problem} ${fix}`),
    ),
  ];
}

async function readContents(
  within: WithDatabase,
  databases: readonly string[],
  signal: AbortSignal,
): Promise<Contents> {
  const contents: Contents = { extensions: [], collations: [], unlogged: [], unread: [], usesPostgres: false };
  // An image without pg_config cannot say which extensions it has.
  const shareDir = await execProgram('pg_config', ['--sharedir'], { signal }).catch(() => undefined);
  const isMissing = (name: string): boolean =>
    shareDir !== undefined && !existsSync(path.join(shareDir.trim(), 'extension', `${name}.control`));
  for (const database of databases) {
    const locate = (names: string[]): string[] => names.map((name) => `${name} in ${database}`);
    try {
      await within(database, async (session) => {
        const collations = await session.query<{ name: string; collate: string; ctype: string }>(
          USED_COLLATIONS,
          signal,
        );
        contents.collations.push(...locate(await findMissingLocales(collations, signal)));
        contents.extensions.push(...locate((await readNames(session, EXTENSIONS, signal)).filter(isMissing)));
        contents.unlogged.push(...locate(await readNames(session, UNLOGGED_TABLES, signal)));
        if (database === 'postgres') contents.usesPostgres = await hasTables(session, signal);
      });
    } catch (error) {
      if (!(error instanceof DatabaseError || error instanceof BlockedError)) throw error;
      contents.unread.push(database);
    }
  }
  return contents;
}

async function readNames(session: Session, query: string, signal: AbortSignal): Promise<string[]> {
  return (await session.query<{ name: string }>(query, signal)).map(({ name }) => name);
}
