import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Volume } from '../../../agent/postgres/volume/volume';
import { DataFolders } from '../../../agent/upgrade/data-folders';

test.each([
  ['brings back the control file that pg_upgrade renamed', ['pg_control.old'], 'pg_control.old'],
  ['leaves a live control file alone, whatever lies beside it', ['pg_control', 'pg_control.old'], 'pg_control'],
])('discarding the new directory %s', async (_, files, expected) => {
  const root = mkdtempSync(path.join(tmpdir(), 'howdah-folders-'));
  const dataDir = path.join(root, 'pgdata');
  const global = path.join(root, 'pgdata', 'global');
  try {
    mkdirSync(global, { recursive: true });
    for (const file of files) writeFileSync(path.join(global, file), file);
    await new DataFolders(dataDir, await Volume.open(root, dataDir)).discardNewDir();
    expect(readFileSync(path.join(global, 'pg_control'), 'utf8')).toBe(expected);
  } finally {
    rmSync(root, { recursive: true });
  }
});
