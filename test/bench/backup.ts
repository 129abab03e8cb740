import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { Namespace } from '../../kube/resources';
import { specWithBackups } from '../support/backups';
import { client } from '../support/client';
import { Clusters, Database } from '../support/database';
import { eventually } from '../support/eventually';
import { howdah } from '../support/howdah';
import { AGENT, Instance } from '../support/instances';
import { uniqueName } from '../support/namespaces';
import { giveStoreCredentials, Store } from '../support/store';
import { baseBackup, plainCopy, timed } from './backup/baselines';
import { markdownTable, progress, type Report } from './benchmark';

const MIB = 2 ** 20;
const LONG_WAIT = { timeoutMs: 1800_000, intervalMs: 250 };
const SPEC = { version: '15', storage: { size: '20Gi' }, resources: {}, deletionPolicy: 'Delete' } as const;

// The table mixes keys, numbers, times and partly random text, so that it compresses about as well as a real table.
const TABLE = 'create table orders (id bigserial, customer int, placed timestamptz, amount int, token text, note text)';
const ROWS = `
  insert into orders (customer, placed, amount, token, note)
  select random() * 1e6, now() + n * interval '1 s', random() * 1e5, md5(random()::text),
    repeat('Deliver to the side door, parcel ' || n % 977 || '. ', 4)
  from generate_series(1, 100000) n`;
const DIGEST = 'select count(*), sum(hashtext(orders::text)) from orders';

export async function run(args: string[]): Promise<Report> {
  const megabytes = Number(parseArgs({ args, options: { megabytes: { type: 'string' } } }).values.megabytes ?? 2048);
  if (!(megabytes >= 256)) throw new Error('--megabytes takes a number from 256.');
  const db = new Database(uniqueName('bench'), 'db');
  await client.create(Namespace, { metadata: { name: db.namespace } });
  await giveStoreCredentials(db.namespace);
  await db.create(specWithBackups({}, SPEC));
  await db.query(TABLE);

  const small = await round(db, megabytes / 8, 'small');
  const full = await round(db, megabytes, 'full');
  const primary = new Instance(db, 'db-0');
  const destination = (await db.get()).status!.backup!.destination;
  progress('pg_basebackup with zstd');
  const zstd = await baseBackup(primary);
  progress('A plain copy of the same bytes');
  const plain = await plainCopy(primary, `${destination}-plain`);

  await client.delete(Namespace, { name: db.namespace });
  const store = new Store();
  for (const { url } of await store.list(destination)) await store.delete(url);

  const seconds = (s: number) => `${s.toFixed(1)} s`;
  const size = (bytes: number) => `${Math.round(bytes / MIB)} MiB`;
  const row = (label: string, { backupSeconds, restoreSeconds, storedBytes }: typeof zstd) => [
    label,
    seconds(backupSeconds),
    seconds(restoreSeconds),
    size(storedBytes),
  ];
  const speedUp = zstd.backupSeconds / full.backupSeconds;
  const text = [
    markdownTable([
      [`A database of ${size(full.databaseBytes)}`, 'Backup', 'Restore', 'Stored'],
      row('Howdah', full),
      row('pg_basebackup with zstd, to a local file', zstd),
      row('A plain copy to the store and back', plain),
    ]),
    `The backup is ${speedUp.toFixed(1)} times as fast as pg_basebackup (the target is 2). Howdah's times run from the ` +
      'request to its result, and from the declaration to a database that takes writes. The others only move bytes.',
    markdownTable([
      ["The agent's peak memory", 'While backing up', 'While restoring'],
      ...[small, full].map((each) => [size(each.databaseBytes), size(each.backupRss), size(each.restoreRss)]),
    ]),
  ].join('\n\n');
  return { figures: { howdah: full, small, zstd, plain, speedUp }, text, sound: small.intact && full.intact };
}

async function round(db: Database, megabytes: number, copyName: string) {
  progress(`Growing the database to ${megabytes} MiB`);
  const readDatabaseSize = async () => Number((await db.query("select pg_database_size('app') as bytes"))[0].bytes);
  const slow = { query_timeout: LONG_WAIT.timeoutMs };
  while ((await readDatabaseSize()) < megabytes * MIB) await db.query(ROWS, 'rw', slow);
  await db.query('vacuum (freeze, analyze) orders', 'rw', slow);
  const primary = new Instance(db, 'db-0');
  await primary.superuser('checkpoint');
  const [{ now }] = await db.query('select txid_current(), now()');
  await eventually(async () => {
    const { latestRecoverableTime = '', running } = (await db.get()).status?.backup ?? {};
    if (running || !(Date.parse(latestRecoverableTime) >= now)) throw new Error('The WAL is not archived yet.');
  }, LONG_WAIT);

  progress('Backing up');
  const [[backupSeconds, taken], backupRss] = await watchingMemory(primary, () => timed(() => howdah('backup', db)));
  progress('Restoring');
  const copy = new Database(db.namespace, copyName);
  const [[restoreSeconds], restoreRss] = await watchingMemory(new Instance(copy, `${copyName}-0`), () =>
    timed(async () => {
      await copy.declare({ ...SPEC, bootstrap: { restore: { cluster: db.name } } });
      await copy.settled(LONG_WAIT);
    }),
  );
  const digests = await Promise.all(
    [db, copy].map(async (each) => JSON.stringify(await each.query(DIGEST, 'rw', slow))),
  );
  await client.delete(Clusters, copy.key);
  const { databaseBytes, storedBytes } = taken as { databaseBytes: number; storedBytes: number };
  const intact = digests[0] === digests[1];
  return { databaseBytes, storedBytes, backupSeconds, restoreSeconds, backupRss, restoreRss, intact };
}

/** Gives the result of the work, and the most resident memory that the instance's agent had during it. */
async function watchingMemory<T>(instance: Instance, work: () => Promise<T>): Promise<[T, number]> {
  let peak = 0;
  const sample = async () => {
    for (const pid of await instance.pids(AGENT)) {
      peak = Math.max(peak, Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024);
    }
  };
  // Errors are ignored, because the instance's pod may not be running yet.
  const timer = setInterval(() => void sample().catch(() => undefined), 250);
  return [await work().finally(() => clearInterval(timer)), peak];
}
