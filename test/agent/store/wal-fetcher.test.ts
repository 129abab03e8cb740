import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { buildFetchScript, type FetchRules } from '../../../agent/store/wal-fetcher';

const folder = mkdtempSync(path.join(tmpdir(), "it's fetched "));
const marker = path.join(folder, 'marker');
const requested = `${marker}.requested`;
afterAll(() => rmSync(folder, { recursive: true }));

const SEGMENT = '00000002000000010000000A';
const strict: FetchRules = { failuresAreFatal: true };

test.each<[string, string, number[], FetchRules, number, boolean]>([
  ['a segment is found in the second repository', SEGMENT, [1, 0], strict, 0, true],
  ['a segment is found nowhere', SEGMENT, [1, 1], strict, 1, false],
  ['a failure stops a restore, and is not skipped', SEGMENT, [49, 0], strict, 255, false],
  ['a standby tries again after a failure', SEGMENT, [49], { failuresAreFatal: false }, 1, false],
  ['the last segment is fetched', SEGMENT, [0], { ...strict, lastSegment: SEGMENT }, 0, true],
  [
    'no later segment is fetched, on any timeline',
    '00000001000000010000000B',
    [0],
    { ...strict, lastSegment: SEGMENT },
    1,
    false,
  ],
  [
    'a history file does not count as a segment',
    '00000009.history',
    [0],
    { ...strict, lastSegment: SEGMENT },
    0,
    false,
  ],
])('the fetch script: %s', (_, file, exits, rules, status, marked) => {
  for (const each of [marker, requested]) rmSync(each, { force: true });
  const script = buildFetchScript(
    exits.map((code) => ['sh', '-c', `exit ${code}`]),
    marker,
    rules,
  );
  expect(spawnSync('bash', ['-c', script, 'fetch', file, 'to']).status).toBe(status);
  expect(existsSync(marker) && readFileSync(marker, 'utf8')).toBe(marked && `${file}\n`);
  expect(existsSync(requested) && readFileSync(requested, 'utf8')).toBe(!file.endsWith('.history') && `${file}\n`);
});
