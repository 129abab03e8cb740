import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import path from 'node:path';
import { log } from '../log';
import { HUB, onHost } from '../network/namespaces';
import { ProcessRecords } from '../process/records';
import type { Command } from '../process/run';
import type { Sandbox } from '../settings';

const RESTART_DELAY_MS = 1000;

export type DaemonName =
  | 'etcd'
  | 'api-server'
  | 'controller-manager'
  | 'scheduler'
  | 'node'
  | 'store'
  | 'syslog'
  | 'git'
  | 'redis'
  | 'argocd-repo-server'
  | 'argocd-application-controller';

export interface DaemonSpec {
  readonly name: DaemonName;
  readonly command: Command;
  readonly env?: Readonly<Record<string, string>>;
}

/** Turns `{ name: 'value' }` into `--name=value`. */
export function formatFlags(values: Readonly<Record<string, string | number | boolean>>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${value}`);
}

/** A program of the sandbox that is started again whenever it exits, until it is stopped. */
export class Daemon {
  private readonly records: ProcessRecords;
  /** Identifies the current run, and is undefined while the daemon is stopped. */
  private run?: symbol;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly spec: DaemonSpec,
  ) {
    this.records = new ProcessRecords(sandbox.layout.processes);
  }

  start(): void {
    if (!this.run) this.spawn();
  }

  async stop(): Promise<void> {
    this.run = undefined;
    await this.records.kill(this.spec.name);
  }

  private spawn(): void {
    const { layout } = this.sandbox;
    const { name, command, env } = this.spec;
    const run = (this.run = Symbol(name));
    const [program, ...args] = onHost(this.sandbox, HUB, command);
    const output = openSync(path.join(layout.logs, `${name}.log`), 'a', 0o600);
    const child = spawn(program, args, {
      cwd: layout.private,
      // The user's environment is left out, since a proxy or Git setting in it would misdirect these programs.
      env: { PATH: process.env.PATH, HOME: layout.private, ...env },
      stdio: ['ignore', output, output],
    });
    closeSync(output);
    if (child.pid !== undefined) this.records.add(name, child.pid);
    child.on('error', (error) => log(`${name}: ${error.message}`));
    child.on('close', (status, signal) => {
      if (this.run !== run) return;
      log(`${name} exited with ${signal ?? status}; starting it again`);
      setTimeout(() => this.run === run && this.spawn(), RESTART_DELAY_MS);
    });
  }
}
