import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { SpecParameters } from '../../../../agent/postgres/config/spec-parameters';
import { Volume } from '../../../../agent/postgres/volume/volume';
import { ensurePostgreSQL } from '../../../../sandbox/tools/catalog';

jest.setTimeout(120_000);

const EARLIER = { shared_buffers: '32MB' };
const LATEST = { shared_buffers: '1MB' };
const { PATH } = process.env;
let folder: string;

beforeEach(async () => {
  process.env.PATH = `${await ensurePostgreSQL('16')}:${PATH}`;
  folder = mkdtempSync(path.join(tmpdir(), 'howdah-parameters-'));
});
afterEach(() => {
  process.env.PATH = PATH;
  rmSync(folder, { recursive: true });
});

test.each<[string, ('standby' | 'candidate' | 'up')[], object]>([
  ['a standby fails once', ['standby'], LATEST],
  ['a standby fails twice', ['standby', 'standby', 'up'], EARLIER],
  ['a candidate fails once', ['candidate', 'up'], EARLIER],
  ['the earlier set fails too', ['candidate', 'candidate', 'candidate', 'up'], LATEST],
  ['the latest set has worked before', ['up', 'candidate'], LATEST],
])('which set of parameters is in force when %s', async (_, starts, expected) => {
  const volume = await Volume.open(folder, path.join(folder, 'pgdata'));
  await volume.saveParameters({ started: EARLIER, reloaded: EARLIER });
  const spec = new SpecParameters(volume, folder);
  await spec.offer(LATEST);
  for (const start of starts) {
    spec.recordStart({});
    if (start === 'up') await spec.recordSuccess(false);
    else spec.recordRecoveryFailure('FATAL', start === 'candidate');
  }
  expect([spec.inForce, spec.refusal !== undefined]).toEqual([expected, expected === EARLIER]);
});
