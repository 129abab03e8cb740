import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { primaryHost } from '../../../lib/api/v1/cluster/access-names';
import { findFreePort } from '../../support/free-port';
import type { Instance } from '../../support/instances';
import type { Shell } from '../plain-postgres';

const HOST = '127.0.0.1';

/**
 * Matches the settings that may differ: those that locate a server's files and peers, and those of the current session.
 */
const PLACEMENT =
  /^(port|listen_addresses|unix_socket_directories|data_directory|log_directory|\w+_file|primary_\w+|application_name)$/;
/** The copied configuration still has the values that the primary was promoted with, so standbys override them. */
const AS_STANDBY = '--hot-standby=on --recovery-target-timeline=latest';
const SETTINGS = "select name || '=' || setting as line from pg_settings order by name";
const STREAMING = "select count(*) from pg_stat_replication where state = 'streaming'";

export interface Twin {
  readonly address: { readonly host: string; readonly port: number };
  /** The settings in which the copy's primary differs from the cluster's, other than those in `PLACEMENT`. */
  readonly differences: string[];
}

/**
 * Copies a cluster into three plain servers: its data, its files of settings, its certificates, and so its quorum and
 * its TLS between the servers. Only the agents are missing.
 */
export async function startTwin(primary: Instance, shell: Shell, folder: string): Promise<Twin> {
  const { db } = primary;
  const [{ file, names }] = await primary.superuser(
    "select current_setting('config_file') as file, current_setting('synchronous_standby_names') as names",
  );
  const conf = path.dirname(file);
  for (const name of readdirSync(conf)) {
    const text = readFileSync(path.join(conf, name), 'utf8').replaceAll(conf, path.join(folder, 'conf'));
    writeFileSync(path.join(folder, `given.${name}`), text);
  }
  const peer = ({ host, port }: Twin['address']): string =>
    `host=${primaryHost(db.name, db.namespace)} hostaddr=${host} port=${port} user=postgres sslmode=verify-full ` +
    `sslcert=${folder}/conf/tls.crt sslkey=${folder}/conf/tls.key sslrootcert=${folder}/conf/server-ca.crt`;
  const start = (name: string, port: number, options = ''): string =>
    `pg_ctl start -D ${name} -l ${name}.log -o "--config-file=${folder}/conf/postgresql.conf ` +
    `-h ${HOST} -p ${port} -k ${folder} --log-directory=log ${options}" || { tail ${name}.log ${name}/log/* >&2; exit 1; }`;

  const address = { host: HOST, port: await findFreePort(HOST) };
  await shell(`
    mkdir conf
    for file in given.*; do install -m 600 $file conf/\${file#given.}; done
    sed -i '/^primary_/d' conf/postgresql.conf
    pg_basebackup -D primary -d '${peer(await db.address({ pod: primary.name }))}' --checkpoint=fast
    rm -f primary/standby.signal
    ${start('primary', address.port)}
    until pg_isready -h ${HOST} -p ${address.port}; do ((SECONDS < 120)); sleep 0.1; done`);
  const standbys = [...String(names).matchAll(/"(\w+)"/g)].map(([, name = '']) => name);
  for (const name of standbys) {
    await shell(`
      pg_basebackup -D ${name} -d '${peer(address)} application_name=${name}' -R -C -S ${name} --checkpoint=fast
      ${start(name, await findFreePort(HOST), AS_STANDBY)}`);
  }
  const ask = (sql: string): string => `psql -XAt '${peer(address)} dbname=postgres' -c "${sql}"`;
  await shell(`until [ "$(${ask(STREAMING)})" = ${standbys.length} ]; do ((SECONDS < 120)); sleep 0.1; done`);

  const theirs = (await shell(ask(SETTINGS))).split('\n');
  const ours: string[] = (await primary.superuser(SETTINGS)).map(({ line }) => line);
  const differences = ours.filter((line) => !theirs.includes(line) && !PLACEMENT.test(line.split('=')[0] ?? ''));
  return { address, differences };
}
