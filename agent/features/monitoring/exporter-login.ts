import { createHmac } from 'node:crypto';
import path from 'node:path';
import { EXPORTER_PASSWORD_FILE, EXPORTER_ROLE } from '../../../lib/api/v1/cluster/monitoring';
import { buildScramVerifier, matchesScramVerifier } from '../../postgres/sql/roles';
import type { Session } from '../../postgres/sql/session';
import type { Credentials } from '../../runtime/credentials';
import { replaceFile } from '../../runtime/files';

const ROLE_STATE = `
  select rolpassword as verifier,
    rolcanlogin and not rolsuper and pg_has_role(oid, 'pg_monitor', 'usage')
      and has_database_privilege(oid, 'postgres', 'connect') as usable
  from pg_authid where rolname = '${EXPORTER_ROLE}'`;

/**
 * Derives the exporter's password from the TLS key. All instances have the same key, so they agree on the password
 * without another Secret, and the password is renewed with the key.
 */
export function deriveExporterPassword({ tls }: Pick<Credentials, 'tls'>): string {
  return createHmac('sha256', tls.key).update(EXPORTER_ROLE).digest('hex');
}

/**
 * Writes the exporter's password file. The exporter reads it for each connection, and ignores it unless only its owner
 * has access.
 */
export function writeExporterPassword(folder: string, password: string): void {
  replaceFile(path.join(folder, EXPORTER_PASSWORD_FILE), `*:*:postgres:${EXPORTER_ROLE}:${password}\n`);
}

/** Keeps the exporter's role on the primary. */
export class ExporterRole {
  private verified: string | undefined;

  /** @param password is `undefined` if the role should be dropped. */
  async ensure(session: Session, password: string | undefined, signal: AbortSignal): Promise<void> {
    const [role] = await session.query<{ verifier: string | null; usable: boolean }>(ROLE_STATE, signal);
    const run = (...statements: string[]): Promise<unknown> => session.query(statements.join(';\n'), signal);
    if (password === undefined) {
      if (role) await run(`revoke all on database postgres from ${EXPORTER_ROLE}`, `drop role ${EXPORTER_ROLE}`);
      return;
    }
    const pair = `${role?.verifier} ${password}`;
    if (role?.usable && (pair === this.verified || matchesScramVerifier(role.verifier, password))) {
      this.verified = pair;
      return;
    }
    await run(
      `${role ? 'alter' : 'create'} role ${EXPORTER_ROLE} login inherit nosuperuser nocreatedb nocreaterole noreplication
        nobypassrls connection limit 5 password '${buildScramVerifier(password)}'`,
      `alter role ${EXPORTER_ROLE} set statement_timeout = '5s'`,
      `alter role ${EXPORTER_ROLE} set default_transaction_read_only = on`,
      `grant pg_monitor to ${EXPORTER_ROLE}`,
      `grant connect on database postgres to ${EXPORTER_ROLE}`,
    );
  }
}
