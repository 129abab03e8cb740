import { mkdirSync } from 'node:fs';
import path from 'node:path';
import type { ObjectMeta } from '../../kube/objects';
import type { Secret, Service } from '../../kube/resources';
import { writeAtomically } from '../atomic-file';
import { getObject } from '../kubectl';
import { shellQuote } from '../process/run';
import type { Sandbox } from '../settings';

/**
 * Returns a `psql` command that can be pasted into a shell. Cluster DNS names resolve only in pods, so the command
 * connects to the Service's address, and uses the Service's name only to verify the certificate. The password is
 * written to a file, to keep it out of the terminal and the process list.
 */
async function preparePsqlCommand(sandbox: Sandbox, { namespace, name }: ObjectMeta): Promise<string> {
  const { layout } = sandbox;
  const secret = await getObject<Secret>(sandbox, `/api/v1/namespaces/${namespace}/secrets/${name}-app`);
  const service = await getObject<Service>(sandbox, `/api/v1/namespaces/${namespace}/services/${name}-rw`);
  const value = (key: string): string => Buffer.from(secret.data?.[key] ?? '', 'base64').toString();

  const folder = path.join(layout.private, 'logins');
  const passfile = `${folder}/${namespace}.${name}`;
  const ca = `${passfile}.crt`;
  mkdirSync(folder, { recursive: true });
  writeAtomically(passfile, `*:*:*:*:${value('password').replace(/[:\\]/g, '\\$&')}\n`, 0o600);
  writeAtomically(ca, value('ca.crt'));
  const connection = Object.entries({
    host: value('host'),
    hostaddr: service.spec?.clusterIP,
    port: value('port'),
    dbname: value('dbname'),
    user: value('username'),
    passfile,
    sslmode: 'verify-full',
    sslrootcert: ca,
  }).map((setting) => setting.join('='));
  return [path.join(layout.bin, 'psql'), connection.join(' ')].map(shellQuote).join(' ');
}

/** Returns the text that tells the user how to use a sandbox that is up. */
export async function formatSummary(sandbox: Sandbox, databases: readonly ObjectMeta[]): Promise<string> {
  const connections = await Promise.all(
    databases.map(async (database) => `Connect to ${database.name}:\n  ${await preparePsqlCommand(sandbox, database)}`),
  );
  const variable = process.env.HOWDAH_SANDBOX ? `HOWDAH_SANDBOX=${shellQuote(sandbox.layout.folder)} ` : '';
  return [
    'The sandbox is up.',
    ...connections,
    `Use kubectl, psql and howdah:\n  eval "$(${variable}npm run -s sandbox -- env)"`,
    `Stop it and delete its data:\n  ${variable}npm run -s sandbox -- down`,
  ].join('\n\n');
}
