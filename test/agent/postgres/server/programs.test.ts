import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { buildSync } from 'esbuild';
import { runningAsRoot } from '../../../../sandbox/layout';
import { ensurePostgreSQL, ensureToolkit } from '../../../../sandbox/tools/catalog';

const NOBODY = 65534;
const PROGRAM = `require('./agent/postgres/server/programs').runInitdb(
  process.argv[2], ['-D', process.argv[3], '--no-sync', '--locale=C'], new AbortController().signal)`;

// initdb refuses to run as root, so `runInitdb` is called in a separate process.
test.each(['14', '16'])(
  'initdb of PostgreSQL %s works with huge pages off',
  async (version) => {
    const bin = await ensurePostgreSQL(version);
    const toolkit = await ensureToolkit();
    const folder = mkdtempSync(path.join(tmpdir(), 'howdah-initdb-'));
    const outfile = path.join(folder, 'initdb.js');
    const data = path.join(folder, 'data');
    const options = { cwd: folder, encoding: 'utf8', ...(runningAsRoot && { uid: NOBODY, gid: NOBODY }) } as const;
    try {
      chmodSync(folder, 0o777);
      const stdin = { contents: PROGRAM, resolveDir: path.join(__dirname, '../../../..') };
      buildSync({ stdin, outfile, bundle: true, platform: 'node' });
      execFileSync(path.join(toolkit, 'bin/node'), [outfile, path.join(bin, 'initdb'), data], options);
      expect(execFileSync(path.join(bin, 'postgres'), ['-C', 'huge_pages', '-D', data], options)).toBe('off\n');
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
  300_000,
);
