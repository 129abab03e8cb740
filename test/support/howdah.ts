import { spawn } from 'node:child_process';
import path from 'node:path';
import type { Database } from './database';
import { findSandboxUnderTest } from './sandbox';

export interface Exit {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

/**
 * Runs `howdah` until it exits, whatever its exit code. In the sandbox this runs the bundle on the PATH, and elsewhere
 * the source.
 */
export function runHowdah(args: readonly string[], input = ''): Promise<Exit> {
  const source = [process.execPath, '--import', 'tsx', path.join(__dirname, '../../cli/main.ts')];
  const [program = '', ...first] = findSandboxUnderTest() ? ['howdah'] : source;
  return new Promise((resolve, reject) => {
    const child = spawn(program, [...first, ...args], { env: process.env });
    const output = { stdout: '', stderr: '' };
    child.stdout.setEncoding('utf8').on('data', (chunk: string) => (output.stdout += chunk));
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => (output.stderr += chunk));
    child.stdin.on('error', () => undefined).end(input);
    child.on('error', reject).on('close', (code) => resolve({ code, ...output }));
  });
}

/** Runs a command on a database with `-o json`, and returns the result. If it fails, the error holds what it printed. */
export async function howdah(command: string, { name, namespace }: Database, ...args: string[]): Promise<any> {
  const { code, stdout, stderr } = await runHowdah([command, name, '-n', namespace, '-o', 'json', ...args]);
  if (code !== 0) throw new Error(`howdah ${command} ended with ${code}:\n${stderr}`);
  return JSON.parse(stdout);
}
