import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { dumpAndRestore } from '../../../agent/bootstrap/dump-pipe';

const folder = mkdtempSync(path.join(tmpdir(), 'howdah-pipe-'));
const { PATH } = process.env;

// Each stand-in program runs its argument as a script, so that a test can make it end in any way that the real program
// can.
beforeAll(() => {
  for (const name of ['pg_dump', 'pg_restore']) {
    writeFileSync(path.join(folder, name), '#!/bin/sh\neval "$1"\n', { mode: 0o755 });
  }
  process.env.PATH = `${folder}:${PATH}`;
});
afterAll(() => {
  process.env.PATH = PATH;
  rmSync(folder, { recursive: true });
});

test.each([
  ['pg_restore is killed', 'echo dump', 'kill -KILL $$', /^pg_restore was ended by SIGKILL\.$/],
  ['pg_dump is killed', 'kill -KILL $$', 'cat >/dev/null', /^pg_dump was ended by SIGKILL\.$/],
  [
    'pg_restore gives up',
    'exec yes 2>/dev/null',
    'echo pg_restore: error: full >&2; exit 1',
    /^pg_restore: error: full$/,
  ],
])('the error gives the cause when %s', async (_, dump, restore, message) => {
  const copy = dumpAndRestore([dump], [restore], () => undefined, new AbortController().signal);
  await expect(copy).rejects.toThrow(message);
});
