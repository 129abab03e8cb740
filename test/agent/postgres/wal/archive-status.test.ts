import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { listReadyFiles, markFilesDone, restorePartialSegments } from '../../../../agent/postgres/wal/archive-status';

const OLD = '000000020000000000000006';
const NEW = '000000030000000000000006';

test('a segment that a promotion renamed gets its name back, and only the files that are marked done stop being ready', async () => {
  const walDir = mkdtempSync(path.join(tmpdir(), 'wal-'));
  try {
    mkdirSync(path.join(walDir, 'archive_status'));
    for (const name of [`${OLD}.partial`, NEW, '00000003.history']) {
      for (const file of [name, `archive_status/${name}.ready`]) writeFileSync(path.join(walDir, file), '');
    }
    await restorePartialSegments(walDir);
    await markFilesDone(walDir, ['00000003.history', 'one that a checkpoint has removed']);
    expect(readdirSync(walDir).sort()).toEqual([OLD, '00000003.history', NEW, 'archive_status']);
    expect(await listReadyFiles(walDir)).toEqual([NEW]);
  } finally {
    rmSync(walDir, { recursive: true });
  }
});
