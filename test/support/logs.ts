import { existsSync, readFileSync } from 'node:fs';
import type { Client } from 'pg';
import { syslogFile } from '../../sandbox/syslog';
import type { Database } from './database';
import { kubectl } from './kubectl';
import { PASSWORD_STATEMENTS } from './password-statements';
import { sandboxUnderTest } from './sandbox';

/** Reads and parses a container's log. Throws unless every line is JSON. */
export async function readContainerLog({ namespace }: Database, pod: string, container = 'postgresql'): Promise<any[]> {
  const lines = (await kubectl(['logs', pod, '-n', namespace, '-c', container])).split('\n');
  // What follows the last newline is empty, or still being written.
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** Reads the audit records of a database that an rsyslog server has received. The default is the platform's server. */
export function readSyslogRecords({ name, namespace }: Database, file = syslogFile(sandboxUnderTest())): any[] {
  const lines = existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  return lines
    .map((line) => JSON.parse(line))
    .filter(({ hostname }) => hostname.startsWith(`${name}-`) && hostname.endsWith(`.${namespace}`))
    .map(({ msg, ...header }) => ({ ...header, ...JSON.parse(msg) }));
}

/** Runs all of `PASSWORD_STATEMENTS`. Most of the statements fail, which makes PostgreSQL log them. */
export async function sendPasswords(connection: Client): Promise<void> {
  for (const each of PASSWORD_STATEMENTS) {
    await (typeof each === 'string' ? connection.query(each) : connection.query(...each)).catch(() => undefined);
  }
}
