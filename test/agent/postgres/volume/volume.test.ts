import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { takeOverDataDirectory } from '../../../../agent/postgres/volume/volume';

// test/long/stock-image.test.ts tests a running database on a directory that belongs to another user.
test.each([
  ["is left alone when the agent's user owns it", ['pgdata/PG_VERSION', 'pgdata/base/1']],
  ['is completed after a takeover that was interrupted half-way', ['pgdata/PG_VERSION', 'pgdata.former-owner/base/1']],
  [
    'is completed after a takeover that was interrupted at its start',
    ['pgdata.former-owner/PG_VERSION', 'pgdata.former-owner/base/1'],
  ],
])('the data directory %s', async (_, files) => {
  const volume = mkdtempSync(path.join(tmpdir(), 'howdah-owner-'));
  try {
    for (const file of files.map((each) => path.join(volume, each))) {
      mkdirSync(path.dirname(file), { recursive: true });
      writeFileSync(file, '');
    }
    await takeOverDataDirectory(path.join(volume, 'pgdata'));
    expect(readdirSync(volume, { recursive: true }).sort()).toEqual([
      'pgdata',
      'pgdata/PG_VERSION',
      'pgdata/base',
      'pgdata/base/1',
    ]);
  } finally {
    rmSync(volume, { recursive: true });
  }
});
