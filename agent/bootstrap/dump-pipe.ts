import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { programEnvironment } from '../postgres/server/programs';

/** Through a pipe, so that the dump takes no room on the volume. */
export async function dumpAndRestore(
  dumpArgs: readonly string[],
  restoreArgs: readonly string[],
  onBytes: (bytes: number) => void,
  signal: AbortSignal,
): Promise<void> {
  const dump = spawn('pg_dump', dumpArgs, { env: programEnvironment(), signal });
  // The dump brings the database's settings. They may name a role, and read-only is the usual way to stop writes.
  const env = programEnvironment({ PGOPTIONS: '-c default_transaction_read_only=off -c role=none' });
  const restore = spawn('pg_restore', restoreArgs, { env, signal });
  let bytes = 0;
  dump.stdout.on('data', (chunk: Buffer) => onBytes((bytes += chunk.length))).pipe(restore.stdin);
  // If pg_restore ends first, its exit status says why, and pg_dump must not wait for a reader.
  restore.stdin.on('error', () => undefined);
  restore.on('exit', (code) => (code === 0 ? dump.stdout.resume() : dump.stdout.destroy()));
  const complaints = [tailOf(dump.stderr), tailOf(restore.stderr)];
  const ends = await Promise.allSettled([once(dump, 'close'), once(restore, 'close')]);
  for (const end of ends) if (end.status === 'rejected') throw end.reason;
  if (dump.exitCode === 0 && restore.exitCode === 0) return;
  // One that the kernel ends for lack of memory prints nothing.
  const killed = [dump, restore]
    .filter(({ signalCode }) => signalCode !== null && signalCode !== 'SIGPIPE')
    .map(({ spawnfile, signalCode }) => `${spawnfile} was ended by ${signalCode}.`);
  throw new Error([...killed, ...complaints.map((read) => read())].filter(Boolean).join(' ').trim());
}

function tailOf(stream: Readable): () => string {
  let text = '';
  stream.on('data', (chunk: Buffer) => void (text = (text + chunk.toString()).slice(-4096)));
  return () =>
    text
      .slice(Math.max(0, text.search(/pg_\w+: error/)))
      .replace(/\s+/g, ' ')
      .slice(0, 500);
}
