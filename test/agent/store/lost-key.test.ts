import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { readNewestLineage } from '../../../agent/store/lineage';
import type { Repository } from '../../../agent/store/repository';
import { ensureToolkit } from '../../../sandbox/tools/catalog';
import { ScratchServer } from '../postgres/scratch-server';
import { backUp, openArchive } from './local-archive';
import { LocalDestination } from './local-destination';

jest.setTimeout(180_000);

const server = new ScratchServer(14);
const folder = mkdtempSync(path.join(tmpdir(), 'howdah-archive-'));
const bucket = path.join(folder, 'bucket');
/** A copy of the bucket from the time when it held only the encrypted repository. */
const earlierBucket = path.join(folder, 'earlier');
const { signal } = new AbortController();
const { PATH } = process.env;
const KEY = 'the saved key';

const destination = (key: string | undefined, place = bucket) => new LocalDestination(place, folder, key);

let old: Repository;

beforeAll(async () => {
  process.env.PATH = `${path.join(await ensureToolkit(), 'bin')}:${PATH}`;
  mkdirSync(bucket);
  await server.start('of the application');
  old = await backUp(server, destination(KEY), true);
  cpSync(bucket, earlierBucket, { recursive: true });
});
afterAll(() => {
  process.env.PATH = PATH;
  server.stop();
  rmSync(folder, { recursive: true });
});

const LOST_KEYS = [
  ['KeyMissing', undefined],
  ['WrongKey', 'a key that was generated since'],
] as const;

test.each(LOST_KEYS)('the latest repository is never skipped: %s', async (reason, key) => {
  const earlier = destination(key, earlierBucket);
  await expect((await openArchive(server, earlier, false)).archive.read()).rejects.toMatchObject({ reason });
  await expect(readNewestLineage(earlier, signal)).rejects.toMatchObject({ reason });
});

describe('once encryption is off, and a backup has been taken since', () => {
  let plain: Repository;
  beforeAll(async () => void (plain = await backUp(server, destination(KEY), false)));

  const repositoryNames = (backups: readonly { repository: Repository }[]) =>
    backups.map(({ repository }) => repository.name);

  test('with the key, the backups of both repositories can be restored', async () => {
    expect((await (await openArchive(server, destination(KEY), false)).archive.read()).keySecret).toBe('db.backup-key');
    expect(repositoryNames((await readNewestLineage(destination(KEY), signal)).backups)).toEqual([
      old.name,
      plain.name,
    ]);
  });

  test.each(LOST_KEYS)('archiving and restores go on without the old repository: %s', async (reason, key) => {
    const { archive, skipped } = await openArchive(server, destination(key), false);
    const { usable, current, keySecret } = await archive.read();
    expect(keySecret).toBeUndefined();
    expect([repositoryNames(usable), current.repository.name]).toEqual([[plain.name], plain.name]);
    expect(skipped).toEqual([`${old.name} ${reason}`]);
    expect(repositoryNames((await readNewestLineage(destination(key), signal)).backups)).toEqual([plain.name]);
  });

  test('a repository of a later format is not skipped', async () => {
    const later = path.join(bucket, `${plain.name}-v2`);
    mkdirSync(later);
    try {
      await expect(readNewestLineage(destination(KEY), signal)).rejects.toMatchObject({ reason: 'FormatTooNew' });
    } finally {
      rmSync(later, { recursive: true });
    }
  });
});
