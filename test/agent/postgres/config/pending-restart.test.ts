// Tests which changes of the agent's configuration file make a real server need a restart.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { Configuration, STANDBY_ACCESS } from '../../../../agent/postgres/config/configuration';
import { findPendingRestart } from '../../../../agent/postgres/config/pending-restart';
import type { Instance } from '../../../../agent/postgres/instance';
import { Session } from '../../../../agent/postgres/sql/session';
import { Volume } from '../../../../agent/postgres/volume/volume';
import type { ClusterSpec } from '../../../../lib/api/v1/cluster/kind';
import { runningAsRoot } from '../../../../sandbox/layout';
import { ensurePostgreSQL } from '../../../../sandbox/tools/catalog';
import { buildInstanceConfig, planCluster } from '../../../controller/cluster/decisions';
import { observed, settings } from '../../../controller/cluster/fixtures';
import { eventually } from '../../../support/eventually';
import { createIdleSupervisor } from '../../../support/idle-supervisor';

jest.setTimeout(300_000);

const NOBODY = 65534;
const noIdentity = { cert: '', key: '', ca: '' };
const credentials = { tls: noIdentity, server: noIdentity, certificatesDigest: '', appPassword: '', logins: [] };
const { signal } = new AbortController();
const buildConfig = (spec: Partial<ClusterSpec>) => buildInstanceConfig(planCluster(observed({ spec }), settings));

let folder: string, bin: string, configuration: Configuration;
const session = new Session(() => ({ host: folder, port: configuration.placement.port }));

function program(name: string, ...args: string[]): void {
  if (runningAsRoot) execFileSync('chown', ['-R', `${NOBODY}`, folder]);
  const user = runningAsRoot ? { uid: NOBODY, gid: NOBODY } : {};
  execFileSync(path.join(bin, name), [...args, '-D', 'pgdata'], { cwd: folder, stdio: 'ignore', ...user });
}

async function restart(spec: Partial<ClusterSpec>): Promise<void> {
  session.close();
  await configuration.update(buildConfig(spec), credentials);
  const alone = { ssl: 'off', listen_addresses: '', logging_collector: 'off', synchronous_standby_names: '' };
  configuration.prepareStart(STANDBY_ACCESS, { ...alone, fsync: 'off' });
  program('pg_ctl', 'restart', '-l', 'server.log', '-o', `--config-file=${configuration.file}`);
}

async function pendingAfter(spec: Partial<ClusterSpec>): Promise<string[]> {
  const loadedAt = () => session.row('select pg_conf_load_time()::text', signal);
  const before = await loadedAt();
  await configuration.update(buildConfig(spec), credentials);
  program('pg_ctl', 'reload');
  await eventually(async () => expect(await loadedAt()).not.toEqual(before), { intervalMs: 10 });
  const instance = { configuration, raisedSettings: [], dataDir: path.join(folder, 'pgdata') } as unknown as Instance;
  return (await findPendingRestart(instance, session, signal)).pendingRestart;
}

beforeAll(async () => {
  bin = await ensurePostgreSQL('17');
  folder = mkdtempSync('/tmp/howdah-restart-');
  program('initdb', '-U', 'postgres', '--no-sync', '--locale=C');
  process.env.PATH = `${bin}:${process.env.PATH}`;
  const dataDir = path.join(folder, 'pgdata');
  const names = { pod: 'db-0', namespace: 'billing', cluster: 'db', address: '127.0.0.1', listenAddress: undefined };
  const environment = { ...names, volumeDir: folder, dataDir, runDir: folder, memoryBytes: 2 ** 27 };
  configuration = new Configuration(
    environment,
    await Volume.open(folder, dataDir),
    17,
    buildConfig({}),
    credentials,
    createIdleSupervisor(),
  );
});

afterAll(() => {
  session.close();
  program('pg_ctl', 'stop', '-m', 'immediate');
  rmSync(folder, { recursive: true });
});

test('a value that the server replaces at its start causes no pending restart until the spec changes it', async () => {
  const parameters = {
    transaction_buffers: 0,
    commit_timestamp_buffers: 0,
    subtransaction_buffers: 0,
    wal_buffers: -1,
  };
  await restart({ parameters });
  expect(await pendingAfter({ parameters })).toEqual([]);
  const flagged = await session.query('select name from pg_settings where pending_restart', signal);
  expect(flagged).toContainEqual({ name: 'transaction_buffers' });
  expect(await pendingAfter({ parameters: { ...parameters, transaction_buffers: 64, max_connections: 120 } })).toEqual([
    'max_connections',
    'transaction_buffers',
  ]);
  expect(await pendingAfter({ parameters })).toEqual([]);
});

test('declaring pg_stat_statements causes a pending restart, which loads it', async () => {
  const spec = { databases: [{ name: 'app', extensions: ['pg_trgm', 'pg_stat_statements'] }] };
  await restart({});
  await session.query('create extension pg_stat_statements schema public', signal);
  const read = () => session.query('select from public.pg_stat_statements', signal);
  await expect(read()).rejects.toThrow('must be loaded');
  expect(await pendingAfter(spec)).toEqual(['shared_preload_libraries']);
  await restart(spec);
  expect(await pendingAfter(spec)).toEqual([]);
  expect(await read()).not.toEqual([]);
  expect(await pendingAfter({})).toEqual(['shared_preload_libraries']);
});
