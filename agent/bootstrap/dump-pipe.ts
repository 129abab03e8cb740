import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { buildProgramEnvironment } from '../postgres/server/programs';

/** Pipes pg_dump into pg_restore, so that the dump takes no space on the volume. */
export async function dumpAndRestore(
  dumpArgs: readonly string[],
  restoreArgs: readonly string[],
  onBytes: (bytes: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const dump = spawn('pg_dump', dumpArgs, { env: buildProgramEnvironment(), signal });
  // The dump includes the database's settings, which must not apply to pg_restore. They may set a role, and they often
  // make the database read-only, since that is the usual way to stop writes before a migration.
  const env = buildProgramEnvironment({ PGOPTIONS: '-c default_transaction_read_only=off -c role=none' });
  const restore = spawn('pg_restore', restoreArgs, { env, signal });
  let bytes = 0;
  dump.stdout.on('data', (chunk: Buffer) => onBytes((bytes += chunk.length))).pipe(restore.stdin);
  // If pg_restore ends first, its exit status says why, and pg_dump must not wait for a reader.
  restore.stdin.on('error', () => undefined);
  restore.on('exit', (code) => (code === 0 ? dump.stdout.resume() : dump.stdout.destroy()));
  const errorReaders = [captureErrors(dump.stderr), captureErrors(restore.stderr)];
  const results = await Promise.allSettled([once(dump, 'close'), once(restore, 'close')]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  if (dump.exitCode === 0 && restore.exitCode === 0) return;
  // A program that the kernel kills for lack of memory prints nothing, so the message names the signal.
  const killed = [dump, restore]
    .filter(({ signalCode }) => signalCode !== null && signalCode !== 'SIGPIPE')
    .map(({ spawnfile, signalCode }) => `${spawnfile} was ended by ${signalCode}.`);
  throw new Error([...killed, ...errorReaders.map((read) => read())].filter(Boolean).join(' ').trim());
}

/** Keeps the end of a program's stderr. The returned function gives a short excerpt, from the first error on. */
function captureErrors(stream: Readable): () => string {
  let text = '';
  stream.on('data', (chunk: Buffer) => void (text = (text + chunk.toString()).slice(-4096)));
  return () =>
    text
      .slice(Math.max(0, text.search(/pg_\w+: error/)))
      .replace(/\s+/g, ' ')
      .slice(0, 500);
}
