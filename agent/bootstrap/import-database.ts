import { escapeIdentifier, escapeLiteral } from 'pg';
import type { PrivateServer } from '../postgres/server/private-server';
import type { Session } from '../postgres/sql/session';
import { mebibytes, type Progress } from '../runtime/progress';
import { noteOn } from '../sources/notes';
import type { SourceServer } from '../sources/source-server';
import { TABLES } from '../sources/user-tables';
import { BlockedError } from '../store/errors';
import { dumpAndRestore } from './dump-pipe';
import { makeLogged } from './import-unlogged';

export interface SourceDatabase {
  readonly name: string;
  readonly owner: string;
  readonly encoding: string;
  readonly collate: string;
  readonly ctype: string;
}

/** Rows by table. They are text, since a count may exceed what a double holds. */
export type RowCounts = ReadonlyMap<string, string>;

/** The agent works in `postgres` as the superuser, so what users kept there gets a database of its own. */
export function importedName(database: string): string {
  return database === 'postgres' ? 'imported_postgres' : database;
}

/** Copies one database as of one moment, and counts the rows of that moment on both sides. */
export async function importDatabase(
  database: SourceDatabase,
  source: SourceServer,
  target: PrivateServer,
  progress: Progress,
  signal: AbortSignal,
): Promise<{ rows: RowCounts; notes: string[] }> {
  const name = importedName(database.name);
  const renamed = name !== database.name;
  if (renamed) await target.within('postgres', (session) => session.query(createDatabase(name, database), signal));

  const { counts: expected, unreadable } = await source.within(database.name, signal, async (session) => {
    await session.query('begin isolation level repeatable read, read only', signal);
    const { id } = await session.row<{ id: string }>('select pg_export_snapshot() as id', signal);
    const dump = ['--format=custom', '--compress=0', '--no-subscriptions', '--no-password', `--snapshot=${id}`];
    const restore = ['--exit-on-error', '--no-tablespaces', ...(renamed ? [] : ['--create'])];
    await dumpAndRestore(
      [...dump, `--dbname=${source.conninfo({ dbname: database.name })}`],
      [...restore, `--dbname=${target.conninfo(renamed ? name : 'postgres')}`],
      (bytes) => progress(`${mebibytes(bytes)} copied`),
      signal,
    );
    progress('counting rows');
    return countRows(session, signal);
  });

  return target.within(name, async (session) => {
    const { changed, left } = await makeLogged(session, signal);
    const { counts: found } = await countRows(session, signal);
    for (const table of unreadable) found.delete(table);
    const differences = compareRows(expected, found);
    if (differences.length > 0) {
      const message = `The copy of ${database.name} differs from its source: ${differences.slice(0, 5).join('; ')}.`;
      throw new BlockedError('RowCountMismatch', `${message} Was a table truncated or altered meanwhile?`);
    }
    progress('gathering statistics');
    await session.query('analyze', signal);
    for (const table of left) found.delete(table);
    const notes = [
      ...noteOn(
        changed,
        `These were unlogged in ${name}, and are logged now, so that a restart or a failover keeps them`,
      ),
      ...noteOn(left, `These tables of ${name} stay unlogged, so their rows are not counted and will be lost`),
      ...noteOn(unreadable, `These tables of ${name} are empty, since they were unlogged and the source is a standby`),
    ];
    return { rows: found, notes };
  });
}

/** Returns whether the database was set to be read-only. */
export async function makeWritable(session: Session, signal: AbortSignal): Promise<boolean> {
  const find = `
    select format('alter database %I reset default_transaction_read_only', datname) as statement
    from pg_db_role_setting join pg_database d on d.oid = setdatabase, unnest(setconfig) as setting
    where datname = current_database() and setrole = 0 and setting ~ '^default_transaction_read_only='`;
  const [found] = await session.query<{ statement: string }>(find, signal);
  if (found) await session.query(found.statement, signal);
  return found !== undefined;
}

export function compareRows(expected: RowCounts, found: RowCounts): string[] {
  const show = (count: string | undefined): string => (count === undefined ? 'no such table' : `${count} rows`);
  return [...new Set([...expected.keys(), ...found.keys()])]
    .filter((table) => expected.get(table) !== found.get(table))
    .map((table) => `${table}: ${show(expected.get(table))} there, ${show(found.get(table))} here`);
}

function createDatabase(name: string, { owner, encoding, collate, ctype }: SourceDatabase): string {
  const locale = `lc_collate ${escapeLiteral(collate)} lc_ctype ${escapeLiteral(ctype)}`;
  const options = `owner ${escapeIdentifier(owner)} template template0 encoding ${escapeLiteral(encoding)} ${locale}`;
  return `create database ${escapeIdentifier(name)} ${options}`;
}

/** A standby has no rows of an unlogged table, and refuses to read it. */
async function countRows(
  session: Session,
  signal: AbortSignal,
): Promise<{ counts: Map<string, string>; unreadable: string[] }> {
  // A policy that would hide rows then gives an error, and not a count that is too low.
  await session.query('set row_security = off', signal);
  const counts = new Map<string, string>();
  const tables = await session.query<{ name: string; unreadable: boolean }>(TABLES, signal);
  for (const { name } of tables.filter(({ unreadable }) => !unreadable)) {
    counts.set(name, (await session.row<{ count: string }>(`select count(*) from only ${name}`, signal)).count);
  }
  return { counts, unreadable: tables.filter(({ unreadable }) => unreadable).map(({ name }) => name) };
}
