import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { constants, tmpdir } from 'node:os';
import path from 'node:path';
import type { Duplex } from 'node:stream';
import { type Command, Option } from 'commander';
import { getErrorMessage } from '../../../kube/errors';
import { portForward } from '../../../kube/port-forward';
import { getDatabasePort } from '../../../lib/api/derive/instances';
import { clusterChildNames } from '../../../lib/api/v1/names';
import { getInstance, type Instance, requirePrimary, type Survey, takeSurvey } from '../../cluster/survey';
import { createSecretReader, type Target } from '../../cluster/target';
import { addClusterCommand, createTarget, type GlobalOptions } from '../../command-line/options';
import { reportProgress } from '../../terminal/io';

interface PsqlOptions {
  readonly standby?: boolean;
  readonly instance?: string;
}

const LOOPBACK = '127.0.0.1';

export function registerPsql(program: Command): void {
  addClusterCommand(program, 'psql', 'Open psql as the role app. What follows -- is passed on')
    .argument('[psql-arguments...]')
    .addOption(new Option('--standby', 'connect to the standby that lags least').conflicts('instance'))
    .option('--instance <pod>', 'connect to this instance')
    .action(async (name: string, args: string[], options: PsqlOptions) => {
      if (program.opts<GlobalOptions>().output === 'json') {
        throw new Error("psql prints its own output, so -o json does not apply. Pass psql's options after --.");
      }
      process.exitCode = await psql(createTarget(program, name), args, options);
    });
}

export function chooseInstance(survey: Survey, { standby, instance }: PsqlOptions): Instance {
  if (instance !== undefined) return getInstance(survey, instance);
  if (!standby) return requirePrimary(survey);
  const [best] = survey.instances
    .filter(({ role, ready }) => role === 'standby' && ready)
    .sort((a, b) => (a.lagBytes ?? 0) - (b.lagBytes ?? 0));
  if (!best) throw new Error(`${survey.cluster.metadata.name} has no standby that is ready.`);
  return best;
}

/** Runs psql through a port-forward, and returns psql's exit code. */
async function psql(target: Target, args: readonly string[], options: PsqlOptions): Promise<number> {
  const { name, pod } = chooseInstance(await takeSurvey(target, 'never'), options);
  const port = getDatabasePort(pod);
  if (!pod || port === undefined) throw new Error(`The pod ${name} does not exist.`);
  const secret = await createSecretReader(target, clusterChildNames(target.name).appSecret);
  const open = (): Promise<Duplex> => portForward(target.client, pod.metadata, port);
  // Try the port-forward first, since psql would report a refusal only as a closed connection.
  (await open()).on('error', () => undefined).destroy();

  const server = await forwardLocally(open);
  const folder = await mkdtemp(path.join(tmpdir(), 'howdah-'));
  try {
    const caFile = path.join(folder, 'ca.crt');
    await writeFile(caFile, secret('ca.crt'));
    return await runPsql(args, {
      ...process.env,
      // A connection service file would override all the variables below.
      PGSERVICE: undefined,
      PGHOST: secret('host'),
      PGHOSTADDR: LOOPBACK,
      PGPORT: String((server.address() as AddressInfo).port),
      PGUSER: secret('username'),
      PGPASSWORD: secret('password'),
      PGDATABASE: secret('dbname'),
      PGSSLMODE: 'verify-full',
      PGSSLROOTCERT: caFile,
      PGGSSENCMODE: 'disable',
    });
  } finally {
    server.close();
    await rm(folder, { recursive: true, force: true });
  }
}

/**
 * Listens on a local port, and forwards each connection to the pod. One connection would not do, since psql opens more
 * to cancel a query and for `\connect`.
 */
async function forwardLocally(open: () => Promise<Duplex>): Promise<Server> {
  const server = createServer({ noDelay: true }, (local) => {
    local.on('error', () => local.destroy());
    open().then(
      (remote) => {
        let answered = false;
        remote.once('data', () => (answered = true));
        remote.on('error', (error) => {
          // Errors are printed only before the session has begun. After that psql reports them better, and a kubelet
          // reports even an ordinary close as an error.
          if (!answered) reportProgress(getErrorMessage(error));
          local.end();
        });
        local.on('close', () => remote.destroy());
        local.pipe(remote).pipe(local);
      },
      (error: unknown) => {
        reportProgress(getErrorMessage(error));
        local.destroy();
      },
    );
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  return server;
}

function runPsql(args: readonly string[], env: NodeJS.ProcessEnv): Promise<number> {
  return new Promise((resolve, reject) => {
    const child = spawn('psql', args, { stdio: 'inherit', env });
    // Ctrl-C reaches psql from the terminal, and must cancel its query without closing the forward.
    process.on('SIGINT', () => undefined);
    for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
    child.on('error', (error: NodeJS.ErrnoException) => {
      reject(error.code === 'ENOENT' ? new Error("psql is not on the PATH. Install PostgreSQL's client.") : error);
    });
    child.on('close', (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 1)));
  });
}
