import {
  createReadStream,
  createWriteStream,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { Secret } from '../../../kube/resources';
import { instanceSecretName } from '../../../lib/api/wire/instance';
import { run } from '../../../sandbox/process/run';
import { ensurePostgreSQL } from '../../../sandbox/tools/catalog';
import { client } from '../../support/client';
import type { Instance } from '../../support/instances';
import { sandboxUnderTest } from '../../support/sandbox';
import { Store } from '../../support/store';

export interface Timing {
  readonly backupSeconds: number;
  readonly restoreSeconds: number;
  readonly storedBytes: number;
}

export async function timed<T>(work: () => Promise<T>): Promise<[number, T]> {
  const startedAt = performance.now();
  const result = await work();
  return [(performance.now() - startedAt) / 1000, result];
}

/** Runs `work` in a temporary folder on the same disk as the volumes. */
async function inScratchFolder<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(path.join(sandboxUnderTest().layout.private, 'bench-'));
  return work(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
}

/**
 * Times pg_basebackup with Howdah's codec and level, and a thread for each core. It writes a local file, so it pays for
 * no upload, and its restore is only the unpacking.
 */
export function baseBackup({ db, name }: Instance): Promise<Timing> {
  return inScratchFolder(async (folder) => {
    const secret = await client.get(Secret, { name: instanceSecretName(db.name), namespace: db.namespace });
    for (const key of ['tls.crt', 'tls.key']) {
      writeFileSync(path.join(folder, key), Buffer.from(secret!.data![key]!, 'base64'), { mode: 0o600 });
    }
    const { host, port } = await db.address({ pod: name });
    const login = `host=${host} port=${port} user=postgres sslmode=require sslcert=tls.crt sslkey=tls.key`;
    const program = path.join(await ensurePostgreSQL((await db.get()).spec.version), 'pg_basebackup');
    const compress = `--compress=server-zstd:level=1,workers=${availableParallelism()}`;
    const args = ['-d', login, '-D', 'backup', '--format=tar', compress, '--wal-method=fetch', '--checkpoint=fast'];
    const [backupSeconds] = await timed(() => run([program, ...args], { cwd: folder }));
    const archive = path.join(folder, 'backup', 'base.tar.zst');
    const restored = path.join(folder, 'restored');
    mkdirSync(restored);
    const [restoreSeconds] = await timed(async () => {
      await run(['tar', '--zstd', '-xf', archive, '-C', restored]);
      await run(['sync', '--file-system', restored]);
    });
    return { backupSeconds, restoreSeconds, storedBytes: statSync(archive).size };
  });
}

/**
 * Times copying the database files, unchanged, to the store and back. They go in one object, to avoid a request per
 * file.
 */
export function plainCopy(instance: Instance, destination: string): Promise<Timing> {
  return inScratchFolder(async (folder) => {
    const store = new Store();
    const url = `${destination}/files`;
    const base = path.join(await instance.volumeFolder(), 'pgdata', 'base');
    const files = readdirSync(base, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile() && /^\d/.test(entry.name))
      .map(({ parentPath, name }) => ({
        file: path.join(parentPath, name),
        bytes: statSync(path.join(parentPath, name)).size,
      }))
      .filter(({ bytes }) => bytes > 0);
    const storedBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
    async function* contents(): AsyncGenerator<Buffer> {
      for (const { file, bytes } of files) yield* createReadStream(file, { end: bytes - 1, highWaterMark: 2 ** 20 });
    }
    const [backupSeconds] = await timed(() => store.upload(url, Readable.from(contents()), storedBytes));
    const [restoreSeconds] = await timed(async () =>
      pipeline(await store.download(url), createWriteStream(path.join(folder, 'files'), { flush: true })),
    );
    await store.delete(url);
    return { backupSeconds, restoreSeconds, storedBytes };
  });
}
