import { liveServer, visit } from '../access/guest';
import type { Instance } from '../postgres/instance';
import type { Session } from '../postgres/session';

/** Runs work on a connection of its own to that database. */
export type Within = <T>(database: string, work: (session: Session) => Promise<T>) => Promise<T>;

/** Runs work in a database of the server that the protocol has started. */
export function withinLive(instance: Instance): Within {
  return (database, work) => visit(liveServer(instance), database, work);
}

export async function inEachDatabase<T>(
  within: Within,
  signal: AbortSignal,
  work: (session: Session, database: string) => Promise<T>,
): Promise<T[]> {
  // A limit of -2 marks a database whose drop was cut short.
  const list = 'select datname as name from pg_database where datallowconn and datconnlimit <> -2 order by 1';
  const results: T[] = [];
  for (const { name } of await within('postgres', (session) => session.query<{ name: string }>(list, signal))) {
    results.push(await within(name, (session) => work(session, name)));
  }
  return results;
}
