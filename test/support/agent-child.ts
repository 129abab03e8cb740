import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import path from 'node:path';
import { ExtendedKeyUsage } from '@peculiar/x509';
import { buildSync } from 'esbuild';
import type { Credentials } from '../../agent/runtime/credentials';
import type { Environment } from '../../agent/runtime/environment';
import { primaryHost } from '../../lib/api/v1/cluster/access-names';
import type { ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { INSTANCE_COMMON_NAME } from '../../lib/api/wire/instance';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import { runningAsRoot } from '../../sandbox/layout';
import { ensurePostgreSQL, ensureToolkit } from '../../sandbox/tools/catalog';
import { buildInstanceConfig, planCluster } from '../controller/cluster/decisions';
import { observed, settings } from '../controller/cluster/fixtures';
import type { AnyCalls, Message } from './agent-calls';
import { createExternalCa } from './external-ca';
import { findFreePort } from './free-port';

const NOBODY = 65534;
export const HOST = '127.0.0.1';

let credentials: Promise<Credentials> | undefined;

async function issueCredentials(): Promise<Credentials> {
  const issue = await createExternalCa('instances');
  const usages = [ExtendedKeyUsage.serverAuth, ExtendedKeyUsage.clientAuth];
  const issued = await issue({ names: [primaryHost('db', 'team')], commonName: INSTANCE_COMMON_NAME, usages });
  const tls = { cert: issued['tls.crt'], key: issued['tls.key'], ca: issued['ca.crt'] };
  return { tls, server: tls, certificatesDigest: '', appPassword: 'of the application', logins: undefined };
}

/** All instances of a test file get the same credentials, so they trust each other. */
export const instanceCredentials = (): Promise<Credentials> => (credentials ??= issueCredentials());

/** The configuration that the controller would give an agent for this spec. */
export function buildConfig(spec: Partial<ClusterSpec> = {}): InstanceConfig {
  return buildInstanceConfig(planCluster(observed({ spec }), settings));
}

/** Runs parts of the agent on an empty volume. They need a child process, because PostgreSQL refuses to run as root. */
export class AgentChild<Calls extends AnyCalls> {
  /** What the program has logged through `sendLine`. */
  readonly lines: any[] = [];
  readonly folder = mkdtempSync('/tmp/howdah-agent-');
  readonly dataDir = path.join(this.folder, 'pgdata');
  /** The folder of the server's socket. */
  protected readonly runDir = path.join(this.folder, 'run');
  protected port = 0;
  private readonly waiting: ((answer: Message) => void)[] = [];
  private child: ChildProcess | undefined;

  /** @throws if the call fails in the process. */
  async call<Name extends keyof Calls>(
    name: Name,
    ...args: Parameters<Calls[Name]>
  ): Promise<Awaited<ReturnType<Calls[Name]>>> {
    const { result, error } = await new Promise<Message>((resolve) =>
      this.child!.send({ id: this.waiting.push(resolve) - 1, name, args }),
    );
    if (error !== undefined) throw new Error(error);
    return result as Awaited<ReturnType<Calls[Name]>>;
  }

  protected get running(): boolean {
    return this.child?.connected === true;
  }

  /** Starts a program that uses `answerCalls`, with that PostgreSQL on its PATH. Returns the environment for its agent. */
  protected async launch(program: string, major: number, pod: string, memoryBytes: number): Promise<Environment> {
    const { folder, dataDir, runDir } = this;
    const bin = await ensurePostgreSQL(String(major));
    const toolkit = path.join(await ensureToolkit(), 'bin');
    const outfile = path.join(folder, 'program.js');
    buildSync({ entryPoints: [program], outfile, bundle: true, platform: 'node', external: ['pg-native'] });
    mkdirSync(runDir);
    if (runningAsRoot) for (const each of [folder, runDir]) chownSync(each, NOBODY, NOBODY);
    this.child = fork(outfile, {
      execPath: path.join(toolkit, 'node'),
      execArgv: [],
      cwd: folder,
      env: { PATH: `${bin}:${toolkit}:/usr/bin:/bin` },
      ...(runningAsRoot && { uid: NOBODY, gid: NOBODY }),
    });
    this.child.on('message', (message: Message) =>
      message.line ? this.lines.push(message.line) : this.waiting[message.id!]!(message),
    );
    this.port = await findFreePort(HOST);
    const names = { pod, namespace: 'team', cluster: 'db', address: HOST, listenAddress: HOST, port: this.port };
    return { ...names, volumeDir: folder, dataDir, runDir, memoryBytes };
  }

  /** Ends the process by a signal, or else by closing its channel, and removes the volume. */
  protected async end(signal?: NodeJS.Signals): Promise<void> {
    const { child } = this;
    if (child?.connected) {
      if (signal) child.kill(signal);
      else child.disconnect();
      await once(child, 'exit');
    }
    rmSync(this.folder, { recursive: true, force: true });
  }
}
