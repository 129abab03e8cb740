import { isDeepStrictEqual } from 'node:util';
import { escapeIdentifier } from 'pg';
import { getErrorMessage } from '../../../kube/errors';
import { type CollationReport, MAX_REPORTED_NAMES } from '../../../lib/api/wire/collations';
import type { Session } from '../../postgres/sql/session';
import {
  refuseUnsafeEventTriggers,
  type ServerEndpoint,
  withSuperuserSession,
} from '../../postgres/sql/superuser-session';
import { assessCollations, type CollationAssessment } from './assess';
import { readCollations } from './catalog';
import { readLibcVersion } from './libc';
import { CollationRecords } from './records';

const SERVER = 'select pg_is_in_recovery() as standby, pg_backend_pid() as pid';
// A connection limit of -2 marks a database whose DROP was interrupted.
const DATABASES = 'select datname as name, datallowconn and datconnlimit <> -2 as open from pg_database order by 1';
const NO_SUCH_DATABASE = '3D000';

type DatabaseAssessment = CollationAssessment & { readonly database: string };

/**
 * Searches every database of a server for indexes whose collation has changed. A primary also saves a record of what it
 * has seen, and updates a collation's version in PostgreSQL's catalog once its indexes are rebuilt.
 *
 * @param warn is called when a write fails. The next check tries the write again.
 */
export function checkCollations(
  server: ServerEndpoint,
  warn: (message: string, error: unknown) => void,
  signal: AbortSignal,
): Promise<CollationReport | undefined> {
  return withSuperuserSession(server, 'postgres', async (catalog) => {
    const { standby, pid } = await catalog.row<{ standby: boolean; pid: number }>(SERVER, signal);
    const libc = await readLibcVersion(pid);
    const databases = await catalog.query<{ name: string; open: boolean }>(DATABASES, signal);
    const records = new CollationRecords(catalog);
    const savedRecords = await records.read(signal);
    const assessments: DatabaseAssessment[] = [];
    const failures: string[] = [];

    const checkDatabase = async (database: string, session: Session): Promise<void> => {
      const found = await readCollations(session, server.major, libc, signal);
      const savedRecord = savedRecords?.get(database);
      const assessed = assessCollations(found, savedRecord, server.major);
      assessments.push(...assessed.assessments.map((assessment) => ({ ...assessment, database })));
      // A database that only ever sorts by code point needs no record.
      if (standby || !(savedRecord || found.collations.length > 0 || found.librariesChanged)) return;
      try {
        if (!isDeepStrictEqual(assessed.record, savedRecord)) await records.save(database, assessed.record, signal);
        await refreshCatalogVersions(session, database, assessed.assessments, signal);
      } catch (error) {
        warn(`Could not note the collation versions of the database ${database}`, error);
      }
    };

    for (const { name } of databases.filter(({ open }) => open)) {
      await withSuperuserSession(server, name, (session) => checkDatabase(name, session)).catch((error: unknown) => {
        signal.throwIfAborted();
        if ((error as { code?: string }).code !== NO_SUCH_DATABASE) failures.push(`${name}: ${getErrorMessage(error)}`);
      });
    }
    // If the server has stopped meanwhile, this query throws, so that the failures caused by the stop are not reported.
    const remaining = await catalog.query<{ name: string }>(DATABASES, signal);
    const dropped = [...(savedRecords?.keys() ?? [])].filter(
      (database) => !remaining.some(({ name }) => name === database),
    );
    if (!standby) for (const database of dropped) await records.remove(database, signal);
    return savedRecords || assessments.length + failures.length > 0
      ? buildReport(assessments, failures, standby)
      : undefined;
  });
}

/**
 * Updates the versions in the catalog, which ends PostgreSQL's own warnings. Only the superuser may do this for the
 * built-in collations.
 */
async function refreshCatalogVersions(
  session: Session,
  database: string,
  assessments: readonly CollationAssessment[],
  signal: AbortSignal,
): Promise<void> {
  for (const { collation, atRisk } of assessments) {
    const { name, version, catalogVersion } = collation;
    // PostgreSQL refuses a change from or to no version.
    if (atRisk.length > 0 || version === null || catalogVersion === null || version === catalogVersion) continue;
    await refuseUnsafeEventTriggers(session, signal);
    const statement =
      name === null
        ? `alter database ${escapeIdentifier(database)} refresh collation version`
        : `alter collation ${name} refresh version`;
    await session.query(statement, signal);
  }
}

function buildReport(
  all: readonly DatabaseAssessment[],
  failures: readonly string[],
  standby: boolean,
): CollationReport {
  const assessments = all.filter(({ atRisk }) => atRisk.length > 0);
  const changes = distinct(
    assessments.map(({ collation: { locale, provider, version }, from }) => ({
      collation: `${locale.slice(0, 64)} (${provider === 'icu' ? 'ICU' : 'libc'})`,
      from: from?.slice(0, 64) ?? null,
      to: version,
    })),
  );
  const indexes = distinct(
    assessments.flatMap(({ database, atRisk }) => atRisk.map(({ name }) => ({ database, index: name }))),
  );
  return {
    changes: changes.slice(0, MAX_REPORTED_NAMES),
    indexes: indexes.slice(0, MAX_REPORTED_NAMES),
    count: indexes.length,
    differsFromPrimary: standby && assessments.some(({ changed }) => changed),
    failures: failures.slice(0, MAX_REPORTED_NAMES).map((failure) => failure.slice(0, 300)),
  };
}

function distinct<T>(items: readonly T[]): T[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
