import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { Store } from '../../lib/api/wire/store';
import { programEnvironment, signalProcess } from '../postgres/server/programs';
import { findInImage } from '../runtime/search-path';
import { explainFailure } from './store-access';
import { StoreError } from './store-error';

export interface CallOptions {
  readonly signal?: AbortSignal;
  readonly env?: NodeJS.ProcessEnv;
  /** Called as a backup or a restore copies files. The output is then not kept, so memory does not grow with it. */
  readonly onProgress?: (percent: number) => void;
}

/** The toolkit's pgBackRest speaks only TLS. A store without TLS needs version 2.58 or later, from the database's image. */
export function pgBackRestFor({ endpoint }: Store): string {
  const program = endpoint?.startsWith('http://') ? findInImage('pgbackrest') : 'pgbackrest';
  if (program) return program;
  const fix = 'Use an https:// endpoint, or an image that has it on its PATH.';
  throw new StoreError('PgBackRestMissing', `The endpoint ${endpoint} needs pgBackRest 2.58 or later. ${fix}`);
}

/**
 * Runs pgBackRest, and gives its standard output. When cancelled, it returns only once that has ended.
 *
 * @throws StoreError
 */
export function runPgBackRest(args: readonly string[], store: Store, options: CallOptions = {}): Promise<string> {
  const { signal, onProgress } = options;
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const verbosity = onProgress ? ['--log-level-console=detail'] : [];
    // A group of its own, since its workers must end with it.
    const child = spawn(pgBackRestFor(store), [...verbosity, ...args], {
      env: programEnvironment(options.env),
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const kill = (): void => {
      if (child.pid !== undefined) signalProcess(-child.pid, 'SIGKILL');
    };
    let [output, complaints] = ['', ''];
    child.stderr.on('data', (chunk: Buffer) => (complaints = (complaints + chunk.toString()).slice(-65_536)));
    createInterface({ input: child.stdout }).on('line', (line) => {
      if (!onProgress) return void (output += `${line}\n`);
      const percent = /(?:backup|restore|match) file .*[( ](\d+)(?:\.\d+)?%\)/.exec(line)?.[1];
      if (percent) onProgress(Number(percent));
    });
    signal?.addEventListener('abort', kill);
    child.on('error', reject);
    child.on('exit', kill);
    child.on('close', (code, ended) => {
      signal?.removeEventListener('abort', kill);
      if (code === 0) resolve(output);
      else if (signal?.aborted) reject(signal.reason as Error);
      else reject(explainFailure(complaints || `it was ended by ${ended}.`, store, code ?? undefined));
    });
  });
}
