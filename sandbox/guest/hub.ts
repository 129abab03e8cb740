import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import path from 'node:path';
import { HUB, isolationTools, onHost } from '../network/namespaces';
import { ProcessRecords } from '../process/records';
import type { Command } from '../process/run';
import type { Sandbox } from '../settings';

export function logFile({ layout }: Sandbox, name: string): string {
  return path.join(layout.logs, `${name}.log`);
}

/** Starts a program in the hub's network namespace. The program outlives this process, and ends with the sandbox. */
export function startInHub(sandbox: Sandbox, name: string, command: Command, env: NodeJS.ProcessEnv = {}): void {
  // This throws on a loopback network, where the program would run in the network of this machine.
  isolationTools(sandbox);
  const [program, ...args] = onHost(sandbox, HUB, command);
  const output = openSync(logFile(sandbox, name), 'a', 0o600);
  const child = spawn(program, args, {
    cwd: sandbox.layout.private,
    env: { PATH: process.env.PATH, ...env },
    detached: true,
    stdio: ['ignore', output, output],
  });
  closeSync(output);
  child.unref();
  if (child.pid !== undefined) new ProcessRecords(sandbox.layout.processes).add(name, child.pid);
}
